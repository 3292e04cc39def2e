"""The classical statistics. All but the first are least squares, and so need no iteration."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from glmselect.plugin import Family, Measure, Models, Regression, Statistic
from glmselect_builtin.families import Gaussian


def family_of(regression: Regression) -> Family:
    return cast(Family, regression.family)


@dataclass(frozen=True)
class LRT(Statistic):
    """The likelihood-ratio test: twice the gain in log-likelihood."""

    name = "lrt"

    def measure(self, models: Models) -> Measure:
        data = models.regression
        family, base, n = family_of(data), data.base_fit.loglik, len(data.y)
        return Measure(lambda drop: family.likelihood_ratio(drop, base, n))


@dataclass(frozen=True)
class LLR(LRT):
    """The likelihood-ratio test of linear regression, whatever the family."""

    name = "llr"

    def regression(self, data: Regression) -> Regression:
        if isinstance(data.family, Gaussian):
            return data
        # An offset is on the scale of the link, so the mean it implies becomes a covariate.
        offset = family_of(data).mean(data.base_fit.eta) if np.ptp(data.offset) else None
        base = data.base if offset is None else data.widened(offset).base
        return replace(data, family=Gaussian(), offset=np.zeros_like(data.y), base=base)


@dataclass(frozen=True)
class Score(Statistic):
    """Rao's score test at the base fit. With `bic` it gives SIC, and with `mbic`, mSIC."""

    name = "score"

    def regression(self, data: Regression) -> Regression:
        # U'I^-1 U is the sum of squares that the columns explain in the working residuals.
        base = data.base_fit
        weight = np.maximum(base.weight, 1e-300)
        working = base.score / weight
        if family_of(data).has_scale:
            weight = weight / max(np.mean(base.score * working), 1e-300)
        return replace(
            data, family=Gaussian(), y=working, weights=weight, offset=np.zeros_like(working)
        )

    def measure(self, models: Models) -> Measure:
        return Measure(lambda drop: drop)
