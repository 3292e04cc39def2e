"""Follows the paths of a fit and of its folds together, so that each pass serves them all."""

from collections.abc import Sequence

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.job import Job
from glmselect.numerics.sizes import CACHE
from glmselect.paths.descent import Descent
from glmselect.paths.store import Store

SEGMENT = 8  # strengths solved between passes over all the columns
LARGEST_STEP = 1.3  # a wider gap between two strengths is crossed in several steps


def with_steps_between(top: float, wanted: Floats) -> tuple[Floats, Ints]:
    """Falling strengths that reach the wanted ones from `top` in easy steps, and their places."""
    strengths, places, last = [], [], top
    for strength in wanted.tolist():
        start = min(last, top)
        steps = int(np.ceil(np.log(start / strength) / np.log(LARGEST_STEP))) if start else 0
        if steps > 1:
            strengths += [*np.geomspace(start, strength, steps + 1)[1:-1]]
        places.append(len(strengths))
        strengths.append(last := strength)
    return np.array(strengths), np.array(places)


def follow(descents: Sequence[Descent], strengths: Floats, most: int, job: Job) -> int:
    """Solve at each strength until the first fit has more than `most` non-zero coefficients.

    Returns how many strengths were solved. Every solution is checked against every column.
    """
    store, first = descents[0].store, descents[0]
    gradients = list(
        store.dot(np.array([each.regression.base_fit.score for each in descents]), job)
    )
    narrow = first.regression.family.quadratic and len(store) <= min(len(first.regression.y), 1000)
    if narrow or first.entry(1.0) == 0:
        store.hold(np.arange(len(store)))
        for descent, gradient in zip(descents, gradients):
            descent.admit_all(gradient)
    for start in range(0, len(strengths), SEGMENT):
        places = list(range(start, min(start + SEGMENT, len(strengths))))
        for descent, gradient in zip(descents, gradients):
            descent.watch(gradient, 300 + len(descent.working) // 2)
        pending = dict.fromkeys(range(len(descents)), places)
        while pending:
            pending = _round(descents, pending, strengths, gradients, store, job)
        for place in places:
            if np.count_nonzero(first.points[place].coef) > most:
                return place
    return len(strengths)


def _round(
    descents: Sequence[Descent],
    pending: dict[int, list[int]],
    strengths: Floats,
    gradients: list[Floats],
    store: Store,
    job: Job,
) -> dict[int, list[int]]:
    """Solve these places of these fits. Returns those at which a column was overlooked."""
    used = [columns for each in descents for columns in (each.working, each.watched)]
    store.hold(np.unique(np.concatenate(used)))

    def solve(fit: int) -> list[tuple[int, int, Floats]]:
        descent = descents[fit]
        solved = [
            (fit, place, descent.solve(place, strengths.item(place))) for place in pending[fit]
        ]
        job.progress("Following the path", pending[fit][0], len(strengths))
        return solved if len(descent.working) + len(descent.watched) < len(store) else []

    # With less work than this, threads would only queue for Python.
    large = len(descents[0].working) * store.rows.shape[1] > CACHE
    parts = job.in_threads(solve, list(pending)) if large else map(solve, pending)
    unchecked = [each for part in parts for each in part]
    again: dict[int, list[int]] = {}
    if not unchecked:
        return again
    found: dict[int, list[Ints]] = {}
    products = store.dot(np.array([score for _, _, score in unchecked]), job)
    for (fit, place, _), gradient in zip(unchecked, products):
        if place == len(descents[fit].points) - 1:
            gradients[fit] = gradient.copy()
        if len(columns := descents[fit].overlooked(gradient, strengths.item(place))):
            again.setdefault(fit, []).append(place)
            found.setdefault(fit, []).append(columns)
    for fit, columns_found in found.items():
        descents[fit].watched = np.unique(np.concatenate([descents[fit].watched, *columns_found]))
    return again
