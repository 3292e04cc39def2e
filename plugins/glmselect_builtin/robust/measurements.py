"""A measurement whose noise may be skewed, heavy-tailed, piled at a limit, or at times wild."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmselect.plugin import (
    Derivatives,
    Flags,
    Floats,
    Parameter,
    ParametricFamily,
    RowTerms,
    option,
)
from glmselect_builtin.robust import johnson
from glmselect_builtin.robust.scales import Bent, normal_scores

#: A sharper peak or edge than these allow would fit a few tied rows, and give up the rest.
LEAST_TAILS, MOST_TAILS, MOST_SKEW = 0.05, 1.2, 0.8


@dataclass(frozen=True)
class RobustGaussian(Bent, ParametricFamily):
    """A continuous outcome with estimated skew and tails. The statistic `robust` sets it up."""

    name = "robust_gaussian"
    orthogonal = True
    redescending = True

    low: float | None = option(None, "Values at this limit stand for any value up to it")
    high: float | None = option(None, "Values at this limit stand for any value from it on")
    wild: float = option(0.0, "The density of a wild value, wherever it lies", above=-1e-300)
    least_scale: float = option(1e-150, "The noise is no finer than this", above=0)

    @property
    def scale_of_effects(self) -> str:
        limits = " and ".join(f"{limit:g}" for limit in (self.low, self.high) if limit is not None)
        return super().scale_of_effects + (f", if it did not stop at {limits}" if limits else "")

    def mean(self, eta: Floats) -> Floats:
        return self.unbent(eta)

    def sides(self, y: Floats) -> Floats:
        """-1 for a row at the lower limit, 1 for one at the upper, and otherwise 0."""
        return 1.0 * (y == self.high) - 1.0 * (y == self.low)

    def constant(self, y: Floats) -> Floats:
        return self.log_slopes(y) * (self.sides(y) == 0)

    def start(self, y: Floats, weights: Floats) -> float:
        return float(np.median(self.link(y)))

    def plain_residuals(self, y: Floats, eta: Floats) -> Floats:
        values, sides, _ = self._rows(y)
        residuals = values - eta
        return np.where(sides * residuals < 0, 0.0, residuals)

    def own_parameters(self, y: Floats, eta: Floats) -> list[Parameter]:
        values, _, precisions = self._rows(y)
        sizes = np.abs(values - eta) * precisions
        quartile = 3 * len(y) // 4
        scale = np.maximum(np.partition(sizes, quartile)[:, quartile] / 1.15, self.least_scale)
        return [
            Parameter("log_scale", np.log(scale), math.log(self.least_scale), 700.0, True),
            Parameter("tails", 0.5, LEAST_TAILS, MOST_TAILS, True),
            Parameter("skew", 0.0, -MOST_SKEW, MOST_SKEW, True),
        ]

    def report(self, parameters: dict[str, float]) -> dict[str, float]:
        log_scale, tails, skew = parameters.values()
        return {"scale": math.exp(log_scale), "tails": tails, "skew": skew}

    def predict(self, eta: Floats, parameters: Floats) -> Floats:
        log_scale, tails, skew = parameters
        scores, shares = normal_scores()
        noise = (np.sinh(skew + tails * scores) - np.sinh(skew)) / (tails * np.cosh(skew))
        return self.expected(eta, noise * np.exp(log_scale), shares)

    def within_limits(self, y: Floats) -> Floats:
        return np.clip(y, -np.inf if self.low is None else self.low, self.high)

    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        return self.derivatives(y, eta, parameters, np.empty(0))[:3]

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        """The squared normal scores."""
        log_scale, tails, skew = self.maximise(y, eta[None]).values[0]
        z = self.plain_residuals(y, eta) * self._rows(y)[2] / np.exp(log_scale)
        return np.square((np.arcsinh(np.sinh(skew) + tails * np.cosh(skew) * z) - skew) / tails)

    def wild_rows(self, y: Floats, eta: Floats) -> Flags:
        if not self.wild:
            return np.zeros(len(y), bool)
        loglik = self.evaluate(y, eta[None])[0][0] * self.weights_of(y)
        return (loglik < math.log(2 * self.wild)) & (self.sides(y) == 0)

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        (values, sides, precisions), weights = self._rows(y), self.weights_of(y)
        own = np.ascontiguousarray(parameters[..., 0].T)
        result = Derivatives.empty(eta, 3)
        johnson.derivatives(values, sides, precisions, weights, eta, own, self.wild, result)
        shape = np.square(precisions) * self._share_seen(eta, np.exp(own[:, :1]) / precisions)
        shape = np.broadcast_to(shape, eta.shape)
        # Fisher's information is the variance of the scores, which these estimate themselves.
        size = np.square(result.score * weights).sum(axis=1) / shape.sum(axis=1)
        result.weight[:] = shape * np.maximum(size, 1e-300)[:, None] / weights
        return result

    def _share_seen(self, eta: Floats, scales: Floats) -> Floats | float:
        """About the share of a row's information that the limits leave, as in a tobit model."""
        share: Floats | float = 1.0
        for side, limit in ((-1, self.low), (1, self.high)):
            if limit is not None:
                beyond = side * (eta - self.link(np.array(limit))) / scales
                share = share / (1 + np.exp(np.minimum(1.7 * (beyond - 1), 30)))
        return share

    def weights_of(self, y: Floats) -> Floats:
        return self.data[1] if self.data and y is self.data[0] else np.ones(len(y))

    def _rows(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        """The values on the link's scale, their sides, and the roots of their relative weights."""
        return self._fitted_rows if self.data and y is self.data[0] else self._described(y)

    @cached_property
    def _fitted_rows(self) -> tuple[Floats, Floats, Floats]:
        assert self.data is not None
        return self._described(self.data[0])

    def _described(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        weights = self.weights_of(y)
        return self.link(y), self.sides(y), np.sqrt(weights / weights.mean())

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return self.mean(self.link(mean) + np.sinh(rng.standard_normal(mean.shape)))
