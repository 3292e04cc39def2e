"""The default statistic: the likelihood ratio of the whole model, under the noise that it has."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glmselect.plugin import Family, Floats, Measure, Models, Noise, Regression, Statistic
from glmselect_builtin.robust import selective
from glmselect_builtin.robust.choosing import noise_of
from glmselect_builtin.robust.measurements import RobustGaussian
from glmselect_builtin.robust.pilot import in_dispersions
from glmselect_builtin.robust.shuffles import by_shuffling
from glmselect_builtin.statistics import family_of

#: Bartlett's corrections: the rows that a scale or a rate costs, and a shape of each kind.
FOR_SCALE, FOR_SHAPE, FOR_COUNTS = 1.5, 5.0, 4.0
#: The deviance within which a fit of labels or ranks is as good as perfect.
NEAR_PERFECT = 2.5


@dataclass(frozen=True)
class Robust(Statistic):
    """The likelihood ratio, with the noise's tails, skew, dispersion and zeros estimated."""

    name = "robust"

    def noise(self, models: Models) -> Noise:
        return noise_of(models)

    def regression(self, data: Regression) -> Regression:
        return selective.with_share_of_gaps(data)

    def measure(self, models: Models) -> Measure:
        from_drop, shares = _from_drop(models), selective.sandwich(models.regression)
        if shares is None:
            return Measure(from_drop)
        return Measure(from_drop, lambda fits: from_drop(fits.drop) * shares(fits))

    def of_wide_term(self, statistic: Floats, df: Floats, data: Regression) -> Floats:
        """Bartlett's correction grows with the columns that are fitted at once."""
        family, free = family_of(data), data.size - len(data.base)
        if not _is_of_labels(family):
            return statistic * np.maximum(1 - (df - 1) / (2 * free), 0.5)
        return statistic * np.maximum(1 - 1.3 * (df - 1) / _perfect(data), 0.5)


def _is_of_labels(family: Family) -> bool:
    """The variance of one trial, one level or one rank follows from the fit."""
    return family.binary or family.ordered or not family.has_intercept


def _from_drop(models: Models) -> Callable[[Floats], Floats]:
    data = models.regression
    family, n = family_of(data), len(data.y)
    free = n - len(data.base)
    if family.has_scale or isinstance(family, RobustGaussian):
        return _of_measurements(models)
    if not _is_of_labels(family):
        share = max(free - (FOR_COUNTS if family.redescending else FOR_SCALE), free / 3) / free
        whole = in_dispersions(models, may_fall=not family.redescending)
        return lambda drop: whole(drop) * share
    perfect, share = _perfect(data), max(1 - FOR_SCALE / data.size, 0.5)
    if data.counted or (data.weights == 1).all():
        return lambda drop: _short_of_perfect(drop, perfect) * share
    scaled = in_dispersions(models)
    return lambda drop: _short_of_perfect(scaled(drop), scaled(np.array(perfect))) * share


def _of_measurements(models: Models) -> Callable[[Floats], Floats]:
    data = models.regression
    family, n = family_of(data), len(data.y)
    free = n - len(data.base)
    left = max(free - FOR_SCALE, 1.0) if family.has_scale else max(free - FOR_SHAPE, free / 3)
    share = left / n * _for_weights(data)

    def from_drop(drop: Floats) -> Floats:
        return family.likelihood_ratio(drop, data.base_fit.loglik, n) * share

    is_additive = family.quadratic or family.redescending
    shuffled = by_shuffling(models) if is_additive else None
    return from_drop if shuffled is None else lambda drop: shuffled(from_drop(drop))


def _for_weights(data: Regression) -> float:
    """What is left of a gain if heavy rows are no more precise, as under sampling weights."""
    if not np.ptp(data.weights):
        return 1.0
    squares = np.square(data.base_fit.score)
    return min((squares / data.weights).mean() * data.weights.sum() / (squares.sum() + 1e-300), 1.0)


def _perfect(data: Regression) -> float:
    """The drop of a fit that is right about every label, or about the order of every event."""
    return max(-2 * data.base_fit.loglik, 0.0) + 1e-9


def _short_of_perfect(drop: Floats, perfect: Floats | float) -> Floats:
    """With few rows, chance often nearly separates them, and the last of the deviance is cheap.

    Each unit of the drop counts for left / (left + NEAR_PERFECT), where so much is left to explain.
    """
    drop = np.minimum(drop, perfect)
    return drop + NEAR_PERFECT * np.log1p(drop * (-1 / (perfect + NEAR_PERFECT)))
