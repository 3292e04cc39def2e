"""A missing value's expectation, given the columns that are correlated with its own.

Filled with its mean, a true predictor would lose those rows to any proxy of it.
"""

from functools import cached_property
from math import log

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.numerics.jit import kernel
from glmselect.numerics.sizes import BATCH, spans
from glmselect.sources.base import ColumnSource

#: How many of the most correlated columns predict a gap.
PREDICTORS = 12
#: They are sought among all columns, in a sample of the rows, if that is no more values than this.
SAMPLE, AFFORDABLE = 2000, 10_000_000
#: Otherwise they are sought this far on either side, as SNPs are in the order of the genome.
FLANK = 12
#: A correlation counts if its chi-square is this much more than the best of chance.
BEYOND_CHANCE = 4.0


class Filler:
    """Fills a source's columns when they are wanted. Most of a genome's never are."""

    def __init__(self, source: ColumnSource) -> None:
        self._source, self._fills = source, dict[int, Floats]()
        self._rows = slice(None, None, -(-source.n_rows // SAMPLE))

    def filled(self, columns: Ints, block: Floats) -> Floats:
        """Fill the gaps in a block of these columns."""
        summary = self._source.summary
        for place in np.flatnonzero((summary.missing[columns] > 0) & (summary.spread[columns] > 0)):
            column, values = columns.item(place), block[place]
            if column not in self._fills:
                self._fills[column] = _expected(self._source, column, self._correlates(column))
            values[np.isnan(values)] = self._fills[column]
        return block

    def _correlates(self, column: int) -> Ints:
        """The columns whose correlation with this one is beyond chance, the strongest first."""
        count, first = self._source.n_columns, 0
        if count * min(self._source.n_rows, SAMPLE) <= AFFORDABLE:
            unit = self._all
        else:
            first = max(column - FLANK, 0)
            unit = self._unit(np.arange(first, min(column + FLANK + 1, count)))
        evidence = np.square(unit @ unit[column - first]) * unit.shape[1]
        evidence[column - first] = 0.0
        clear = np.flatnonzero(evidence > 2 * log(len(unit)) + BEYOND_CHANCE)
        return first + clear[np.argsort(-evidence[clear], kind="stable")[: 4 * PREDICTORS]]

    @cached_property
    def _all(self) -> Floats:
        spans_of_columns = spans(self._source.n_columns, self._source.n_rows, BATCH)
        return np.vstack([self._unit(np.arange(s.start, s.stop)) for s in spans_of_columns])

    def _unit(self, columns: Ints) -> Floats:
        block = self._source.centred(columns)[:, self._rows]
        return (block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-300)).astype(np.float32)


def _expected(source: ColumnSource, column: int, chosen: Ints) -> Floats:
    """The values for a column's gaps, by regression on whichever predictors each row has."""
    summary, values = source.summary, np.array(source.take(np.array([column]))[0], np.float64)
    gaps, mean = np.isnan(values), summary.mean[column]
    if not len(chosen):
        return np.full(gaps.sum(), mean)
    predictors = source.take(chosen)
    useful = np.flatnonzero(~np.isnan(predictors[:, gaps]).all(axis=1))[:PREDICTORS]
    block = np.vstack([values, predictors[useful]])
    block -= summary.mean[[column, *chosen[useful]], None]
    expected = mean + _regressed(block)
    return np.clip(expected, np.nanmin(values), np.nanmax(values))


def _regressed(block: Floats) -> Floats:
    """The first row's gaps, from the other rows. All are centred."""
    gaps = np.isnan(block)
    block[gaps] = 0.0
    sizes = np.sqrt(np.einsum("in,in->i", block, block) / (~gaps).sum(axis=1))
    block /= sizes[:, None]
    slopes, precision = _pairwise_regression(block, gaps)
    known = block[1:, gaps[0]].T.copy()
    _complete(known, gaps[1:, gaps[0]].T.copy(), precision)
    return sizes[0] * (known @ slopes)


def _pairwise_regression(block: Floats, gaps: Flags) -> tuple[Floats, Floats]:
    """The slopes, and the predictors' inverse correlation, each pair on its own rows."""
    gram = block @ block.T
    squares = gram.diagonal()[:, None] - _squares_in_gaps(block, gaps)
    correlation = gram / np.sqrt(np.maximum(squares * squares.T, 1e-12))
    # Correlations from different rows need not be possible together.
    lowest = np.linalg.eigvalsh(correlation)[0]
    correlation += (2 * max(-lowest, 0.0) + 1 / block.shape[1]) * np.eye(len(block))
    precision = np.linalg.inv(correlation[1:, 1:])
    return precision @ correlation[0, 1:], precision


@kernel
def _squares_in_gaps(block: Floats, gaps: Flags) -> Floats:
    """The sum of squares of each row of the block, over the gaps of each."""
    sums = np.zeros((len(block), len(block)))
    for j in range(len(block)):
        for place in range(block.shape[1]):
            if gaps[j, place]:
                for i in range(len(block)):
                    sums[i, j] += block[i, place] ** 2
    return sums


@kernel
def _complete(rows: Floats, gaps: Flags, precision: Floats) -> None:
    """Put each row's gaps at their conditional means, by Gaussian elimination among the gaps."""
    size = len(precision)
    lost, system = np.empty(size, np.int64), np.empty((size, size + 1))
    for at in range(len(rows)):
        row, count = rows[at], 0
        for j in range(size):
            if gaps[at, j]:
                lost[count] = j
                count += 1
        for a in range(count):
            system[a, count] = 0.0
            for j in range(size):
                system[a, count] -= precision[lost[a], j] * row[j]
            for b in range(count):
                system[a, b] = precision[lost[a], lost[b]]
        for pivot in range(count):
            for a in range(count):
                factor = system[a, pivot] / system[pivot, pivot] if a != pivot else 0.0
                for b in range(pivot, count + 1):
                    system[a, b] -= factor * system[pivot, b]
        for a in range(count):
            row[lost[a]] = system[a, count] / system[a, a]
