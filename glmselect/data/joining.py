"""Traits joined to individuals by their IDs, which are always compared as text."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from glmselect.errors import InputError, counted, listing


class Labelled(NamedTuple):
    """A table whose rows have IDs, and what to call it in a message."""

    source: str
    ids: pl.Series
    table: pl.DataFrame


def join(individuals: Labelled, traits: Labelled) -> tuple[pl.DataFrame, str]:
    """The first table with the second's columns, and a note on who matched."""
    ours, theirs = individuals.ids.to_list(), traits.ids.to_list()
    examples = f"{individuals.source} has {_some(ours)}, and {traits.source} has {_some(theirs)}."
    for side, ids in ((individuals, ours), (traits, theirs)):
        if repeats := [id for id, count in Counter(filter(None, ids)).items() if count > 1]:
            raise InputError(
                f"IDs repeat in {side.source}: {_some(repeats)}. Give each individual one row. "
                f"{examples}"
            )
    row_of = {id: row for row, id in enumerate(theirs) if id}
    lacking, known = [id for id in ours if id not in row_of], set(ours)
    extra = [id for id in theirs if id not in known or not id]
    if len(lacking) == len(ours):
        raise InputError(f"No IDs match: {examples} Name the column of IDs with the option `id`.")
    lookalikes = {_loosely(id): id for id in filter(None, extra)}
    for id in filter(None, lacking):
        if _loosely(id) in lookalikes:
            raise InputError(
                f"{individuals.source} has the ID {id!r} and {traits.source} has "
                f"{lookalikes[_loosely(id)]!r}. A spreadsheet may have changed one of them."
            )
    rows = pl.Series([row_of.get(id) for id in ours], dtype=pl.UInt32)
    columns = {column.name: column for column in individuals.table.get_columns()}
    for column in traits.table.get_columns():
        new = column.gather(rows)
        if (
            column.name in columns
            and (columns[column.name].cast(pl.String) != new.cast(pl.String)).any()
        ):
            raise InputError(
                f"{column.name!r} is already a column, and {traits.source} has other values. "
                "Rename one of them."
            )
        columns[column.name] = (
            columns[column.name].fill_null(new) if column.name in columns else new
        )
    note = (
        f"{traits.source} matched {len(ours) - len(lacking):,} of {len(ours):,} individuals by ID."
    )
    if lacking:
        note += f" It lacks {_some(lacking)}."
    if extra:
        note += f" Its {counted(len(extra), 'other row')} had no genotypes: {_some(extra)}."
    return pl.DataFrame(list(columns.values())), note


def _some(ids: Sequence[str | None]) -> str:
    return listing((id or "(blank)" for id in ids), 3)


def _loosely(id: str) -> float | str:
    try:
        return float(id) if len(id) < 16 else id
    except ValueError:
        return id.casefold()
