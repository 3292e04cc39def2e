"""Separation: finding the estimates that are infinite, and Firth's finite ones in their place."""

from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.irls import Likelihood, Regression
from glmselect.numerics.linear import inverse_root

NUDGES = np.array([[0.0], [1e-5], [-1e-5]])  # of the predictor, for the slope of the weights
#: Firth's fit converges only linearly. This leaves some 0.00002 of a standard error.
TOLERANCE = 1e-10


def runaway_directions(regression: Regression, information: Floats) -> Floats:
    """Directions, as rows, in which the fit's coefficients can grow without losing likelihood.

    Along such a direction only perfectly fitted rows move, and their weights have vanished.
    """
    if regression.family.quadratic:
        return np.empty((0, len(information)))
    y = regression.y
    least = 1e-9 * regression.weights.sum() * min(1.0, float(y @ y) / len(y) or 1.0)
    least += 1e-13 * information.trace()
    root = inverse_root(information)
    if root.diagonal().all() and least * np.vdot(root, root) < 1:  # no eigenvalue can be that small
        return np.empty((0, len(information)))
    sizes, directions = np.linalg.eigh(information)
    return directions.T[sizes < least]


@dataclass(frozen=True, eq=False)
class Jeffreys:
    """A likelihood times the root determinant of its information, which Firth (1993) maximises."""

    family: Likelihood
    columns: Floats
    weights: Floats
    quadratic = False
    rowwise = False

    def start(self, y: Floats, weights: Floats) -> float:
        return self.family.start(y, weights)

    def evaluate(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        logliks, scores, weights = self.family.evaluate(y, eta + NUDGES)
        loglik, score, (weight, above, below) = logliks[:1], scores[:1], weights[:, None]
        root = inverse_root((self.columns * (weight * self.weights)) @ self.columns.T)
        whitened = root @ self.columns
        variance = np.einsum("ij,ij->j", whitened, whitened)
        diagonal = root.diagonal()
        bonus = -np.log(diagonal).sum() if diagonal.all() else -np.inf
        return (
            loglik + bonus / self.weights.sum(),
            score + variance * (above - below) / (4 * NUDGES.item(1)),
            weight * (1 + variance * weight),
        )


def with_firth(regression: Regression) -> Regression:
    """The same regression under Firth's penalty, whose estimates are always finite."""
    penalised = Jeffreys(regression.family, regression.base, regression.weights)
    return replace(regression, family=penalised, guess=None, tolerance=TOLERANCE)
