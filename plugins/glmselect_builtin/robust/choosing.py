"""Whether the noise needs more than its plain family, and the family that it then gets.

The robust families hold the plain ones as limits. Where the noise shows nothing more, the plain
family gives the same answer many times sooner.
"""

from dataclasses import replace
from functools import partial
from math import log

import numpy as np

from glmselect.plugin import Family, Floats, Models, Noise, Regression, listing, whiten
from glmselect_builtin.families import Gaussian, Poisson
from glmselect_builtin.robust.counts import RobustPoisson
from glmselect_builtin.robust.measurements import RobustGaussian
from glmselect_builtin.robust.pilot import pilot
from glmselect_builtin.robust.scales import LogGaussian
from glmselect_builtin.robust.selective import is_selective
from glmselect_builtin.robust.variances import uneven_noise
from glmselect_builtin.statistics import family_of

#: Noise is plain unless a chi-square test of its shape passes this, which 1% of samples do.
EVIDENCE = 9.0
#: A departure that takes more rows than this to show is too slight to change a test.
ENOUGH_ROWS = 2000
#: A term that moves fewer rows than this may only be hiding their noise.
FEW_ROWS = 10
#: How many wild rows a data set is expected to have. A row's evidence is then at most about
#: what a permutation test could give it: one in twice the number of rows.
WILD_ROWS = 0.5
#: The largest or smallest value is a limit if this share of the rows has it, and at least three.
PILE = 0.05
#: The scale is bent unless that costs more deviance than this, as skew is seldom additive.
FOR_BENDING = 4.0
#: Where the pole of the logarithm is tried, as the inverse of its distance from the median, in
#: units of the distance from the median to the end of the data.
BENDS = np.array([0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1.0])


def noise_of(models: Models) -> Noise:
    data = models.regression
    family = family_of(data)
    if type(family) not in (Gaussian, Poisson):
        return Noise(family)
    rows = min(models.observations, ENOUGH_ROWS)
    is_plain = partial(_is_normal if family.quadratic else _is_poisson, rows=rows)
    eta, columns, plain = data.base_fit.eta, data.base[:0], True
    suspect = []  # the columns before each step that may hide noise
    for step in pilot(models):
        squares = np.square(step.fit.eta[0] - eta) * data.base_fit.weight
        if squares.sum() ** 2 < FEW_ROWS * (squares @ squares):
            plain = plain and is_plain(data, eta)
            suspect.append(columns)
        eta, columns = step.fit.eta[0], step.fit.columns[0]
    if plain and is_plain(data, eta):
        return Noise(family)
    # Under heavy tails, a marker that is typed in the two extremes could gain by sorting them.
    may_have_tails = not is_selective(data)
    if not family.quadratic:
        robust = RobustPoisson(wild=_rounded(WILD_ROWS / len(data.y)))
        return Noise(robust if may_have_tails else family)
    designs = [whiten(np.vstack([data.base[1:], each])).columns for each in (columns, *suspect)]
    family = _of_measurements(data, designs, may_have_tails)
    if not isinstance(family, RobustGaussian) or family.sides(data.y).any():
        return Noise(family)
    uneven = uneven_noise(models, family.link(data.y) - data.offset, designs[0])
    if uneven is None:
        return Noise(family)
    data = replace(data, weights=data.weights * uneven.precisions, guess=None)
    designs = [uneven.design, *designs[1:]]
    is_normal = _is_normal_beside(data, designs)
    family = family_of(data) if is_normal else _of_measurements(data, designs, True)
    note = f"The noise varies with {listing(uneven.names)}, so noisier rows count for less."
    return Noise(family, uneven.precisions, (note,))


def _has_outlier(deviances: Floats) -> bool:
    return bool(deviances.max() > 2 * log(len(deviances)) + EVIDENCE - 2)


def _is_normal(data: Regression, eta: Floats, rows: int) -> bool:
    """Jarque and Bera's test, in which light tails do not count, as they do no harm."""
    residuals = (data.y - eta) * np.sqrt(data.weights)
    squares = np.square(residuals)
    variance = squares.mean()
    if variance <= 1e-20 * (data.y @ (data.y * data.weights)) / len(squares):
        return True  # only rounding is left
    skew = squares @ residuals / len(squares) / variance**1.5
    tails = max(squares @ squares / len(squares) / variance**2 - 3, 0.0)
    evidence = rows * (skew**2 / 6 + tails**2 / 24)
    return evidence < EVIDENCE and not _has_outlier(squares / variance)


def _is_normal_beside(data: Regression, designs: list[Floats]) -> bool:
    fits = (replace(data, base=design, guess=None).base_fit for design in designs)
    return all(_is_normal(data, fit.eta, min(len(data.y), ENOUGH_ROWS)) for fit in fits)


def _is_poisson(data: Regression, eta: Floats, rows: int) -> bool:
    """Dean's test for overdispersion. Underdispersed counts are left to the dispersion."""
    y, mean = data.y, np.exp(eta)
    excess = max((np.square(y - mean) - y).sum(), 0.0)
    evidence = excess**2 / (2 * mean @ mean) * rows / len(y)
    return evidence < EVIDENCE and not _has_outlier(Poisson().deviances(y, eta))


def _of_measurements(data: Regression, designs: list[Floats], may_have_tails: bool) -> Family:
    """The first design spans the base and the pilot's terms. The noise must suit them all."""
    columns = designs[0]
    y = data.y
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 3:
        return family_of(data)
    low, high = (
        float(values[end]) if counts[end] >= max(PILE * len(y), 3, 2 * counts[inner]) else None
        for end, inner in ((0, 1), (-1, -2))
    )
    straight = RobustGaussian(least=float(values[0]), most=float(values[-1]), low=low, high=high)
    family, bend = _completed(straight, data), 0.0
    if not data.offset.any():  # an offset is on the scale of the response itself
        centre = _rounded(np.median(y[straight.sides(y) == 0]), np.subtract(*values[[-2, 1]]))
        bend = _best_bend(replace(straight, centre=centre), data, columns)
    if not bend:
        return family if may_have_tails else family_of(data)
    if (low is None and high is None) or not may_have_tails:
        simple = LogGaussian(bend, centre, straight.least, straight.most)
        logged = replace(data, y=simple.link(y), guess=None)
        if not may_have_tails or _is_normal_beside(logged, designs):
            residuals = logged.y - columns @ logged.y @ columns / len(y)
            return replace(simple, noise=_rounded(residuals.std() + 1e-150))
    bent = _completed(replace(straight, centre=centre, bend=bend), data)
    loss = _deviance(bent, data, columns) - _deviance(family, data, columns)
    return bent if loss < FOR_BENDING else family


def _completed(family: RobustGaussian, data: Regression) -> RobustGaussian:
    """The family with its density of wild values, and the least scale that ties allow."""
    values, seen = family.link(data.y) - data.offset, family.sides(data.y) == 0
    typical = np.clip(values, *np.quantile(values, [0.02, 0.98], method="nearest"))
    residuals = values - data.base @ typical @ data.base / len(values)
    distances = np.abs(residuals - np.median(residuals)) * np.sqrt(data.weights)
    spread = np.quantile(distances[distances > 1e-9 * distances.max()], 0.68)
    ties = np.unique(data.y[seen], return_counts=True)[1].max() - 1
    return replace(
        family,
        wild=_rounded(WILD_ROWS / len(values) * 0.4 / spread),
        least_scale=_rounded(spread * max(1.5 * ties / len(values), 1e-4)),
    )


def _best_bend(family: RobustGaussian, data: Regression, columns: Floats) -> float:
    """Box and Cox's choice among shifted logarithms, or 0 if none is clearly better than a line."""
    seen = np.flatnonzero(family.sides(data.y) == 0)
    seen = seen[:: len(seen) // (5 * ENOUGH_ROWS) + 1]
    ends = np.quantile(data.y[seen], [0.01, 0.99], method="nearest")
    rows = seen[(data.y[seen] >= ends[0]) & (data.y[seen] <= ends[1])]  # a wild row has no say
    if len(rows) < len(columns) + 8 or not ends[0] < family.centre < ends[1]:
        return 0.0
    y, basis = data.y[rows], whiten(columns[1:, rows]).columns

    def deviance(bend: float) -> float:
        bent = replace(family, bend=bend)
        values = bent.link(y)
        squares = np.square(values - basis @ values @ basis / len(y)).sum()
        return len(y) * log(squares + 1e-300) - 2 * bent.log_slopes(y).sum()

    bends = np.outer(1 / (family.centre - ends), BENDS).ravel().tolist()
    best = min(bends, key=deviance)
    gain = (deviance(0.0) - deviance(best)) * min(ENOUGH_ROWS / len(y), 1.0)
    return _rounded(best) if gain > EVIDENCE else 0.0


def _deviance(family: RobustGaussian, data: Regression, columns: Floats) -> float:
    y, weights = data.y, data.weights
    bound = family.for_data(y, weights)
    fit = Regression(bound, y, weights, data.offset, columns, tolerance=0.01).base_fit
    return -2 * (fit.loglik + family.constant(y).sum())


def _rounded(value: float, unit: float = 0.0) -> float:
    """To four digits of itself, or of a finer unit, so that the family's text is short."""
    size = min(abs(value), unit or np.inf) or 1.0
    return round(float(value), 3 - int(np.floor(np.log10(size))))
