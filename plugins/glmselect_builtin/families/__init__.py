"""The distributions of the response."""

from glmselect_builtin.families.adapter import Statsmodels
from glmselect_builtin.families.cox import Cox
from glmselect_builtin.families.exponential import Bernoulli, Binomial, Gaussian, Poisson
from glmselect_builtin.families.negative_binomial import NegativeBinomial
from glmselect_builtin.families.ordinal import Ordinal
from glmselect_builtin.families.zero_inflated import (
    ZeroInflatedNegativeBinomial,
    ZeroInflatedPoisson,
)

__all__ = [
    "Bernoulli",
    "Binomial",
    "Cox",
    "Gaussian",
    "NegativeBinomial",
    "Ordinal",
    "Poisson",
    "Statsmodels",
    "ZeroInflatedNegativeBinomial",
    "ZeroInflatedPoisson",
]
