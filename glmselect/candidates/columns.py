"""The numeric columns of a chosen set of effects, and their products."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import TypeVar

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints, first_true
from glmselect.candidates.filling import Filler
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError, RowError
from glmselect.genetics.panel import Matrix
from glmselect.job import Job
from glmselect.numerics.sizes import BATCH, spans
from glmselect.sources.base import ColumnSource, Summary
from glmselect.sources.dense import ArraySource
from glmselect.terms import Effect, Witness

T = TypeVar("T")


class Columns:
    """Some columns of a data set's panel, followed by some effects from its table.

    Effects are numbered in that order, and so are their columns: a factor has several. So may a
    whole locus, if `panel_widths` says how many columns each of the panel's effects takes.
    """

    def __init__(
        self,
        data: Dataset,
        panel_columns: Ints,
        effects: Sequence[Effect],
        panel_widths: Ints | None = None,
    ) -> None:
        self.panel = data.panel or Matrix(np.empty((data.n_rows, 0)))
        self.panel_columns, self._effects = panel_columns, effects
        self.n_rows, self._split = data.n_rows, len(panel_columns)
        self._sources: list[ColumnSource] = []
        places = (  # a marker keeps its place when it is made a factor
            self.panel.index[e.variable] if data.in_panel(e.variable) else ~number
            for number, e in enumerate(effects)
        )
        self._others = np.fromiter(places, np.int64)
        self._described: dict[int, Effect] = {}
        if self._split:
            source = self.panel.source
            whole = np.array_equal(panel_columns, np.arange(source.n_columns))
            self._sources.append(source if whole else source.subset(panel_columns))
        if effects or not self._split:
            encoded = [encode(data[effect.variable], effect) for effect in effects]
            self._sources.append(ArraySource(np.vstack([np.empty((0, self.n_rows)), *encoded]).T))
        self._fillers: list[Filler] = []
        if panel_widths is None:
            panel_widths = np.ones(self._split, np.int64)
        self.panel_effects = len(panel_widths)
        self.widths = np.append(panel_widths, np.array([e.width for e in effects], np.int64))
        self.starts = np.cumsum(self.widths) - self.widths

    @classmethod
    def of(cls, data: Dataset, names: Sequence[str], categorical: Collection[str]) -> "Columns":
        """Every effect of the named variables."""
        return cls(data, *effects_of(data, names, categorical))

    def part(self, data: Dataset, effects: Flags) -> "Columns":
        tabular = list(compress(self._effects, effects[self.panel_effects :]))
        in_panel = self.panel_columns[effects[self.owners[: self._split]]]
        widths = self.widths[: self.panel_effects][effects[: self.panel_effects]]
        return Columns(replace(data, panel=data.panel and self.panel), in_panel, tabular, widths)

    def __len__(self) -> int:
        return len(self.widths)

    @cached_property
    def summary(self) -> Summary:
        parts = [source.summary for source in self._sources]
        summary = parts[0]
        if len(parts) > 1:
            joined = Summary(*(np.concatenate(arrays) for arrays in zip(*parts)))
            summary = joined._replace(missing_by_row=sum(part.missing_by_row for part in parts))  # type: ignore[arg-type]
        column = first_true(~np.isfinite(summary.mean + summary.spread))
        if column is not None:
            effect = self.bare_effect(self.owners.item(column))
            raise values.infinite(effect.variable, self.raw(np.array([column]))[0])
        return summary

    @cached_property
    def centres(self) -> Floats:
        centres = self.summary.mean.copy()
        if self.panel.centred:
            centres[: self._split] = 0.0
        return centres

    @cached_property
    def variables(self) -> Ints:
        """A number for each effect's variable: its place in the panel, or negative if none."""
        firsts = self.panel_columns[self.starts[: self.panel_effects]]
        return np.concatenate([self.panel.owner[firsts], self._others])

    @cached_property
    def owners(self) -> Ints:
        """The effect of each column."""
        return np.repeat(np.arange(len(self)), self.widths)

    def bare_effect(self, number: int) -> Effect:
        if number < self.panel_effects:
            first = self.panel_columns.item(self.starts.item(number))
            return self.panel.effect(first, self.widths.item(number))
        return self._effects[number - self.panel_effects]

    def effect(self, number: int) -> Effect:
        if number not in self._described:
            start, bare = self.starts.item(number), self.bare_effect(number)
            centres = tuple(self.centres[start : start + bare.width].tolist())
            self._described[number] = replace(bare, centres=centres, strand=self.strand(number))
        return self._described[number]

    def strand(self, number: int) -> tuple[Witness, ...]:
        if number >= self.panel_effects:
            return ()
        return self.panel.strand(self.panel_columns.item(self.starts.item(number)))

    def effect_names(self) -> list[str]:
        return [str(self.bare_effect(number)) for number in range(len(self))]

    def column_names(self) -> list[str]:
        tabular = [name for effect in self._effects for name in effect.column_names]
        if len(self.panel.owner) == len(self.panel.names):  # a column for each variable
            return [*self.variable_names(np.arange(self._split)), *tabular]
        in_panel = map(self.bare_effect, range(self.panel_effects))
        return [*(name for effect in in_panel for name in effect.column_names), *tabular]

    def variable_names(self, effects: Ints) -> list[str]:
        """A pseudomarker goes by the name of the nearest marker."""
        names, tabular, variables = self.panel.names, self._effects, self.variables[effects]
        variables[variables >= 0] = self.panel.nearest[variables[variables >= 0]]
        return [names[v] if v >= 0 else tabular[~v].variable for v in variables.tolist()]

    def fill_gaps(self) -> None:
        """From now on `centred` fills gaps from correlated columns. Passes still use means."""
        if self.summary.missing.any():
            self._fillers = [Filler(source) for source in self._sources]

    @property
    def fills_gaps(self) -> bool:
        return bool(self._fillers)

    def raw(self, columns: Ints) -> Floats:
        """These columns in their own units, with NaN for missing values."""
        if len(self._sources) == 1:
            return np.array(self._sources[0].take(columns), np.float64, order="C")
        result, ours = np.empty((len(columns), self.n_rows)), columns < self._split
        result[ours] = self._sources[0].take(columns[ours])
        result[~ours] = self._sources[1].take(columns[~ours] - self._split)
        return result

    def everything(self) -> Floats:
        """Every column in its own units, as a view of the data where possible."""
        parts = [source.take(np.arange(source.n_columns)) for source in self._sources]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @property
    def positions(self) -> int | None:
        """The width of the array, if the variables are known only by their position in one."""
        return len(self.panel.names) if self.panel.positional and self._split else None

    def centred(self, columns: Ints, by_means: bool = False) -> Floats:
        """These columns less their centres. Gaps are at those, unless `fill_gaps` fills them."""
        block, first = self.raw(columns), 0
        for filler, source in zip(() if by_means else self._fillers, self._sources):
            own = (columns >= first) & (columns < first + source.n_columns)
            block[own] = filler.filled(columns[own] - first, block[own])
            first += source.n_columns
        block -= self.centres[columns, None]
        np.copyto(block, 0.0, where=np.isnan(block))
        return block

    def filled(self) -> Floats:
        """Every column in its own units, with missing values at the centre."""
        return self.centred(np.arange(self.widths.sum())) + self.centres[:, None]

    def filled_products(self, first: Ints, second: Ints) -> Floats:
        """The centred columns of `layout`, each a main effect's or a product."""
        block, pairs = self.centred(second), first >= 0
        if pairs.any():
            block[pairs] = self.multiply(first[pairs], second[pairs])[0]
        return block

    def deviations(self, columns: Ints) -> Floats:
        """These columns less their means, with missing values at the mean."""
        if len(self._sources) == 1:
            return self._sources[0].centred(columns)
        return np.nan_to_num(self.raw(columns) - self.summary.mean[columns, None], copy=False)

    def scaled(self, columns: Ints, scales: Floats, out: Floats) -> None:
        """Put these columns' deviations, times `scales`, in `out`."""
        if len(self._sources) == 1:
            self._sources[0].scaled(columns, scales, out)
        else:
            out[:] = self.deviations(columns) * scales[:, None]

    def layout(self, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
        """For products of effects: their widths, and the two factors of each of their columns.

        A first effect of -1 stands for the constant 1, and so makes a main effect.
        """
        widths, starts = self.widths, self.starts
        term_widths = np.where(first < 0, 1, widths[first]) * widths[second]
        if term_widths.max(initial=1) == 1:
            return term_widths, np.where(first < 0, -1, starts[first]), starts[second]
        first, second = np.repeat(first, term_widths), np.repeat(second, term_widths)
        within = np.arange(len(first)) - np.repeat(
            np.cumsum(term_widths) - term_widths, term_widths
        )
        row, place = np.divmod(within, widths[second])
        return term_widths, np.where(first < 0, -1, starts[first] + row), starts[second] + place

    def needs_filling(self, first: Ints, second: Ints) -> Flags:
        """Which products are not simply the product of the two centred columns."""
        missing = self.summary.missing
        return (missing[first] > 0) | (missing[second] > 0) | self._linked(first, second)

    def multiply(
        self, first: Ints, second: Ints, fills: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Products of centred columns, each missing value at the product's own expectation.

        For linked variables that is not the product of their expectations. Also returns the
        value used where nothing better is known: by default, the mean of the observed products.
        """
        product = self.raw(first) - self.centres[first, None]
        product *= self.raw(second) - self.centres[second, None]
        gaps = np.isnan(product)
        if fills is None:
            fills = np.where(gaps, 0, product).sum(axis=1) / np.maximum((~gaps).sum(axis=1), 1)
        np.copyto(product, fills[:, None], where=gaps)
        linked = self._linked(first, second)
        if linked.any():
            chosen = self.panel_columns
            product[linked] += self.panel.covariance(chosen[first[linked]], chosen[second[linked]])
        return product, fills

    def _linked(self, first: Ints, second: Ints) -> Flags:
        both = (first < self._split) & (second < self._split)
        chosen = self.panel_columns
        both[both] = self.panel.linked(chosen[first[both]], chosen[second[both]])
        return both

    def products(self, vectors: Floats, weights: Floats | None, job: Job) -> tuple[Floats, Floats]:
        """One pass over every column: see `ColumnSource.multiplier`."""
        parts = list(self.each_product(vectors, weights, job, lambda *part: part))
        return np.hstack([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def products_of_run(self, vector: Floats, run: slice) -> Floats:
        """The same for one vector, and a run of the panel's columns."""
        source = self._sources[0]
        multiply, columns = source.multiplier(vector[None], None), np.arange(run.start, run.stop)
        blocks = (columns[span] for span in spans(len(columns), self.n_rows, BATCH))
        return np.concatenate([multiply(block)[0][0] for block in blocks])

    def each_product(
        self,
        vectors: Floats,
        weights: Floats | None,
        job: Job,
        use: Callable[[Floats, Floats], T],
    ) -> Iterator[T]:
        """What `use` makes of the products of each block of columns, in order."""
        multipliers = [(source, source.multiplier(vectors, weights)) for source in self._sources]
        blocks = [
            (multiply, block) for source, multiply in multipliers for block in source.blocks()
        ]
        return job.in_threads(lambda task: use(*task[0](task[1])), blocks, "Scanning")

    def summarise(self, job: Job) -> None:
        """Make the first pass now, with this job's threads and progress."""
        for source in self._sources:
            source.summarise(job)

    @property
    def sparse(self) -> bool:
        return self._sources[0].sparse

    @cached_property
    def filled_share(self) -> Floats:
        """The share of each row's values that had to be filled in."""
        filled = self.summary.missing_by_row + self.panel.filled_by_row(self.panel_columns)
        return filled / max(self.widths.sum(), 1)


def effects_of(
    data: Dataset, names: Sequence[str], categorical: Collection[str]
) -> tuple[Ints, list[Effect]]:
    """The named variables as columns of the panel and as effects from the table."""
    in_panel, effects = [], []
    for name in names:
        if data.in_panel(name) and data.panel and name not in categorical:
            in_panel.append(data.panel.index[name])
        else:
            effects.append(effect_of(data[name], name in categorical))
    if not in_panel or data.panel is None:
        return np.empty(0, np.int64), effects
    return np.flatnonzero(np.isin(data.panel.owner, in_panel)), effects


def effect_of(series: pl.Series, categorical: bool) -> Effect:
    if not categorical and values.is_numeric(series):
        return Effect(series.name)
    if series.dtype.is_temporal() or series.dtype.is_nested() or series.dtype.is_object():
        raise InputError(
            f"{series.name!r} holds {series.dtype} values. Turn it into numbers or leave it out."
        )
    if not categorical and values.looks_numeric(series):
        try:
            values.as_numbers(series)
        except RowError as error:
            raise error.adding("If it is a factor, list it in `categorical`.") from None
        return Effect(series.name)
    levels = values.as_levels(series)[1]
    if len(levels) > values.MAX_LEVELS:
        raise InputError(
            f"{series.name!r} has {len(levels):,} levels, and a factor may have "
            f"{values.MAX_LEVELS}. Group its levels or leave it out."
        )
    # A lone level is repeated, so that it has a constant column and is set aside like any other.
    return Effect(series.name, "factor", levels if len(levels) > 1 else (*levels, "", "")[:2])


def encode(series: pl.Series, effect: Effect) -> Floats:
    """An effect's columns: the numbers themselves, or an indicator of each level but the first."""
    if effect.coding != "factor":
        return values.as_numbers(series)[None, :]
    places = values.level_numbers(series, effect.levels)
    return np.where(np.isnan(places), np.nan, places == np.arange(1, len(effect.levels))[:, None])
