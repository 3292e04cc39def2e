"""The profile likelihood of one linear combination of a regression's coefficients."""

from dataclasses import replace
from functools import cache

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.irls import Regression
from glmselect.numerics.separation import TOLERANCE


class Profile:
    """The deviance lost by holding `contrast . coef` at a value, with the rest refitted."""

    def __init__(self, regression: Regression, contrast: Floats) -> None:
        self._regression, self._best = regression, regression.base_fit
        self._length = float(np.linalg.norm(contrast))
        rotation = np.linalg.svd(contrast[None] / self._length)[2]
        self._held = contrast / self._length**2 @ regression.base
        self._free = np.ascontiguousarray(rotation[1:] @ regression.base)
        self.estimate = float(contrast @ self._best.coef)
        self._known = {self.estimate: rotation[1:] @ self._best.coef}

    def loss(self, value: float) -> float:
        nearest = min(self._known, key=lambda known: abs(known - value))
        offset = self._regression.offset + value * self._held
        tolerance = min(self._regression.tolerance, TOLERANCE)  # a tall fit may have stopped early
        held = replace(self._regression, base=self._free, offset=offset, tolerance=tolerance)
        fit = replace(held, guess=self._known[nearest]).base_fit
        if not fit.converged:
            fit = replace(held, guess=None).base_fit
        if not np.isfinite(fit.loglik):
            return 1e300
        self._known[value] = fit.coef
        return max(2 * (self._best.loglik - fit.loglik), 0.0)

    def interval(self, loss: float, error: float) -> tuple[float, float]:
        """The two values that lose this much. `error` is a first guess at the scale."""
        from scipy.optimize import brentq

        @cache  # a refit may differ by rounding, which must not move a bracket's end across 0
        def excess(value: float) -> float:
            return float(np.sqrt(self.loss(value)) - np.sqrt(loss))

        def bound(direction: float) -> float:
            inner = self.estimate
            for doubling in range(30):
                outer = self.estimate + direction * error * 2**doubling
                if excess(outer) > 0:
                    return float(brentq(excess, inner, outer, xtol=1e-8 * error))
                inner = outer
            return direction * np.inf

        return bound(-1.0), bound(1.0)
