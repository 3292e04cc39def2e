"""The verbs that analyse a file."""

from functools import partial
from typing import Any

import glmselect as gs
from glmselect.cli import arguments
from glmselect.cli.arguments import Verbs, verb


def add_verbs(verbs: Verbs) -> None:
    parser = verb(verbs, "read", _read, "Show what a file holds, and what was assumed.")
    arguments.add_file(parser)

    for name, summary in (
        ("select", "Find the few terms that affect a trait."),
        ("compare", "Select under several criteria, side by side."),
    ):
        group = arguments.add_question(verb(verbs, name, partial(_analyse, name), summary))
        arguments.add_searching(group, several=name == "compare")
        arguments.add_pairs(group)

    parser = verb(
        verbs, "scan", partial(_analyse, "scan"), "Test each variable or pair on its own."
    )
    group = arguments.add_question(parser)
    group.add_argument("--statistic", help="by default, robust")
    group.add_argument("--pairs", action="store_true", help="test pairs instead")
    group.add_argument(
        "--hierarchy", action="store_true", help="test pairs beyond their main effects"
    )
    group.add_argument("--top", type=int, metavar="N", help="keep only the strongest")
    arguments.add_pairs(group)


def _read(**options: Any) -> None:
    print(arguments.read_file(options))


def _analyse(name: str, **options: Any) -> None:
    data = arguments.read_file(options)
    print(getattr(gs, name)(data, **options))
