"""Passes over all the main effects, to find those that deserve a place in the working set."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.space import Candidates
from glmselect.job import Job
from glmselect.numerics.irls import State
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.mixed import Whitening
from glmselect.numerics.screen import score_gains


class Leaders(NamedTuple):
    """The terms with the largest score tests, and the largest test among the rest."""

    terms: Ints
    gains: Floats
    threshold: float = 0.0

    def merged(self, other: "Leaders", keep: int) -> "Leaders":
        terms, gains = np.append(self.terms, other.terms), np.append(self.gains, other.gains)
        threshold = max(self.threshold, other.threshold)
        if len(terms) <= keep:
            return Leaders(terms, gains, threshold)
        order = np.argpartition(-gains, keep)
        best = order[:keep]
        return Leaders(terms[best], gains[best], max(threshold, float(gains[order[keep]])))


NO_LEADERS = Leaders(np.empty(0, np.int64), np.empty(0))


class Scores(NamedTuple):
    """For each column: U^2 / V, and the coefficient U / V that one Newton step would give it."""

    gain: Floats
    step: Floats


def score_tests(columns: Columns, vectors: Floats, weights: Floats, job: Job) -> Scores:
    """U is the product with the first vector. The others span what the model explains."""

    def tests(products: Floats, squares: Floats) -> Floats:
        gain, variance = score_gains(products[0], squares, products[1:], 1e-5)
        return np.array([gain, products[0] / variance])

    return Scores(*np.hstack(list(columns.each_product(vectors, weights, job, tests))))


def tests_at(
    columns: Columns, model: Floats, state: State, whitening: Whitening | None, job: Job
) -> Scores:
    """Every column's test at the fit `state`, with V less what the columns `model` explain."""
    if whitening is not None:
        return score_tests(columns, whitening.back(state.score[None]), whitening.weights, job)
    weighted = model * state.weight
    vectors = np.vstack([state.score, inverse_root(weighted @ model.T) @ weighted])
    return score_tests(columns, vectors, state.weight, job)


def leading_mains(candidates: Candidates, scores: Scores, keep: int) -> Leaders:
    by_effect = np.add.reduceat(scores.gain, candidates.columns.starts)
    return NO_LEADERS.merged(Leaders(candidates.mains, by_effect[candidates.mains]), keep)
