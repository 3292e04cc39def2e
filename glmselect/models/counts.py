"""Telling a count from a measurement that is recorded in whole numbers."""

import numpy as np

from glmselect.arrays import Floats

#: With this share of zeros, the values are held up by zero as only counts are.
ZEROS = 0.05
#: At this median the two readings are even. Each further unit asks a third of a deviance more,
#: up to a limit.
EVEN_MEDIAN, MOST_NEEDED = 20.0, 4.0
#: Above this median, a count must also reach down toward zero.
LARGE_MEDIAN = 30.0
#: Where a twentieth of the values are larger than this, the noise of counting is nothing.
HUGE = 1000.0


def is_like_a_count(y: Floats) -> bool:
    """Small numbers are counts unless they look normal. Large ones must clearly look otherwise."""
    if np.mean(y == 0) >= ZEROS:
        return True
    low, median, high = np.quantile(y, [0.05, 0.5, 0.95])
    if high > HUGE or (median > LARGE_MEDIAN and low >= median / 3) or _has_floor(y):
        return False
    usual = y[y <= high + 3 * (high - low)]  # a wild row has no say
    needed = min((median - EVEN_MEDIAN) / 3, MOST_NEEDED)
    return not np.ptp(usual) or _evidence_for_counts(usual) > needed


def _has_floor(y: Floats) -> bool:
    """Whether values pile up at a limit of detection, which for a count could only be 0 or 1."""
    least = y.min()
    at_least, above = int((y == least).sum()), int((y == least + 1).sum())
    return bool(least > 1) and at_least >= max(ZEROS * len(y), 5, 4 * above)


def _evidence_for_counts(y: Floats) -> float:
    """The deviance of a normal distribution less that of a negative binomial, both by moments."""
    from scipy.special import gammaln

    y = y[:: len(y) // 20_000 + 1]
    mean, variance = y.mean(), max(y.var(), 1 / 12)
    normal = -(np.log(2 * np.pi * variance) + 1) / 2
    if variance < mean:  # a count of bounded events may be narrower than Poisson's, at any width
        return 0.0
    theta = min(mean**2 / max(variance - mean, 1e-9), 1e6)
    terms = gammaln(y + theta) - gammaln(theta) - gammaln(y + 1)
    count = terms.mean() - theta * np.log1p(mean / theta) + mean * np.log(mean / (mean + theta))
    return float(2 * len(y) * (count - normal))
