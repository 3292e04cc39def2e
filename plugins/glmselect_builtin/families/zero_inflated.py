"""Counts with extra zeros: a share of the rows is zero, whatever the predictors."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from glmselect.plugin import (
    Derivatives,
    Family,
    Floats,
    Parameter,
    ParametricFamily,
    RowTerms,
    option,
)
from glmselect_builtin.families.exponential import Poisson
from glmselect_builtin.families.negative_binomial import NegativeBinomial

LEAST_SHARE = 1e-9


@dataclass(frozen=True)
class _ZeroInflated(ParametricFamily, Poisson):
    """The share of extra zeros is the last parameter. Any of the counts' own come before it."""

    zeros: float = option(0.25, "In simulation, the share of extra zeros", above=0, below=1)

    @abstractmethod
    def _of_counts(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        """The terms of the rows that are not extra zeros."""

    @abstractmethod
    def _log_zero(self, mean: Floats, parameters: Floats) -> Floats:
        """The log of the chance that such a row is zero all the same."""

    def _share(self, y: Floats, log_zero: Floats) -> Parameter:
        weights = self.weights_of(y) / self.weights_of(y).sum()
        expected = np.exp(log_zero) @ weights
        start = ((y == 0) @ weights - expected) / (1 - expected)
        return Parameter("share", np.clip(start, 0.01, 0.99), LEAST_SHARE, 1 - LEAST_SHARE)

    def report(self, parameters: dict[str, float]) -> dict[str, float]:
        share = parameters["share"]
        return {"zero_logit": log(share / (1 - share))}

    def predict(self, eta: Floats, parameters: Floats) -> Floats:
        return (1 - parameters[-1]) * np.exp(eta)

    def _mixed(
        self, y: Floats, eta: Floats, parameters: Floats, counts: RowTerms
    ) -> tuple[RowTerms, Floats]:
        """The mixture's terms, and each row's probability of being an extra zero."""
        loglik, score, weight = counts
        share, is_zero = parameters[-1], y == 0
        at_zero = share + (1 - share) * np.exp(self._log_zero(np.exp(eta), parameters))
        if_zero = share / at_zero
        extra = if_zero * is_zero
        # A count of zero has minus its weight as its score, under both distributions.
        fisher = (1 - share) * weight - share * (1 - if_zero) * weight**2
        loglik = np.where(is_zero, np.log(at_zero), loglik + np.log1p(-share))
        return (loglik, (1 - extra) * score, fisher), extra

    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        return self._mixed(y, eta, parameters, self._of_counts(y, eta, parameters))[0]

    def _in_share(self, extra: Floats, share: Floats) -> tuple[Floats, Floats]:
        """The derivative in the share, of each row's log-likelihood and of its `extra`."""
        return (extra - share) / (share * (1 - share)), extra * (1 - extra) / (share * (1 - share))

    def _zeroed(self, counts: Floats, rng: np.random.Generator) -> Floats:
        return counts * (rng.random(counts.shape) >= self.zeros)

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        return Family.to_statsmodels(self, parameters)


@dataclass(frozen=True)
class ZeroInflatedPoisson(_ZeroInflated):
    """A Poisson count, or else an extra zero."""

    name = "zero_inflated_poisson"

    def own_parameters(self, y: Floats, eta: Floats) -> list[Parameter]:
        return [self._share(y, -np.exp(eta))]

    def _of_counts(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        return Poisson.evaluate(self, y, eta)

    def _log_zero(self, mean: Floats, parameters: Floats) -> Floats:
        return -mean

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        counts, weights = self._of_counts(y, eta, parameters), self.weights_of(y)
        (_, score, mean), (terms, extra) = counts, self._mixed(y, eta, parameters, counts)
        slope, rise = self._in_share(extra, parameters[-1])
        return Derivatives(
            *terms,
            curvature=(1 - extra) * (mean - extra * score**2),
            cross=(rise * score)[:, None],
            gradient=(slope @ weights)[:, None],
            information=(slope**2 @ weights)[:, None, None],
        )

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return self._zeroed(Poisson.sample(self, mean, rng), rng)


@dataclass(frozen=True)
class ZeroInflatedNegativeBinomial(_ZeroInflated):
    """An overdispersed count, or else an extra zero."""

    name = "zero_inflated_negative_binomial"

    theta: float = option(2.0, "In simulation, the shape", above=0)

    @cached_property
    def _counts(self) -> NegativeBinomial:
        return NegativeBinomial() if self.data is None else NegativeBinomial().for_data(*self.data)

    def own_parameters(self, y: Floats, eta: Floats) -> list[Parameter]:
        (alpha,) = self._counts.own_parameters(y, eta)
        start = np.maximum(np.reshape(alpha.start, (-1, 1)) / 2, alpha.low)  # zeros cause some
        share = self._share(y, self._log_zero(np.exp(eta), start[None]))
        return [alpha._replace(start=start), share]

    def report(self, parameters: dict[str, float]) -> dict[str, float]:
        return {"theta": 1 / parameters["alpha"], **super().report(parameters)}

    def _of_counts(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        return self._counts.evaluate_at(y, eta, parameters)

    def _log_zero(self, mean: Floats, parameters: Floats) -> Floats:
        return -np.log1p(parameters[0] * mean) / parameters[0]

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        (alpha, share), weights = parameters, self.weights_of(y)
        counts = _, score, weight = self._of_counts(y, eta, parameters)
        terms, extra = self._mixed(y, eta, parameters, counts)
        in_share, rise = self._in_share(extra, share)
        (slope, bend), counted = self._counts.in_alpha(y, eta, alpha), 1 - extra
        information = np.empty((len(eta), 2, 2))
        information[:, 0, 0] = (counted * (bend - extra * slope**2)) @ weights
        information[:, 0, 1] = information[:, 1, 0] = (rise * slope) @ weights
        information[:, 1, 1] = in_share**2 @ weights
        return Derivatives(
            *terms,
            curvature=counted * (weight * (1 + alpha * score) - extra * score**2),
            cross=np.stack([counted * score * (weight - extra * slope), rise * score], axis=1),
            gradient=np.column_stack([(counted * slope) @ weights, in_share @ weights]),
            information=information,
        )

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return self._zeroed(NegativeBinomial(self.theta).sample(mean, rng), rng)
