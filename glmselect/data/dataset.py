"""The Dataset: a table of traits or variables, and perhaps a panel of genotypes beside it."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.data.genetic_map import GeneticMap
from glmselect.data.panel import Matrix, Panel
from glmselect.data.sparse import as_sparse_columns, is_sparse
from glmselect.data.values import as_series, tidy
from glmselect.errors import InputError, counted, listing, unknown


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows of individuals. Printing one says what was read and what was assumed."""

    table: pl.DataFrame = field(default_factory=pl.DataFrame)
    panel: Panel | None = None
    ids: pl.Series | None = None
    notes: tuple[str, ...] = ()

    @property
    def n_rows(self) -> int:
        return self.table.height if self.panel is None else self.panel.n_rows

    @property
    def map(self) -> GeneticMap | None:
        return None if self.panel is None else self.panel.map

    @cached_property
    def traits(self) -> dict[str, pl.Series]:
        """The table's columns by name. Unlike polars, it never reads a name as a pattern."""
        return {column.name: column for column in self.table.get_columns()}

    @property
    def names(self) -> list[str]:
        """Every variable: the table's, then the panel's."""
        return [*self.traits, *(self.panel.names if self.panel else ())]

    def in_panel(self, name: str) -> bool:
        """Whether a variable is the panel's rather than the table's. Refuses an unknown name."""
        if name in self.traits:
            return False
        if self.panel is None or name not in self.panel.index:
            raise unknown("column", name, self.names)
        return True

    def require(self, names: Iterable[str]) -> None:
        """Refuse to predict from data that lacks any of these."""
        markers = self.panel.index if self.panel else {}
        absent = [
            name for name in dict.fromkeys(names) if name not in self.traits and name not in markers
        ]
        if absent:
            raise InputError(f"The new data lacks {listing(absent)}, which the model needs.")

    def __getitem__(self, name: str) -> pl.Series:
        if self.in_panel(name) and self.panel:
            return self.panel.values(name)
        return self.traits[name]

    def take(self, rows: Ints) -> "Dataset":
        """These rows, by position."""
        return replace(
            self,
            table=self.table[rows] if self.table.width else self.table,
            panel=self.panel and self.panel.subset(rows),
            ids=None if self.ids is None else self.ids.gather(rows),
        )

    def with_traits(self, **traits: Any) -> "Dataset":
        """A copy with more columns, each a vector or a polars expression over the table."""
        columns = dict(self.traits)
        for name, values in traits.items():
            if isinstance(values, pl.Expr):
                values = self.table.select(values).to_series()
            columns[name] = self.vector(values, name)
        return replace(self, table=pl.DataFrame(list(columns.values())))

    def vector(self, values: Any, role: str) -> pl.Series:
        """A column given by name, or as a vector with a value for each row."""
        if isinstance(values, str):
            return self[values]
        series = as_series(values, role)
        if len(series) != self.n_rows:
            raise InputError(
                f"{role!r} has {counted(len(series), 'value')}, but the data has "
                f"{counted(self.n_rows, 'row')}. Give one value for each row."
            )
        return series

    def __repr__(self) -> str:
        lines = self.panel.describe() if self.panel else []
        if self.traits:
            columns = (
                f"{name} ({column.null_count():,} missing)" if column.null_count() else name
                for name, column in self.traits.items()
            )
            lines.append(f"{'Traits' if self.map else 'Columns'}: {listing(columns, 20)}")
        lines += [f"Note: {note}" for note in self.notes]
        return "\n  ".join([f"Dataset of {counted(self.n_rows, 'row')}", *lines])

    def _repr_html_(self) -> str:
        return f"<pre style='white-space:pre-wrap'>{escape(repr(self))}</pre>"


def refuse_repeats(names: Iterable[str], what: str) -> None:
    repeats = [name for name, count in Counter(names).items() if count > 1]
    if repeats:
        raise InputError(
            f"These {what} occur more than once: {listing(repeats)}. Make each unique."
        )


def in_memory(data: Any) -> Dataset:
    """A Dataset from a frame, a mapping of columns or a 2-D array."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return Dataset(pl.DataFrame([tidy(column) for column in data.get_columns()]))
    pandas = sys.modules.get("pandas")
    if isinstance(data, Mapping) or (pandas and isinstance(data, pandas.DataFrame)):
        refuse_repeats(map(str, data), "column names")
        columns = [as_series(values, str(name)) for name, values in data.items()]
        if len({len(column) for column in columns}) > 1:
            lengths = listing(f"{column.name} has {len(column)}" for column in columns)
            raise InputError(f"The columns differ in length: {lengths}.")
        return Dataset(pl.DataFrame(columns))
    return Dataset(panel=Matrix(as_matrix(data)))


def as_matrix(data: Any) -> Any:
    """A 2-D numeric array, without a copy if it already is one."""
    if is_sparse(data) and data.ndim == 2:
        return as_sparse_columns(data)
    try:
        values = (
            np.ma.filled(data.astype(float), np.nan)
            if np.ma.isMaskedArray(data)
            else np.asarray(data)
        )
        if values.dtype.kind not in "biuf":
            values = values.astype(float, casting="safe" if values.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The data is not an array of numbers ({error}). For text columns, pass a frame."
        ) from None
    if values.ndim != 2:
        raise InputError(
            "The data must be a Dataset, a path, a frame or a 2-D array of rows x variables, "
            f"not a {type(data).__name__} of shape {values.shape}."
        )
    return values
