"""P-values adjusted for having made many tests."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.sizes import BATCH, spans

DRAWS = 10_000


def holm(p: Floats) -> Floats:
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def benjamini_hochberg(p: Floats) -> Floats:
    order, adjusted = np.argsort(-p), np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted


def westfall_young(p: Floats, influence: Floats, rng: np.random.Generator) -> Floats:
    """Step down through the largest of normal statistics that are correlated as the rows are."""
    from scipy.special import ndtri

    order, adjusted = np.argsort(-p), np.empty(len(p))
    rows = (influence[order] / np.linalg.norm(influence[order], axis=1)[:, None]).astype(np.float32)
    observed, beyond = -ndtri(p[order] / 2), np.zeros(len(p))
    for span in spans(DRAWS, max(rows.shape), BATCH):
        noise = rng.standard_normal((span.stop - span.start, rows.shape[1]), np.float32)
        beyond += (np.maximum.accumulate(np.abs(noise @ rows.T), axis=1) >= observed).sum(axis=0)
    adjusted[order] = np.maximum.accumulate(((beyond + 1) / (DRAWS + 1))[::-1])[::-1]
    # Both bounds hold exactly, and they see further into the tail than the draws can.
    return np.clip(adjusted, p, holm(p))
