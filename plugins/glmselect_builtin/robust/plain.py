"""Whether residuals show anything beyond their plain family."""

from dataclasses import replace
from math import log

import numpy as np

from glmselect.plugin import Floats, Ints, Regression
from glmselect_builtin.families import Poisson

#: Noise is plain unless a chi-square test of its shape passes this, which 1% of samples do.
EVIDENCE = 9.0
#: A departure that takes more rows than this to show is too slight to change a test.
ENOUGH_ROWS = 2000
#: At this skewness, or this excess kurtosis, least squares loses up to a tenth of the information.
SLIGHT_SKEW, SLIGHT_TAILS = 0.4, 1.9


def is_clear(evidence: float, rows: int, observations: int) -> bool:
    """Whether a chi-square from so many rows counts, when only some of them are independent."""
    return evidence * min(observations, ENOUGH_ROWS, rows) / rows >= EVIDENCE


def is_nearly_normal(data: Regression, eta: Floats, columns: Floats) -> bool:
    """Whether least squares loses little, and none of these columns rests on few rows."""
    residuals = (data.y - eta) * np.sqrt(data.weights)
    z, squares = residuals / residuals.std(), np.square(columns)
    rows = np.square(squares.sum(axis=1)) / (np.square(squares).sum(axis=1) + 1e-300)  # Kish's
    is_mild = abs(np.mean(z**3)) < SLIGHT_SKEW and np.mean(z**4) - 3 < SLIGHT_TAILS
    return bool(is_mild and rows[rows > 0].min(initial=np.inf) > 2 * np.square(z).max())


def is_normal(data: Regression, eta: Floats, observations: int) -> bool:
    """Jarque and Bera's test, in which light tails do not count, as they do no harm."""
    residuals = (data.y - eta) * np.sqrt(data.weights)
    squares, n = np.square(residuals), len(residuals)
    variance = squares.mean()
    if variance <= 1e-20 * (data.y @ (data.y * data.weights)) / n:
        return True  # only rounding is left
    skew = squares @ residuals / n / variance**1.5
    tails = max(squares @ squares / n / variance**2 - 3, 0.0)
    evidence = n * (skew**2 / 6 + tails**2 / 24)
    return not (is_clear(evidence, n, observations) or _has_outlier(squares / variance))


def is_normal_beside(data: Regression, designs: list[Floats], observations: int) -> bool:
    fits = (replace(data, base=design, guess=None).base_fit for design in designs)
    return all(is_normal(data, fit.eta, observations) for fit in fits)


def is_poisson(data: Regression, eta: Floats, observations: int) -> bool:
    """Dean's test for overdispersion. Underdispersed counts are left to the dispersion."""
    y, mean = data.y, np.exp(eta)
    evidence = max((np.square(y - mean) - y).sum(), 0.0) ** 2 / (2 * mean @ mean)
    is_overdispersed = is_clear(evidence, len(y), observations)
    return not (is_overdispersed or _has_outlier(Poisson().deviances(y, eta)))


def less_group_means(values: Floats, groups: Ints) -> Floats:
    return values - (np.bincount(groups, values) / np.bincount(groups))[groups]


def within_groups(design: Floats, groups: Ints) -> Floats:
    """An orthonormal basis of what a well-conditioned design has beyond the groups' means."""
    columns = np.array([less_group_means(column, groups) for column in design])
    _, sizes, directions = np.linalg.svd(columns, full_matrices=False)
    return directions[sizes > 1e-6]


def has_outlier_in_groups(values: Floats, design: Floats, groups: Ints) -> bool:
    """Whether a row is far from its group, or a group from the rest."""
    sizes, basis = np.bincount(groups), within_groups(design, groups)
    inside = less_group_means(values, groups)
    inside -= basis @ inside @ basis
    between = np.bincount(groups, values - design @ values @ design / len(values)) / sizes
    return any(
        _has_outlier(np.square(part) / (np.mean(np.square(part)) + 1e-20 * values.var()))
        for part in (inside[sizes[groups] > 1], between)
        if len(part)
    )


def _has_outlier(deviances: Floats) -> bool:
    return bool(deviances.max() > 2 * log(len(deviances)) + EVIDENCE - 2)
