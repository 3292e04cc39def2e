"""The verb `fit`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from glmselect.arrays import Floats, first_true
from glmselect.candidates.choosing import Names, choose_effects, column_names
from glmselect.candidates.columns import Columns
from glmselect.candidates.design import TermDesign
from glmselect.candidates.formula import Formula
from glmselect.contracts.family import Family
from glmselect.data.dataset import Dataset
from glmselect.data.values import infinite
from glmselect.errors import InputError, counted
from glmselect.host.loading import as_dataset
from glmselect.job import Job
from glmselect.models.frequencies import may_stay_counted
from glmselect.models.leaks import leaks
from glmselect.models.mixed.dependence import Dependence, Structure
from glmselect.models.mixed.fitting import estimate_with_random_effects
from glmselect.models.mixed.groups import group_columns, group_names
from glmselect.models.null import NullModel
from glmselect.models.outcome import Outcome, Roles, read_outcome
from glmselect.models.posing import describe
from glmselect.results.fit import Fit
from glmselect.results.predictor import ModelDesign

MAX_COLUMNS = 5000


def fit(
    data: Any,
    response: Any,
    *,
    family: str | Family | None = None,
    event: object = None,
    status: Any = None,
    levels: Sequence[Any] | None = None,
    covariates: Names = None,
    candidates: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    offset: Any = None,
    weights: Any = None,
    frequencies: Any = None,
    trials: Any = None,
    groups: Any = None,
    kinship: Any = None,
    structure: Structure = "auto",
    dispersion: float | Literal["auto", "estimate"] = "auto",
    intervals: Literal["auto", "wald", "profile"] = "auto",
    level: float = 0.95,
) -> Fit:
    """Fit one regression.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A formula such as "y ~ a + b", a column name, or a vector.
        family: By default, judged from the response.
        event: Which value of a binary response, or of `status`, is the event.
        status: For a survival time, a column or vector that is true where the event was seen.
        levels: For an ordered response, its values from the lowest to the highest.
        covariates: Without a formula, the predictors. By default, every other column.
        candidates: More of them: here the two words mean the same.
        exclude: Columns to leave out of that default, or out of a formula's ".".
        categorical: Numeric columns that are factors.
        offset: A column or vector that is added to the linear predictor.
        weights: A column or vector of relative weights.
        frequencies: A column or vector of how many times each row was seen.
        trials: A column or vector of the numbers of trials, of which the response counts events.
        groups: A column or vector whose levels each get a random intercept, or a list of them.
        kinship: The rows' genetic covariance: an array, a frame labelled by ID, or a file.
        structure: Whether to allow for relatives and repeated rows. "auto" does so where the data
            shows them.
        dispersion: "auto" estimates it with weights, and for counts if it is clearly not 1. A
            number fixes it, so 1 gives the plain model.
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
    roles: Roles = {
        "family": family,
        "event": event,
        "status": status,
        "levels": levels,
        "offset": offset,
        "weights": weights,
        "frequencies": frequencies,
        "trials": trials,
    }
    grouped = group_columns(table, groups)
    left_out += group_names(table, grouped)
    by_counts = frequencies is not None and may_stay_counted(table, groups, kinship)
    design: ModelDesign
    if isinstance(response, str) and "~" in response and response not in table.traits:
        if covariates is not None:
            raise InputError("Give the predictors in the formula or as `covariates`, not both.")
        given = (status, offset, weights, frequencies, trials)
        named = [value for value in given if isinstance(value, str)]
        formula = Formula(response, table, [*left_out, *named])
        required = [table[name] for name in formula.variables] + grouped
        outcome = read_outcome(table, formula.response(), required, by_counts, **roles)
        design, matrix = formula.design(outcome.data, outcome.rows, factors)
        columns, added = design.split(matrix)
        outcome, intercept = replace(outcome, offset=outcome.offset + added), design.intercept
    else:
        read = partial(read_outcome, table, response, by_counts=by_counts, **roles)
        outcome, design, columns = _plain(table, read, grouped, covariates, left_out, factors)
        intercept = True
    if not (len(columns) or intercept):
        raise InputError("The formula has no terms. Use 'y ~ 1' for the intercept alone.")
    if len(columns) + intercept > min(outcome.size, MAX_COLUMNS):
        raise _too_wide(len(columns) + intercept, outcome.size)
    null = NullModel.of(outcome, columns, intercept)
    taken = {*outcome.taken, *design.variables, *group_names(table, grouped)}
    dependence = Dependence.of(table, outcome, grouped, kinship, taken, None, Job(None, None))
    estimation, on_rows = estimate_with_random_effects(null, dependence, structure, dispersion != 1)
    notes = (*table.remarks, *outcome.notes, *on_rows)
    result = Fit.of(estimation, design, notes, dispersion, intervals, level)
    options = {"dispersion": dispersion, "intervals": intervals, "categorical": categorical}
    options |= {"groups": groups, "kinship": kinship}
    result.settings = describe({**roles, **options, "family": outcome.response.family})
    return result


def _too_wide(columns: int, rows: int) -> InputError:
    return InputError(
        f"The model has {columns:,} coefficients for {counted(rows, 'row')}, and one fit may have "
        f"no more than its rows, or {MAX_COLUMNS:,}. Use `select`, `shrink` or `infer`."
    )


def _plain(
    data: Dataset,
    read: Callable[[list[pl.Series]], Outcome],
    required: list[pl.Series],
    wanted: Names,
    left_out: list[str],
    factors: list[str],
) -> tuple[Outcome, TermDesign, Floats]:
    """A model of whole variables, in the rows where all of them are known."""
    outcome = read(required)
    taken = {*outcome.taken, *left_out}
    copies, notes = leaks(outcome, taken) if wanted is None else ([], [])
    while True:
        in_panel, effects, on_effects = choose_effects(
            outcome.data, wanted, taken.union(copies), factors
        )
        columns, notes = Columns(outcome.data, in_panel, effects), [*notes, *on_effects]
        if len(columns) > MAX_COLUMNS:
            raise _too_wide(len(columns), len(outcome.y))
        matrix = columns.everything()
        with np.errstate(invalid="ignore"):
            if np.isfinite((matrix @ np.ones(matrix.shape[1], np.float32)).sum()):
                break
        names = columns.variable_names(columns.owners)
        column = first_true(np.isinf(matrix).sum(axis=1) > 0)
        if column is not None:
            raise infinite(names[column], data[names[column]].to_numpy())
        gappy = dict.fromkeys(
            names[column] for column in np.flatnonzero(np.isnan(matrix).any(axis=1))
        )
        if not gappy:
            break
        outcome = read([*required, *(data[name] for name in gappy)])
    outcome = replace(outcome, notes=(*outcome.notes, *dict.fromkeys(notes)))
    return outcome, TermDesign.of_variables(columns), matrix
