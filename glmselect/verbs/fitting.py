"""The verb `fit`."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.columns import Columns
from glmselect.candidates.design import TermDesign
from glmselect.candidates.formula import Formula
from glmselect.contracts.family import Family
from glmselect.data.dataset import Dataset
from glmselect.data.values import infinite
from glmselect.errors import InputError, counted
from glmselect.host.loading import as_dataset
from glmselect.models.estimation import estimate
from glmselect.models.outcome import Outcome, read_outcome
from glmselect.problem import Names, choose, column_names, describe
from glmselect.results.fit import Fit
from glmselect.results.predictor import ModelDesign, Predictor

MAX_COLUMNS = 5000


def fit(
    data: Any,
    response: Any,
    *,
    family: str | Family | None = None,
    event: object = None,
    covariates: Names = None,
    candidates: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    offset: Any = None,
    weights: Any = None,
    trials: Any = None,
    dispersion: float | Literal["auto", "estimate"] = "auto",
    intervals: Literal["auto", "wald", "profile"] = "auto",
    level: float = 0.95,
) -> Fit:
    """Fit one regression.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A formula such as "y ~ a + b", a column name, or a vector.
        family: By default, judged from the response.
        event: Which of a binary response's two values is the event.
        covariates: Without a formula, the predictors. By default, every other column.
        candidates: More of them: here the two words mean the same.
        exclude: Columns to leave out of that default, or out of a formula's ".".
        categorical: Numeric columns that are factors.
        offset: A column or vector that is added to the linear predictor.
        weights: A column or vector of prior weights.
        trials: A column or vector of the numbers of trials, of which the response counts events.
        dispersion: "auto" estimates it for counts only if it is clearly not 1. A number fixes it,
            so 1 gives the plain model.
        intervals: "auto" gives Wald intervals, or profile intervals under separation.
        level: The intervals' confidence.
    """
    table = as_dataset(data)
    if candidates is not None:
        covariates = [
            name
            for names in (covariates, candidates)
            for name in column_names(table, names, "candidates")
        ]
    factors = column_names(table, categorical, "categorical")
    left_out = column_names(table, exclude, "exclude")
    roles = {
        "family": family,
        "event": event,
        "offset": offset,
        "weights": weights,
        "trials": trials,
    }
    design: ModelDesign
    if isinstance(response, str) and "~" in response and response not in table.traits:
        if covariates is not None:
            raise InputError("Give the predictors in the formula or as `covariates`, not both.")
        named = [value for value in (offset, weights, trials) if isinstance(value, str)]
        formula = Formula(response, table, [*left_out, *named])
        required = [table[name] for name in formula.variables]
        outcome = read_outcome(table, formula.response(), required=required, **roles)
        design, matrix = formula.design(outcome.data, outcome.rows, factors)
        columns, added = design.split(matrix)
        outcome, intercept = replace(outcome, offset=outcome.offset + added), design.intercept
    else:
        outcome, design, columns = _plain(table, response, covariates, left_out, factors, roles)
        intercept = True
    if not len(columns) + intercept:
        raise InputError("The formula has no terms. Use 'y ~ 1' for the intercept alone.")
    if len(columns) + intercept > min(len(outcome.y), MAX_COLUMNS):
        raise _too_wide(len(columns) + intercept, len(outcome.y))
    predictor = Predictor(outcome.response, design, outcome.offset_name, intercept)
    estimation = estimate(outcome, columns, intercept)
    notes = (*table.remarks, *outcome.notes)
    result = Fit.of(estimation, predictor, notes, dispersion, intervals, level)
    options = {"dispersion": dispersion, "intervals": intervals, "categorical": categorical}
    result.settings = describe(roles | options | {"family": outcome.response.family})
    return result


def _too_wide(columns: int, rows: int) -> InputError:
    return InputError(
        f"The model has {columns:,} coefficients for {counted(rows, 'row')}, and one fit may have "
        f"no more than its rows, or {MAX_COLUMNS:,}. Use `select`, `shrink` or `infer`."
    )


def _plain(
    data: Dataset,
    response: Any,
    wanted: Names,
    left_out: list[str],
    factors: list[str],
    roles: dict[str, Any],
) -> tuple[Outcome, TermDesign, Floats]:
    """A model of whole variables, in the rows where all of them are known."""
    outcome, notes = read_outcome(data, response, **roles), []  # type: ignore[var-annotated]
    taken = {*outcome.taken, *left_out}
    while True:
        columns = Columns(outcome.data, *choose(outcome, wanted, taken, factors, notes))
        if len(columns) > MAX_COLUMNS:
            raise _too_wide(len(columns), len(outcome.y))
        matrix = columns.everything()
        with np.errstate(invalid="ignore"):
            if np.isfinite((matrix @ np.ones(matrix.shape[1], np.float32)).sum()):
                break
        names = columns.variable_names(columns.owners)
        for column in np.flatnonzero(np.isinf(matrix).any(axis=1)):
            raise infinite(names[column], data[names[column]].to_numpy())
        gappy = dict.fromkeys(
            names[column] for column in np.flatnonzero(np.isnan(matrix).any(axis=1))
        )
        if not gappy:
            break
        outcome = read_outcome(data, response, required=[data[name] for name in gappy], **roles)
    outcome = replace(outcome, notes=(*outcome.notes, *dict.fromkeys(notes)))
    return outcome, TermDesign.of_variables(columns), matrix
