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
        places = np.flatnonzero((summary.missing[columns] > 0) & (summary.spread[columns] > 0))
        new = np.array(sorted(set(columns[places].tolist()) - self._fills.keys()), np.int64)
        for span in spans(len(new), 4 * PREDICTORS * self._source.n_rows, BATCH):
            fills = _expected(self._source, new[span], self._correlates(new[span]))
            self._fills.update(zip(new[span].tolist(), fills))
        for place in places:
            block[place, np.isnan(block[place])] = self._fills[columns.item(place)]
        return block

    def _correlates(self, columns: Ints) -> Ints:
        """For each column, those correlated with it beyond chance, strongest first; then -1."""
        count = self._source.n_columns
        if count * min(self._source.n_rows, SAMPLE) <= AFFORDABLE:
            others = np.broadcast_to(np.arange(count), (len(columns), count))
            unit, correlations = self._all, self._all[columns] @ self._all.T
        else:
            others = columns[:, None] + np.arange(-FLANK, FLANK + 1)
            needed, places = np.unique(others.clip(0, count - 1), return_inverse=True)
            unit, places = self._unit(needed), places.reshape(others.shape)
            correlations = np.array([unit[row] @ unit[row[FLANK]] for row in places])
        is_other = (others >= 0) & (others < count) & (others != columns[:, None])
        evidence = np.square(correlations) * unit.shape[1] * is_other
        chosen = np.full((len(columns), 4 * PREDICTORS), -1)
        for row, own, each, tried in zip(chosen, evidence, others, is_other.sum(axis=1) + 1):
            clear = np.flatnonzero(own > 2 * log(tried) + BEYOND_CHANCE)
            best = each[clear[np.argsort(-own[clear], kind="stable")[: len(row)]]]
            row[: len(best)] = best
        return chosen

    @cached_property
    def _all(self) -> Floats:
        spans_of_columns = spans(self._source.n_columns, self._source.n_rows, BATCH)
        return np.vstack([self._unit(np.arange(s.start, s.stop)) for s in spans_of_columns])

    def _unit(self, columns: Ints) -> Floats:
        block = self._source.centred(columns)[:, self._rows]
        return (block / (np.linalg.norm(block, axis=1, keepdims=True) + 1e-300)).astype(np.float32)


def _expected(source: ColumnSource, columns: Ints, chosen: Ints) -> list[Floats]:
    """The values for each column's gaps, by regression on whichever predictors each row has."""
    needed = np.union1d(columns, chosen[chosen >= 0])
    values, means = np.array(source.take(needed), np.float64), source.summary.mean[needed]
    own, gaps = np.searchsorted(needed, columns), np.isnan(values)
    lowest, highest = np.nanmin(values[own], axis=1), np.nanmax(values[own], axis=1)
    values -= means[:, None]
    values[gaps] = 0.0
    sizes = np.sqrt(np.einsum("in,in->i", values, values) / (~gaps).sum(axis=1))
    values /= sizes[:, None]
    members = np.full((len(columns), 1 + PREDICTORS), -1)
    members[:, 0] = own
    correlation = np.tile(np.eye(1 + PREDICTORS), (len(columns), 1, 1))
    offered = np.where(chosen < 0, -1, np.searchsorted(needed, chosen))
    _correlate(values, gaps, offered, members, correlation)
    # Correlations from different rows need not be possible together.
    ridge = 2 * np.maximum(-np.linalg.eigvalsh(correlation)[:, 0], 0.0) + 1 / values.shape[1]
    precisions = np.linalg.inv(correlation[:, 1:, 1:] + ridge[:, None, None] * np.eye(PREDICTORS))
    slopes, fills = (precisions @ correlation[:, 1:, :1])[..., 0], []
    for at, (column, predictors) in enumerate(zip(own, members[:, 1:])):
        cells = predictors, np.flatnonzero(gaps[column])[:, None]
        known = values[cells]  # the slope of a predictor numbered -1 is 0
        _complete(known, gaps[cells], precisions[at])
        expected = means[column] + sizes[column] * (known @ slopes[at])
        fills.append(np.minimum(np.maximum(expected, lowest[at]), highest[at]))
    return fills


@kernel
def _correlate(values: Floats, gaps: Flags, offered: Ints, members: Ints, out: Floats) -> None:
    """Give each first member the first predictors that are known in one of its gaps, and work out
    the members' correlations, each pair on the rows that both have.
    """
    for at in range(len(members)):
        own, count, lost = members[at], 1, np.flatnonzero(gaps[members[at, 0]])
        for other in offered[at]:
            if other >= 0 and count < len(own):
                for gap in lost:
                    if not gaps[other, gap]:
                        own[count] = other
                        count += 1
                        break
        unshared = np.zeros((count, count))
        for j in range(count):
            for gap in np.flatnonzero(gaps[own[j]]):
                for i in range(count):
                    unshared[i, j] += values[own[i], gap] ** 2
            for i in range(j + 1):
                total = 0.0
                for row in range(values.shape[1]):
                    total += values[own[i], row] * values[own[j], row]
                out[at, i, j] = total
        for j in range(count):
            for i in range(j):
                squares = (out[at, i, i] - unshared[i, j]) * (out[at, j, j] - unshared[j, i])
                out[at, i, j] = out[at, j, i] = out[at, i, j] / np.sqrt(max(squares, 1e-12))
        for j in range(count):
            out[at, j, j] = 1.0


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
