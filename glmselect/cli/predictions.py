"""The verbs that use a saved result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import glmselect as gs
from glmselect.cli import arguments, outputs
from glmselect.cli.arguments import Verbs, verb
from glmselect.errors import InputError


def add_verbs(verbs: Verbs) -> None:
    parser = verb(verbs, "predict", _predict, "Apply a saved model to a new file.")
    parser.add_argument("model", metavar="MODEL", help="a file written by --save")
    arguments.add_file(parser)
    parser.add_argument("--threshold", type=float, help="for classes; by default, 0.5")
    parser.add_argument(
        "--output", metavar="FILE", help=".csv, .tsv or .parquet; by default, CSV here"
    )

    parser = verb(verbs, "show", _show, "Print, plot or export a saved result.")
    parser.add_argument("model", metavar="RESULT", help="a file written by --save")
    outputs.add_options(parser)


def _predict(model: str, threshold: float = 0.5, **options: Any) -> None:
    import polars as pl

    from glmselect.storage.tables import as_csv

    files = outputs.take(options, model)
    result, data = gs.load(model), arguments.read_file(options, files)
    if not hasattr(result, "predict"):
        raise InputError(f"{model} holds no model. Save one from select, fit or shrink.")
    with _blaming(model):
        means = result.predict(data)
        classes = result.classify(data, threshold).tolist() if result.response.levels else None
    labels = pl.Series("row", range(1, data.n_rows + 1)) if data.ids is None else data.ids
    table = pl.DataFrame([labels, pl.Series("prediction", means, nan_to_null=True)])
    if classes is not None:
        table = table.with_columns(pl.Series("class", classes, strict=False))
    if "output" in files:
        gs.export(table, files["output"])
    else:
        sys.stdout.write(as_csv(table))


def _show(model: str, **options: Any) -> None:
    files = outputs.take(options, model)
    with _blaming(model):
        outputs.deliver(gs.load(model), files)


@contextmanager
def _blaming(model: str) -> Iterator[None]:
    """Some damage to a saved result shows only once it is used."""
    try:
        yield
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{model} cannot be used, and may be damaged: {error!r}") from None
