"""Whether counts pass what is expected of them, when many are looked at."""

from math import log

import numpy as np

from glmselect.arrays import Flags, Floats, Ints

#: The chance that one kind of check finds anything in clean data is about this, at most.
ALPHA = 0.005


def needed(tests: int) -> float:
    """A chi-square of one or two degrees of freedom that so many tests seldom reach."""
    return 2 * log(max(tests, 1) / ALPHA)


def deviance(observed: Floats | Ints, expected: Floats) -> Floats:
    """Poisson's, for each count. Over the cells of a table it adds up to the G statistic."""
    expected = np.maximum(expected, 1e-9)
    return 2 * (observed * np.log(np.maximum(observed, 1e-300) / expected) - observed + expected)


def inflation_of(evidence: Floats) -> float:
    """How far their median passes that of a chi-square of one degree of freedom."""
    return max(float(np.median(evidence)) / 0.455, 1.0)


def is_excessive(observed: Floats | Ints, expected: Floats) -> Flags:
    """Which counts are too high, beyond the way in which all of them vary."""
    evidence = deviance(observed, expected)
    return (observed > expected) & (evidence > inflation_of(evidence) * needed(len(observed)))
