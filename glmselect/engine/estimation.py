"""One model's coefficients and their uncertainty, with the usual traps disarmed."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.contracts.family import Family
from glmselect.engine.outcome import Outcome
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import Basis, inverse_root, whiten
from glmselect.numerics.profile import Profile
from glmselect.numerics.separation import runaway_directions, with_firth


@dataclass(frozen=True, eq=False)
class Estimation:
    """A fitted regression. Coefficients are in the columns' own units, and NaN if aliased."""

    outcome: Outcome
    columns: Floats
    basis: Basis
    #: The plain likelihood, whose maximum is what criteria and likelihood-ratio tests use.
    plain: Regression
    #: The regression that gives the estimates: Firth's under separation, otherwise the plain one.
    reported: Regression
    #: The coefficients whose maximum-likelihood estimates are infinite.
    separated: Flags
    information: Floats

    @property
    def family(self) -> Family:
        return cast(Family, self.plain.family)

    @cached_property
    def parameters(self) -> dict[str, float]:
        with np.errstate(all="ignore"):
            return self.family.parameters(self.plain.y, self.plain.base_fit.eta)

    @property
    def residual_df(self) -> int:
        return len(self.outcome.y) - len(self.basis.columns)

    @cached_property
    def coef(self) -> Floats:
        return np.where(self.basis.kept, self.reported.base_fit.coef @ self.basis.transform, np.nan)

    @cached_property
    def covariance(self) -> Floats:
        """At a dispersion of 1, and 0 for aliased coefficients."""
        root = inverse_root(self.information) @ self.basis.transform
        return root.T @ root

    @cached_property
    def pearson(self) -> float:
        """Pearson's estimate of the dispersion."""
        fit = self.plain.base_fit
        squares = np.sum(fit.score**2 / np.maximum(fit.weight, 1e-300))
        return float(squares / self.residual_df) if self.residual_df else np.nan

    def profile(self, place: int) -> Profile:
        return Profile(self.reported, self.basis.transform[:, place])


def estimate(
    outcome: Outcome, columns: Floats, intercept: bool = True, eta: Floats | None = None
) -> Estimation:
    """Fit an intercept, if asked for, and `columns` (columns x rows), starting near `eta`."""
    basis = whiten(columns, intercept)
    guess = None if eta is None else basis.columns @ (eta - outcome.offset) / len(eta)
    plain = outcome.regression(basis.columns, guess=guess)
    information = plain.information(plain.base_fit.weight)
    runaway = runaway_directions(plain, information) if np.isfinite(information).all() else ()
    if not len(runaway):
        return Estimation(
            outcome, columns, basis, plain, plain, np.zeros(len(basis.kept), bool), information
        )
    share = np.linalg.norm(runaway @ basis.transform, axis=0)
    separated = share > 1e-3 * np.linalg.norm(basis.transform, axis=0)
    firth = with_firth(plain)
    weight = plain.state_at(firth.base_fit.coef).weight
    return Estimation(outcome, columns, basis, plain, firth, separated, plain.information(weight))
