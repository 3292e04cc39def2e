"""Fits whose maximum lies where a mean reaches the edge of its range, such as a risk of 1."""

from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.likelihood import Expansion, Likelihood, RowTerms


def rows_on_boundary(regression: Regression, state: State) -> Flags:
    if not regression.family.rowwise or regression.y.ndim > 1:
        return np.zeros(len(state.eta), bool)
    steps = 1e-5 * np.abs(state.eta).max() * np.array([[1], [-1]])
    with np.errstate(all="ignore"):
        nearby = regression.family.evaluate(regression.y, state.eta + steps)[0]
    return np.asarray(~np.isfinite(nearby).all(axis=0))


def fit_on_boundary(regression: Regression) -> State:
    """The maximum, by a barrier method: plain steps stall where they first meet the boundary.

    With the response drawn a little towards its mean, the likelihood falls away just inside the
    boundary. That is done less and less.
    """
    y, family = regression.y, _Observed(regression.family)
    mean, guess = np.average(y, weights=regression.weights), None
    for share in np.geomspace(1e-1, 1e-7, 7):
        inside = y + share * (mean - y)
        fit = replace(regression, family=family, y=inside, guess=guess, tolerance=1e-9).base_fit
        guess = fit.coef
    return regression.state_at(fit.coef)._replace(converged=fit.converged)


@dataclass(frozen=True, eq=False)
class _Observed:
    """A likelihood with its own curvature for weights. Near a barrier, Fisher's are far off."""

    likelihood: Likelihood
    quadratic = coupled = False
    rowwise = has_intercept = True

    def start(self, y: Floats, weights: Floats) -> float:
        return self.likelihood.start(y, weights)

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        loglik, score, weight = self.likelihood.evaluate(y, eta)
        step = 1e-3 / np.maximum(weight, np.sqrt(weight))  # the boundary is about 1 / weight away
        below, above = (self.likelihood.evaluate(y, eta + sign * step)[1] for sign in (-1, 1))
        return loglik, score, np.fmax((below - above) / (2 * step), 1e-9 * weight)

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        return self.likelihood.expand(y, eta, warm_start)
