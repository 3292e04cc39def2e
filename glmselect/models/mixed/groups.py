"""Groups of rows: those that the user names, those with one ID, and those that are copies."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.contracts.family import Family
from glmselect.data import values
from glmselect.data.dataset import Dataset, in_memory
from glmselect.errors import InputError, counted, refuse_repeats
from glmselect.genetics.kinship import evenly
from glmselect.genetics.linkage import own_shares
from glmselect.numerics.covariance import Factored
from glmselect.numerics.sizes import CACHE
from glmselect.numerics.whitening import indicators

Hashes = NDArray[np.uint64]

COPIES = "copies"
#: Rows that agree in this many columns are taken to agree in all.
MOST_COMPARED = 1024
#: If a smaller share of the rows repeat others, they change no test and give no variance.
FEW_REPEATS = 0.01


@dataclass(frozen=True, eq=False)
class Grouping:
    name: str
    #: Each row's level, numbered from 0.
    labels: Ints
    #: Why the rows were grouped, unless the user asked for it.
    note: str = ""

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def is_informative(self) -> bool:
        return 1 < self.count < len(self.labels)

    @property
    def has_many_repeats(self) -> bool:
        return 1 < self.count < (1 - FEW_REPEATS) * len(self.labels)

    @property
    def effect(self) -> Factored:
        return Factored(self.name, indicators(self.labels))

    def is_constant(self, numbers: Floats) -> bool:
        """Whether these are the same throughout each group."""
        member = np.empty(self.count, np.int64)
        member[self.labels] = np.arange(len(self.labels))
        return np.array_equal(numbers, numbers[member[self.labels]])

    def restates(self, other: "Grouping") -> bool:
        return self.count == other.count and self.is_constant(other.labels.astype(float))


def labels_of(column: pl.Series) -> Ints:
    """A row with no value is a group of its own."""
    if column.dtype.is_object() or column.dtype.is_nested():
        raise InputError(f"{column.name!r} holds {column.dtype} values, which cannot be groups.")
    if column.dtype == pl.String and not values.is_identifier(column.name):
        column = values.as_levels(column)[0]
    labels = column.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    gaps = labels == 0
    labels[gaps] = labels.max() + 1 + np.arange(gaps.sum())
    return labels - 1


def group_columns(data: Dataset, groups: Any) -> list[pl.Series]:
    """The option `groups`: a name or a vector, a list of them, or a frame."""
    if groups is None:
        return []
    if len(getattr(groups, "shape", ())) == 2:
        data.check_order(groups, "groups")
        is_frame = hasattr(groups, "columns")
        groups = list(in_memory(groups).traits.values() if is_frame else groups.T)
    elif not isinstance(groups, list | tuple) or _is_vector(data, groups):
        groups = [groups]
    columns = []
    for number, source in enumerate(groups, 1):
        if isinstance(source, str) and data.ids is not None and source == data.ids.name:
            source = data.ids
        elif isinstance(source, str) and ":" in source and source not in data.names:
            source = _nested(data, source)
        name = getattr(source, "name", None) or f"groups{number if len(groups) > 1 else ''}"
        columns.append(data.vector(source, str(name)))
    refuse_repeats([*(column.name for column in columns), "residual"], "names of `groups`")
    return columns


def group_names(data: Dataset, columns: list[pl.Series]) -> list[str]:
    """The data's own columns that make these groupings."""
    names = [name for column in columns for name in {column.name, *column.name.split(":")}]
    return [
        name for name in names if name in data.traits or (data.panel and name in data.panel.index)
    ]


def _nested(data: Dataset, name: str) -> pl.Series:
    """A name such as a:b has a level for each combination of its columns."""
    parts = [data[part] for part in name.split(":")]
    labels = np.unique([labels_of(part) for part in parts], axis=1, return_inverse=True)[1]
    is_missing = pl.Series(np.any([part.is_null() for part in parts], axis=0))
    return pl.Series(name, labels).set(is_missing, None)


def _is_vector(data: Dataset, listed: list[Any] | tuple[Any, ...]) -> bool:
    return len(listed) == data.n_rows and np.ndim(listed[0]) == 0


def named_grouping(column: pl.Series, family: Family) -> Grouping:
    grouping = Grouping(column.name, labels_of(column))
    # An effect for each row is a model of overdispersion, which only counts can have.
    may_be_single = not (family.has_scale or family.binary or family.coupled)
    if not (grouping.is_informative or (may_be_single and grouping.count > 1)):
        raise InputError(
            f"{column.name!r} has {counted(grouping.count, 'level')} in {len(column):,} rows. "
            "A grouping needs two or more levels, and some rows that share one."
        )
    return grouping


def repeated_ids(data: Dataset, taken: Collection[str]) -> Iterator[Grouping]:
    """A grouping for each ID, unless it has a role in the model."""
    columns = {name: column for name, column in data.traits.items() if values.labels_rows(column)}
    if data.ids is not None:
        columns[data.ids.name] = data.ids
    for name, column in columns.items():
        if name in taken or column.dtype.is_object() or column.dtype.is_nested():
            continue
        if column.n_unique() == len(column):
            continue
        grouping = Grouping(name, labels_of(column))
        note = f"{name} repeats, so its {grouping.count:,} values are groups of rows."
        yield replace(grouping, note=note)


def copied_rows(compared: Columns) -> Grouping | None:
    """The rows that agree in all these columns, if neither chance nor filling is the cause."""
    n, columns = compared.n_rows, evenly(compared.widths.sum(), MOST_COMPARED)
    hashes = []
    for half in (slice(len(columns) // 2), slice(len(columns) // 2, len(columns))):
        if (of_half := _hashes(compared, columns[half], _keys()[half])) is None:
            return None
        hashes.append(of_half)
    # Linked markers often agree by chance, but on one half of them at a time.
    first, second, both = map(_equal_pairs, (*hashes, hashes[0] + hashes[1]))
    if both <= max(min(first, second) / 2, 8 * first * second / (n * (n - 1))):
        return None
    _, firsts, labels = np.unique(hashes[0] + hashes[1], return_index=True, return_inverse=True)
    if not Grouping(COPIES, labels).has_many_repeats:
        return None
    if np.median(compared.filled_share[np.bincount(labels)[labels] > 1]) > 0.5:
        return None
    centred = compared.centred(columns)
    counts = (np.unique(column, return_counts=True)[1] for column in centred[:, firsts])
    chances = np.array([count @ count for count in counts]) / len(firsts) ** 2
    if both < 1000 * n**2 * np.prod(chances ** own_shares(centred, len(firsts))):
        return None
    note = f"The {n:,} rows are copies of {len(firsts):,} different ones, which are their groups."
    return Grouping(COPIES, labels, note)


def _equal_pairs(hashes: Hashes) -> int:
    ordered = np.sort(hashes)
    return int((np.arange(len(ordered)) - np.searchsorted(ordered, ordered)).sum())


def _hashes(compared: Columns, columns: Ints, keys: Hashes) -> Hashes | None:
    """A hash of each row, or None once no two agree. Few columns usually settle that."""
    n, start = compared.n_rows, 0
    hashes, width = np.zeros(n, np.uint64), max(2, CACHE // 16 // n)
    while start < len(columns):
        some = columns[start : start + width]
        block = compared.raw(some) + 0.0  # no minus zero
        block[np.isnan(block)] = np.inf
        bits = block.view(np.uint64)
        hashes += keys[start : start + width] @ (bits ^ (bits >> np.uint64(32)))
        if np.diff(np.sort(hashes)).all():
            return None
        start, width = start + width, 4 * width
    return hashes


@cache
def _keys() -> Hashes:
    return np.random.default_rng(0).integers(1 << 63, size=MOST_COMPARED, dtype=np.uint64) * 2 + 1
