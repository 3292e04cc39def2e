"""Panels: the wide part of a data set, such as genotypes, which does not belong in a frame."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints
from glmselect.errors import InputError
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.sources.base import ColumnSource
from glmselect.sources.dense import ArraySource
from glmselect.sources.sparse import SparseSource, is_sparse
from glmselect.terms import Effect, Witness


class Panel(ABC):
    """Many variables of one kind. Each offers one or more columns."""

    names: Sequence[str]
    n_rows: int
    map: GeneticMap | None = None
    #: Whether the columns are centred by the design of the experiment, rather than at their means.
    centred: bool = False
    #: If the panel fills its own missing values, how: to complete "they were filled ...".
    filling: str = ""
    #: Whether the variables are known only by their position.
    positional: bool = False
    #: Whether these are just columns of a wide table, so that its other columns are candidates too.
    tabular: bool = False
    #: Whether the values are genotype calls, which a study may have made in chosen rows alone.
    holds_calls: bool = False
    #: If the variables are a grid, the length of map that each one stands for.
    lengths: Floats | None = None

    @property
    @abstractmethod
    def source(self) -> ColumnSource:
        """Every column."""

    @abstractmethod
    def subset(self, rows: Ints | None = None, variables: Ints | None = None) -> "Panel":
        """A panel of these rows and variables."""

    @abstractmethod
    def describe(self) -> list[str]:
        """Lines that tell a person what the panel holds."""

    @cached_property
    def index(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def owner(self) -> Ints:
        """The variable of each column, in ascending order."""
        return np.arange(len(self.names))

    @property
    def missing_rates(self) -> Floats:
        return self.source.summary.missing / max(self.n_rows, 1)

    @property
    def frequencies(self) -> Floats:
        """The frequency of each marker's counted allele."""
        means = self.source.summary.mean - self.source.lowest
        if not ((means >= 0) & (means <= 2)).all():
            raise InputError("Allele frequencies need genotypes that are coded from 0 to 2.")
        return means / 2

    @property
    def nearest(self) -> Ints:
        """For each variable, the nearest that was measured: itself, but for a pseudomarker."""
        return np.arange(len(self.names))

    def effect(self, column: int, width: int = 1) -> Effect:
        return Effect(self.names[column])

    def strand(self, column: int) -> tuple[Witness, ...]:
        """What a model must keep, to tell whether new data has this column's strand."""
        return ()

    def locate(self, effect: Effect) -> tuple[int, float, float]:
        """Where to find another data set's effect here: (column, sign, centre)."""
        if effect.coding != "linear":
            raise InputError(
                f"The model needs {effect.variable!r} as {effect.coding} genotypes, but the new "
                "data holds plain numbers. Read it from the same kind of file as the training data."
            )
        return self.index[effect.variable], 1.0, effect.centres[0]

    def values(self, name: str) -> pl.Series:
        """One variable, for use as a response, weight, offset or factor."""
        column = np.searchsorted(self.owner, [self.index[name]])
        return pl.Series(name, self.source.take(column)[0].astype(float), nan_to_null=True)

    def linked(self, first: Ints, second: Ints) -> Flags:
        """Which pairs of columns have filled values that are not independent."""
        return np.zeros(len(first), bool)

    def covariance(self, first: Ints, second: Ints) -> Floats:
        """For linked pairs, what the product of the filled values lacks of its expectation."""
        return np.zeros((len(first), self.n_rows))

    def filled_by_row(self, columns: Ints) -> Ints:
        """How many of these columns the panel itself has filled in, for each row."""
        return np.zeros(self.n_rows, np.int64)

    @property
    def sex_linked(self) -> Flags:
        """Which variables could stand in for sex, though `strata` does not allow for it."""
        return np.zeros(len(self.names), bool) if self.map is None else self.map.on_sex_chromosome

    @property
    def equally_related(self) -> bool:
        """Whether the design makes every individual as close to one as to another."""
        return False

    @property
    def additive_columns(self) -> Ints:
        """One column for each variable: for a marker, the count of an allele."""
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    def strata(self, columns: Ints) -> list[pl.Series]:
        """Groupings that must be covariates if these columns are to be tested fairly."""
        return []


class Matrix(Panel):
    """A rows x variables array of numbers, dense or sparse."""

    def __init__(
        self,
        values: Any,
        names: Sequence[str] | None = None,
        map: GeneticMap | None = None,
    ) -> None:
        self.array, self.n_rows, self.map = values, values.shape[0], map
        self.names = _numbered(values.shape[1]) if names is None else names
        self.positional = names is None

    @cached_property
    def source(self) -> ColumnSource:
        return SparseSource(self.array) if is_sparse(self.array) else ArraySource(self.array)

    def subset(self, rows: Ints | None = None, variables: Ints | None = None) -> "Matrix":
        values = self.array if rows is None else self.array[rows]
        if variables is None:
            return Matrix(values, None if self.positional else self.names, self.map)
        names = [self.names[variable] for variable in variables]
        return Matrix(values[:, variables], names, self.map and self.map.subset(variables))

    def describe(self) -> list[str]:
        if self.map is None:
            return [f"{len(self.names):,} numeric variables"]
        return [f"{len(self.names):,} markers on {len(self.map.groups)} chromosomes"]


@lru_cache(maxsize=2)
def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{number}" for number in range(count))
