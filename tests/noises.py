"""Kinds of noise. Each can be drawn around a linear predictor, and knows its own likelihood."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special, stats


class Noise(NamedTuple):
    #: From (rng, eta) to a response. At eta = 0 nothing affects it.
    draw: Callable
    #: From (y, eta) to each row's log-likelihood, less any constant.
    loglik: Callable


NORMAL = Noise(lambda rng, eta: rng.normal(eta), lambda y, eta: -np.square(y - eta) / 2)
LOG_NORMAL = Noise(
    lambda rng, eta: rng.lognormal(eta), lambda y, eta: NORMAL.loglik(np.log(y), eta)
)
EXPONENTIAL = Noise(
    lambda rng, eta: rng.exponential(np.exp(eta)), lambda y, eta: -eta - y * np.exp(-eta)
)
STUDENT = Noise(
    lambda rng, eta: eta + rng.standard_t(2, len(eta)),
    lambda y, eta: -1.5 * np.log1p(np.square(y - eta) / 2),
)
ROUNDED = Noise(
    lambda rng, eta: np.round(100 + 15 * rng.normal(eta)),
    lambda y, eta: NORMAL.loglik((y - 100) / 15, eta),
)
CAPPED = Noise(
    lambda rng, eta: np.minimum(rng.normal(eta), 0.5),
    lambda y, eta: np.where(y < 0.5, NORMAL.loglik(y, eta), special.log_ndtr(eta - 0.5)),
)


def with_outlier(size):
    def draw(rng, eta):
        y = rng.normal(eta)
        y[rng.integers(len(y))] += size
        return y

    return Noise(draw, lambda y, eta: np.where(y > y.max() - 1e-9, 0, NORMAL.loglik(y, eta)))


def binomial(chance, trials=1):
    def loglik(y, eta):
        logit = eta + special.logit(chance)
        return y * logit - trials * np.logaddexp(0, logit)

    return Noise(
        lambda rng, eta: rng.binomial(trials, special.expit(eta + special.logit(chance))), loglik
    )


def poisson(mean, zeros=0.0):
    def loglik(y, eta):
        rate = mean * np.exp(eta)
        at_zero = np.log(zeros + (1 - zeros) * np.exp(-rate) + 1e-300)
        return np.where(y == 0, at_zero, y * eta - rate)

    return Noise(
        lambda rng, eta: rng.poisson(mean * np.exp(eta)) * (rng.random(len(eta)) >= zeros), loglik
    )


def negative_binomial(mean, variance):
    theta = mean**2 / (variance - mean)
    return Noise(
        lambda rng, eta: rng.poisson(rng.gamma(theta, mean * np.exp(eta) / theta)),
        lambda y, eta: y * eta - (y + theta) * np.log(theta + mean * np.exp(eta)),
    )


@cache
def _log_quantiles(count):
    return np.log(stats.gamma.ppf((np.arange(16) + 0.5) / 16, max(count, 1)))


def _log_normal_counts_loglik(y, eta):
    """The rate is integrated out at the quantiles of its likelihood, a gamma distribution."""
    quantiles = (np.arange(16) + 0.5) / 16
    logs = np.array([_log_quantiles(count) for count in y.tolist()])
    positive = np.exp(-np.square((logs - 1 - eta[..., None]) / 1.5) / 2).mean(axis=-1)
    zero = np.exp(-np.exp(1 + eta[..., None] + 1.5 * special.ndtri(quantiles))).mean(axis=-1)
    return np.log(np.where(y == 0, zero, positive) + 1e-300)


WILD_COUNTS = Noise(
    lambda rng, eta: rng.poisson(rng.lognormal(1 + eta, 1.5)), _log_normal_counts_loglik
)
