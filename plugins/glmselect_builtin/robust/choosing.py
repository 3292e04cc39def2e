"""Whether the noise needs more than its plain family, and the family that it then gets.

The robust families hold the plain ones as limits. Where the noise shows nothing more, the plain
family gives the same answer many times sooner.
"""

from dataclasses import replace
from functools import partial
from math import log
from typing import NamedTuple

import numpy as np

from glmselect.plugin import Family, Floats, Models, Noise, Regression, listing, whiten
from glmselect_builtin.families import Gaussian, Poisson
from glmselect_builtin.robust.counts import RobustPoisson
from glmselect_builtin.robust.measurements import RobustGaussian
from glmselect_builtin.robust.pilot import pilot
from glmselect_builtin.robust.plain import (
    ENOUGH_ROWS,
    is_clear,
    is_normal,
    is_normal_beside,
    is_poisson,
)
from glmselect_builtin.robust.scales import LogGaussian
from glmselect_builtin.robust.selective import is_selective
from glmselect_builtin.robust.variances import uneven_noise
from glmselect_builtin.statistics import family_of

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
    is_plain = partial(
        is_normal if family.quadratic else is_poisson, observations=models.observations
    )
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
    return _of_measurements(models, designs, may_have_tails)


class _Option(NamedTuple):
    """The noise on one scale."""

    noise: Noise
    #: The same with its shape free, by which scales are compared.
    robust: RobustGaussian
    data: Regression
    design: Floats
    #: The deviance that its variance columns must be worth.
    cost: float = 0.0

    @property
    def deviance(self) -> float:
        y, weights = self.data.y, self.data.weights
        family, seen = self.robust.for_data(y, weights), self.robust.sides(y) == 0
        fit = Regression(family, y, weights, self.data.offset, self.design, tolerance=0.01).base_fit
        slopes = family.constant(y).sum() + np.log(weights / weights.mean())[seen].sum() / 2
        return self.cost - 2 * (fit.loglik + slopes)


def _of_measurements(models: Models, designs: list[Floats], may_have_tails: bool) -> Noise:
    """The first design spans the base and the pilot's terms. The noise must suit them all."""
    data, y = models.regression, models.regression.y
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 3:
        return Noise(family_of(data))
    low, high = (
        float(values[end]) if counts[end] >= max(PILE * len(y), 3, 2 * counts[inner]) else None
        for end, inner in ((0, 1), (-1, -2))
    )
    straight = RobustGaussian(least=float(values[0]), most=float(values[-1]), low=low, high=high)
    centre = _rounded(np.median(y[straight.sides(y) == 0]), values[-2] - values[1])
    bent = replace(straight, centre=centre)
    if not data.offset.any():  # an offset is on the scale of the response itself
        bent = replace(bent, bend=_best_bend(bent, models, designs[0]))
    if not may_have_tails:
        return Noise(_least_squares(bent, data, designs[0]))
    if not bent.bend:
        return _on_scale(straight, models, designs).noise
    on_bent = _on_scale(bent, models, designs)
    if len(designs[0]) == 1 and on_bent.noise.family.quadratic:
        return on_bent.noise  # with no effect in sight, nothing could speak for the other scale
    on_straight = _on_scale(straight, models, designs)
    is_bent = on_bent.deviance - on_straight.deviance < FOR_BENDING
    return on_bent.noise if is_bent else on_straight.noise


def _on_scale(family: RobustGaussian, models: Models, designs: list[Floats]) -> _Option:
    """The simplest model that suits the noise on this family's scale."""
    data, has_limits = models.regression, family.sides(models.regression.y).any()
    values, precisions, notes, cost = family.link(data.y), None, tuple[str, ...](), 0.0

    def suits_least_squares() -> bool:
        scaled = replace(data, y=values)
        return not has_limits and is_normal_beside(scaled, designs, models.observations)

    is_plain = suits_least_squares()
    may_be_uneven = not (is_plain or has_limits)
    if may_be_uneven and (uneven := uneven_noise(models, values - data.offset, designs[0])):
        precisions, designs, cost = uneven.precisions, [uneven.design, *designs[1:]], uneven.cost
        notes = (f"The noise varies with {listing(uneven.names)}, so noisier rows count for less.",)
        data = replace(data, weights=data.weights * precisions, guess=None)
        is_plain = suits_least_squares()
    robust = _completed(family, data)
    chosen = _least_squares(family, data, designs[0]) if is_plain else robust
    return _Option(Noise(chosen, precisions, notes), robust, data, designs[0], cost)


def _least_squares(family: RobustGaussian, data: Regression, design: Floats) -> Family:
    """Normal noise on this family's scale."""
    if not family.bend:
        return family_of(data)
    values = family.link(data.y)
    noise = np.std(values - design @ values @ design / len(values)) + 1e-150
    return LogGaussian(family.bend, family.centre, family.least, family.most, _rounded(noise))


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


def _best_bend(family: RobustGaussian, models: Models, columns: Floats) -> float:
    """Box and Cox's choice among shifted logarithms, or 0 if none is clearly better than a line."""
    data = models.regression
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
    gain = deviance(0.0) - deviance(best)
    return _rounded(best) if is_clear(gain, len(y), models.observations) else 0.0


def _rounded(value: float, unit: float = 0.0) -> float:
    """To four digits of itself, or of a finer unit, so that the family's text is short."""
    size = min(abs(value), unit or np.inf) or 1.0
    return round(float(value), 3 - int(np.floor(np.log10(size))))
