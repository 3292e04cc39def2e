"""Any family and link from statsmodels, as a plugin."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from glmselect.plugin import Family, Flags, Floats, InputError, option, unknown
from glmselect_builtin.families.exponential import binomial_loglik

DISTRIBUTIONS = (
    "Binomial",
    "Gamma",
    "Gaussian",
    "InverseGaussian",
    "NegativeBinomial",
    "Poisson",
    "Tweedie",
)
LINKS = (
    "Cauchy",
    "CLogLog",
    "Identity",
    "InversePower",
    "InverseSquared",
    "Log",
    "LogC",
    "Logit",
    "LogLog",
    "Power",
    "Probit",
    "Sqrt",
)
SHAPES = {"NegativeBinomial": "alpha", "Tweedie": "var_power"}


def _spelled(kind: str, name: str, choices: tuple[str, ...]) -> str:
    for choice in choices:
        if choice.lower() == name.lower().replace("_", ""):
            return choice
    raise unknown(kind, name, choices)


@dataclass(frozen=True)
class Statsmodels(Family):
    """A distribution and link from statsmodels, such as Gamma with Log or Binomial with Probit."""

    name = "statsmodels"
    support = "values that its distribution can take"

    distribution: str = option("Gamma", f"One of {', '.join(DISTRIBUTIONS)}")
    via: str | None = option(None, f"The link, if not the default: {', '.join(LINKS)}")
    shape: float | None = option(None, "NegativeBinomial's alpha, or Tweedie's variance power")
    proportions: bool = option(False, "Whether a Binomial response is a share of its trials")
    power: float | None = option(None, "The exponent of the Power link")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(
            self, "distribution", _spelled("distribution", self.distribution, DISTRIBUTIONS)
        )
        object.__setattr__(self, "via", self.via and _spelled("link", self.via, LINKS))
        if self.shape is not None and self.distribution not in SHAPES:
            raise InputError(f"The {self.distribution} distribution has no shape to set.")
        if (self.power is not None) != (self.via == "Power"):
            raise InputError("The Power link needs the option `power`, and no other link has it.")

    @classmethod
    def of(cls, family: Any) -> "Statsmodels":
        """From an instance such as `sm.families.Gamma(sm.families.links.Log())`."""
        name = type(family).__name__
        shape = getattr(family, SHAPES[name]) if name in SHAPES else None
        link = type(family.link).__name__
        return cls(name, link, shape, power=family.link.power if link == "Power" else None)

    @cached_property
    def _family(self) -> Any:
        import warnings

        from statsmodels.genmod import families

        power = [] if self.power is None else [self.power]
        options = {"link": getattr(families.links, self.via)(*power)} if self.via else {}
        if self.distribution in SHAPES:
            options[SHAPES[self.distribution]] = 1.0 if self.shape is None else self.shape
        with warnings.catch_warnings(action="ignore"):  # step halving keeps means in their domain
            return getattr(families, self.distribution)(**options, check_link=False)

    @property
    def binary(self) -> bool:  # type: ignore[override]
        return self.distribution == "Binomial" and not self.proportions

    @property
    def weights_are_trials(self) -> bool:  # type: ignore[override]
        return self.proportions

    def for_trials(self) -> Family:
        if self.distribution != "Binomial":
            return super().for_trials()
        return replace(self, proportions=True)

    @property
    def has_scale(self) -> bool:  # type: ignore[override]
        return self.distribution in ("Gamma", "Gaussian", "InverseGaussian", "Tweedie")

    def accepts(self, y: Floats) -> Flags:
        if self.distribution in ("Gamma", "InverseGaussian"):
            return y > 0
        if self.distribution == "Binomial":
            return (y >= 0) & (y <= 1)
        return np.isfinite(y) if self.distribution == "Gaussian" else y >= 0

    def link(self, mean: Floats) -> Floats:
        return self._family.link(mean)

    def mean(self, eta: Floats) -> Floats:
        return self._family.link.inverse(eta)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        family, mean = self._family, self.mean(eta)
        slope, variance = family.link.inverse_deriv(eta), family.variance(mean)
        loglik = np.where(self.accepts(mean), -0.5 * family.resid_dev(y, mean) ** 2, -np.inf)
        return loglik, (y - mean) * slope / variance, slope * slope / variance

    def log_likelihood(self, y: Floats, eta: Floats, weights: Floats) -> float:
        if self.distribution == "Binomial":
            return binomial_loglik(y, weights, self.deviances(y, eta))
        family, mean, scale = self._family, self.mean(eta), 1.0
        if self.has_scale:
            scale = float(self.deviances(y, eta) @ weights / len(y))
        return float(family.loglike(y, mean, var_weights=weights, scale=scale))

    def to_statsmodels(self, parameters: dict[str, float]) -> Any:
        return self._family
