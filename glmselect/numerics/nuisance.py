"""A family's own parameters, maximised at each linear predictor: the profile likelihood.

The rest of the arithmetic then sees a likelihood of eta alone. Its information is less than it
would be with the parameters known, which is what makes the coefficients' errors allow for them.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats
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
            return at.curvature[:, None] * columns - moves @ at.cross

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
    step, best, promised = np.zeros((count, size)), np.full(count, -np.inf), np.zeros(count)
    covariance, active = np.zeros((count, size, size)), np.arange(count)
    at = now = derivatives(eta, values)
    for _ in range(MAX_ITERATIONS):
        total, before = now.loglik @ weights, best[active]
        worse = np.isfinite(before) & ~(total >= before - 1e-12 * np.abs(before))
        back, onward = active[worse], active[~worse]
        step[back] /= 2
        values[back] -= step[back]
        best[onward] = total[~worse]
        step[onward], covariance[onward], promised[onward] = _newton_step(
            values[onward], now.gradient[~worse], now.information[~worse], limits
        )
        values[onward] = np.clip(values[onward] + step[onward], *limits)
        promising = np.isfinite(best[active]) & (promised[active] > TOLERANCE * unit)
        active = active[promising & (np.abs(step[active]).max(axis=1) > 1e-14)]
        if not len(active):
            break
        now = derivatives(eta[active], values[active])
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


def _newton_step(
    values: Floats, gradient: Floats, information: Floats, limits: Floats
) -> tuple[Floats, Floats, Floats]:
    """The step, the inverse information, and the deviance that a whole step would gain."""
    low, high = limits
    at_low, at_high = values <= low, values >= high
    free = ~((at_low & (gradient <= 0)) | (at_high & (gradient >= 0)))
    scales = free / np.sqrt(np.maximum(np.abs(np.einsum("mii->mi", information)), 1e-150))
    scales = scales[:, :, None] * scales[:, None]
    sizes, directions = np.linalg.eigh(np.nan_to_num(information * scales))
    # Taking each eigenvalue's size keeps the step uphill where the likelihood is not concave.
    inverse = directions / np.maximum(np.abs(sizes), 1e-10)[:, None] @ directions.mT * scales
    step = np.einsum("mij,mj->mi", inverse, gradient)
    promised = np.einsum("mi,mi->m", step, gradient)
    step[(at_low & (step < 0)) | (at_high & (step > 0))] = 0.0
    # A step goes just past a limit, where it is clipped, and no further than a few units.
    room = np.minimum(np.where(step < 0, values - low, high - values) + 1e-15, 2 + np.abs(values))
    share = np.min(room / np.maximum(np.abs(step), 1e-300), axis=1, initial=1.0)
    return step * share[:, None], inverse, promised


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
