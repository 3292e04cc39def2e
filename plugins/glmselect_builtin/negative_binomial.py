"""Counts whose variance is mean + mean^2 / theta."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from glmselect.plugin import Family, Floats, Ints, option
from glmselect_builtin.families import Poisson

LOG_THETA = -12.0, 16.0  # beyond the upper end the counts are Poisson for any purpose


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    """An overdispersed count, with a log link."""

    name = "negative_binomial"

    theta: float | None = option(
        None, "The shape; by default it is estimated in every model", above=0
    )

    def for_data(self, y: Floats, weights: Floats) -> Family:
        return self if self.theta else _Profiled(y=y, weights=weights)

    def _theta(self, y: Floats, mean: Floats) -> Floats:
        if self.theta is None:
            return _Profiled(y=y, weights=np.ones(len(y)))._theta(y, mean)
        return np.array([[self.theta]])

    def _shape_terms(self, y: Floats, theta: Floats) -> Floats:
        return _shape_terms(y, theta)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        mean = np.exp(eta)
        theta = self._theta(y, mean)
        shrink = theta / (theta + mean)
        loglik = y * eta - (y + theta) * np.log1p(mean / theta) + self._shape_terms(y, theta)
        return loglik, (y - mean) * shrink, mean * shrink

    def constant(self, y: Floats) -> Floats:
        from scipy.special import gammaln

        return -gammaln(y + 1)

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        from scipy.special import xlogy

        mean = np.exp(eta)
        theta = self._theta(y, mean[None]).item()
        return 2 * (xlogy(y, y / mean) - (y + theta) * np.log((y + theta) / (mean + theta)))

    def parameters(self, y: Floats, eta: Floats) -> dict[str, float]:
        return {} if self.theta else {"theta": self._theta(y, np.exp(eta)[None]).item()}

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        theta = self.theta or 1.0
        return rng.poisson(rng.gamma(theta, mean / theta)).astype(float)

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        from statsmodels.genmod import families

        return families.NegativeBinomial(alpha=1 / (self.theta or parameters["theta"]))


def _shape_terms(y: Floats, theta: Floats) -> Floats:
    """log Gamma(y + theta) - log Gamma(theta) - y log theta, keeping its digits at large theta."""
    from scipy.special import betaln, gammaln

    positive = np.maximum(y, 1.0)
    return np.where(y > 0, gammaln(positive) - betaln(positive, theta) - y * np.log(theta), 0.0)


@dataclass(frozen=True, eq=False)
class _Profiled(NegativeBinomial):
    """The likelihood at each model's own best theta, which is then no parameter to the host."""

    rowwise = False

    y: Floats = field(kw_only=True)
    weights: Floats = field(kw_only=True)

    @cached_property
    def _counts(self) -> tuple[Floats, Ints, Any]:
        values, places = np.unique(self.y, return_inverse=True)
        return values, places, np.bincount(places, self.weights)

    def _shape_terms(self, y: Floats, theta: Floats) -> Floats:
        values, places, _ = self._counts
        return _shape_terms(values, theta).take(places, axis=1)

    def _theta(self, y: Floats, mean: Floats) -> Floats:
        from scipy.special import digamma, zeta

        (values, _, tally), w = self._counts, self.weights
        excess = np.maximum((np.square(y - mean) - y) @ w, 1e-300)
        log_theta = np.clip(np.log(np.square(mean) @ w) - np.log(excess), *LOG_THETA)
        for _ in range(60):
            theta = np.exp(log_theta)[:, None]
            total = theta + mean
            slope = (digamma(values + theta) - digamma(theta)) @ tally
            slope += ((mean - y) / total - np.log1p(mean / theta)) @ w
            bend = (zeta(2, values + theta) - zeta(2, theta)) @ tally
            bend += (mean / theta / total - (mean - y) / total**2) @ w
            bend = slope + theta[:, 0] * bend  # in log theta, but for a common factor
            step = np.clip(np.where(bend < 0, -slope / bend, 2 * np.sign(slope)), -2, 2)
            moved = np.clip(log_theta + step, *LOG_THETA)
            # The likelihood is all but flat at large theta, where rounding would keep it moving.
            settled = ~(np.abs(moved - log_theta) > 1e-7 * (1 + theta[:, 0]))
            log_theta = np.where(theta[:, 0] > 1e6, log_theta, moved)
            if settled.all():
                break
        return np.exp(log_theta)[:, None]
