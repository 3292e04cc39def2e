"""How well scores rank events above non-events."""

import numpy as np

from glmselect.arrays import Floats


def roc_curve(
    y: Floats, scores: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Each threshold, with the shares of non-events and of events that score at least that."""
    thresholds, group = np.unique(-scores, return_inverse=True)
    weights = np.ones(len(y)) if weights is None else weights
    false, true = (np.append(0, np.bincount(group, weights * side).cumsum()) for side in (1 - y, y))
    with np.errstate(invalid="ignore"):
        return np.append(np.inf, -thresholds), false / false[-1], true / true[-1]


def area_under_curve(y: Floats, scores: Floats, weights: Floats | None = None) -> float:
    _, false, true = roc_curve(y, scores, weights)
    return float(np.trapezoid(true, false))
