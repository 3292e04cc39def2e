"""The rows that an analysis uses, with their response, offset and weights."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints, first_true
from glmselect.contracts.family import Family
from glmselect.data.codes import without_codes
from glmselect.data.dataset import Dataset, in_memory
from glmselect.data.values import as_numbers
from glmselect.errors import InputError, counted, listing
from glmselect.models.coding import Coded, Column, code_columns, code_response
from glmselect.models.frequencies import (
    read_frequencies,
    read_weights,
    refuse_counts_as_weights,
    repeated,
)
from glmselect.models.response import Response, as_family, default_family
from glmselect.numerics.irls import Regression
from glmselect.numerics.likelihood import Likelihood, OnRows


class Roles(TypedDict, total=False):
    """The options that say what the response is."""

    family: str | Family | None
    event: object
    status: Any
    levels: Sequence[Any] | None
    offset: Any
    weights: Any
    frequencies: Any
    trials: Any


@dataclass(frozen=True, eq=False)
class Outcome:
    """One fixed set of rows, which every model then shares."""

    data: Dataset
    rows: Ints
    response: Response
    #: A value for each row, or rows x columns.
    y: Floats
    weights: Floats
    offset: Floats
    #: The offset's column, "" if it was given as a vector, or None if there is no offset.
    offset_name: str | None
    #: The columns that have a role here, and so cannot be candidates.
    taken: frozenset[str]
    notes: tuple[str, ...]
    #: Whether each weight is the number of observations that its row stands for.
    counted: bool = False

    @property
    def size(self) -> int:
        """The number of observations."""
        return round(self.weights.sum()) if self.counted else len(self.y)

    @property
    def has_relative_weights(self) -> bool:
        return not self.counted and bool((self.weights != 1).any())

    def regression(self, base: Floats, **options: Any) -> Regression:
        family, y, weights = self.response.family, self.y, self.weights
        likelihood: Likelihood
        if family.coupled and not weights.all():
            rows = np.flatnonzero(weights)
            kept = y[rows]
            likelihood = OnRows(family.for_data(kept, weights[rows]), rows, kept)
        else:
            likelihood = family.for_data(y, weights)
        return Regression(
            likelihood, y, weights, self.offset, base, counted=self.counted, **options
        )

    def shuffled(self, order: Ints) -> "Outcome":
        """The same data, with the response and all that goes with it in another order."""
        return replace(
            self, y=self.y[order], weights=self.weights[order], offset=self.offset[order]
        )


def read_outcome(
    data: Dataset,
    response: Any,
    required: Iterable[pl.Series] = (),
    by_counts: bool = False,
    **roles: Unpack[Roles],
) -> Outcome:
    """Keep the rows in which the response, offset, weights and `required` columns are all known.

    Rows with frequencies are repeated, unless `by_counts` allows them to stand as weights.
    """
    if response is None:
        raise InputError(f"Name the response. The columns are: {listing(data.names, 12)}.")
    family, event = _family(roles), roles.get("event")
    sources = _response_sources(response, family, roles.get("status"))
    labels = family.columns if family else ("y",)
    data.check_order(response, "the response")
    parts = [_vector(data, source, label) for source, label in zip(sources, labels)]
    required, notes = list(required), []
    _refuse_statuses(data, required)
    if not (data.literal or isinstance(response, str)):
        parts[0], found = without_codes(parts[0])
        notes += [f"Codes are taken for missing values in {found}."] if found else []
    given = {role: roles.get(role) for role in ("offset", "weights", "frequencies", "trials")}
    vectors = {role: _vector(data, x, role) for role, x in given.items() if x is not None}

    keep = np.ones(data.n_rows, bool)
    gaps = [series for series in (*parts, *vectors.values(), *required) if series.null_count()]
    for series in gaps:
        keep &= series.is_not_null().to_numpy()
    where = listing(f"{series.name} ({series.null_count():,})" for series in gaps)
    if gaps:
        notes.append(f"Dropped {counted(int((~keep).sum()), 'row')} with a missing value: {where}.")
    weights = read_weights(vectors["weights"]) if "weights" in vectors else np.ones(data.n_rows)
    if "trials" in vectors:
        counts = as_numbers(vectors["trials"])
        parts, weights = [_proportions(parts[0], counts, keep)], weights * counts
    if unweighted := int((keep & (weights == 0)).sum()):
        notes.append(f"Dropped {counted(unweighted, 'row')} of weight 0.")
    rows: Ints = np.flatnonzero(keep & (weights > 0))
    seen = read_frequencies(vectors["frequencies"]) if "frequencies" in vectors else None
    if seen is not None:
        rows = rows[seen[rows] > 0]
    if len(rows) < 2:
        cause = f" Values are missing in: {where}." if gaps else ""
        raise InputError(f"The data has {counted(len(rows), 'usable row')}: too few.{cause}")

    def code(rows: Ints, counts: Floats | None = None) -> Coded:
        if family and len(parts) > 1:
            return code_columns(parts, rows, family, event)
        levels, has_offset = roles.get("levels"), "offset" in vectors
        return code_response(Column(parts[0], rows, counts), family, event, levels, has_offset)

    coded, is_whole = code(rows, None if seen is None else seen[rows]), len(rows) == data.n_rows
    # The likelihood of labels is all that their models ask of the rows, so counts can weigh it.
    is_counted = by_counts and bool(coded.response.labels) and "weights" not in vectors
    is_counted = is_counted and seen is not None and "trials" not in vectors
    if seen is not None and is_counted:
        weights = seen
    elif seen is not None:
        rows, is_whole = repeated(data, rows, seen), False
        coded = code(rows)
    _check_weights(coded.response.family, coded.y, weights[rows])
    counts_given = {"trials", "frequencies"} & vectors.keys()
    if "weights" in vectors and not (counts_given or coded.response.family.weights_are_trials):
        refuse_counts_as_weights(
            data, vectors["weights"], weights[rows], coded.response.family.has_scale
        )
    offset = given["offset"]
    return Outcome(
        data if is_whole else data.take(rows),
        rows,
        coded.response,
        coded.y,
        weights[rows],
        np.zeros(len(rows)) if offset is None else as_numbers(vectors["offset"])[rows],
        offset if offset is None or isinstance(offset, str) else "",
        frozenset(value for value in (*sources, *given.values()) if isinstance(value, str)),
        (*coded.notes, *notes),
        is_counted,
    )


def _refuse_statuses(data: Dataset, covariates: list[pl.Series]) -> None:
    """PLINK reads 0, 1 and 2 in one way as a trait, and in another as a covariate."""
    for name in (column.name for column in covariates if column.name in data.statuses):
        raise InputError(
            f"{name!r} was read as a case-control trait, with 0 for missing. To use it as a "
            f"covariate, read the data with numeric={name!r}."
        )


def _family(roles: Roles) -> Family | None:
    """The family that is named, or that the other options imply."""
    family = None if roles.get("family") is None else as_family(roles.get("family"))
    if roles.get("status") is not None:
        family = family or default_family("censored")
        if "status" not in family.columns:
            raise InputError(f"The {family.name} family takes no `status`. Leave one of them out.")
    if roles.get("levels") is not None:
        family = family or default_family("ordered")
        if not family.ordered:
            raise InputError(f"`levels` is for an ordered response, and the family is {family}.")
    if roles.get("trials") is not None:
        family = (family or default_family("proportion")).for_trials()
    return family


def _response_sources(response: Any, family: Family | None, status: Any) -> list[Any]:
    """A name or a vector for each of the family's columns."""
    wanted, sources = family.columns if family else ("y",), [response]
    shape: tuple[int, ...] = getattr(response, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        is_frame = hasattr(response, "columns")
        sources = list(in_memory(response).traits.values() if is_frame else response.T)
    elif len(wanted) > 1 and isinstance(response, list | tuple) and len(response) <= len(wanted):
        sources = list(response)
    if isinstance(status, str) and isinstance(response, str) and status == response:
        raise InputError(f"{status!r} is the status, so the response must be the column of times.")
    if status is not None:
        sources.insert(wanted.index("status"), status)
    if len(sources) == len(wanted):
        return sources
    if family is None:
        raise InputError(
            f"The response has {len(sources)} columns, and must be a column name or a vector. "
            "For a survival time use the option `status`, or else name a family that takes several."
        )
    if "status" in wanted and len(sources) == len(wanted) - 1 and status is None:
        raise InputError(
            f"The {family.name} family needs the option `status`: a column or vector that is true "
            "where the event was seen, and false where the time is censored."
        )
    raise InputError(
        f"The {family.name} family takes {counted(len(wanted), 'column')} ({listing(wanted)}), "
        f"but the response has {len(sources)}."
    )


def _vector(data: Dataset, source: Any, role: str) -> pl.Series:
    name = getattr(source, "name", None)
    return data.vector(source, name if name and isinstance(name, str) else role)


def _check_weights(family: Family, y: Floats, weights: Floats) -> None:
    if family.coupled and np.ptp(weights) and family.for_data(y, weights) is family:
        raise InputError(
            f"The {family.name} family cannot take weights: it is not `rowwise`, and has no "
            "`for_data` to keep them."
        )


def _proportions(events: pl.Series, trials: Floats, keep: Flags) -> pl.Series:
    counts = as_numbers(events)
    valid = (counts >= 0) & (counts <= trials) & (counts % 1 == 0) & (trials % 1 == 0)
    row = first_true(keep & ~valid)
    if row is not None:
        raise InputError(
            f"{events.name!r} is {counts[row]:g} out of {trials[row]:g} trials in row {row + 1}. "
            "Both must be whole numbers, with no more events than trials."
        )
    return pl.Series(events.name, counts / np.maximum(trials, 1))
