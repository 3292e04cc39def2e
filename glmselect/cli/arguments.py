"""The command-line options that verbs share. One left out keeps the library's default."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import glmselect as gs
from glmselect.cli import outputs

Parser = argparse.ArgumentParser
Verbs = Any  # argparse does not make the type of its subparsers public

COMPONENTS = "Components take options as in 'mbic(mains=4)'. `glmselect plugins` lists them all."
COMPONENT = "a component; `glmselect plugins` marks the default"


def verb(verbs: Verbs, name: str, run: Callable[..., None], summary: str) -> Parser:
    parser: Parser = verbs.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=COMPONENTS,
        argument_default=argparse.SUPPRESS,
    )
    parser.set_defaults(run=run)
    return parser


def names(parser: Any, flag: str, help: str, metavar: str = "NAME") -> None:
    parser.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=help)


def add_file(parser: Parser) -> None:
    parser.add_argument(
        "file", nargs="+", metavar="FILE", help="a table, a cross, or files of variants"
    )
    group = parser.add_argument_group("reading")
    names(group, "--traits", "files of traits and covariates, joined by ID", "FILE")
    group.add_argument("--id", metavar="NAME", help="the column of IDs, if it cannot be inferred")
    group.add_argument("--sheet", help="which sheet of a workbook")
    group.add_argument("--format", help="the reader, with any options, as in 'rqtl(cross=risib)'")
    group.add_argument("--cross", help="bc, f2, riself, risib or dh")
    group.add_argument("--genotypes", help="the codes of AA, AB and BB, as in A,H,B or CC=AA,CB=AB")
    group.add_argument("--missing", help="further codes for a missing value, as in --missing=-99")
    group.add_argument("--numeric", help="PLINK traits whose 0, 1 and 2 are plain numbers")
    group.add_argument("--literal", action="store_true", help="take -999 and the map as they stand")
    group.add_argument("--decimal", help="the decimal mark, if it cannot be inferred")
    names(group, "--region", "read only these, as in 2:136000000-137000000", "REGION")
    names(group, "--variants", "read only these, or those listed in this file")
    group.add_argument("--sample", metavar="FILE", help="a BGEN's .sample, if it has another name")
    names(group, "--chromosomes", "use only these")
    group.add_argument("--min-maf", type=float, help="leave out markers with a rarer allele")
    group.add_argument("--max-missing", type=float, help="leave out markers with more missing")
    names(group, "--drop", "leave out what `check` finds of these kinds, as in duplicate", "KIND")


def read_file(options: dict[str, Any], files: dict[str, str]) -> "gs.Dataset":
    """Take the options of `add_file` out, and read the file. `files` are yet to be written."""
    keys = (
        "format",
        "cross",
        "genotypes",
        "missing",
        "numeric",
        "region",
        "variants",
        "sample",
        "literal",
        "decimal",
        "traits",
        "id",
        "sheet",
    )
    data = gs.read(options.pop("file"), **{key: options.pop(key) for key in keys if key in options})
    outputs.refuse_overwriting(files, *data.sources)
    if "drop" in options:
        data = data.filter(findings=gs.check(data).only(*options.pop("drop")))
    if "chromosomes" in options:
        data = data.subset(chromosomes=options.pop("chromosomes"))
    limits = {key: options.pop(key) for key in ("min_maf", "max_missing") if key in options}
    return data.filter(**limits) if limits else data


def add_response(parser: Parser) -> Any:
    group = parser.add_argument_group("the model")
    group.add_argument("--family", help="by default, judged from the trait's values")
    group.add_argument("--event", help="which value of the trait, or of --status, is the event")
    group.add_argument("--status", metavar="NAME", help="a survival time's column of events")
    names(group, "--levels", "an ordered trait's values, from the lowest", "LEVEL")
    group.add_argument("--offset", metavar="NAME", help="a column to add to the linear predictor")
    group.add_argument("--weights", metavar="NAME", help="a column of relative weights")
    group.add_argument("--frequencies", metavar="NAME", help="how many times each row was seen")
    group.add_argument("--trials", metavar="NAME", help="the trait counts events out of these")
    names(group, "--categorical", "numeric columns that are factors")
    return group


def add_outcome(parser: Parser) -> Any:
    group = add_response(parser)
    names(group, "--groups", "columns whose levels each get a random intercept")
    group.add_argument("--kinship", metavar="FILE", help="a square matrix of the individuals")
    group.add_argument(
        "--structure",
        action=argparse.BooleanOptionalAction,
        help="allow for relatives and repeated rows; by default, if the data shows them",
    )
    return group


def add_question(parser: Parser) -> Any:
    add_file(parser)
    parser.add_argument(
        "--trait", dest="response", metavar="NAME", required=True, help="the response"
    )
    group = add_outcome(parser)
    names(group, "--covariates", "always in the model")
    group.add_argument("--components", type=int, metavar="N", help="principal components as well")
    names(group, "--candidates", "by default every marker, or every other column")
    names(group, "--exclude", "never candidates")
    add_running(parser)
    outputs.add_options(parser)
    return group


def add_running(parser: Parser) -> None:
    parser.add_argument("--jobs", dest="n_jobs", type=int, help="by default, every core")
    parser.add_argument("--progress", action=argparse.BooleanOptionalAction, help="show a bar")


def add_searching(group: Any, several: bool) -> None:
    kinds = {"statistic": "statistics", "penalty": "penalties", "search": "searches"}
    for kind, plural in kinds.items():
        if several:
            names(group, f"--{plural}", f"every {kind} to try")
        else:
            group.add_argument(f"--{kind}", help=COMPONENT)
    group.add_argument("--interactions", action="store_true", help="pairs are candidates too")
    group.add_argument(
        "--hierarchy", action=argparse.BooleanOptionalAction, help="a pair needs its main effects"
    )
    group.add_argument("--max-terms", type=int, metavar="N", help="the largest model")
    names(group, "--priors", "weights, as in rs12=20, or a file of names and weights", "PRIOR")
    group.add_argument("--window", type=float, help="how far a marker may be from its locus")
    group.add_argument("--seed", type=int, help="for anything random")


def read_priors(options: dict[str, Any]) -> list[str]:
    """Turn the texts of `--priors` into a mapping. Returns those that name files."""
    texts = options.get("priors", ())
    files = [text for text in texts if "=" not in text or Path(text).is_file()]
    priors: dict[str, Any] = {}
    for text in texts:
        for name, weight in _priors_in_file(text) if text in files else [_typed_prior(text)]:
            if priors.setdefault(name, weight) != weight:
                raise gs.InputError(f"{name!r} has two priors: {priors[name]} and {weight}.")
    if texts:
        options["priors"] = priors
    return files


def _priors_in_file(path: str) -> list[tuple[str, Any]]:
    table = gs.read(path, format="table").table
    # A number in the header is the first weight, which would otherwise be lost.
    if table.width != 2 or re.fullmatch(r"[\d.,eE+-]*\d", table.columns[1]):
        raise gs.InputError(f"{path} needs two columns under a header: names, then weights.")
    return [(str(name), weight) for name, weight in table.iter_rows()]


def _typed_prior(text: str) -> tuple[str, float]:
    name, _, weight = text.rpartition("=")
    try:
        return name, float(weight)
    except ValueError:
        raise gs.InputError(f"Write the prior {text!r} as in rs12=20.") from None


def add_pairs(group: Any) -> None:
    names(group, "--interact-with", "covariates whose products with the candidates are tested")
    group.add_argument("--max-hours", type=float, help="the longest pass over pairs to allow")
    group.add_argument("--checkpoint", metavar="FILE", help="where such a pass can resume from")
    group.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to run it on")
