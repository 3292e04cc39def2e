"""A missing value's expectation, given the columns that are correlated with its own.

Filled with its mean, a true predictor would lose those rows to any proxy of it.
"""

from functools import cached_property
from math import log

import numpy as np

from glmselect.arrays import Floats, Ints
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
    predictors = source.take(chosen) - summary.mean[chosen, None]
    predictors = predictors[~np.isnan(predictors[:, gaps]).all(axis=1)][:PREDICTORS]
    block = np.vstack([values - mean, predictors])
    seen, block = ~np.isnan(block), np.nan_to_num(block)
    sizes = np.sqrt(np.square(block).sum(axis=1) / seen.sum(axis=1))
    block /= sizes[:, None]
    correlation = _pairwise_correlation(block, seen)
    known = seen[1:, gaps].T
    among = np.where(known[:, :, None] & known[:, None], correlation[1:, 1:], np.eye(len(known.T)))
    slopes = np.linalg.solve(among, (correlation[0, 1:] * known)[:, :, None])[:, :, 0]
    expected = mean + sizes[0] * (slopes * block[1:, gaps].T).sum(axis=1)
    return np.clip(expected, values[~gaps].min(), values[~gaps].max())


def _pairwise_correlation(block: Floats, seen: Floats) -> Floats:
    """Each pair's, on the rows that have both, and made fit to be inverted."""
    squares = np.square(block) @ seen.T
    correlation = block @ block.T / np.sqrt(np.maximum(squares * squares.T, 1e-300))
    lowest = np.linalg.eigvalsh(correlation)[0]
    return correlation + (2 * max(-lowest, 0.0) + 1 / block.shape[1]) * np.eye(len(block))
