"""One model's coefficients and their uncertainty, with the usual traps disarmed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.contracts.family import Family
from glmselect.models.outcome import Outcome
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import Basis, inverse_root, whiten
from glmselect.numerics.mixed import Whitening
from glmselect.numerics.separation import runaway_directions, with_firth

MOST_STEPS = 100
TALL = 100_000  # rows


@dataclass(frozen=True, eq=False)
class Estimation:
    """A fitted regression. Coefficients are in the columns' own units, and NaN if aliased."""

    outcome: Outcome
    columns: Floats
    basis: Basis
    #: The plain likelihood, whose maximum is what criteria and likelihood-ratio tests use.
    plain: Regression
    #: The regression to profile: Firth's under separation, none among relatives, or the plain one.
    reported: Regression | None
    #: The fit that gives the estimates.
    state: State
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
        return np.where(self.basis.kept, self.state.coef @ self.basis.transform, np.nan)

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

    def among_relatives(self, whitening: Whitening | None, excess: float) -> "Estimation":
        """The estimates when rows are correlated, by estimating equations.

        `excess` multiplies their variances. For a Gaussian trait this is generalised least squares.
        """
        state, basis, regression = self.state, self.basis.columns, self.reported or self.plain
        pace, last = 1.0, np.zeros(len(basis))
        for _ in range(MOST_STEPS):
            root = np.sqrt(np.maximum(state.weight, 1e-300))
            rows = np.vstack([basis * root, state.score / root])
            rows = whitening.decorrelate(rows) if whitening else rows
            gram = rows @ rows.T
            inverse = inverse_root(gram[:-1, :-1])
            along = inverse @ gram[-1, :-1]
            if along @ along <= 1e-14 * gram[-1, -1]:
                break
            pace = pace / 2 if along @ last < -0.5 * last @ last else pace  # it is overshooting
            state, last = regression.state_at(state.coef + pace * along @ inverse), along
        else:
            state = state._replace(converged=False)
        information = gram[:-1, :-1] / (excess * gram[-1, -1] / self.residual_df)
        return replace(self, reported=None, state=state, information=information)


def estimate(
    outcome: Outcome, columns: Floats, intercept: bool = True, eta: Floats | None = None
) -> Estimation:
    """Fit an intercept, if asked for, and `columns` (columns x rows), starting near `eta`."""
    basis = whiten(columns, intercept)
    guess = None if eta is None else basis.columns @ (eta - outcome.offset) / len(eta)
    plain, state, information = _fit(outcome.regression(basis.columns, guess=guess))
    runaway = runaway_directions(plain, information) if np.isfinite(information).all() else ()
    if not len(runaway):
        none = np.zeros(len(basis.kept), bool)
        return Estimation(outcome, columns, basis, plain, plain, state, none, information)
    share = np.linalg.norm(runaway @ basis.transform, axis=0)
    separated = share > 1e-3 * np.linalg.norm(basis.transform, axis=0)
    firth = with_firth(plain)
    information = plain.information(plain.state_at(firth.base_fit.coef).weight)
    return Estimation(outcome, columns, basis, plain, firth, firth.base_fit, separated, information)


def _fit(plain: Regression) -> tuple[Regression, State, Floats]:
    """The fit and its information. On tall data, the pass for those is also the last step."""
    n = len(plain.y)
    if n >= TALL and not plain.family.quadratic:
        early = replace(plain, tolerance=3e-6 * n)
        state = early.base_fit
        root = inverse_root(information := early.information(state.weight))
        step = root @ (early.base @ state.score) @ root
        # The step must be nothing beside the errors, and move no row far, as it would if separated.
        negligible = step @ information @ step < 1e-5 * state.noise and n * step @ step < 0.01
        if state.converged and negligible:
            return early, state._replace(coef=state.coef + step), information
        plain = replace(plain, guess=state.coef) if state.converged else plain
    return plain, plain.base_fit, plain.information(plain.base_fit.weight)
