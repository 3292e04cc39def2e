"""Measurements whose effects add up on the scale of a shifted logarithm."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from glmselect.plugin import Family, Floats, RowTerms, option
from glmselect_builtin.families import Gaussian
from glmselect_builtin.robust.means import Shifted

#: Within this share of the way from the centre to its pole, the logarithm gives way to a line.
NEAR_POLE = 0.1
#: Predictions average over normal scores up to this size, as a mean may rest on the far tail.
FARTHEST_SCORE = 3.5


def normal_scores() -> tuple[Floats, Floats]:
    """Points and shares by which to average over normal noise."""
    scores, shares = np.polynomial.hermite_e.hermegauss(21)
    return np.clip(scores, -FARTHEST_SCORE, FARTHEST_SCORE), shares / shares.sum()


@dataclass(frozen=True)
class Bent(Shifted):
    """The link is applied to the response. It is defined everywhere, and is a line if not bent."""

    bend: float = option(0.0, "Effects add up on the scale of log(1 + bend (y - centre))")
    centre: float = option(0.0, "The value at which that scale has the response's own units")
    least: float | None = option(None, "The smallest value seen, below which nothing is predicted")
    most: float | None = option(None, "The largest value seen, above which nothing is predicted")

    @property
    def ratio_name(self) -> None:
        return None

    @property
    def scale_of_effects(self) -> str:
        if not self.bend:
            return "differences in the response"
        pole = self.centre - 1 / self.bend
        if self.bend < 0:
            gap = f"{max(pole, self.most or pole):.3g} - y"
        else:
            pole = pole if self.least is None else min(pole, self.least)
            gap = f"y - {pole:.3g}" if pole > 0 else f"y + {-pole:.3g}"
        near = f"differences in the response y near {self.centre:.3g}"
        return f"{near}, and grow about in step with {gap}"

    def link(self, mean: Floats) -> Floats:
        if not self.bend:
            return mean
        stretched = np.arcsinh((1 + self.bend * (mean - self.centre)) / NEAR_POLE)
        return self.centre + (stretched - math.asinh(1 / NEAR_POLE)) / self._rate

    def unbent(self, eta: Floats) -> Floats:
        """The inverse of the link."""
        if not self.bend:
            return eta
        stretched = (eta - self.centre) * self._rate + math.asinh(1 / NEAR_POLE)
        return self.centre + (NEAR_POLE * np.sinh(stretched) - 1) / self.bend

    def expected(self, eta: Floats, noise: Floats, shares: Floats) -> Floats:
        """The mean over these values of the noise. A far tail, unbent, could swamp all the rest."""
        least: Floats | float = -np.inf if self.least is None else self.least
        most: Floats | float = np.inf if self.most is None else self.most
        if not self.bend:  # a straight line may be followed beyond the data
            least, most = np.minimum(least, eta), np.maximum(most, eta)
        total = np.zeros(np.shape(eta))
        with np.errstate(over="ignore"):
            for value, share in zip(noise, shares):
                total += share * self.within_limits(
                    np.clip(self.unbent(eta + self.shift + value), least, most)
                )
        return total

    def for_prediction(self, y: Floats, eta: Floats) -> Self:
        return super().for_prediction(y, eta) if self.bend else replace(self)

    def within_limits(self, y: Floats) -> Floats:
        return y

    @property
    def _rate(self) -> float:
        return self.bend / math.hypot(1, NEAR_POLE)

    def log_slopes(self, y: Floats) -> Floats:
        """The log of the link's derivative, which turns a density on its scale into one of y."""
        distance = np.hypot(1 + self.bend * (y - self.centre), NEAR_POLE)
        return np.log(math.hypot(1, NEAR_POLE) / distance)

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        return Family.to_statsmodels(self, parameters)


@dataclass(frozen=True)
class LogGaussian(Bent, Gaussian):
    """A skewed outcome that is normal on a shifted log scale. The statistic `robust` sets it up."""

    name = "log_gaussian"

    noise: float = option(1.0, "The standard deviation that predictions average over", above=0)

    def mean(self, eta: Floats) -> Floats:
        scores, shares = normal_scores()
        return self.expected(eta, self.noise * scores, shares)

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        return super().evaluate(self.link(y), eta)

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        return super().log_likelihood(self.link(y), eta, weights) + self.log_slopes(y).sum()

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        return self.unbent(rng.normal(self.link(mean), self.noise))
