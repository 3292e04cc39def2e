"""Columns that restate the response. Each would seem the strongest of predictors, or hide one."""

import numpy as np
import polars as pl

from glmselect.errors import listing
from glmselect.models.outcome import Outcome

#: With fewer rows than this on either side, a match could be chance.
LEAST_ROWS = 5
#: The squared correlation from which a column's gaps are the response under another name, and the
#: share of equal rows from which its values are.
RESTATES = 0.8
COMPARED = 500


def leaks(outcome: Outcome, taken: set[str]) -> tuple[list[str], list[str]]:
    """The columns to leave out, and notes on them."""
    free = {name: c for name, c in outcome.data.traits.items() if name not in taken}
    copies, gaps = status_copies(outcome, free), telling_gaps(outcome, free)
    notes = [f"Left out, as they restate the status: {listing(copies)}."] if copies else []
    if gaps:
        notes.append(
            "Left out as leaks, since whether they are missing gives the response away: "
            f"{listing(gaps)}."
        )
    if equals := response_copies(outcome, free):
        notes.append(f"Left out as leaks, since they mostly equal the response: {listing(equals)}.")
    return [*copies, *gaps, *equals], notes


def response_copies(outcome: Outcome, columns: dict[str, pl.Series]) -> list[str]:
    """The columns that repeat a response of many values, as a second survival time does."""
    step = len(outcome.y) // COMPARED + 1
    y = outcome.y[::step] if outcome.y.ndim == 1 else outcome.y[::step, 0]
    if np.unique(y, return_counts=True)[1].max() > 0.2 * len(y):
        return []
    numeric = (column for column in columns.values() if column.dtype.is_numeric())
    return [c.name for c in numeric if np.mean(c.to_numpy()[::step] == y) > RESTATES]


def status_copies(outcome: Outcome, columns: dict[str, pl.Series]) -> list[str]:
    """The columns from which a status could have been made."""
    if not outcome.response.status:
        return []
    events = pl.Series("event", outcome.response.events(outcome.y))
    if min(events.sum(), len(events) - events.sum()) < LEAST_ROWS:
        return []
    copies = []
    for name, column in columns.items():
        if column.dtype.is_object() or (count := column.n_unique()) > 5:
            continue
        if pl.DataFrame([column.alias("column"), events]).n_unique() == count:
            copies.append(name)
    return copies


def telling_gaps(outcome: Outcome, columns: dict[str, pl.Series]) -> list[str]:
    """The columns that are known only for one outcome, as a cause of death is."""
    response, n = outcome.response, len(outcome.y)
    gappy = [c for c in columns.values() if LEAST_ROWS <= c.null_count() <= n - LEAST_ROWS]
    if not gappy:
        return []
    y = response.events(outcome.y) if response.status else response.observed(outcome.y)
    y, telling = y - y.mean(), []
    for column in gappy:
        gaps = column.null_count()
        along = y @ column.is_null().to_numpy()
        if np.square(along) > RESTATES * (y @ y) * gaps * (1 - gaps / n):
            telling.append(column.name)
    return telling
