"""Results as versioned JSON. Only the types named here are ever built from a file."""

import json
import math
from collections.abc import Callable
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import glmselect
from glmselect.candidates.design import TermDesign
from glmselect.candidates.formula import FormulaDesign
from glmselect.contracts.family import Family
from glmselect.contracts.penalty import Space
from glmselect.data.files import DataFile
from glmselect.data.writing import replacing
from glmselect.errors import InputError, listing
from glmselect.host.registry import registry
from glmselect.models.estimation import RandomPart
from glmselect.models.hypotheses import Scale
from glmselect.models.response import Response
from glmselect.results.check import Check
from glmselect.results.classifying import Assessment
from glmselect.results.display import Result
from glmselect.results.fit import Fit
from glmselect.results.path import Path
from glmselect.results.predictor import Predictor
from glmselect.results.selection import Selection
from glmselect.results.tables import Comparison, Scan, Tests
from glmselect.simulate.study import Study
from glmselect.storage.formulas import formula_design, formula_fields
from glmselect.terms import Effect, Term

VERSION = 2
DTYPES: dict[str, Any] = {"text": pl.String, "integer": pl.Int64, "number": pl.Float64}
DTYPES |= {"flag": pl.Boolean, "texts": pl.List(pl.String), "numbers": pl.List(pl.Float64)}
DTYPES |= {"integers": pl.List(pl.Int64)}


class Form(NamedTuple):
    """A class, the arguments that make one, and what it would otherwise work out from its data."""

    kind: type
    fields: str
    kept: tuple[str, ...] = ()


#: These names are the file format: changing one needs a new version, and a migration.
FORMS = {
    "selection": Form(
        Selection,
        "terms criterion space settings",
        Selection.KEPT,
    ),
    "fit": Form(
        Fit,
        "predictor coef covariance n scale parameters converged separated remarks profiled level "
        "selected settings own_covariance events random",
        Fit.KEPT,
    ),
    "path": Form(
        Path,
        "predictor lambdas values scales names places curve picks chosen n settings notes "
        "own_values",
    ),
    "scan": Form(Scan, "table title tests settings notes"),
    "tests": Form(Tests, "table title settings notes"),
    "check": Form(Check, "findings title n figures notes"),
    "comparison": Form(Comparison, "selections"),
    "study": Form(Study, "table effects title settings notes"),
    "assessment": Form(Assessment, "levels observed probability threshold notes"),
    "predictor": Form(Predictor, "response design offset intercept parameters centres"),
    "response": Form(Response, "name family labels status declared"),
    "design": Form(TermDesign, "covariates terms fills positions"),
    "term": Form(Term, "effects"),
    "effect": Form(Effect, "variable coding levels centres offset parts strand"),
    "space": Form(Space, "n mains pairs"),
    "random": Form(RandomPart, "method variances heritability loglik plain_loglik"),
    "scale": Form(Scale, "dispersion df"),
}
#: The fields that version 1 lacks. What it could hold has no need of them.
ADDED_IN_2: dict[str, dict[str, Any]] = {
    "fit": {"own_covariance": np.empty((0, 0)), "events": None},
    "path": {"own_values": np.empty((0, 0))},
    "predictor": {"parameters": (), "centres": ()},
    "response": {"status": ""},
}
#: Fields that a file of any version may leave out.
OPTIONAL: dict[str, dict[str, Any]] = {
    "fit": {"random": None},
    "response": {"declared": None},
    "effect": {"offset": 0.0, "parts": (), "strand": ()},
}
TAGS = {form.kind: tag for tag, form in FORMS.items()}


def save(result: Result, path: str | PathLike[str]) -> None:
    """Write a result as JSON, with its settings and the versions of the plugins."""
    document = {
        "format": "glmselect",
        "version": VERSION,
        "glmselect": glmselect.__version__,
        "plugins": registry().versions,
        "result": _plain(result),
    }
    with replacing(path) as stream:
        stream.write(json.dumps(document, allow_nan=False, separators=(",", ":")).encode())


def load(path: str | PathLike[str]) -> Any:
    """A saved result, which prints, plots and predicts without the data that it came from."""
    file = DataFile(path)
    try:
        document = json.loads(file.content)
        if not isinstance(document, dict) or document.get("format") != "glmselect":
            raise InputError(f"{file.name} is not a result saved by glmselect.")
        if document["version"] not in range(1, VERSION + 1):
            raise InputError(
                f"{file.name} has format version {document['version']!r}, and this release reads "
                f"up to version {VERSION}. Upgrade glmselect."
            )
        result = _result(document)
        result.check()
    except InputError:
        raise
    except Exception as error:  # whatever went wrong, the file is the cause
        raise InputError(f"{file.name} is damaged, or is not a saved result: {error!r}") from None
    return result


def _result(document: dict[str, Any]) -> Any:
    try:
        return _built(document["result"], ADDED_IN_2 if document["version"] == 1 else {})
    except InputError as error:
        lacking = sorted(document["plugins"].keys() - registry().versions.keys())
        if not lacking:
            raise
        raise InputError(f"{error} It was saved with the plugins {listing(lacking)}.") from None


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "number", "text": str(value)}
    if tag := TAGS.get(type(value)):
        names = [*FORMS[tag].fields.split(), *FORMS[tag].kept]
        return {"type": tag} | {name: _plain(getattr(value, name)) for name in names}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, np.ndarray):
        values = value.ravel().tolist()
        finite = values if np.isfinite(value).all() else _plain(values)
        return {"type": "array", "shape": value.shape, "values": finite}
    if isinstance(value, pl.DataFrame):
        return {"type": "table", "columns": [_column(each) for each in value.get_columns()]}
    if isinstance(value, dict):
        return {"type": "mapping", "items": _plain(list(value.items()))}
    if isinstance(value, Family):
        if type(value) not in [entry.component for entry in registry().entries]:
            raise InputError(
                f"Pass {type(value).__name__} to `register` first, so that it can be loaded."
            )
        return {"type": "family", "text": str(value)}
    if isinstance(value, FormulaDesign):
        return {"type": "formula"} | {k: _plain(v) for k, v in formula_fields(value).items()}
    raise InputError(f"A {type(value).__name__} cannot be saved.")


def _column(column: pl.Series) -> list[Any]:
    known = (name for name, dtype in DTYPES.items() if column.dtype == dtype)
    kind = next(known, "integer" if column.dtype.is_integer() else "number")
    return [column.name, kind, _plain(column.to_list())]


def _table(columns: Any) -> pl.DataFrame:
    return pl.DataFrame(
        [pl.Series(name, list(values), DTYPES[kind]) for name, kind, values in columns]
    )


BUILDERS: dict[str, Callable[..., Any]] = {
    "number": lambda text: float(text),
    "array": lambda shape, values: np.array(values, None if values else np.int64).reshape(shape),
    "table": _table,
    "mapping": lambda items: dict(items),
    "family": lambda text: registry().resolve(Family, text),
    "formula": formula_design,
}


def _built(value: Any, absent: dict[str, dict[str, Any]]) -> Any:
    if isinstance(value, list):
        return tuple(_built(x, absent) if isinstance(x, list | dict) else x for x in value)
    if not isinstance(value, dict):
        return value
    tag = value["type"]
    fields = OPTIONAL.get(tag, {}) | absent.get(tag, {})
    fields |= {k: _built(v, absent) for k, v in value.items() if k != "type"}
    if tag in BUILDERS:
        return BUILDERS[tag](**fields)
    form = FORMS[tag]
    built = form.kind(**{name: fields[name] for name in form.fields.split()})
    for name in form.kept:
        setattr(built, name, fields[name])
    return built
