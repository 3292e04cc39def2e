"""Cross-validation: the folds, and how well each fit predicts the rows that it did not see."""

from collections.abc import Iterable
from heapq import heapreplace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.contracts.parametric import ParametricFamily, as_columns
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError, unknown
from glmselect.models.outcome import Outcome
from glmselect.numerics.ranking import area_under_curve
from glmselect.paths.descent import Descent

MEASURES = ("deviance", "misclassification", "auc")


def make_folds(cv: Any, data: Dataset, outcome: Outcome, seed: int, sets: Ints | None) -> Ints:
    """Each used row's fold: dealt out in order of the response, or as the user gave them.

    Rows with the same label in `sets` are dealt out together.
    """
    n, response = len(outcome.y), outcome.response
    # A censored time is dealt out by its status first, so that each fold has its share of events.
    keys = [outcome.y] if outcome.y.ndim == 1 else list(outcome.y.T)
    if response.status:
        keys.append(response.events(outcome.y))
    folds: Ints
    if isinstance(cv, Integral):
        if not 2 <= int(cv) <= n:
            raise InputError(f"cv must be from 2 to the number of rows, {n:,}, or None; not {cv}.")
        rng, folds = np.random.default_rng(seed), np.empty(n, np.int64)
        # Each run of similar responses gives one row to each fold.
        rounds = np.tile(np.arange(int(cv)), (-(-n // int(cv)), 1))
        if len(np.unique(keys[-1])) > 2:
            rounds = rng.permuted(rounds, axis=1)
        folds[np.lexsort((rng.random(n), *keys))] = rounds.ravel()[:n]
        if sets is not None:
            folds = _deal_sets(sets, keys[-1], int(cv), rng)
    else:
        labels = data.vector(cv, "cv").gather(outcome.rows)
        if labels.null_count() or labels.n_unique() < 2:
            raise InputError("The folds in `cv` need two or more labels, and one for every row.")
        folds = labels.rank("dense").to_numpy().astype(np.int64) - 1
    for fold in range(folds.max() + 1):
        training = outcome.y[folds != fold]
        if response.status and not response.events(training).any():
            raise InputError(
                f"Every event is in fold {fold + 1}, so cross-validation cannot work. "
                "Use cv=None, or choose lambda with `penalty`."
            )
        if not np.ptp(training, axis=0).any():
            raise InputError(
                f"Without fold {fold + 1}, {outcome.response.name!r} has only one value, so "
                "cross-validation cannot work. Use cv=None, or choose lambda with `penalty`."
            )
    return folds


def _deal_sets(sets: Ints, response: Floats, count: int, rng: np.random.Generator) -> Ints:
    """The largest set first, each to the smallest fold. Those of one size go by their response."""
    sizes = np.bincount(sets)
    means = np.bincount(sets, response) / sizes
    folds, heap = np.empty(len(sizes), np.int64), [(0, 0.0, fold) for fold in range(count)]
    order = np.lexsort((rng.random(len(sizes)), means, -sizes))
    for each, tie in zip(order.tolist(), rng.random(len(sizes)).tolist()):
        rows, _, folds[each] = heap[0]
        heapreplace(heap, (rows + sizes.item(each), tie, folds.item(each)))
    return folds[sets]


def check_measure(measure: str, outcome: Outcome, folds: Ints) -> None:
    if measure not in MEASURES:
        raise unknown("measure", measure, MEASURES)
    if measure == "deviance":
        return
    if not outcome.response.family.binary:
        raise InputError(f"The measure {measure} needs a binary response, not {outcome.response}.")
    events = np.bincount(folds, outcome.y)
    if measure == "auc" and ((events == 0) | (events == np.bincount(folds))).any():
        raise InputError("The measure auc needs both classes in every fold. Use fewer folds.")


class Curve(NamedTuple):
    """The held-out measure at each strength, with its standard error across the folds."""

    mean: Floats
    error: Floats
    #: The places of the best strength, and of the largest within one standard error of it.
    best: int
    simplest: int


def validate(
    descents: list[Descent], paths: Iterable[tuple[Floats, Floats]], outcome: Outcome, measure: str
) -> Curve:
    """`paths` holds each fold's coefficients, as `Descent.coefficients` gives them."""
    shares = [outcome.weights[each.regression.weights == 0].sum() for each in descents]
    scores = np.array(
        [_held_out(each, *path, outcome, measure) for each, path in zip(descents, paths)]
    )
    with np.errstate(invalid="ignore"):
        mean = np.average(scores, axis=0, weights=shares)
        spread = np.average(np.square(scores - mean), axis=0, weights=shares)
    error, loss = np.sqrt(spread / (len(scores) - 1)), -mean if measure == "auc" else mean
    best = int(np.nanargmin(loss))
    return Curve(mean, error, best, int(np.argmax(loss <= loss[best] + error[best])))


def _held_out(
    descent: Descent, base: Floats, coef: Floats, outcome: Outcome, measure: str
) -> Floats:
    data, store = descent.regression, descent.store
    held = np.flatnonzero(data.weights == 0)
    rows = np.arange(len(data.y)) if data.family.coupled else held
    columns = store.rows.take(store.slots[descent.working, None] * len(data.y) + rows)
    eta = data.offset[rows] + base @ data.base[:, rows] + coef @ columns
    y, weights = outcome.y[held], outcome.weights[held]
    if measure == "auc":
        return np.array([area_under_curve(y, each, weights) for each in eta])
    with np.errstate(all="ignore"):
        if data.family.coupled:
            return -2 * _coupled_loglik(outcome, data.weights == 0, eta) / weights.sum()
        if measure == "misclassification":
            return ((outcome.response.family.mean(eta) > 0.5) != y) @ weights / weights.sum()
        return -2 * data.family.evaluate(y, eta)[0] @ weights / weights.sum()


def _coupled_loglik(outcome: Outcome, held: Flags, eta: Floats) -> Floats:
    """What the held-out rows add to each fit's log-likelihood."""
    family, y, weights = outcome.response.family, outcome.y, outcome.weights
    y_training, eta_training = y[~held], eta.compress(~held, axis=1)
    trained = family.for_data(y_training, weights[~held])
    if isinstance(trained, ParametricFamily):
        own = as_columns(trained.maximise(y_training, eta_training).values)
        return trained.evaluate_at(y[held], eta[:, held], own)[0] @ weights[held]
    # A partial likelihood has no value for some rows alone (Verweij and van Houwelingen, 1993).
    whole = family.for_data(y, weights).evaluate(y, eta)[0] @ weights
    return whole - trained.evaluate(y_training, eta_training)[0] @ weights[~held]
