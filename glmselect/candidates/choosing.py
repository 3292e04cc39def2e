"""From the names that a user gives to the candidates and the covariates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import inf
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns, effect_of, effects_of
from glmselect.candidates.space import Candidates
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError, listing, refuse_unknown
from glmselect.genetics.cross import Cross
from glmselect.genetics.loci import Loci
from glmselect.job import Job
from glmselect.numerics.linear import whiten
from glmselect.terms import Effect

Names = str | Sequence[str] | None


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


def choose_candidates(
    data: Dataset,
    job: Job,
    *,
    wanted: Names,
    taken: set[str],
    categorical: list[str],
    interactions: bool,
    partners: list[str],
    priors: Mapping[str, float] | None,
    competing: bool,
    counts: Floats | None,
    step: float | None = None,
) -> tuple[Candidates, list[str]]:
    """The candidates, and notes on them. `partners` are covariates that may pair with them.

    Unless terms are `competing` to be findings, a gap needs no more than the mean, and a pair
    need not beat a square. With a `step`, a cross offers whole loci that are at most so far apart,
    and priors go by place.
    """
    in_panel, effects, notes = choose_effects(data, wanted, taken, categorical)
    if not len(in_panel) and not effects:
        raise InputError("There are no candidates: every column is excluded or has another role.")
    more_columns, more_effects = effects_of(data, partners, categorical)
    names = data.names if priors is not None else []
    widths: Ints = np.ones(len(in_panel), np.int64)
    if step is not None and isinstance(data.panel, Cross) and len(in_panel):
        cross, loci = data.panel, Loci.of(data.panel, step)
        markers = [cross.names[marker] for marker in np.unique(cross.owner[in_panel]).tolist()]
        in_panel, widths = loci.among(markers, only_between=wanted is not None)
        data = replace(data, panel=loci)
        more_columns = effects_of(data, partners, categorical)[0]
    sizes = [len(widths), len(more_columns), len(effects), len(more_effects)]
    widths = np.append(widths, np.ones(len(more_columns), np.int64))
    columns = Columns(data, np.append(in_panel, more_columns), [*effects, *more_effects], widths)
    is_partner = np.repeat([False, True, False, True], sizes)
    columns.summarise(job)
    if counts is not None:
        columns.centres = columns.everything() @ counts / counts.sum()
    weights = None if priors is None else _prior_weights(names, columns, priors)
    if (share := columns.filled_share.mean()) > 0:
        how = "with their means" if not competing else "from correlated columns, or else with means"
        how = columns.panel.filling or how
        notes.append(f"{share:.1%} of candidate values are missing, and were filled {how}.")
        if competing:
            columns.fill_gaps()
    by_place = competing and step is not None
    candidates = Candidates(
        columns, is_partner, interactions, weights, squares=competing, by_place=by_place
    )
    return candidates, [*notes, *candidates.notes()]


def choose_effects(
    data: Dataset, wanted: Names, taken: set[str], categorical: list[str]
) -> tuple[Ints, list[Effect], list[str]]:
    """Those named, or else the panel's, or else the rest of the table's; and notes on them."""
    if wanted is not None:
        names = [name for name in column_names(data, wanted, "candidates") if name not in taken]
        return *effects_of(data, names, categorical), []
    in_panel, effects = effects_of(data, [], ())
    notes = []
    if data.panel is not None:
        special = [name for name in dict.fromkeys([*taken, *categorical]) if data.in_panel(name)]
        left_out = [data.panel.index[name] for name in special]
        owner = data.panel.owner
        in_panel = np.flatnonzero(~np.isin(owner, left_out)) if left_out else np.arange(len(owner))
        factors = [name for name in categorical if name in special and name not in taken]
        effects = effects_of(data, factors, categorical)[1]
    if data.panel is None or data.panel.tabular:
        rest = [column for name, column in data.traits.items() if name not in taken]
        reasons = {column.name: _reason_to_leave(column, categorical, data) for column in rest}
        for reason in dict.fromkeys(filter(None, reasons.values())):
            names = [name for name in reasons if reasons[name] == reason]
            notes.append(f"Left out, as they {reason}: {listing(names)}.")
        effects += effects_of(data, [n for n in reasons if not reasons[n]], categorical)[1]
    return in_panel, effects, notes


def _reason_to_leave(column: pl.Series, categorical: Collection[str], data: Dataset) -> str:
    """Why a column that the user did not name is no candidate, or nothing if it is one."""
    if column.name in categorical:
        return ""
    if values.labels_rows(column) or column.name == getattr(data.ids, "name", None):
        return "label the rows"
    if values.holds_dates(column):
        return "hold dates or times"
    if not values.is_numeric(column) and not values.looks_numeric(column):
        known = len(column) - column.null_count()
        levels = column.drop_nulls().n_unique()
        if levels > values.MAX_LEVELS or levels > max(5, known / 2):
            return "hold text that seldom repeats"
    return ""


def _prior_weights(known: list[str], columns: Columns, priors: Mapping[str, float]) -> Floats:
    if not hasattr(priors, "items"):
        raise InputError("`priors` takes a mapping from names to weights, as in {'rs12': 20}.")
    given = dict(priors.items())
    refuse_unknown("column", given, known)
    for name, weight in given.items():
        if not (isinstance(weight, Real) and 0 < float(weight) < inf):
            raise InputError(
                f"The prior of {name!r} is {weight!r}, but must be a positive number. "
                "To rule a candidate out, use `exclude`."
            )
    names = columns.variable_names(np.arange(len(columns)))
    return np.array([given.get(name, 1.0) for name in names], float)


def choose_covariates(
    data: Dataset, names: list[str], categorical: list[str], tested: Columns
) -> tuple[Columns, list[str]]:
    """The covariates, with any grouping that the `tested` columns need; and notes."""
    covariates, notes = Columns.of(data, names, categorical), []
    for stratum in tested.panel.strata(tested.panel_columns):
        if stratum.n_unique() == 1:
            continue
        in_panel, effects = effects_of(data, names, categorical)
        wider = Columns(
            data.with_traits(**{stratum.name: stratum}),
            in_panel,
            [*effects, effect_of(stratum, categorical=True)],
        )
        if _rank(wider) > _rank(covariates):
            covariates = wider
            notes.append(
                f"The base model includes {stratum.name} ({'; '.join(sorted(stratum.unique()))}), "
                "so that a difference between those groups cannot pass for a locus."
            )
    return covariates, notes


def _rank(columns: Columns) -> int:
    return len(whiten(columns.filled()).columns)
