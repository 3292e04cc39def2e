"""Separation: finding the estimates that are infinite, and Firth's finite ones in their place."""

from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.irls import Regression
from glmselect.numerics.likelihood import Expansion, Likelihood, RowTerms
from glmselect.numerics.linear import inverse_root

NUDGE = 1e-5  # of the predictor, for the slope of the weights
NUDGES = np.array([[0.0], [NUDGE], [-NUDGE]])
#: Firth's fit converges only linearly. This leaves some 0.00002 of a standard error.
TOLERANCE = 1e-10


def runaway_directions(regression: Regression, information: Floats) -> Floats:
    """Directions, as rows, in which the fit's coefficients can grow without losing likelihood.

    Along such a direction only perfectly fitted rows move, and their weights have vanished.
    """
    none = np.empty((0, len(information)))
    if regression.family.quadratic or not np.isfinite(information).all():
        return none
    y = regression.y
    mean_square = float(np.vdot(y, y)) / len(y)  # rare events have small weights in any case
    least = 1e-9 * regression.weights.sum() * min(mean_square or 1.0, 1.0)
    least += 1e-13 * information.trace()
    root = inverse_root(information)
    if root.diagonal().all() and least * np.vdot(root, root) < 1:  # no eigenvalue can be that small
        return none
    sizes, directions = np.linalg.eigh(information)
    return directions.T[sizes < least]


@dataclass(frozen=True, eq=False)
class Jeffreys:
    """A likelihood times the root determinant of its information, which Firth (1993) maximises."""

    family: Likelihood
    #: The model's columns, without the constant if the family has no intercept.
    columns: Floats
    weights: Floats
    quadratic = False
    rowwise = False

    @property
    def coupled(self) -> bool:
        return self.family.coupled

    @property
    def has_intercept(self) -> bool:
        return self.family.has_intercept

    def start(self, y: Floats, weights: Floats) -> float:
        return self.family.start(y, weights)

    def _whitened(self, weighted: Floats) -> tuple[Floats, float]:
        """The columns, scaled to have unit information, and the penalty per unit of weight."""
        root = inverse_root(weighted @ self.columns.T)
        diagonal = root.diagonal()
        log_root = -np.log(diagonal).sum() if diagonal.all() else -np.inf
        return root @ self.columns, log_root / self.weights.sum()

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        logliks, scores, weights = self.family.evaluate(y, eta + NUDGES)
        loglik, score, (weight, above, below) = logliks[:1], scores[:1], weights[:, None]
        whitened, penalty = self._whitened(self.columns * (weight * self.weights))
        variance = np.einsum("ij,ij->j", whitened, whitened)
        slope = (above - below) / (2 * NUDGE)
        return loglik + penalty, score + variance * slope / 2, weight * (1 + variance * weight)

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        """The penalty's score is half the change of u'Hu as eta moves along each whitened u."""
        plain = self.family.expand(y, eta, warm_start)
        whitened, penalty = self._whitened(plain.information(self.columns[None])[0] * self.weights)
        steps = 1e-3 / np.maximum(np.abs(whitened).max(axis=1, keepdims=True), 1e-30)
        above, below = (
            self.family.expand(y, eta + sign * steps * whitened).information(whitened[:, None])
            for sign in (1, -1)
        )
        score = plain.score + ((above - below)[:, 0] / (4 * steps)).sum(axis=0)
        return plain._replace(loglik=plain.loglik + penalty, score=score)


def with_firth(regression: Regression) -> Regression:
    """The same regression under Firth's penalty, whose estimates are always finite."""
    family = regression.family
    columns = regression.base if family.has_intercept else regression.base[1:]
    penalised = Jeffreys(family, columns, regression.weights)
    return replace(regression, family=penalised, guess=None, tolerance=TOLERANCE)
