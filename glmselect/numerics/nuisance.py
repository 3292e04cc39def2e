"""A family's own parameters, maximised at each linear predictor: the profile likelihood.

The rest of the arithmetic then sees a likelihood of eta alone. Its information is less than it
would be with the parameters known, which is what makes the coefficients' errors allow for them.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.numerics.jit import kernel
from glmselect.numerics.likelihood import STEP, Expansion, RowTerms, eta_steps

MAX_ITERATIONS = 100
#: Iteration stops when a step promises less deviance than this. That step is still counted.
TOLERANCE = 1e-8
#: With less information than this, a parameter has run off to where the likelihood is flat.
FLAT = 1e-4


class Derivatives(NamedTuple):
    """A batch of models' log-likelihoods, and their derivatives in eta and in the parameters."""

    #: Models x rows, as from `evaluate_at`.
    loglik: Floats
    score: Floats
    weight: Floats
    #: Models x rows: minus the second derivative in eta.
    curvature: Floats
    #: Models x parameters x rows: minus the derivative of the score in each parameter.
    cross: Floats
    #: Models x parameters: the derivatives in the parameters, summed with the rows' weights.
    gradient: Floats
    #: Models x parameters x parameters: minus their second derivatives, summed likewise.
    information: Floats

    @classmethod
    def empty(cls, eta: Floats, parameters: int) -> "Derivatives":
        """Arrays for a compiled loop to fill."""
        models, rows = eta.shape
        loglik, score, weight, curvature = np.empty((4, models, rows))
        cross, gradient = np.empty((models, parameters, rows)), np.empty((models, parameters))
        information = np.empty((models, parameters, parameters))
        return cls(loglik, score, weight, curvature, cross, gradient, information)


class Maximum(NamedTuple):
    """Each model's best parameters."""

    values: Floats
    #: The inverse of their information at a fixed eta, and 0 for one that stopped at a limit.
    covariance: Floats
    #: Whether each is on its way to infinity, where the likelihood is flat.
    runaway: Flags
    at: Derivatives

    @property
    def on_boundary(self) -> Flags:
        return self.runaway | (np.einsum("mii->mi", self.covariance) == 0)

    def expansion(self, weights: Floats) -> Expansion:
        at = self.at

        def information(columns: Floats) -> Floats:
            moves = columns @ (at.cross * weights).mT @ self.covariance
            products = at.curvature[:, None] * columns
            products -= moves @ at.cross
            return products

        # Where the likelihood is flat, Newton's method could not find its way back.
        warm_start = np.where(self.runaway, np.nan, self.values)
        return Expansion(at.loglik, at.score, at.weight, information, warm_start, at.curvature)


def maximise(
    derivatives: Callable[[Floats, Floats], Derivatives],
    eta: Floats,
    start: Floats,
    limits: Floats,
    weights: Floats,
) -> Maximum:
    """Newton's method with step halving, from `start` (models x parameters) within `limits`."""
    count, size = start.shape
    values, unit = np.clip(start, *limits), weights.mean()
    step, best = np.zeros((count, size)), np.full(count, -np.inf)
    covariance, promised = np.zeros((count, size, size)), np.zeros(count)
    active: Ints = np.arange(count)
    at = now = derivatives(eta, values)
    state = (values, step, best, promised, covariance, limits, TOLERANCE * unit)
    for _ in range(MAX_ITERATIONS):
        active = _advance(active, now.loglik @ weights, now.gradient, now.information, *state)
        if not len(active):
            break
        now = derivatives(eta[active], values[active])
        if len(active) == count:
            at = now
        else:
            for whole, part in zip(at, now):
                whole[active] = part
    last_gain = np.einsum("mi,mi->m", at.gradient, step) / 2
    at = at._replace(
        loglik=at.loglik + last_gain[:, None] / weights.sum(),
        score=at.score - np.einsum("mi,min->mn", step, at.cross),
    )
    unlimited = ~np.isfinite(limits).all(axis=0)
    runaway = unlimited & (np.einsum("mii->mi", covariance) * FLAT * unit > 1)
    return Maximum(values, covariance, runaway, at)


@kernel
def _advance(
    active: Ints,
    totals: Floats,
    gradients: Floats,
    informations: Floats,
    values: Floats,
    steps: Floats,
    best: Floats,
    promised: Floats,
    inverses: Floats,
    limits: Floats,
    tolerance: float,
) -> Ints:
    """Step on, or halve a step that made things worse. Returns the models that must go on."""
    goes_on = np.zeros(len(active), np.bool_)
    for slot, model in enumerate(active):
        value, step, before = values[model], steps[model], best[model]
        worse = np.isfinite(before) and not totals[slot] >= before - 1e-12 * abs(before)
        if not worse:
            best[model] = totals[slot]
            promised[model] = _newton_step(
                value, gradients[slot], informations[slot], limits, step, inverses[model]
            )
        longest = 0.0
        for i in range(len(step)):
            if worse:
                step[i] /= 2
                value[i] -= step[i]
            else:
                value[i] = min(max(value[i] + step[i], limits[0, i]), limits[1, i])
            longest = max(longest, abs(step[i]))
        promising = np.isfinite(best[model]) and promised[model] > tolerance
        goes_on[slot] = promising and longest > 1e-14
    return active[goes_on]


@kernel
def _newton_step(
    value: Floats,
    gradient: Floats,
    information: Floats,
    limits: Floats,
    step: Floats,
    inverse: Floats,
) -> float:
    """Fill in the step and the inverse information. Returns what a whole step would gain."""
    size, low, high = len(value), limits[0], limits[1]
    scales, scaled = np.zeros(size), np.zeros((size, size))
    for i in range(size):
        held = (value[i] <= low[i] and gradient[i] <= 0) or (
            value[i] >= high[i] and gradient[i] >= 0
        )
        if not held:
            scales[i] = 1 / np.sqrt(max(abs(information[i, i]), 1e-150))
        for j in range(i + 1):
            entry = information[i, j] * scales[i] * scales[j]
            scaled[i, j] = scaled[j, i] = entry if np.isfinite(entry) else 0.0
    sizes, directions = np.linalg.eigh(scaled)
    promised, share = 0.0, 1.0
    for i in range(size):
        step[i] = 0.0
        for j in range(size):
            entry = 0.0
            # Each eigenvalue's size keeps the step uphill where the likelihood is not concave.
            for k in range(size):
                entry += directions[i, k] * directions[j, k] / max(abs(sizes[k]), 1e-10)
            inverse[i, j] = entry * scales[i] * scales[j]
            step[i] += inverse[i, j] * gradient[j]
        promised += step[i] * gradient[i]
        if (value[i] <= low[i] and step[i] < 0) or (value[i] >= high[i] and step[i] > 0):
            step[i] = 0.0
        # A step goes just past a limit, where it is clipped, and no further than a few units.
        to_limit = value[i] - low[i] if step[i] < 0 else high[i] - value[i]
        share = min(share, min(to_limit + 1e-15, 2 + abs(value[i])) / max(abs(step[i]), 1e-300))
    for i in range(size):
        step[i] *= share
    return promised


def differentiate(
    evaluate: Callable[[Floats, Floats], RowTerms],
    eta: Floats,
    values: Floats,
    limits: Floats,
    weights: Floats,
) -> Derivatives:
    """The derivatives by central differences, taken just inside any limit."""
    count, size = values.shape
    loglik, score, weight = (np.array(part, float) for part in evaluate(eta, values))
    steps = eta_steps(weight)
    curvature = (evaluate(eta - steps, values)[1] - evaluate(eta + steps, values)[1]) / (2 * steps)
    centre = np.clip(values, limits[0] + STEP, limits[1] - STEP)
    middle = loglik if np.array_equal(centre, values) else evaluate(eta, centre)[0]
    cross, moves = np.empty((count, size, eta.shape[1])), STEP * np.eye(size)
    gradient, information = np.empty((count, size)), np.empty((count, size, size))
    for i, move in enumerate(moves):
        above, below = evaluate(eta, centre + move), evaluate(eta, centre - move)
        cross[:, i] = (below[1] - above[1]) / (2 * STEP)
        gradient[:, i] = (above[0] - below[0]) @ weights / (2 * STEP)
        information[:, i, i] = (2 * middle - above[0] - below[0]) @ weights / STEP**2
    for i, j in combinations(range(size), 2):
        move = moves[i] + moves[j]
        ends = evaluate(eta, centre + move)[0] + evaluate(eta, centre - move)[0]
        together = (2 * middle - ends) @ weights / STEP**2
        mixed = (together - information[:, i, i] - information[:, j, j]) / 2
        information[:, i, j] = information[:, j, i] = mixed
    gradient -= np.einsum("mij,mj->mi", information, values - centre)
    return Derivatives(loglik, score, weight, curvature, cross, gradient, information)
