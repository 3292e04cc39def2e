"""Separation: finding the estimates that are infinite, and Firth's finite ones in their place."""

from collections.abc import Callable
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
    share = 1e-6 if regression.family.coupled else 1e-9  # own parameters have fewer digits
    least = share * regression.weights.sum() * min(mean_square or 1.0, 1.0)
    if regression.redescending:  # its weights are in the units of the noise
        least = share * regression.base_fit.weight.sum()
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
    columns: Floats
    weights: Floats
    #: From eta to Fisher's weights, if they are to stand in for a coupled family's information.
    weigh: Callable[[Floats], Floats] | None = None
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

    def _by_weights(self, nudged: Floats) -> RowTerms:
        """The penalty's own terms, from the weights at eta plus each of `NUDGES`."""
        weight, above, below = nudged[:, None]
        whitened, penalty = self._whitened(self.columns * (weight * self.weights))
        variance = np.einsum("ij,ij->j", whitened, whitened)
        return np.array(penalty), variance * (above - below) / (4 * NUDGE), variance * weight**2

    def _by_information(self, y: Floats, eta: Floats, plain: Expansion) -> RowTerms:
        """The penalty's score is half the change of u'Hu as eta moves along each whitened u."""
        whitened, penalty = self._whitened(plain.information(self.columns[None])[0] * self.weights)
        steps = 1e-3 / np.maximum(np.abs(whitened).max(axis=1, keepdims=True), 1e-30)
        above, below = (
            self.family.expand(y, eta + sign * steps * whitened).information(whitened[:, None])
            for sign in (1, -1)
        )
        return np.array(penalty), ((above - below)[:, 0] / (4 * steps)).sum(axis=0), 0 * eta

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        logliks, scores, weights = self.family.evaluate(y, eta + NUDGES)
        penalty, slope, curvature = self._by_weights(weights)
        return logliks[:1] + penalty, scores[:1] + slope, weights[:1] + curvature

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        plain = self.family.expand(y, eta, warm_start)
        if self.weigh is None:
            penalty, slope, curvature = self._by_information(y, eta, plain)
        elif self.has_intercept:
            penalty, slope, curvature = self._by_weights(self.weigh(eta + NUDGES))
        else:  # the penalty too must be unchanged by a constant
            centred = eta - np.average(eta[0], weights=self.weights)
            penalty, slope, curvature = self._by_weights(self.weigh(centred + NUDGES))
            slope -= np.average(slope[0], weights=self.weights)
        return Expansion(
            plain.loglik + penalty,
            plain.score + slope,
            plain.weight + curvature,
            lambda columns: plain.information(columns) + curvature[:, None] * columns,
            plain.warm_start,
        )


def with_firth(
    regression: Regression, weigh: Callable[[Floats], Floats] | None = None
) -> Regression:
    """The same regression under Firth's penalty, whose estimates are always finite."""
    family = regression.family
    columns = regression.base if family.has_intercept or weigh else regression.base[1:]
    penalised = Jeffreys(family, columns, regression.weights, weigh)
    return replace(regression, family=penalised, guess=None, tolerance=TOLERANCE)
