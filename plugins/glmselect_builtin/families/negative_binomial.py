"""Counts whose variance is mean + alpha mean^2, where alpha is 1 / theta.

Alpha is what is estimated, as Poisson counts then lie at a limit that one step can reach.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from glmselect.plugin import (
    Derivatives,
    Floats,
    Ints,
    Parameter,
    ParametricFamily,
    RowTerms,
    kernel,
    option,
)
from glmselect_builtin.families.exponential import Poisson

T = TypeVar("T", float, Floats)

#: Counts whose variance exceeds their mean by a smaller share are Poisson for any purpose.
LEAST_EXCESS = 1e-6


@dataclass(frozen=True)
class Overdispersed(ParametricFamily, Poisson):
    """What the families that are built on the negative binomial share."""

    def least_alpha(self, y: Floats) -> float:
        return LEAST_EXCESS / max(y.mean(), 1.0)

    @cached_property
    def _fitted_counts(self) -> tuple[Floats, Ints]:
        assert self.data is not None
        return np.unique(self.data[0], return_inverse=True)

    def distinct(self, y: Floats) -> tuple[Floats, Ints]:
        """The gamma functions are slow, so they are worked out once for each distinct count."""
        if self.data is not None and y is self.data[0]:
            return self._fitted_counts
        return np.unique(y, return_inverse=True)


@dataclass(frozen=True)
class NegativeBinomial(Overdispersed):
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
        least = self.least_alpha(y)
        return [Parameter("alpha", np.minimum(by_moments, 10.0), least, 1 / LEAST_EXCESS)]

    def report(self, parameters: dict[str, float]) -> dict[str, float]:
        return {"theta": 1 / parameters["alpha"]}

    def _alpha(self, parameters: Floats) -> Floats:
        return np.array([[1 / self.theta]]) if self.theta else parameters[0]

    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        alpha, mean, (counts, places) = self._alpha(parameters), np.exp(eta), self.distinct(y)
        excess = alpha * mean
        loglik = y * (eta + 1 - np.log(np.maximum(y, 1.0))) - (y + 1 / alpha) * np.log1p(excess)
        loglik += gamma_ratios(counts, alpha)[0].take(places, axis=1)
        return loglik, (y - mean) / (1 + excess), mean / (1 + excess)

    def in_alpha(self, y: Floats, eta: Floats, alpha: Floats) -> tuple[Floats, Floats]:
        """Each row's first derivative in alpha, and minus its second."""
        counts, places = self.distinct(y)
        of_counts = gamma_ratios(counts, alpha)[1:]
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


@kernel
def _log_term_derivatives(count: T, mean: T, alpha: T) -> tuple[T, T]:
    """Two derivatives in alpha of (count + 1 / alpha) log(1 + alpha mean)."""
    theta, damped = 1 / alpha, mean / (1 + alpha * mean)
    gap = theta * (damped - theta * np.log1p(alpha * mean))
    return count * damped + gap, -(count + theta) * damped**2 - 2 * theta * gap


@kernel
def gamma_ratios(counts: Floats, alphas: Floats) -> Floats:
    """log Gamma(y + theta) - log Gamma(theta) - y log theta, and its two derivatives in alpha.

    Each is alphas x counts. Stirling's formula is taken out, which keeps digits at large theta.
    """
    out = np.empty((3, len(alphas), len(counts)))
    for i in range(len(alphas)):
        alpha = alphas[i, 0]
        theta, at_theta = 1 / alpha, _stirling(1 / alpha)
        for j, y in enumerate(counts):
            value, slope, bend = _stirling(y + theta)
            value, slope, bend = value - at_theta[0], slope - at_theta[1], bend - at_theta[2]
            first, second = _log_term_derivatives(y - 0.5, y, alpha)
            out[0, i, j] = (y + theta - 0.5) * np.log1p(y * alpha) - y + value
            out[1, i, j] = first - theta**2 * slope
            out[2, i, j] = second + theta**3 * (2 * slope + theta * bend)
    return out


@kernel
def _stirling(x: float) -> tuple[float, float, float]:
    """What log Gamma(x) has beyond Stirling's formula, and its first two derivatives."""
    far, product, slope, bend = x, 1.0, 0.0, 0.0
    while far < 25:  # Gamma(x) = Gamma(x + 1) / x, until the series holds
        product, slope, bend = product * far, slope - 1 / far, bend + 1 / far**2
        far += 1
    value, r = 0.0, 1 / (far * far)
    if far > x:
        log_far, log_x = np.log(far), np.log(x)
        value = (far - 0.5) * log_far - far - (x - 0.5) * log_x + x - np.log(product)
        slope += log_far - log_x - 0.5 / far + 0.5 / x
        bend += 1 / far - 1 / x + (r - 1 / (x * x)) / 2
    value += (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r / 1680))) / far
    slope -= r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240)))
    bend += r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r / 30))) / far
    return value, slope, bend
