"""The estimates of a family's own parameters in one model, with their errors."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.contracts.parametric import Parameter, ParametricFamily


class OwnParameters(NamedTuple):
    """On the family's own scale."""

    declared: tuple[Parameter, ...]
    values: Floats
    #: Parameters x (coefficients, then parameters).
    covariance: Floats
    on_boundary: Flags

    def reported(self, family: ParametricFamily, quantile: float) -> Floats:
        """Estimates, errors and the two ends of intervals, on the scale that users see."""
        names, _, low, high, _ = zip(*self.declared)

        def report(values: Floats) -> Floats:
            named = dict(zip(names, np.clip(values, low, high).tolist()))
            return np.array(list(family.report(named).values()))

        errors = np.sqrt(np.diag(self.covariance[:, -len(names) :]))
        errors = np.where(self.on_boundary, 0.0, errors)
        below, above = (report(self.values + sign * 1e-4 * errors) for sign in (-1, 1))
        ends = np.sort([report(self.values + sign * quantile * errors) for sign in (-1, 1)], axis=0)
        uncertainty = np.array([np.abs(above - below) / 2e-4, *ends])
        uncertainty[:, self.on_boundary] = np.nan
        return np.array([report(self.values), *uncertainty])


NO_PARAMETERS = OwnParameters((), np.empty(0), np.empty((0, 0)), np.empty(0, bool))


def estimate_parameters(
    family: ParametricFamily, y: Floats, eta: Floats, design: Floats, covariance: Floats
) -> OwnParameters:
    """`covariance` is that of the coefficients of `design`, whose errors carry over."""
    best = family.maximise(y, eta[None])
    slopes = -best.covariance[0] @ (best.at.cross[0] * family.weights_of(y)) @ design.T
    with_coefficients = slopes @ covariance
    among_themselves = best.covariance[0] + with_coefficients @ slopes.T
    return OwnParameters(
        tuple(family.own_parameters(y, eta[None])),
        best.values[0],
        np.hstack([with_coefficients, among_themselves]),
        best.on_boundary[0],
    )
