"""The rows that an analysis uses, with their response, offset and weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints
from glmselect.contracts.family import Family
from glmselect.data.dataset import Dataset
from glmselect.data.values import as_numbers
from glmselect.errors import InputError, counted, listing
from glmselect.models.response import Response, as_family, read_response
from glmselect.numerics.irls import Regression


@dataclass(frozen=True, eq=False)
class Outcome:
    """One fixed set of rows, which every model then shares."""

    data: Dataset
    rows: Ints
    response: Response
    y: Floats
    weights: Floats
    offset: Floats
    #: The offset's column, "" if it was given as a vector, or None if there is no offset.
    offset_name: str | None
    #: The columns that have a role here, and so cannot be candidates.
    taken: frozenset[str]
    notes: tuple[str, ...]

    def regression(self, base: Floats, **options: Any) -> Regression:
        family = self.response.family.for_data(self.y, self.weights)
        return Regression(family, self.y, self.weights, self.offset, base, **options)


def read_outcome(
    data: Dataset,
    response: Any,
    *,
    family: str | Family | None = None,
    event: object = None,
    offset: Any = None,
    weights: Any = None,
    trials: Any = None,
    required: Iterable[pl.Series] = (),
) -> Outcome:
    """Keep the rows in which the response, offset, weights and `required` columns are all known."""
    if response is None:
        raise InputError(f"Name the response. The columns are: {listing(data.names, 12)}.")
    given = {"y": response, "offset": offset, "weights": weights, "trials": trials}
    vectors = {
        role: data.vector(value, _label(value, role))
        for role, value in given.items()
        if value is not None
    }
    keep, notes = np.ones(data.n_rows, bool), []
    gaps = [series for series in (*vectors.values(), *required) if series.null_count()]
    for series in gaps:
        keep &= series.is_not_null().to_numpy()
    where = listing(f"{series.name} ({series.null_count():,})" for series in gaps)
    if gaps:
        notes.append(f"Dropped {counted(int((~keep).sum()), 'row')} with a missing value: {where}.")
    prior = np.ones(data.n_rows) if weights is None else as_numbers(vectors["weights"])
    for row in np.flatnonzero(prior < 0)[:1]:
        raise InputError(
            f"{vectors['weights'].name!r} is {prior[row]:g} in row {row + 1}. "
            "Weights cannot be negative."
        )
    if trials is not None:
        counts = as_numbers(vectors["trials"])
        vectors["y"], prior = _proportions(vectors["y"], counts, keep), prior * counts
        family = family or "binomial"
        if as_family(family).name != "binomial":
            raise InputError("The option `trials` goes with the binomial family.")
    if unweighted := int((keep & (prior == 0)).sum()):
        notes.append(f"Dropped {counted(unweighted, 'row')} of weight 0.")
    rows = np.flatnonzero(keep & (prior > 0))
    if len(rows) < 2:
        cause = f" Values are missing in: {where}." if gaps else ""
        raise InputError(f"The data has {counted(len(rows), 'usable row')}: too few.{cause}")
    described, y, assumed = read_response(vectors["y"], rows, family, event)
    return Outcome(
        data if len(rows) == data.n_rows else data.take(rows),
        rows,
        described,
        y,
        prior[rows],
        np.zeros(len(rows)) if offset is None else as_numbers(vectors["offset"])[rows],
        None if offset is None else offset if isinstance(offset, str) else "",
        frozenset(value for value in given.values() if isinstance(value, str)),
        (*assumed, *notes),
    )


def _label(vector: Any, role: str) -> str:
    name = getattr(vector, "name", None)
    return name if name and isinstance(name, str) else role


def _proportions(events: pl.Series, trials: Floats, keep: Flags) -> pl.Series:
    counts = as_numbers(events)
    valid = (counts >= 0) & (counts <= trials) & (counts % 1 == 0) & (trials % 1 == 0)
    for row in np.flatnonzero(keep & ~valid)[:1]:
        raise InputError(
            f"{events.name!r} is {counts[row]:g} out of {trials[row]:g} trials in row {row + 1}. "
            "Both must be whole numbers, with no more events than trials."
        )
    return pl.Series(events.name, counts / np.maximum(trials, 1))
