"""Selective genotyping: which rows were typed depends on their response."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmselect.plugin import Fits, Floats, Regression

#: Missingness is allowed for if the test that it follows the trait is conclusive (p = 0.001), or is
#: suggestive (p = 0.1) and the typed rows are noisy enough to inflate every test.
CONCLUSIVE, SUGGESTIVE, HARMFUL = 10.8, 2.7, 1.05
SELECTIVE = "Missing calls follow the response, so the model allows for each row's share of them."
#: No row's variance is taken to be less than this share of what the family gives it.
LEAST_VARIANCE = 0.05


def with_share_of_gaps(data: Regression) -> Regression:
    """The regression with each row's share of missing calls, if that follows the response."""
    if data.filled_share is None:
        return data
    wider = data.widened(data.filled_share)
    if wider is data:
        return data
    # The score test: under heavy tails a fit could gain by moving to one of the two extremes.
    fit, share = data.base_fit, wider.base[-1]
    weighted = data.base * fit.weight
    share = share - np.linalg.lstsq(weighted @ data.base.T, weighted @ share)[0] @ data.base
    evidence = (share @ fit.score) ** 2 / np.square(share * fit.score).sum()
    needed = SUGGESTIVE if _extremes_typed(data) else CONCLUSIVE
    if evidence < needed or not wider.base_fit.converged:
        return data
    return replace(wider, notes=(*data.notes, SELECTIVE))


def _extremes_typed(data: Regression) -> bool:
    """Whether the rows with the fewest missing calls have the largest residuals."""
    if data.filled_share is None:
        return False
    fit, typed = data.base_fit, 1 - data.filled_share
    noise = np.square(fit.score)
    return bool(typed @ noise * fit.weight.sum() > HARMFUL * (typed @ fit.weight) * noise.sum())


def sandwich(data: Regression) -> Callable[[Fits], Floats] | None:
    """The share of each model's gain that is left when typed rows have a variance of their own.

    It is the score test with that variance, over the score test with the family's.
    """
    if data.filled_share is None or not _extremes_typed(data):
        return None
    fit = data.base_fit
    weight, line = fit.weight, np.array([np.ones(len(data.y)), data.filled_share])
    slopes = np.linalg.lstsq((line * weight) @ line.T, line @ np.square(fit.score), rcond=None)[0]
    variance = weight * np.maximum(slopes @ line / fit.noise, LEAST_VARIANCE)
    explaining = np.linalg.pinv((data.base * weight) @ data.base.T) @ data.base

    def shares(fits: Fits) -> Floats:
        z = fits.columns - (fits.columns * weight) @ data.base.T @ explaining
        scores = z @ (weight * (fits.eta - fit.eta))[:, :, None]
        ridge = 1e-10 * weight.sum() * np.square(z).mean(axis=2) + 1e-300
        ridge = ridge[:, :, None] * np.eye(z.shape[1])
        own, usual = (
            (scores * np.linalg.solve((z * each) @ z.mT + ridge, scores)).sum(axis=(1, 2))
            for each in (variance, weight)
        )
        return np.minimum(own / np.maximum(usual, 1e-300), 1.0)

    return shares
