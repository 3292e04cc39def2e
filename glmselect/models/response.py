"""The response: which family it belongs to, and which of two labels is the event."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.contracts.family import Family
from glmselect.data import values
from glmselect.errors import InputError, listing, unknown
from glmselect.host.registry import registry

# Where a label plainly says which side it is on, the alphabet does not get to decide.
EVENTS = {"yes", "y", "true", "t", "case", "affected", "positive", "pos", "+", "present", "success"}
EVENTS |= {"dead", "died", "sick", "diseased", "event"}
NON_EVENTS = {"no", "n", "false", "control", "unaffected", "negative", "neg", "absent", "failure"}
NON_EVENTS |= {"healthy", "normal", "none"}


@dataclass(frozen=True)
class Response:
    """What is modelled. A binary response has `labels`: the non-event, then the event."""

    name: str
    family: Family
    #: The two values as they stood in the data, and as text.
    labels: tuple[Any, ...] = ()

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(map(values.spell, self.labels))

    def encode(self, series: pl.Series) -> Floats:
        if self.levels:
            return values.level_numbers(series, self.levels)
        return values.as_numbers(series)

    def __str__(self) -> str:
        event = f", event = {self.levels[1]}" if self.levels else ""
        return f"{self.name} ({self.family}{event})"


def read_response(
    series: pl.Series, rows: Ints, family: str | Family | None, event: object = None
) -> tuple[Response, Floats, list[str]]:
    """The response, its numbers in these rows, and notes on what was assumed."""
    name, notes = series.name, []
    used = series if len(rows) == len(series) else series.gather(rows)
    numeric = values.is_numeric(series) or values.looks_numeric(series)
    y = values.as_numbers(series)[rows] if numeric else np.empty(0)
    two = _has_two_values(y) if numeric else len(values.as_levels(used)[1]) == 2
    if not two and (y.min() == y.max() if numeric else len(values.as_levels(used)[1]) == 1):
        raise InputError(
            f"{name!r} is {used[0]!r} in row {rows[0] + 1} and in every other row used, so there "
            "is nothing to explain. The response needs at least two values."
        )
    if family is None:
        family, reason = _guess(y, two)
        notes.append(f"{name} {reason}, so the family is {family}.")
    chosen = as_family(family)
    if not chosen.binary and (numeric or not two):
        if event is not None:
            raise InputError(f"`event` is for a binary response, and {name!r} is {chosen}.")
        if not numeric:
            raise InputError(
                f"{name!r} has the values {listing(values.as_levels(used)[1])}. The response must "
                "be numeric or have two values: correct the odd ones, or group them into two."
            )
        for place in np.flatnonzero(~chosen.accepts(y))[:1]:
            raise InputError(
                f"{name!r} is {y[place]:g} in row {rows[place] + 1}, but the {chosen.name} family "
                f"needs {chosen.support}. Correct it or choose another family."
            )
        return Response(name, chosen), y, notes
    if not two:
        text, levels = values.as_levels(used)
        rarest = min(levels[:100], key=lambda level: (text == level).sum())
        raise InputError(
            f"The {chosen.name} family needs two values, but {name!r} has {len(levels):,}: "
            f"{listing(levels)} ({rarest} is in row {rows[(text == rarest).arg_true()[0]] + 1})."
        )
    if numeric:
        ends = int(y.argmin()), int(y.argmax())
        labels = {values.spell(used[place]): used[place] for place in ends}
        levels = _event_last(tuple(labels), event)
        y = (y == y[ends[levels == tuple(labels)]]).astype(float)
    else:
        levels = _event_last(values.as_levels(used)[1], event)
        y, labels = values.level_numbers(used, levels).copy(), {level: level for level in levels}
    notes.append(f"The event is {name} = {levels[1]} ({int(y.sum()):,} of {len(y):,}).")
    return Response(name, chosen, tuple(labels[level] for level in levels)), y, notes


def as_family(family: Any) -> Family:
    """A family from a name or an instance, or from a family of statsmodels."""
    if type(family).__module__.startswith("statsmodels."):
        return registry().find(Family.kind, "statsmodels").of(family)
    return registry().resolve(Family, family)


def _has_two_values(y: Floats) -> bool:
    low, high = y.min(), y.max()
    return bool(low < high and ((y == low) | (y == high)).all())


def _guess(y: Floats, two: bool) -> tuple[str, str]:
    if two:
        return "bernoulli", "has two values"
    if ((y >= 0) & (y == np.floor(y))).all():
        return "poisson", "holds whole numbers, none negative"
    return "gaussian", "is neither binary nor a count"


def _event_last(levels: tuple[str, ...], event: object) -> tuple[str, ...]:
    first, second = (level.casefold() for level in levels)
    if event is None:
        negated = second in (first.join((prefix, "")) for prefix in ("no ", "not ", "non", "non-"))
        return levels[::-1] if first in EVENTS or second in NON_EVENTS or negated else levels
    wanted = values.spell(event).casefold()
    if wanted not in (first, second):
        raise unknown("level of the response", event, levels)
    return levels[::-1] if wanted == first else levels
