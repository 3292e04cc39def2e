"""Variance components by restricted maximum likelihood, with the average information."""

from functools import cached_property

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.covariance import Covariance
from glmselect.numerics.linear import inverse_root

MOST_STEPS = 100
#: The most times the residual variance that an effect's may be.
LARGEST_RATIO = 1e6


class LinearMixedFit:
    """Generalised least squares at one covariance. `count` is the number of rows that differ."""

    def __init__(self, covariance: Covariance, y: Floats, columns: Floats, count: int) -> None:
        self.covariance, self.ratios, self.count = covariance, covariance.ratios, count
        solved = covariance.solve(np.vstack([columns, y]))
        #: T, with T'T the coefficients' covariance at a residual variance of 1.
        self.root = inverse_root(solved[:-1] @ columns.T)
        self.explaining = self.root @ solved[:-1]
        self.coef = self.explaining @ y @ self.root
        #: The residuals, times the inverse covariance.
        self.score = solved[-1] - self.coef @ solved[:-1]
        self.squares = max(float(self.score @ (y - self.coef @ columns)), 1e-300)
        pivots = self.root.diagonal()
        self.free = max(count - int(np.count_nonzero(pivots)), 1)
        self.noise = self.squares / self.free
        self._volume = -2 * float(np.log(pivots[pivots > 0]).sum())

    def project(self, rows: Floats) -> Floats:
        """What `score` would be for each of these in place of the response."""
        return self.covariance.solve(rows) - rows @ self.explaining.T @ self.explaining

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood, by which models with other columns can be compared."""
        return _normal_deviance(self.squares, self.count) + self.covariance.log_determinant

    @property
    def restricted_deviance(self) -> float:
        volumes = self.covariance.log_determinant + self._volume
        return _normal_deviance(self.squares, self.free) + volumes

    @cached_property
    def images(self) -> Floats:
        """The score times the residual's covariance, and then times each effect's."""
        return np.array([self.score, *(e.times(self.score) for e in self.covariance.effects)])

    @cached_property
    def information(self) -> Floats:
        """About the residual variance and then the effects', in units of the first."""
        return self.project(self.images) @ self.images.T / (2 * self.noise)

    @cached_property
    def gradient(self) -> Floats:
        """Of the restricted log-likelihood, in the same units."""
        effects, x = self.covariance.effects, self.explaining
        traces = self.covariance.traces() - [np.vdot(effect.times(x), x) for effect in effects]
        traces = np.append(self.free - self.ratios @ traces, traces)
        return (self.images @ self.score / self.noise - traces) / 2

    def degrees_of_freedom(self, contrasts: Floats) -> Floats:
        """Satterthwaite's, for each row's product with the coefficients."""
        if not len(contrasts):
            return np.empty(0)
        used = np.append(True, self.ratios > 0)
        along = contrasts @ self.root.T
        weights = along @ self.explaining
        images = [weights, *(effect.times(weights) for effect in self.covariance.effects)]
        slopes = np.einsum("kcn,cn->kc", np.array(images)[used], weights)
        spread = np.square(inverse_root(self.information[used][:, used]) @ slopes).sum(axis=0)
        df = 2 * np.square(along).sum(axis=1) ** 2 / np.maximum(spread, 1e-300)
        return np.clip(df, 1, self.free)


def _normal_deviance(squares: float, count: int) -> float:
    return float(count * (np.log(2 * np.pi * squares / count) + 1))


def bounded_step(gradient: Floats, information: Floats, lowest: Floats) -> Floats:
    """Newton's step, with each of its entries at least `lowest`."""
    from scipy.optimize import nnls

    scales = np.sqrt(np.maximum(information.diagonal(), 1e-12 * information.max() + 1e-300))
    # Two effects may be the same, as families are if they are also given as groups.
    sizes, turn = np.linalg.eigh(information / scales / scales[:, None])
    root = turn.T * np.sqrt(np.maximum(sizes, 1e-8))[:, None]
    target = np.linalg.solve(root.T, gradient / scales) - root @ (lowest * scales)
    return lowest + nnls(root, target)[0] / scales


def reml(
    start: Covariance, y: Floats, columns: Floats, count: int, tolerance: float
) -> LinearMixedFit:
    """Change the ratios until a step promises less deviance than `tolerance`."""
    fit = LinearMixedFit(start, y, columns, count)
    for _ in range(MOST_STEPS if start.effects else 0):
        lowest = -np.append(0.9, fit.ratios)  # the residual variance stays positive
        step = bounded_step(fit.gradient, fit.information, lowest)
        if not 2 * step @ fit.gradient - step @ fit.information @ step > tolerance:
            break
        for _ in range(12):
            ratios = np.clip((fit.ratios + step[1:]) / (1 + step[0]), 0, LARGEST_RATIO)
            moved = LinearMixedFit(start.at(ratios), y, columns, count)
            if (gain := fit.restricted_deviance - moved.restricted_deviance) > 0:
                fit = moved
                break
            step = step / 4
        if not gain > tolerance:
            break
    return fit
