"""A count that may be overdispersed, have extra zeros or a heavy tail, or now and then be wild.

A row is an extra zero, or else negative binomial with its mean multiplied by 1, 4, 16 or 64. Each
of those is `tails` times as likely as the one before. The multiples are more dispersed, so that
together they make one smooth tail.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmselect.plugin import (
    Derivatives,
    Family,
    Flags,
    Floats,
    Ints,
    Parameter,
    RowTerms,
    kernel,
    option,
)
from glmselect_builtin.families.negative_binomial import Overdispersed, gamma_ratios
from glmselect_builtin.robust.means import Shifted

LEVELS, FACTOR, MORE_ALPHA = 4, 4.0, 1.0
LEAST_SHARE, MOST_ZEROS, MOST_TAILS, MOST_ALPHA = 1e-7, 0.99, 0.25, 50.0


@dataclass(frozen=True)
class RobustPoisson(Shifted, Overdispersed):
    """A count with estimated dispersion, zeros and tail. The statistic `robust` sets it up."""

    name = "robust_poisson"
    orthogonal = True
    redescending = True

    wild: float = option(
        0.0, "The chance of a wild count y is this over (1 + y)", above=-1e-300, below=1
    )

    most: float | None = option(None, "The largest count seen, above which nothing is predicted")

    def start(self, y: Floats, weights: Floats) -> float:
        return math.log(np.median(y[y > 0]))

    def plain_residuals(self, y: Floats, eta: Floats) -> Floats:
        return np.log(y + 0.5) - np.log(np.exp(eta) + 0.5)

    def own_parameters(self, y: Floats, eta: Floats) -> list[Parameter]:
        zeros = np.clip(np.mean(y == 0) / 2, 0.01, 0.5)
        return [
            Parameter("alpha", 0.3, self.least_alpha(y), MOST_ALPHA, True),
            Parameter("zeros", zeros, LEAST_SHARE, MOST_ZEROS, True),
            Parameter("tails", 0.02, LEAST_SHARE, MOST_TAILS, True),
        ]

    def predict(self, eta: Floats, parameters: Floats) -> Floats:
        _, zeros, tails = parameters
        shares = tails ** np.arange(LEVELS)
        factor = (1 - zeros) * (shares @ FACTOR ** np.arange(LEVELS)) / shares.sum()
        return np.clip(np.exp(eta + self.shift) * factor, 0.0, self.most)

    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        family = self if self.data and y is self.data[0] else self.for_data(y, np.ones(len(y)))
        return family.derivatives(y, eta, parameters, np.empty(0))[:3]

    def wild_rows(self, y: Floats, eta: Floats) -> Flags:
        chance = np.exp(self.evaluate(y, eta[None])[0][0] + self.constant(y))
        return chance * (1 + y) < 2 * self.wild

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        (counts, places), alpha, weights = self.distinct(y), parameters[0], self.weights_of(y)
        gammas = np.array([gamma_ratios(counts, alpha + more) for more in (0.0, MORE_ALPHA)])
        floors = self.wild / (1 + counts) * np.exp(-self.constant(counts))
        own = np.ascontiguousarray(parameters[..., 0].T)
        result = Derivatives.empty(eta, 3)
        _derivatives(counts, places, gammas, floors, weights, eta, own, result)
        # Fisher's weights have about the negative binomial's shape, and the observed total.
        plain = result.weight @ weights
        share = np.clip(result.curvature @ weights / plain, 0.05, 1.0)
        result.weight[:] *= share[:, None]
        return result

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        return Family.to_statsmodels(self, parameters)


@kernel
def _derivatives(
    counts: Floats,
    places: Ints,
    gammas: Floats,
    floors: Floats,
    weights: Floats,
    eta: Floats,
    own: Floats,
    out: Derivatives,
) -> None:
    """Derivatives in (eta, alpha, zeros, tails) of the log of a sum of chances."""
    part, first, second = np.empty(4), np.empty(4), np.empty((4, 4))
    levels = np.arange(LEVELS)
    for model in range(len(eta)):
        own_alpha, zeros, tails = own[model, 0], own[model, 1], own[model, 2]
        shares = tails**levels
        shares /= shares.sum()
        mean_level = (shares * levels).sum()
        level_variance = (shares * levels**2).sum() - mean_level**2
        slopes, bends = np.zeros(4), np.zeros((4, 4))
        for i in range(len(places)):
            place = places[i]
            y, mean = counts[place], math.exp(eta[model, i])
            out.weight[model, i] = mean / (1 + own_alpha * mean)
            common = y * (eta[model, i] + 1 - math.log(max(y, 1.0)))
            total = floors[place] + 1e-300
            first[:], second[:] = 0.0, 0.0
            if y == 0:
                total += zeros
                first[2] = 1.0
            for level in range(LEVELS):
                kind = min(level, 1)
                alpha = own_alpha + kind * MORE_ALPHA
                theta, gamma = 1 / alpha, gammas[kind, :, model, place]
                log_term, damping = math.log1p(alpha * mean), 1 / (1 + alpha * mean)
                rest = gamma[0] + level * y * math.log(FACTOR) - (y + theta) * log_term
                chance = math.exp(common + rest)
                chance *= (1 - zeros) * shares[level]
                damped = mean * damping
                gap = theta * (damped - theta * log_term)
                part[0], part[1] = (y - mean) * damping, gamma[1] - y * damped - gap
                part[2], part[3] = -1 / (1 - zeros), (level - mean_level) / tails
                total += chance
                for j in range(4):
                    first[j] += chance * part[j]
                    for k in range(j, 4):
                        second[j, k] += chance * part[j] * part[k]
                in_alpha = gamma[2] + (y + theta) * damped**2 + 2 * theta * gap
                second[0, 0] -= chance * damped * (1 + alpha * part[0])
                second[0, 1] -= chance * damped * part[0]
                second[1, 1] += chance * in_alpha
                second[2, 2] -= chance * part[2] ** 2
                second[3, 3] -= chance * (part[3] + level_variance / tails) / tails
                mean *= FACTOR
            for j in range(4):
                first[j] /= total
            for j in range(4):
                for k in range(j, 4):
                    second[j, k] = first[j] * first[k] - second[j, k] / total
            out.loglik[model, i], out.score[model, i] = math.log(total), first[0]
            out.curvature[model, i] = second[0, 0]
            for j in range(1, 4):
                out.cross[model, j - 1, i] = second[0, j]
                slopes[j] += weights[i] * first[j]
                for k in range(j, 4):
                    bends[j, k] += weights[i] * second[j, k]
        for j in range(3):
            out.gradient[model, j] = slopes[j + 1]
            for k in range(j, 3):
                out.information[model, j, k] = out.information[model, k, j] = bends[j + 1, k + 1]
