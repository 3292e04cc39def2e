"""Family: given the response and the linear predictor, the log-likelihood and its derivatives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.contracts.component import Component
from glmselect.errors import InputError
from glmselect.numerics.likelihood import Expansion, expand_numerically


@dataclass(frozen=True)
class Family(Component, ABC):
    """A distribution with its link. Every method works on whole arrays."""

    kind = "family"
    #: What a valid response looks like, to complete "the family needs ...".
    support: ClassVar[str] = "finite values"
    #: Whether the response is one of two labels, which the host turns into 0 and 1.
    binary: ClassVar[bool] = False
    #: Whether the response is one of several ordered levels, which the host numbers from 0.
    ordered: ClassVar[bool] = False
    #: The names of the response's columns. With several, `y` is rows x columns. The one named
    #: "status" comes from the option `status`, as 1 for an event and 0 for a censored row.
    columns: ClassVar[tuple[str, ...]] = ("y",)
    #: Whether the log-likelihood is quadratic in eta, so that one step is exact.
    quadratic: ClassVar[bool] = False
    #: Whether each row's results depend on that row alone. In a partial likelihood they do not.
    rowwise: ClassVar[bool] = True
    #: False if adding a constant to eta changes nothing, as a baseline or thresholds absorb it.
    has_intercept: ClassVar[bool] = True
    #: Whether the likelihood has a scale of its own to estimate, as the Gaussian has.
    has_scale: ClassVar[bool] = False
    #: What exp(coefficient) is called, such as "hazard_ratio". By default the link decides.
    ratio: ClassVar[str | None] = None
    #: Whether a prior weight is a number of trials. Otherwise weights are only relative.
    weights_are_trials: ClassVar[bool] = False
    #: Whether a row's score fades as it moves far from the fit. The likelihood may then have
    #: several maxima, and the host uses `plain_residuals` to find the others.
    redescending: ClassVar[bool] = False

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

        If the family is not `rowwise`, the log-likelihood may be shared among the rows in any way.
        Each row's score is then the derivative of the whole, per unit of that row's prior weight.
        """

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        """The information too, for a family that is not `rowwise`.

        By default it comes from differences of the score. A formula is several times faster.
        """
        return expand_numerically(lambda eta: self.evaluate(y, eta), eta)

    @property
    def coupled(self) -> bool:
        return not self.rowwise

    @property
    def ratio_name(self) -> str | None:
        """What exp(coefficient) is called, if it has a name."""
        with np.errstate(all="ignore"):
            at_two = self.mean(np.log([2.0])).item()
        by_link = (("odds_ratio", 2 / 3), ("rate_ratio", 2))
        return self.ratio or next((name for name, x in by_link if np.isclose(at_two, x)), None)

    @property
    def scale_of_effects(self) -> str:
        """To complete "Effects are ..."."""
        if name := self.ratio_name:
            return f"logs of {name.replace('_', ' ')}s"
        with np.errstate(all="ignore"):
            is_identity = np.allclose(self.mean(np.array([0.5, 2.0])), [0.5, 2.0])
        return "differences in the response" if is_identity else "on the scale of the link"

    def constant(self, y: Floats) -> Floats:
        """The part of each row's log-likelihood that `evaluate` leaves out."""
        return np.zeros(len(y))

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        """Each row's deviance in one fit."""
        return -2 * self.evaluate(y, eta[None])[0][0]

    def plain_residuals(self, y: Floats, eta: Floats) -> Floats:
        """How far eta would have to move to fit each row. A `redescending` family needs it."""
        return self.link(y) - eta

    def wild_rows(self, y: Floats, eta: Floats) -> Flags:
        """The rows that one fit takes for errors, and all but ignores."""
        return np.zeros(len(y), bool)

    def for_data(self, y: Floats, weights: Floats) -> "Family":
        """The family to fit with. One that is not `rowwise` keeps the prior weights here."""
        return self

    def for_prediction(self, y: Floats, eta: Floats) -> "Family":
        """The family with which a selection predicts, once its model has been fitted."""
        return self

    def for_trials(self) -> "Family":
        """The family of a proportion whose weight is its number of trials, if it has one."""
        raise InputError(f"The option `trials` goes with a binomial family, and not with {self}.")

    def parameters(self, y: Floats, eta: Floats) -> dict[str, float]:
        """The estimates of the family's own parameters in one fit."""
        return {}

    def accepts(self, y: Floats) -> Flags:
        """Which rows hold a valid response."""
        return np.asarray(np.isfinite(y).reshape(len(y), -1).all(axis=1))

    def start(self, y: Floats, weights: Floats) -> float:
        """A constant linear predictor from which to start fitting."""
        if not self.has_intercept:
            return 0.0
        first_column = y if y.ndim == 1 else y[:, 0]
        return float(self.link(np.array([first_column @ weights / weights.sum()]))[0])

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
        """A random response, given `mean(eta)` for each row. Only simulation needs it."""
        raise InputError(f"The family {self.name} cannot be simulated: it lacks `sample`.")
