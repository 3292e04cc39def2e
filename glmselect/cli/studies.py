"""The verb that runs simulation studies."""

from typing import Any

import glmselect as gs
from glmselect.cli import arguments, outputs
from glmselect.cli.arguments import Verbs, verb
from glmselect.errors import InputError

DESIGNS = {"backcross": "Backcross", "f2": "F2", "lines": "InbredLines", "snps": "SNPs"}
SCENARIO = ("n", "family", "intercept", "missing", "chromosomes", "spacing", "p")


def add_verbs(verbs: Verbs) -> None:
    parser = verb(verbs, "study", _study, "Simulate an experiment, and see what criteria find.")
    parser.add_argument(
        "design",
        metavar="DESIGN",
        help=f"{', '.join(DESIGNS)}, a file of real genotypes, or slides for the published study",
    )
    group = parser.add_argument_group("the experiment")
    arguments.names(group, "--effects", "terms and their sizes, as in 1@20=1.8 1@20:2@35=3")
    group.add_argument("--n", type=int, help="the number of individuals")
    group.add_argument("--family", help="the trait's distribution; by default it is binary")
    group.add_argument(
        "--intercept", type=float, help="the linear predictor of an average individual"
    )
    group.add_argument("--missing", type=float, help="the share of calls that are lost")
    group.add_argument("--chromosomes", type=float, nargs="+", metavar="CM", help="their lengths")
    group.add_argument("--spacing", type=float, metavar="CM", help="the distance between markers")
    group.add_argument("--p", type=int, help="the number of SNPs")
    group = parser.add_argument_group("the study")
    group.add_argument("--replicates", type=int, help="by default, 1000")
    group.add_argument(
        "--sample-sizes", type=int, nargs="+", metavar="N", help="several values of n"
    )
    group.add_argument("--report", choices=["terms", "loci"], help="what to score")
    arguments.names(group, "--shrinkages", "cross-validated paths to run too, such as lasso")
    arguments.add_searching(group, several=True)
    arguments.add_running(parser)
    outputs.add_options(parser)


def _study(design: str, **options: Any) -> None:
    files = outputs.take(options, design, *arguments.read_priors(options), verb=gs.study)
    settings = {key: options.pop(key) for key in SCENARIO if key in options}
    if "effects" in options:
        settings["effects"] = gs.simulate.read_effects(options.pop("effects"))
    if design == "slides":
        from glmselect.simulate.published import SIZES

        if settings.keys() - {"family"}:
            raise InputError("The slides' experiment is fixed. Use backcross to design your own.")
        if files and not settings:
            raise InputError("The slides have two tables. Choose one for the file with --family.")
        for family in [settings["family"]] if settings else SIZES:
            outputs.deliver(gs.simulate.slides_study(family, **options), files)
        return
    given = [] if design in DESIGNS else [gs.read(design)]
    kind = getattr(gs.simulate, DESIGNS.get(design, "OnGenotypes"))
    if unsuited := sorted(settings.keys() - kind.__dataclass_fields__.keys()):
        raise InputError(f"The option --{unsuited[0]} does not apply to {design}.")
    outputs.deliver(gs.study(kind(*given, **settings), **options), files)
