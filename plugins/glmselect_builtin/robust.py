"""The default statistic: a likelihood ratio that keeps its error rate on real data.

It makes three repairs, each of which leaves well-behaved data almost untouched.

1. Where missing calls follow the trait, each row's share of them joins the base model.
2. Gains are measured in units of the dispersion that is left at that level of fit.
3. A column's part of the gain is discounted if the rows that carry it are unusually noisy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmselect.plugin import Fits, Floats, Measure, Models, Regression, Statistic
from glmselect_builtin.discount import Discount
from glmselect_builtin.statistics import family_of

#: Missingness is allowed for if the test that it follows the trait is conclusive (p = 0.001), or is
#: suggestive (p = 0.1) and the typed rows are noisy enough to inflate every test.
CONCLUSIVE, SUGGESTIVE, HARMFUL = 10.8, 2.7, 1.05
#: The dispersion is followed while terms gain this much, and for at most this many terms.
PILOT_GAIN, PILOT_TERMS = 12.0, 30
SELECTIVE = (
    "Missing values follow the response, so the tests allow for each row's share of them. "
    "Estimates and predictions do not."
)


@dataclass(frozen=True)
class Robust(Statistic):
    """The likelihood ratio, corrected for dispersion, uneven noise and selective genotyping."""

    name = "robust"

    def regression(self, data: Regression) -> Regression:
        if data.filled_share is None:
            return data
        wider = data.widened(data.filled_share)
        if wider is data or not wider.base_fit.converged:
            return data
        dispersion = 1.0 if family_of(data).binary else _dispersion(data)
        evidence = 2 * (wider.base_fit.loglik - data.base_fit.loglik) / dispersion
        if evidence < (SUGGESTIVE if _extremes_typed(data) else CONCLUSIVE):
            return data
        return replace(wider, notes=(*data.notes, SELECTIVE))

    def measure(self, models: Models) -> Measure:
        data = models.regression
        family, n = family_of(data), len(data.y)
        # The variance of one trial, one level or one rank follows from the fit: it needs no repair.
        by_rank = family.ordered or not family.has_intercept
        selective = _allows_for_gaps(data)
        if (family.binary or by_rank) and (data.weights == 1).all() and not selective:
            return Measure(lambda drop: drop)
        free = max(n - len(data.base) - 1.5, 1.0)  # Bartlett's correction for small samples

        def least_squares(drop: Floats) -> Floats:
            return family.likelihood_ratio(drop, data.base_fit.loglik, n) * (free / n)

        from_drop = least_squares if family.has_scale else _in_dispersions(models)
        if by_rank and not (selective and _extremes_typed(data)):
            return Measure(from_drop)
        discount = Discount(models, _extremes_typed(data))

        def from_fits(fits: Fits) -> Floats:
            return discount(fits, from_drop(fits.drop))

        return Measure(from_drop, from_fits)


def _allows_for_gaps(data: Regression) -> bool:
    """Whether the rows' shares of missing values vary, and are in the base model."""
    share = data.filled_share
    return share is not None and bool(np.ptp(share)) and data.widened(share) is data


def _extremes_typed(data: Regression) -> bool:
    """Whether the rows with the fewest missing values have the largest residuals."""
    if data.filled_share is None:
        return False
    fit, typed = data.base_fit, 1 - data.filled_share
    noise = np.square(fit.score)
    return bool(typed @ noise * fit.weight.sum() > HARMFUL * (typed @ fit.weight) * noise.sum())


def _dispersion(data: Regression, eta: Floats | None = None, columns: int = 0) -> float:
    """The variance of an unrelated column's score, relative to what the family claims for it.

    Unlike Pearson's estimate it never divides by one row's small variance.
    """
    _, score, weight = data.family.evaluate(
        data.y, (data.base_fit.eta if eta is None else eta)[None]
    )
    ratio = np.square(score[0] * data.weights).sum() / max(weight[0] @ data.weights, 1e-300)
    n = len(data.y)
    return max(float(ratio * n / max(n - len(data.base) - columns, 1)), 1e-12)


def _in_dispersions(models: Models) -> Callable[[Floats], Floats]:
    """The integral of d(drop) / dispersion, with the dispersion met along the greedy path.

    Dividing a model's whole drop by its own dispersion would let a useless term profit by lowering
    the dispersion of the real ones. For least squares this integral is the exact likelihood ratio.
    """
    data = models.regression
    drops, gains, left = [0.0], [0.0], _dispersion(data)
    columns = 0
    for fit in models.greedy():
        width, columns = fit.indices.shape[1] - columns, fit.indices.shape[1]
        step = fit.drop.item() - drops[-1]
        after = min(_dispersion(data, fit.eta[0], columns), left)
        # The logarithmic mean, as if the dispersion fell in a straight line.
        mean = (left - after) / np.log(left / after) if after < left * (1 - 1e-9) else left
        beyond_chance = (step / mean - (width - 1)) / np.sqrt(width)
        if beyond_chance < PILOT_GAIN or len(drops) > PILOT_TERMS:
            break
        drops.append(drops[-1] + step)
        gains.append(gains[-1] + step / mean)
        left = after
    far = 1e6 * (drops[-1] + left * len(data.y))
    knots, levels = np.array([*drops, drops[-1] + far]), np.array([*gains, gains[-1] + far / left])
    return lambda drop: np.interp(drop, knots, levels)
