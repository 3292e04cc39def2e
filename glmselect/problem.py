"""A question, made exact: the response, the base model and the candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.columns import Columns, effect_of, effects_of
from glmselect.candidates.space import Candidates
from glmselect.candidates.store import Pool
from glmselect.contracts.family import Family
from glmselect.contracts.penalty import Space
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError, listing
from glmselect.job import Job
from glmselect.models.outcome import Outcome, read_outcome
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import whiten
from glmselect.terms import Effect, Term

Names = str | Sequence[str] | None


class Question(TypedDict, total=False):
    """The options that mean the same in every verb."""

    family: str | Family | None
    event: object
    covariates: Names
    candidates: Names
    exclude: Names
    categorical: Names
    offset: Any
    weights: Any
    trials: Any


@dataclass(frozen=True, eq=False)
class Problem:
    outcome: Outcome
    covariates: Columns
    #: The covariates' columns in their own units.
    covariate_values: Floats
    candidates: Candidates
    regression: Regression
    notes: tuple[str, ...]

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.candidates)

    @property
    def space(self) -> Space:
        return Space(len(self.outcome.y), len(self.candidates.mains), self.candidates.n_pairs)

    @property
    def covariate_terms(self) -> tuple[Term, ...]:
        return tuple(Term((self.covariates.effect(e),)) for e in range(len(self.covariates)))


def pose(
    data: Dataset,
    response: Any,
    job: Job,
    *,
    interactions: bool = False,
    interact_with: Names = None,
    **question: Unpack[Question],
) -> Problem:
    """Check a question against the data, and build what every model of it shares."""
    for name in question.keys() - Question.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    partners = column_names(data, interact_with, "interact_with")
    covariates = column_names(data, question.get("covariates"), "covariates")
    covariates += [name for name in partners if name not in covariates]
    categorical = column_names(data, question.get("categorical"), "categorical")
    if isinstance(response, str) and response in covariates:
        raise InputError(f"{response!r} is the response, so it cannot be a covariate too.")
    outcome = read_outcome(
        data,
        response,
        family=question.get("family"),
        event=question.get("event"),
        offset=question.get("offset"),
        weights=question.get("weights"),
        trials=question.get("trials"),
        required=[data[name] for name in covariates],
    )
    notes = [*data.remarks, *outcome.notes]
    taken = {*outcome.taken, *covariates, *column_names(data, question.get("exclude"), "exclude")}
    try:
        in_panel, effects = choose(outcome, question.get("candidates"), taken, categorical, notes)
        if not len(in_panel) and not effects:
            raise InputError(
                "There are no candidates: every column is excluded or has another role."
            )
        columns, is_partner = _with_partners(outcome.data, in_panel, effects, partners, categorical)
        columns.summarise(job)
        candidates = Candidates(columns, is_partner, interactions)
        base = _base(outcome.data, covariates, categorical, in_panel, notes)
    except InputError as error:
        if " row " not in str(error) or len(outcome.rows) == data.n_rows:
            raise
        raise InputError(f"{error} (Rows are counted without those that were dropped.)") from None
    share = candidates.columns.filled_share()
    if share.any():
        how = "from flanking markers" if candidates.columns.panel.centred else "with their means"
        notes.append(f"{share.mean():.1%} of candidate values are missing, and were filled {how}.")
    covariate_values = base.centred(np.arange(base.widths.sum())) + base.centres[:, None]
    basis = whiten(covariate_values)
    if len(basis.columns) + 1 >= len(outcome.y):
        raise InputError(
            f"{len(outcome.y)} rows are too few: the base model alone has {len(basis.columns)} "
            "columns. Use fewer covariates or more rows."
        )
    regression = outcome.regression(basis.columns, filled_share=share if share.any() else None)
    return Problem(
        outcome, base, covariate_values, candidates, regression, (*notes, *candidates.notes())
    )


def describe(question: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as plain values for the record. Vectors are only mentioned."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
            return tuple(value)
        return (
            value
            if isinstance(value, str | int | float)
            else str(value)
            if np.ndim(value) == 0
            else "a vector"
        )

    return {name: plain(value) for name, value in question.items() if value is not None}


def column_names(data: Dataset, names: Any, role: str) -> list[str]:
    if names is None:
        return []
    listed = [names] if isinstance(names, str) else list(names)
    if not all(isinstance(name, str) for name in listed):
        raise InputError(
            f"`{role}` takes column names, such as {data.names[0]!r}. "
            "To use other values, add them to the data first."
        )
    for name in listed:
        data.in_panel(name)
    return list(dict.fromkeys(map(str, listed)))


def choose(
    outcome: Outcome, wanted: Names, taken: set[str], categorical: list[str], notes: list[str]
) -> tuple[Ints, list[Effect]]:
    """The candidates: those named, or else the panel, or else the rest of the table."""
    data = outcome.data
    in_panel, effects = effects_of(data, [], ())
    if wanted is not None:
        names = [name for name in column_names(data, wanted, "candidates") if name not in taken]
        in_panel, effects = effects_of(data, names, categorical)
    elif data.panel is not None:
        special = [name for name in dict.fromkeys([*taken, *categorical]) if data.in_panel(name)]
        left_out = [data.panel.index[name] for name in special]
        owner = data.panel.owner
        in_panel = np.flatnonzero(~np.isin(owner, left_out)) if left_out else np.arange(len(owner))
        factors = [name for name in categorical if name in special and name not in taken]
        effects = effects_of(data, factors, categorical)[1]
    if wanted is None and (data.panel is None or data.panel.tabular):
        rest = [column for name, column in data.traits.items() if name not in taken]
        reasons = {column.name: _unfit(column, categorical, outcome) for column in rest}
        for reason in dict.fromkeys(filter(None, reasons.values())):
            names = [name for name in reasons if reasons[name] == reason]
            notes.append(f"Left out, as they {reason}: {listing(names)}.")
        effects += effects_of(data, [n for n in reasons if not reasons[n]], categorical)[1]
    return in_panel, effects


def _unfit(column: pl.Series, categorical: Collection[str], outcome: Outcome) -> str:
    """Why a column that the user did not name is no candidate, or nothing if it is one."""
    if column.name in categorical:
        return ""
    if values.is_identifier(column.name) or column.name == getattr(outcome.data.ids, "name", None):
        return "label the rows"
    if column.dtype.is_temporal():
        return "hold dates or times"
    if not values.is_numeric(column) and not values.looks_numeric(column):
        known = len(column) - column.null_count()
        levels = column.drop_nulls().n_unique()
        if levels > values.MAX_LEVELS or levels > max(5, known / 2):
            return "hold text that seldom repeats"
    return ""


def _with_partners(
    data: Dataset,
    in_panel: Ints,
    effects: list[Effect],
    partners: list[str],
    categorical: list[str],
) -> tuple[Columns, Flags]:
    more_columns, more_effects = effects_of(data, partners, categorical)
    columns = Columns(data, np.concatenate([in_panel, more_columns]), [*effects, *more_effects])
    sizes = [len(in_panel), len(more_columns), len(effects), len(more_effects)]
    return columns, np.repeat([False, True, False, True], sizes)


def _base(
    data: Dataset, covariates: list[str], categorical: list[str], in_panel: Ints, notes: list[str]
) -> Columns:
    """The covariates, and any grouping that the panel needs beside them."""
    base = Columns.of(data, covariates, categorical)
    for stratum in data.panel.strata(in_panel) if data.panel else ():
        if stratum.n_unique() == 1:
            continue
        columns, effects = effects_of(data, covariates, categorical)
        wider = Columns(
            data.with_traits(**{stratum.name: stratum}),
            columns,
            [*effects, effect_of(stratum, categorical=True)],
        )
        if _rank(wider) > _rank(base):
            base = wider
            notes.append(
                f"The base model includes {stratum.name} ({'; '.join(sorted(stratum.unique()))}), "
                "so that a difference between those groups cannot pass for a locus."
            )
    return base


def _rank(columns: Columns) -> int:
    return len(whiten(columns.centred(np.arange(columns.widths.sum()))).columns)
