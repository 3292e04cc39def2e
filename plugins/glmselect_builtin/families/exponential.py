"""The classical exponential families, each with its canonical link."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glmselect.plugin import Family, Flags, Floats


class _Canonical(Family):
    counterpart: ClassVar[str]

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        from statsmodels.genmod import families

        return getattr(families, self.counterpart)()


@dataclass(frozen=True)
class Bernoulli(_Canonical):
    """A binary outcome, by logistic regression."""

    name = "bernoulli"
    support = "0 or 1"
    binary = True
    counterpart = "Binomial"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean) - np.log1p(-mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(-np.logaddexp(0.0, -eta))

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        # Working with the odds against what was observed keeps precision under separation.
        sign = 1.0 - 2.0 * y
        odds = np.exp(eta * sign)
        observed = 1.0 / (1.0 + odds)
        odds *= observed
        return np.log(observed), odds * -sign, odds * observed

    def accepts(self, y: Floats) -> Flags:
        return (y == 0) | (y == 1)

    def for_trials(self) -> Family:
        return Binomial()

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return (rng.random(mean.shape) < mean).astype(float)


@dataclass(frozen=True)
class Binomial(Bernoulli):
    """Events out of `trials`, or a proportion whose weight is its number of trials."""

    name = "binomial"
    support = "proportions, or counts of events with the option `trials`"
    binary = False
    weights_are_trials = True

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        from scipy.special import expit, xlogy

        perfect = xlogy(y, y) + xlogy(1 - y, 1 - y)
        loglik = (
            y * np.minimum(eta, 0) - (1 - y) * np.maximum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))
        )
        mean, rest = expit(eta), expit(-eta)
        return loglik - perfect, y * rest - (1 - y) * mean, mean * rest

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return binomial_loglik(y, weights, self.deviances(y, eta))

    def accepts(self, y: Floats) -> Flags:
        return (y >= 0) & (y <= 1)


def binomial_loglik(y: Floats, trials: Floats, deviances: Floats) -> float:
    """The log-likelihood of proportions of these trials, from their deviances for one trial."""
    from scipy.special import gammaln, xlogy

    events, others = trials * y, trials * (1 - y)
    ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(others + 1)
    return float((ways + xlogy(events, y) + xlogy(others, 1 - y) - trials * deviances / 2).sum())


@dataclass(frozen=True)
class Poisson(_Canonical):
    """A count, by log-linear regression."""

    name = "poisson"
    counterpart = "Poisson"
    support = "whole numbers, none negative"

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        # Measured from the perfect fit, so that large counts do not swamp small differences.
        mean = np.exp(eta)
        residual = y - mean
        return y * (eta - np.log(np.maximum(y, 1.0))) + residual, residual, mean

    def constant(self, y: Floats) -> Floats:
        from scipy.special import gammaln, xlogy

        return xlogy(y, y) - y - gammaln(y + 1)

    def accepts(self, y: Floats) -> Flags:
        return (y >= 0) & (y == np.floor(y))

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return rng.poisson(mean).astype(float)


@dataclass(frozen=True)
class Gaussian(_Canonical):
    """A continuous outcome, by least squares."""

    name = "gaussian"
    counterpart = "Gaussian"
    quadratic = True
    has_scale = True

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, eta: Floats) -> Floats:
        return eta

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        residual = y - eta
        return -0.5 * residual * residual, residual, np.ones(eta.shape)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        variance = max(float(np.square(y - eta) @ weights) / len(y), 1e-300)
        return float(0.5 * (np.log(weights).sum() - len(y) * (np.log(2 * np.pi * variance) + 1)))

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(mean)
