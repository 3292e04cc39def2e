"""The verbs that analyse a file."""

from argparse import BooleanOptionalAction
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import Any

import glmselect as gs
from glmselect.cli import arguments, outputs
from glmselect.cli.arguments import Verbs, verb


def add_verbs(verbs: Verbs) -> None:
    parser = verb(verbs, "read", _read, "Show what a file holds, and what was assumed.")
    arguments.add_file(parser)

    _add_check(verbs)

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
    group.add_argument("--statistic", help=arguments.COMPONENT)
    group.add_argument("--pairs", action="store_true", help="test pairs instead")
    group.add_argument(
        "--hierarchy", action=BooleanOptionalAction, help="test pairs beyond their main effects"
    )
    group.add_argument("--joint", action="store_true", help="test a pair with its main effects")
    group.add_argument("--top", type=int, metavar="N", help="keep only the strongest")
    group.add_argument("--exact", action="store_true", help="fit every variable, however many")
    arguments.add_pairs(group)
    _add_fit(verbs)
    _add_shrink(verbs)
    _add_infer(verbs)


def _add_check(verbs: Verbs) -> None:
    parser = verb(verbs, "check", partial(_analyse, "check"), "Look for errors in the data.")
    arguments.add_file(parser)
    parser.add_argument("--trait", dest="response", metavar="NAME", help="the response, if any")
    group = arguments.add_response(parser)
    arguments.names(group, "--covariates", "beside genotypes, the other traits to check")
    arguments.names(group, "--exclude", "columns that need no check")
    arguments.add_running(parser)
    outputs.add_options(parser)


def _add_shrink(verbs: Verbs) -> None:
    summary = "Follow a lasso, ridge or elastic-net path, and choose a point on it."
    group = arguments.add_question(verb(verbs, "shrink", partial(_analyse, "shrink"), summary))
    group.add_argument("--method", help=arguments.COMPONENT)
    group.add_argument("--cv", type=_folds, help="the number of folds, a column of them, or none")
    group.add_argument("--measure", help="deviance, misclassification or auc")
    group.add_argument("--rule", choices=["min", "1se"], help="by default, min")
    group.add_argument("--penalty", help="choose by this criterion instead, such as mbic")
    group.add_argument("--lambdas", type=float, nargs="+", help="by default, 100 of them")
    group.add_argument("--min-ratio", type=float, help="the last lambda over the first")
    group.add_argument("--max-terms", type=int, metavar="N", help="where the path stops")
    group.add_argument("--seed", type=int, help="for the folds")


def _folds(text: str) -> int | str | None:
    if text.isdecimal():
        return int(text)
    return None if text.lower() == "none" else text


def _add_infer(verbs: Verbs) -> None:
    summary = "Test each variable given all the others, however many."
    group = arguments.add_question(verb(verbs, "infer", partial(_analyse, "infer"), summary))
    group.add_argument("--method", help=arguments.COMPONENT)
    arguments.names(group, "--test", "test only these")
    group.add_argument("--adjust", help="holm, bh or westfall_young; by default, holm")
    group.add_argument("--level", type=float, help="by default, 0.95")
    group.add_argument("--seed", type=int, help="for westfall_young")


def _add_fit(verbs: Verbs) -> None:
    parser = verb(verbs, "fit", _fit, "Fit one regression.")
    arguments.add_file(parser)
    parser.add_argument("formula", nargs="?", metavar="FORMULA", help="as in 'y ~ a + b'")
    parser.add_argument("--trait", "--formula", dest="response", help="the response, or a formula")
    group = arguments.add_outcome(parser)
    arguments.names(group, "--covariates", "the predictors; by default, every other column")
    arguments.names(group, "--exclude", "never predictors")
    group.add_argument("--dispersion", type=_number_or_word, help="auto, estimate, or a number")
    group.add_argument("--intervals", choices=["auto", "wald", "profile"], help="by default, auto")
    group.add_argument("--level", type=float, help="by default, 0.95")
    outputs.add_options(parser)


def _number_or_word(text: str) -> float | str:
    return text if text.isalpha() else float(text)


def _read(**options: Any) -> None:
    print(arguments.read_file(options, {}))


def _fit(**options: Any) -> None:
    """The formula, unless an option gives it, is the word after the files."""
    if "formula" in options:
        options["file"].append(options.pop("formula"))
    if "response" not in options:
        if len(options["file"]) < 2:
            raise gs.InputError("Give a formula after the file, or the response with --trait.")
        options["response"] = options["file"].pop()
    _analyse("fit", **options)


def _analyse(name: str, **options: Any) -> None:
    inputs = arguments.read_priors(options)
    if "kinship" in options:
        inputs += [options["kinship"], options["kinship"] + ".id"]
    inputs += [options["checkpoint"]] if "checkpoint" in options else []
    files = outputs.take(options, *inputs, verb=getattr(gs, name))
    data = arguments.read_file(options, files)
    if len(options.get("levels", ())) == 1:
        options["levels"] = [level.strip() for level in options["levels"][0].split(",")]
    if count := options.pop("components", 0):
        data = data.with_components(count)
        options["covariates"] = [
            *options.get("covariates", ()),
            *(f"PC{n + 1}" for n in range(count)),
        ]
    with ExitStack() as stack:
        if "scheduler" in options:
            options["client"] = stack.enter_context(_client(options.pop("scheduler")))
        outputs.deliver(getattr(gs, name)(data, **options), files)


def _client(address: str) -> Any:
    try:
        return import_module("distributed").Client(address)
    except (ImportError, OSError, ValueError) as error:
        raise gs.InputError(
            f"Cannot use the cluster (it needs the extra `cluster`): {error}"
        ) from None
