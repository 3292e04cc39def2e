"""A measurement whose noise may be skewed or heavy-tailed, piled at a limit, or now and then wild.

The noise is Johnson's SU: with z the residual over its scale, the normal score of a row is
(asinh(sinh(skew) + tails cosh(skew) z) - skew) / tails. As `tails` falls to 0 that is z itself.
"""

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
    kernel,
    option,
)
from glmselect_builtin.robust.scales import Bent, normal_scores

#: The precisions of normal priors on `tails` and `skew`. They matter only with very few rows.
TAILS_PRIOR, SKEW_PRIOR = 4.0, 4.0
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
        _derivatives(values, sides, precisions, weights, eta, own, self.wild, *result)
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


@kernel
def _derivatives(
    values: Floats,
    sides: Floats,
    precisions: Floats,
    weights: Floats,
    eta: Floats,
    own: Floats,
    wild: float,
    loglik: Floats,
    score: Floats,
    weight: Floats,
    curvature: Floats,
    cross: Floats,
    gradient: Floats,
    information: Floats,
) -> None:
    """Derivatives in (eta, log scale, tails, skew), by the chain rule through u and g.

    u is the argument of asinh, and g the normal score. A prior weight is a precision here, so each
    row's terms are divided by the weight that the host will multiply them by.
    """
    n = len(values)
    du, dg, first = np.empty(4), np.empty(4), np.empty(4)
    ddu, second = np.zeros((4, 4)), np.empty((4, 4))
    for model in range(len(eta)):
        log_scale, tails, skew = own[model, 0], own[model, 1], own[model, 2]
        sinh, cosh, tanh = math.sinh(skew), math.cosh(skew), math.tanh(skew)
        peak, per_tails = cosh * math.exp(-log_scale) / math.sqrt(2 * math.pi), 1 / tails
        stretch = tails * cosh * math.exp(-log_scale)
        prior = (TAILS_PRIOR * tails**2 + SKEW_PRIOR * skew**2) / (2 * n)
        slopes, bends = np.zeros(4), np.zeros((4, 4))
        for i in range(n):
            b = stretch * precisions[i]
            w = b * (values[i] - eta[model, i])
            u = sinh + w
            root = math.sqrt(1 + u * u)
            r = 1 / root
            g = (math.copysign(math.log(abs(u) + root), u) - skew) * per_tails
            du[0], du[1], du[2], du[3] = -b, -w, w * per_tails, cosh + w * tanh
            ddu[0, 1], ddu[0, 2], ddu[0, 3] = b, -b * per_tails, -b * tanh
            ddu[1, 1], ddu[1, 2], ddu[1, 3] = w, -w * per_tails, -w * tanh
            ddu[2, 3], ddu[3, 3] = w * tanh * per_tails, u
            for j in range(4):
                dg[j] = du[j] * r * per_tails
            dg[2] -= g * per_tails
            dg[3] -= per_tails
            # The log-likelihood's two derivatives in g, and in u where that enters on its own.
            if sides[i] == 0:
                density, floor, seen = peak * r * math.exp(-g * g / 2), wild, 1.0
                in_g, in_g2 = -g, -1.0
                in_u, in_u2 = -u * r * r, (u * u - 1) * r**4
            else:
                density = max(math.erfc(sides[i] * g / math.sqrt(2)) / 2, 1e-300)
                floor, seen = (0.5 / n if wild else 0.0), 0.0
                in_g = -sides[i] * math.exp(-g * g / 2) / math.sqrt(2 * math.pi) / density
                in_g2, in_u, in_u2 = -in_g * (g + in_g), 0.0, 0.0
            total = max(density + floor, 1e-300)
            tame = density / total if floor else 1.0
            for j in range(4):
                first[j] = in_g * dg[j] + in_u * du[j]
            first[1] -= seen
            first[3] += seen * tanh
            of_ddu = in_g * r * per_tails + in_u
            of_du = in_u2 - in_g * u * r**3 * per_tails
            for j in range(4):
                for k in range(j, 4):
                    value = in_g2 * dg[j] * dg[k] + of_ddu * ddu[j, k] + of_du * du[j] * du[k]
                    value -= in_g * per_tails * ((j == 2) * dg[k] + (k == 2) * dg[j])
                    second[j, k] = tame * (value + (1 - tame) * first[j] * first[k])
            second[3, 3] += tame * seen * (1 - tanh * tanh)
            share = 1 / weights[i]
            loglik[model, i] = (math.log(total) - prior) * share
            score[model, i] = tame * first[0] * share
            curvature[model, i] = -second[0, 0] * share
            for j in range(1, 4):
                cross[model, j - 1, i] = -second[0, j] * share
                slopes[j] += tame * first[j]
                for k in range(j, 4):
                    bends[j, k] -= second[j, k]
        slopes[2] -= TAILS_PRIOR * tails
        slopes[3] -= SKEW_PRIOR * skew
        bends[2, 2] += TAILS_PRIOR
        bends[3, 3] += SKEW_PRIOR
        for j in range(3):
            gradient[model, j] = slopes[j + 1]
            for k in range(j, 3):
                information[model, j, k] = information[model, k, j] = bends[j + 1, k + 1]
