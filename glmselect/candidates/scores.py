"""Passes over all the main effects, which give each its score test."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.job import Job
from glmselect.numerics.blocks import joint_gains
from glmselect.numerics.screen import score_gains
from glmselect.numerics.sizes import BATCH, spans

#: Passes are in single precision, so a column with less than this share left adds nothing.
ALIASED = 1e-5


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


class ScoreVectors(NamedTuple):
    """What a pass multiplies each column z by, to test it at one fit."""

    #: U is z's product with the first. The others' give its coordinates in the model's space.
    vectors: Floats
    #: V is `weights . z^2`, less the squares of those coordinates.
    weights: Floats


class Scores(NamedTuple):
    """For each column: U^2 / V, and the coefficient U / V that one Newton step would give it."""

    gain: Floats
    step: Floats


def score_tests(columns: Columns, at: ScoreVectors, job: Job) -> Scores:
    def tests(products: Floats, squares: Floats) -> Floats:
        gain, variance = score_gains(products[0], squares, products[1:], ALIASED)
        return np.array([gain, products[0] / variance])

    return Scores(*np.hstack(list(columns.each_product(*at, job, tests))))


def block_tests(columns: Columns, at: ScoreVectors, scores: Scores, starts: Ints) -> Floats:
    """U'V^-1 U for the blocks of columns that begin at `starts`, given each column's own test."""
    gains, widths = scores.gain[starts], np.diff(starts, append=len(scores.gain))
    for width in np.unique(widths[widths > 1]).tolist():
        blocks = np.flatnonzero(widths == width)
        for span in spans(len(blocks), width * columns.n_rows, BATCH):
            members = starts[blocks[span], None] + np.arange(width)
            z = columns.deviations(members.ravel()).reshape(*members.shape, -1)
            products, squares = z @ at.vectors.T, (z * at.weights) @ z.mT
            variance = squares - products[..., 1:] @ products[..., 1:].mT
            gains[blocks[span]] = joint_gains(products[..., 0], variance, squares, ALIASED)
    return gains
