"""From a response's values to the numbers that its family takes, with notes on what was assumed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints, first_true
from glmselect.contracts.family import Family
from glmselect.data import values
from glmselect.errors import InputError, listing, refuse_repeats, unknown
from glmselect.models.counts import is_like_a_count
from glmselect.models.response import Response, default_family

# Where a label plainly says which side it is on, the alphabet does not get to decide.
EVENTS = {"yes", "y", "true", "t", "case", "affected", "positive", "pos", "+", "present", "success"}
EVENTS |= {"dead", "died", "sick", "diseased", "event"}
NON_EVENTS = {"no", "n", "false", "control", "unaffected", "negative", "neg", "absent", "failure"}
NON_EVENTS |= {"healthy", "normal", "none"}
# In a status, a failure is what is waited for.
ENDINGS = (EVENTS - {"success"}) | {"1", "failure", "failed", "death", "deceased", "relapse"}
CENSORINGS = (NON_EVENTS - {"failure"}) | {"0", "censored", "censor", "alive", "living", "survived"}
FLAGS = {"0", "1", "2", "true", "false", "t", "f", "yes", "no", "y", "n"}
MOST_LEVELS = 50


class Coded(NamedTuple):
    response: Response
    y: Floats
    notes: list[str]


class Column:
    """One column of a response, in the rows that are used."""

    def __init__(self, series: pl.Series, rows: Ints, counts: Floats | None = None) -> None:
        self.name, self.rows = series.name, rows
        self.counts = np.ones(len(rows)) if counts is None else counts
        is_whole = len(rows) == len(series) and bool((np.diff(rows) == 1).all())
        self.used = series if is_whole else series.gather(rows)
        self.numeric = values.is_numeric(series) or values.looks_numeric(series)
        self.numbers = values.as_numbers(series)[rows] if self.numeric else np.empty(0)

    @property
    def levels(self) -> tuple[str, ...]:
        return values.as_levels(self.used)[1]

    def count_values(self) -> int:
        """1, 2, or 3 for any more."""
        if not self.numeric:
            return min(len(self.levels), 3)
        low, high = self.numbers.min(), self.numbers.max()
        if low == high:
            return 1
        return 2 if ((self.numbers == low) | (self.numbers == high)).all() else 3

    def refuse_constant(self) -> None:
        raise InputError(
            f"{self.name!r} is {self.used[0]!r} in row {self.rows[0] + 1} and in every other row "
            "used, so there is nothing to explain. The response needs at least two values."
        )


def code_response(
    column: Column, family: Family | None, event: object, levels: Any, has_offset: bool
) -> Coded:
    """A response of one column. Without a family, its values decide."""
    count, notes = column.count_values(), []
    if count == 1:
        column.refuse_constant()
    if family is None:
        role, reason = _role(column, count, has_offset)
        family = default_family(role)
        notes.append(f"{column.name} {reason}, so the family is {family}.")
    if family.binary or (count == 2 and not column.numeric and not family.ordered):
        coded = _binary(column, count, family, event)
    elif event is not None:
        raise InputError(f"`event` is for a binary response, and {column.name!r} is {family}.")
    elif family.ordered:
        coded = _ordered(column, family, levels)
    else:
        coded = Coded(Response(column.name, family), _accepted([column], family), [])
    return coded._replace(notes=[*notes, *coded.notes])


def code_columns(parts: Sequence[pl.Series], rows: Ints, family: Family, event: object) -> Coded:
    """A response of several columns, in the order of the family's."""
    columns, status, notes = [Column(part, rows) for part in parts], "", []
    if "status" in family.columns:
        column = columns[family.columns.index("status")]
        column.numbers, label = _events(column, event)
        column.numeric, status, count = True, f"{column.name} = {label}", int(column.numbers.sum())
        notes.append(
            f"The event is {status} ({count:,} of {len(rows):,}), and any other row is censored."
        )
    elif event is not None:
        raise InputError(f"`event` is for a binary response or a status, and {family} has neither.")
    if all(column.count_values() == 1 for column in columns):
        columns[0].refuse_constant()
    y = _accepted(columns, family)
    return Coded(Response(columns[0].name, family, status=status), y, notes)


def _role(column: Column, count: int, has_offset: bool) -> tuple[str, str]:
    if count == 2:
        return "binary", "has two values"
    y = column.numbers
    if not column.numeric or not ((y >= 0) & (y == np.floor(y))).all():
        return "continuous", "is neither binary nor a count"
    if has_offset or is_like_a_count(y):
        return "count", "holds whole numbers, none negative"
    return "continuous", "holds whole numbers, but they spread like a measurement"


def _accepted(columns: list[Column], family: Family) -> Floats:
    for column in columns:
        if not column.numeric:
            raise InputError(
                f"{column.name!r} has the values {listing(column.levels)}. The response must be "
                "numeric or have two values: correct the odd ones, or group them into two. If "
                "they have an order, list them from the lowest in the option `levels`."
            )
    first = columns[0]
    y = first.numbers if len(columns) == 1 else np.column_stack([c.numbers for c in columns])
    place = first_true(~family.accepts(y))
    if place is not None:
        others = "".join(f" with {c.name!r} at {c.numbers[place]:g}" for c in columns[1:])
        raise InputError(
            f"{first.name!r} is {first.numbers[place]:g}{others} in row {first.rows[place] + 1}, "
            f"but the {family.name} family needs {family.support}. Correct it or choose another "
            "family."
        )
    return y


def _binary(column: Column, count: int, family: Family, event: object) -> Coded:
    name, used = column.name, column.used
    if count != 2:
        text, levels = values.as_levels(used)
        rarest = min(levels[:100], key=lambda level: (text == level).sum())
        row = column.rows[(text == rarest).arg_true()[0]]
        raise InputError(
            f"The {family.name} family needs two values, but {name!r} has {len(levels):,}: "
            f"{listing(levels)} ({rarest} is in row {row + 1})."
        )
    if column.numeric:
        lowest, highest = int(column.numbers.argmin()), int(column.numbers.argmax())
        labels = {values.spell(used[place]): used[place] for place in (lowest, highest)}
        levels = _event_last(tuple(labels), event)
        at_event = highest if levels == tuple(labels) else lowest
        y = (column.numbers == column.numbers[at_event]).astype(float)
    else:
        levels = _event_last(column.levels, event)
        y, labels = values.level_numbers(used, levels).copy(), {level: level for level in levels}
    events, total = y @ column.counts, column.counts.sum()
    note = f"The event is {name} = {levels[1]} ({events:,.0f} of {total:,.0f})."
    return Coded(Response(name, family, tuple(labels[level] for level in levels)), y, [note])


def _event_last(levels: tuple[str, ...], event: object) -> tuple[str, ...]:
    first, second = (level.casefold() for level in levels)
    if event is None:
        negated = second in (prefix + first for prefix in ("no ", "not ", "non", "non-"))
        return levels[::-1] if first in EVENTS or second in NON_EVENTS or negated else levels
    return levels[::-1] if _named_level(levels, event) == levels[0] else levels


def _named_level(levels: tuple[str, ...], event: object) -> str:
    for level in levels:
        if level.casefold() == values.spell(event).casefold():
            return level
    raise unknown("level of the response", event, levels)


def _events(column: Column, event: object) -> tuple[Floats, str]:
    """Whether each row's event was seen, and the value of the status that says so."""
    text, levels = values.as_levels(column.used)
    label: str | None
    if event is not None:
        label = _named_level(levels, event)
    elif (label := _plain_event(column, levels)) is None:
        raise InputError(
            f"The status {column.name!r} has the {'values' if len(levels) > 1 else 'one value'} "
            f"{listing(levels)}. Say which value marks an event with the option `event`. Any other "
            "counts as censored."
        )
    return (text == label).to_numpy().astype(float), label


def _plain_event(column: Column, levels: tuple[str, ...]) -> str | None:
    """The value that plainly marks an event, if one does. A wrong guess would flip every sign."""
    words = {level.casefold(): level for level in levels}
    if len(levels) > 2 or ("cens" in column.name.casefold() and words.keys() <= FLAGS):
        return None  # in a column named for censoring, either side may be true
    if len(levels) == 2 and column.numeric:
        return levels[1]
    endings, others = words.keys() & ENDINGS, words.keys() - CENSORINGS
    if len(endings) == 1:
        return words[endings.pop()]
    return words[others.pop()] if len(levels) == 2 and len(others) == 1 else None


def _ordered(column: Column, family: Family, given: Any) -> Coded:
    name, present, notes = column.name, column.levels, []
    if given is not None:
        if isinstance(given, str):
            raise InputError("`levels` takes a list, as in ['low', 'mid', 'high'].")
        listed = tuple(map(values.spell, given))
        refuse_repeats(listed, "levels")
    elif values.is_numeric(column.used) or isinstance(column.used.dtype, pl.Enum):
        listed = present
    else:
        raise InputError(
            f"The order of {name!r} is not known. List its values from the lowest in the option "
            f"`levels`: they are {listing(present, 12)}."
        )
    if len(present) > MOST_LEVELS:
        raise InputError(
            f"{name!r} has {len(present):,} values, and the {family.name} family takes up to "
            f"{MOST_LEVELS} levels. Group them, or treat it as a measurement."
        )
    folded = {level.casefold() for level in listed}
    if unlisted := [level for level in present if level.casefold() not in folded]:
        raise InputError(
            f"{name!r} has values that are not in `levels`: {listing(unlisted)}. "
            "Add them in their places, or mark them as missing."
        )
    seen, y = np.unique(values.level_numbers(column.used, listed), return_inverse=True)
    labels: tuple[Any, ...] = tuple(listed[int(place)] for place in seen)
    if absent := [level for level in listed if level not in labels]:
        notes.append(f"No row has {name} = {listing(absent)}, so the model has no such level.")
    if values.is_numeric(column.used):
        labels = tuple(column.used[int(np.argmax(y == level))] for level in range(len(seen)))
    return Coded(Response(name, family, labels), y.astype(float), notes)
