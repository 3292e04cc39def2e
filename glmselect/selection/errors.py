"""The standard errors of a scan's estimates."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.statistic import Fits
from glmselect.models.null import NullModel


def variances_at_fits(fits: Fits) -> Floats:
    """Wald's variance of each model's one column at a scale of 1, or NaN if that does not apply."""
    data, family = fits.regression, fits.regression.family
    variances = np.full(len(fits.drop), np.nan)
    if not fits.indices.size or family.coupled or data.redescending:
        return variances
    is_single = (fits.indices >= 0).sum(axis=1) == 1
    coef, base = fits.coef[:, len(data.base)], data.base
    if family.quadratic:
        return np.divide(coef**2, fits.drop, out=variances, where=is_single & (fits.drop > 1e-12))
    with np.errstate(all="ignore"):
        weights = family.evaluate(data.y, fits.eta)[2] * data.weights
        z = fits.design.columns(fits.indices[:, 0])
        weighted, size = z * weights, len(base)
        grams = (weights[:, None] * base) @ base.T + 1e-9 * np.eye(size)
        shared = weighted @ base.T
        explained = (shared * np.linalg.solve(grams, shared[..., None])[..., 0]).sum(axis=1)
        information = np.einsum("ij,ij->i", weighted, z) - explained
    return np.divide(1, information, out=variances, where=is_single & (information > 0))


def errors_of(null: NullModel, variances: Floats, drops: Floats, statistics: Floats) -> Floats:
    """An error is as much larger than Wald's as the statistic is smaller than the plain one.

    So it allows for all that the test does: dispersion, relatives and selective typing.
    """
    data = null.regression
    with np.errstate(all="ignore"):
        if not getattr(data.family, "has_scale", False) or not data.family.quadratic:
            return np.sqrt(variances * np.where(drops > 1e-9, drops / statistics, 1.0))
        free = data.size - len(data.base) - 1
        left = np.maximum(-2 * data.base_fit.loglik - drops, 0.0)
        plain = (free - 0.5) * np.log1p(drops / left)
        return np.sqrt(variances * left / free * np.fmax(plain / statistics, 1.0))
