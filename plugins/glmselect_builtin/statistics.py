"""The classical statistics, exactly as defined: they allow for relatives only when asked to."""

from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from glmselect.plugin import (
    Expansion,
    Family,
    Floats,
    InputError,
    Measure,
    Models,
    ParametricFamily,
    Regression,
    RowTerms,
    Statistic,
)
from glmselect_builtin.families import Gaussian


def family_of(regression: Regression) -> Family:
    return cast(Family, regression.family)


@dataclass(frozen=True)
class LRT(Statistic):
    """The likelihood-ratio test: twice the gain in log-likelihood."""

    name = "lrt"
    allows_for_structure = False

    def measure(self, models: Models) -> Measure:
        data = models.regression
        family, base, n = family_of(data), data.base_fit.loglik, data.size
        return Measure(lambda drop: family.likelihood_ratio(drop, base, n))


@dataclass(frozen=True)
class LLR(LRT):
    """The likelihood-ratio test of linear regression, whatever the family."""

    name = "llr"

    def regression(self, data: Regression) -> Regression:
        if isinstance(data.family, Gaussian):
            return data
        if data.y.ndim > 1:
            raise InputError(
                f"The statistic llr needs a response of one column, and {data.family} has "
                "several. Use lrt or score."
            )
        # An offset is on the scale of the link, so the mean it implies becomes a covariate.
        offset = family_of(data).mean(data.base_fit.eta) if np.ptp(data.offset) else None
        base = data.base if offset is None else data.widened(offset).base
        return replace(data, family=Gaussian(), offset=np.zeros_like(data.y), base=base)


@dataclass(frozen=True)
class Score(Statistic):
    """Rao's score test at the base fit. With `bic` it gives SIC, and with `mbic`, mSIC."""

    name = "score"
    allows_for_structure = False

    def regression(self, data: Regression) -> Regression:
        if data.family.coupled and not isinstance(data.family, ParametricFamily):
            return replace(data, family=_SecondOrder(data=data), offset=np.zeros(len(data.y)))
        # U'I^-1 U is the sum of squares that the columns explain in the working residuals.
        base = data.base_fit
        weight = np.maximum(base.weight, 1e-300)
        working = base.score / weight
        if family_of(data).has_scale:
            weight = weight / max(np.mean(base.score * working), 1e-300)
        offset = np.zeros_like(working)
        return replace(
            data, family=Gaussian(), y=working, weights=weight, offset=offset, counted=False
        )

    def measure(self, models: Models) -> Measure:
        return Measure(lambda drop: drop)


@dataclass(frozen=True, eq=False)
class _SecondOrder(Gaussian):
    """A partial likelihood's expansion about the base fit, from which eta is measured."""

    quadratic = False  # that would promise a weight for each row
    rowwise = False
    has_scale = False

    data: Regression = field(kw_only=True)

    @property
    def has_intercept(self) -> bool:  # type: ignore[override]
        return self.data.family.has_intercept

    def start(self, y: Floats, weights: Floats) -> float:
        return 0.0

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        return self.expand(y, eta)[:3]

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        base = self.data.family.expand(y, self.data.base_fit.eta[None])

        def information(columns: Floats) -> Floats:
            return base.information(columns.reshape(1, -1, len(y))).reshape(columns.shape)

        fall = information(eta[:, None])[:, 0]
        weight = base.weight.repeat(len(eta), axis=0)
        return Expansion(eta * (base.score - fall / 2), base.score - fall, weight, information)
