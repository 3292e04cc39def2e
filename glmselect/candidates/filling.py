"""A missing value's expectation, given the columns that are correlated with its own.

Filled with its mean, a true predictor would lose those rows to any proxy of it.
"""

from math import log

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.sizes import BATCH, spans
from glmselect.sources.base import ColumnSource
from glmselect.sources.dense import ArraySource

#: How many of the most correlated columns predict a gap.
PREDICTORS = 12
#: They are sought among all columns if that takes fewer products than this, and else among
#: so many on either side, as SNPs are in the order of the genome.
AFFORDABLE, FLANK = 2e10, 12
#: A correlation counts if its chi-square is this much more than the best of chance.
BEYOND_CHANCE = 4.0


def filled_copy(source: ColumnSource) -> ColumnSource:
    """The source with every gap filled."""
    summary, every = source.summary, np.arange(source.n_columns)
    gappy = np.flatnonzero((summary.missing > 0) & (summary.spread > 0))
    if not len(gappy):
        return source
    values = np.array(source.take(every), order="C")
    if len(gappy) * source.n_columns * source.n_rows > AFFORDABLE:
        values[gappy] = filled_from_flanks(source, gappy)
        return ArraySource(values.T)
    unit = _unit_columns(source, every)
    for span in spans(len(gappy), source.n_columns, BATCH):
        for column, correlations in zip(gappy[span], unit[gappy[span]] @ unit.T):
            values[column] = _filled(source, column, every, correlations)
    return ArraySource(values.T)


def filled_from_flanks(source: ColumnSource, columns: Ints) -> Floats:
    """These columns, each filled from its neighbours."""
    values = np.array(source.take(columns), np.float64)
    for row, column in zip(values, columns.tolist()):
        if source.summary.missing[column] and source.summary.spread[column]:
            first = max(column - FLANK, 0)
            flanks = np.arange(first, min(column + FLANK + 1, source.n_columns))
            unit = _unit_columns(source, flanks)
            row[:] = _filled(source, column, flanks, unit @ unit[column - first])
    return values


def _unit_columns(source: ColumnSource, columns: Ints) -> Floats:
    spread = source.summary.spread[columns]
    return source.in_layout(columns, 1 / np.where(spread > 0, spread, np.inf))


def _filled(source: ColumnSource, column: int, others: Ints, correlations: Floats) -> Floats:
    """One column, by regression on whichever of its predictors each row has."""
    summary, values = source.summary, np.array(source.take(np.array([column]))[0], np.float64)
    gaps, mean = np.isnan(values), summary.mean[column]
    evidence = np.square(correlations) * source.n_rows * (others != column)
    ranked = np.argsort(-evidence)[: 4 * PREDICTORS]
    chosen = others[ranked[evidence[ranked] > 2 * log(len(others)) + BEYOND_CHANCE]]
    if not len(chosen):
        return np.where(gaps, mean, values)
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
    values[gaps] = np.clip(expected, values[~gaps].min(), values[~gaps].max())
    return values


def _pairwise_correlation(block: Floats, seen: Floats) -> Floats:
    """Each pair's, on the rows that have both, and made fit to be inverted."""
    squares = np.square(block) @ seen.T
    correlation = block @ block.T / np.sqrt(np.maximum(squares * squares.T, 1e-300))
    lowest = np.linalg.eigvalsh(correlation)[0]
    return correlation + (2 * max(-lowest, 0.0) + 1 / block.shape[1]) * np.eye(len(block))
