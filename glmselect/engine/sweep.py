"""Passes over all the candidates, to find those that deserve a place in the working set."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.data.candidates import Candidates
from glmselect.job import Job
from glmselect.numerics.irls import State
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.screen import score_gains

TILE = 1024


class Leaders(NamedTuple):
    """The terms with the largest score tests, and the largest test among the rest."""

    terms: Ints
    gains: Floats
    threshold: float = 0.0

    def merged(self, terms: Ints, gains: Floats, keep: int) -> "Leaders":
        terms, gains = np.concatenate([self.terms, terms]), np.concatenate([self.gains, gains])
        if len(terms) <= keep:
            return Leaders(terms, gains, self.threshold)
        order = np.argpartition(-gains, keep)
        best = order[:keep]
        return Leaders(terms[best], gains[best], max(self.threshold, float(gains[order[keep]])))


NO_LEADERS = Leaders(np.empty(0, np.int64), np.empty(0))


def sweep_mains(
    candidates: Candidates, model: Floats, state: State, keep: int, job: Job
) -> Leaders:
    """The best main effects at the fit `state` of the model with these columns."""
    columns, weighted = candidates.columns, model * state.weight
    vectors = np.vstack([state.score, inverse_root(weighted @ model.T) @ weighted])

    def gains_of(products: Floats, squares: Floats) -> Floats:
        return score_gains(products[0], squares, products[1:])[0]

    gains = np.concatenate(list(columns.each_product(vectors, state.weight, job, gains_of)))
    by_effect = np.add.reduceat(gains, columns.starts)
    return NO_LEADERS.merged(candidates.mains, by_effect[candidates.mains], keep)


def sweep_pairs(
    candidates: Candidates, model: Floats, state: State, keep: int, job: Job
) -> Leaders:
    """The best pairs, by tiles of matrix products in single precision.

    V is not reduced by what the model explains, apart from the intercept in tiles of neighbours,
    where products have large means. So these gains rank pairs, and exact ones come later.
    """
    columns = candidates.columns
    effect_of = np.repeat(np.arange(len(columns)), columns.widths)
    tiles = _tiles(np.flatnonzero(np.isin(effect_of, candidates.mains)))
    partner_tiles = _tiles(np.flatnonzero(np.isin(effect_of, candidates.partners)))
    unit = state.weight.mean()
    size = np.sqrt(np.mean(state.score**2)) or 1.0
    score, weight = (
        (state.score / size).astype(np.float32),
        (state.weight / unit).astype(np.float32),
    )

    def standardised(tile: Ints) -> Floats:
        spread = np.maximum(columns.summary.spread[tile, None], 1e-300)
        return (columns.centred(tile) * (np.sqrt(len(score)) / spread)).astype(np.float32)

    leaders, done = NO_LEADERS, 0
    for number, first in enumerate(tiles):
        u = standardised(first)
        scored, weighted = u * score, u * weight
        squared = weighted * u
        later = tiles[number:] if candidates.interactions else []
        for place, second in enumerate(later + partner_tiles):
            v = u if second is first else standardised(second)
            variance = squared @ np.square(v).T
            if place < 2:
                variance -= np.square(weighted @ v.T) * np.float32((1 - 1e-4) / len(score))
            gains = np.square(scored @ v.T) / np.maximum(variance, np.float32(1e-3))
            if second is first:
                gains = np.triu(gains, 1)
            floor = (
                leaders.threshold
                or np.partition(gains, -min(2 * keep, gains.size), None)[-min(2 * keep, gains.size)]
            )
            i, j = np.nonzero((gains >= floor) & (gains > 0))
            a, b = effect_of[first[i]], effect_of[second[j]]
            allowed = candidates.can_pair(a, b)
            leaders = leaders.merged(candidates.pair(a, b)[allowed], gains[i, j][allowed], keep)
            done += gains.size // (2 if second is first else 1)
            job.progress("Scanning pairs", min(done, candidates.n_pairs), candidates.n_pairs)
    scale = size * size / unit
    terms, first_seen = np.unique(leaders.terms, return_index=True)
    return Leaders(terms, leaders.gains[first_seen] * scale, leaders.threshold * scale)


def _tiles(columns: Ints) -> list[Ints]:
    return [columns[start : start + TILE] for start in range(0, len(columns), TILE)]
