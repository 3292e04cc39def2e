"""Counts whose variance is mean + alpha mean^2, where alpha is 1 / theta.

Alpha is what is estimated, as Poisson counts then lie at a limit that one step can reach.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glmselect.plugin import (
    Derivatives,
    Floats,
    Ints,
    Parameter,
    ParametricFamily,
    RowTerms,
    option,
)
from glmselect_builtin.families.exponential import Poisson

#: Counts whose variance exceeds their mean by a smaller share are Poisson for any purpose.
LEAST_EXCESS = 1e-6


@dataclass(frozen=True)
class NegativeBinomial(ParametricFamily, Poisson):
    """An overdispersed count, with a log link."""

    name = "negative_binomial"
    orthogonal = True

    theta: float | None = option(
        None, "The shape; by default it is estimated in every model", above=0
    )

    @property
    def rowwise(self) -> bool:  # type: ignore[override]
        return self.theta is not None

    def own_parameters(self, y: Floats, eta: Floats) -> list[Parameter]:
        if self.theta:
            return []
        mean, weights = np.exp(eta), self.weights_of(y)
        by_moments = (np.square(y - mean) - y) @ weights / (np.square(mean) @ weights)
        least = LEAST_EXCESS / max(y.mean(), 1.0)
        return [Parameter("alpha", np.minimum(by_moments, 10.0), least, 1 / LEAST_EXCESS)]

    def report(self, parameters: dict[str, float]) -> dict[str, float]:
        return {"theta": 1 / parameters["alpha"]}

    def _alpha(self, parameters: Floats) -> Floats:
        return np.array([[1 / self.theta]]) if self.theta else parameters[0]

    @cached_property
    def _fitted_counts(self) -> tuple[Floats, Ints]:
        assert self.data is not None
        return np.unique(self.data[0], return_inverse=True)

    def _distinct(self, y: Floats) -> tuple[Floats, Ints]:
        """The gamma functions are slow, so they are worked out once for each distinct count."""
        if self.data is not None and y is self.data[0]:
            return self._fitted_counts
        return np.unique(y, return_inverse=True)

    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        alpha, mean, (counts, places) = self._alpha(parameters), np.exp(eta), self._distinct(y)
        excess = alpha * mean
        loglik = y * (eta + 1 - np.log(np.maximum(y, 1.0))) - (y + 1 / alpha) * np.log1p(excess)
        loglik += _gamma_ratio(counts, alpha).take(places, axis=1)
        return loglik, (y - mean) / (1 + excess), mean / (1 + excess)

    def in_alpha(self, y: Floats, eta: Floats, alpha: Floats) -> tuple[Floats, Floats]:
        """Each row's first derivative in alpha, and minus its second."""
        counts, places = self._distinct(y)
        of_counts = _gamma_ratio_derivatives(counts, alpha)
        of_means = _log_term_derivatives(y, np.exp(eta), alpha)
        first, second = (a.take(places, axis=1) - b for a, b in zip(of_counts, of_means))
        return first, -second

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        (alpha,), weights = parameters, self.weights_of(y)
        loglik, score, weight = self.evaluate_at(y, eta, parameters)
        slope, bend = self.in_alpha(y, eta, alpha)
        return Derivatives(
            loglik,
            score,
            weight,
            curvature=weight * (1 + alpha * score),
            cross=(weight * score)[:, None],
            gradient=(slope @ weights)[:, None],
            information=(bend @ weights)[:, None, None],
        )

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        from scipy.special import xlogy

        mean, theta = np.exp(eta), self.theta or self.parameters(y, eta)["theta"]
        return 2 * (xlogy(y, y / mean) - (y + theta) * np.log1p((y - mean) / (mean + theta)))

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        theta = self.theta or 1.0
        return rng.poisson(rng.gamma(theta, mean / theta)).astype(float)

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        from statsmodels.genmod import families

        return families.NegativeBinomial(alpha=1 / (self.theta or parameters["theta"]))


def _log_term_derivatives(count: Floats, mean: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    """Two derivatives in alpha of (count + 1 / alpha) log(1 + alpha mean)."""
    theta, damped = 1 / alpha, mean / (1 + alpha * mean)
    gap = theta * (damped - theta * np.log1p(alpha * mean))
    return count * damped + gap, -(count + theta) * damped**2 - 2 * theta * gap


def _gamma_ratio(y: Floats, alpha: Floats) -> Floats:
    """log Gamma(y + theta) - log Gamma(theta) - y log theta, keeping its digits at large theta."""
    theta = 1 / alpha
    remainder = _stirling(y + theta, 0) - _stirling(theta, 0)
    return (y + theta - 0.5) * np.log1p(y * alpha) - y + remainder


def _gamma_ratio_derivatives(y: Floats, alpha: Floats) -> tuple[Floats, Floats]:
    theta, (first, second) = 1 / alpha, _log_term_derivatives(y - 0.5, y, alpha)
    slope, bend = (_stirling(y + theta, order) - _stirling(theta, order) for order in (1, 2))
    return first - theta**2 * slope, second + theta**3 * (2 * slope + theta * bend)


def _stirling(x: Floats, order: int) -> Floats:
    """What log Gamma(x) has beyond Stirling's formula, or its first or second derivative."""
    from scipy.special import digamma, gammaln, zeta

    r = 1 / (x * x)
    if order == 0:
        exact = gammaln(x) - (x - 0.5) * np.log(x) + x - 0.5 * np.log(2 * np.pi)
        series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r / 1680))) / x
    elif order == 1:
        exact = digamma(x) - np.log(x) + 0.5 / x
        series = -r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))
    else:
        exact = zeta(2, x) - 1 / x - r / 2
        series = r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r / 30))) / x
    return np.where(x < 25, exact, series)
