"""Ranks, which no wild value can move far."""

import numpy as np

from glmselect.plugin import Floats


def mid_ranks(values: Floats) -> Floats:
    """As shares, between 0 and 1."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[places]


def normal_scores_of(values: Floats) -> Floats:
    from scipy.special import ndtri

    scores = ndtri(mid_ranks(values))
    return scores - scores.mean()
