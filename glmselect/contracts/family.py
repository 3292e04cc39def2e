"""Family: given the response and the linear predictor, the log-likelihood and its derivatives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.contracts.component import Component
from glmselect.errors import InputError


@dataclass(frozen=True)
class Family(Component, ABC):
    """A distribution with its link. Every method works on whole arrays."""

    kind = "family"
    #: What a valid response looks like, to complete "the family needs ...".
    support: ClassVar[str] = "finite values"
    #: Whether the response is one of two labels, which the host turns into 0 and 1.
    binary: ClassVar[bool] = False
    #: Whether the log-likelihood is quadratic in eta, so that one step is exact.
    quadratic: ClassVar[bool] = False
    #: Whether each row's results depend on that row alone, so that rows can be taken in chunks.
    rowwise: ClassVar[bool] = True
    #: Whether the likelihood has a scale of its own to estimate, as the Gaussian has.
    has_scale: ClassVar[bool] = False

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """The linear predictor at which the response has this mean."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link."""

    @abstractmethod
    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's log-likelihood, its derivative in eta, and its Fisher weight.

        `y` has a value for each row and `eta` is models x rows; the three results have the shape
        of `eta`. The scale is 1. The log-likelihood is measured from a perfect fit, so that it is
        minus half the deviance, and `constant` holds the rest.
        """

    def constant(self, y: Floats) -> Floats:
        """The part of each row's log-likelihood that `evaluate` leaves out."""
        return np.zeros_like(y)

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        """Each row's deviance in one fit."""
        return -2 * self.evaluate(y, eta[None])[0][0]

    def for_data(self, y: Floats, weights: Floats) -> "Family":
        """The family to fit with. One that estimates a parameter of its own keeps the weights."""
        return self

    def parameters(self, y: Floats, eta: Floats) -> dict[str, float]:
        """The estimates of such parameters in one fit."""
        return {}

    def accepts(self, y: Floats) -> Flags:
        """Which values the response may take."""
        return np.isfinite(y)

    def start(self, y: Floats, weights: Floats) -> float:
        """A constant linear predictor from which to start fitting."""
        return float(self.link(np.array([y @ weights / weights.sum()]))[0])

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        """The whole log-likelihood of one fit, with any scale at its best value."""
        return float((self.evaluate(y, eta[None])[0][0] + self.constant(y)) @ weights)

    def likelihood_ratio(self, drop: Floats, base_loglik: float, n: int) -> Floats:
        """The likelihood-ratio statistic, from the drop in deviance at a scale of 1."""
        if not self.has_scale:
            return drop
        # A perfect fit is only perfect up to rounding, and noise must not pick among such fits.
        return -n * np.log(np.maximum(1 - drop / max(-2 * base_loglik, 1e-300), 1e-12))

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        """The same family in statsmodels. Only the export of a fit needs it."""
        raise InputError(f"The family {self.name} has no counterpart in statsmodels.")

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        """A random response with this mean. Only simulation needs it."""
        raise NotImplementedError(f"The family {self.name} cannot be simulated: it lacks `sample`.")
