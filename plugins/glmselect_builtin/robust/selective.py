"""Selective genotyping: which rows were typed depends on their response."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmselect.plugin import Fits, Floats, Regression
from glmselect_builtin.statistics import family_of

#: Missingness is allowed for if the test that it follows the trait is conclusive (p = 0.001).
CONCLUSIVE = 10.8
#: Typed rows that are this much noisier than the rest would inflate every test.
HARMFUL = 1.05
SELECTIVE = "Missing calls follow the response, so the model allows for each row's share of them."
#: How many base columns the allowance may vary with, and how many columns it may take.
MOST_COVARIATES, MOST_FORMS = 4, 6
#: No row's variance is taken to be less than this share of what the family gives it.
LEAST_VARIANCE = 0.05


def is_selective(data: Regression) -> bool:
    """Whether the rows' shares of missing calls clearly follow the ranks of their residuals."""
    if data.filled_share is None or not np.ptp(data.filled_share):
        return False
    n = len(data.y)
    ranks = np.argsort(np.argsort(data.base_fit.score)) - (n - 1) / 2
    correlations = np.corrcoef([data.filled_share, ranks, np.abs(ranks)])[0, 1:]
    return bool(n * np.square(correlations).max() > CONCLUSIVE)


def with_share_of_gaps(data: Regression) -> Regression:
    """The regression with each row's share of missing calls, as far as the response follows it.

    It may follow in a line or in steps, and differently as the covariates differ.
    """
    if data.filled_share is None:
        return data
    share, wider = data.filled_share, data
    cuts = np.unique(np.quantile(share, np.linspace(0.1, 0.9, 9), method="nearest"))
    forms = np.vstack([share - share.mean(), share < cuts[:, None]])
    forms = (data.base[:MOST_COVARIATES, None] * forms).reshape(-1, len(share))
    needed = np.full(len(forms), CONCLUSIVE + 2 * np.log(len(forms)))
    needed[0] = CONCLUSIVE
    for _ in range(MOST_FORMS):
        excess = _score_tests(wider, forms) - needed
        if (
            excess.max() <= 0
            or not (further := wider.widened(forms[excess.argmax()])).base_fit.converged
        ):
            break
        wider = further
    return data if wider is data else replace(wider, notes=(*data.notes, SELECTIVE))


def _score_tests(data: Regression, columns: Floats) -> Floats:
    fit = data.base_fit
    weighted = data.base * fit.weight
    left = columns - columns @ weighted.T @ np.linalg.pinv(weighted @ data.base.T) @ data.base
    variances = np.square(left) @ np.square(fit.score)
    adds = np.square(left).sum(axis=1) > 1e-8 * np.square(columns).sum(axis=1)
    return np.where(adds, np.square(left @ fit.score) / (variances + 1e-300), 0.0)


def _extremes_typed(data: Regression) -> bool:
    """Whether the rows with the fewest missing calls have the largest residuals."""
    if data.filled_share is None:
        return False
    fit, typed = data.base_fit, 1 - data.filled_share
    noise = np.square(fit.score)
    return bool(typed @ noise * fit.weight.sum() > HARMFUL * (typed @ fit.weight) * noise.sum())


def _has_sampling_weights(data: Regression) -> bool:
    """A column that varies in a few heavy rows is then far noisier than the family says."""
    return family_of(data).binary and not data.counted and bool(np.ptp(data.weights))


def sandwich(data: Regression) -> Callable[[Fits], Floats] | None:
    """The share of each model's gain that is left when each row has a variance of its own.

    It is the score test with that variance, over the score test with the family's.
    """
    if not (_extremes_typed(data) or _has_sampling_weights(data)):
        return None
    fit = data.base_fit
    weight = fit.weight
    variance = np.maximum(np.square(fit.score) / fit.noise, LEAST_VARIANCE * weight)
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
