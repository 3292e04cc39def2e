"""Choosing a measurement's scale, limits and variances, and whether it needs heavy tails."""

from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from glmselect.plugin import Family, Floats, Models, Noise, Regression, listing
from glmselect_builtin.families import Gaussian
from glmselect_builtin.robust.measurements import RobustGaussian
from glmselect_builtin.robust.plain import (
    ENOUGH_ROWS,
    has_outlier_in_groups,
    is_clear,
    is_normal_beside,
    less_group_means,
    within_groups,
)
from glmselect_builtin.robust.scales import LogGaussian
from glmselect_builtin.robust.stress import fitted_on, is_safe
from glmselect_builtin.robust.variances import uneven_noise, without_gross_errors
from glmselect_builtin.statistics import family_of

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
CLUSTERS = (
    "The residuals fall into clusters, or too many are far out to be errors, so the fit is least "
    "squares. Look at a plot of the response."
)
GROSS_ERRORS = " Values that lie far beyond all the rest have almost no say."


class Option(NamedTuple):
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
        fit, seen = (
            fitted_on(self.robust, self.data, self.design).base_fit,
            self.robust.sides(y) == 0,
        )
        slopes = self.robust.constant(y).sum() + np.log(weights / weights.mean())[seen].sum() / 2
        return self.cost - 2 * (fit.loglik + slopes)


def of_measurements(models: Models, designs: list[Floats], may_have_tails: bool) -> Option:
    """The first design spans the base and the pilot's terms. The noise must suit them all."""
    y = models.regression.y
    data = _as_measured(models.regression)
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 3:
        return Option(Noise(family_of(models.regression)), RobustGaussian(), data, designs[0])
    low, high = (
        float(values[end]) if counts[end] >= max(PILE * len(y), 3, 2 * counts[inner]) else None
        for end, inner in ((0, 1), (-1, -2))
    )
    straight = RobustGaussian(least=float(values[0]), most=float(values[-1]), low=low, high=high)
    centre = rounded(np.median(y[straight.sides(y) == 0]), values[-2] - values[1])
    bent = replace(straight, centre=centre)
    if not data.offset.any():  # an offset is on the scale of the response itself
        bent = replace(bent, bend=_best_bend(bent, models, designs[0]))
    least_squares = Noise(_least_squares(bent, data, designs[0]))
    if not may_have_tails:
        return Option(least_squares, bent, data, designs[0])
    option = _on_scale(bent if bent.bend else straight, models, designs)
    # With no effect in sight, nothing could speak against a scale on which the noise is normal.
    if bent.bend and (len(designs[0]) > 1 or option.noise.family.redescending):
        rival = _on_scale(straight, models, designs)
        option = option if option.deviance - rival.deviance < FOR_BENDING else rival
    if option.noise.family.redescending and not is_safe(option.robust, option.data, option.design):
        precisions = without_gross_errors(models, bent.link(y) - data.offset, designs[0])
        note = CLUSTERS + ("" if precisions is None else GROSS_ERRORS)
        return option._replace(noise=Noise(least_squares.family, precisions, (note,)))
    return option


def _as_measured(data: Regression) -> Regression:
    return data if data.family.quadratic else replace(data, family=Gaussian(), guess=None)


def _on_scale(family: RobustGaussian, models: Models, designs: list[Floats]) -> Option:
    """The simplest model that suits the noise on this family's scale."""
    data = _as_measured(models.regression)
    has_limits = family.sides(data.y).any()
    values, precisions, notes, cost = family.link(data.y), None, tuple[str, ...](), 0.0

    def suits_least_squares() -> bool:
        scaled = replace(data, y=values)
        return not has_limits and is_normal_beside(scaled, designs, models.observations)

    is_plain = suits_least_squares()
    # Random effects are added to rows of even noise, and would vanish beside the most precise.
    may_be_uneven = not (is_plain or has_limits or models.groups is not None)
    if may_be_uneven and (uneven := uneven_noise(models, values - data.offset, designs[0])):
        precisions, designs, cost = uneven.precisions, [uneven.design, *designs[1:]], uneven.cost
        notes = (f"The noise varies with {listing(uneven.names)}, so noisier rows count for less.",)
        data = replace(data, weights=data.weights * precisions, guess=None)
        is_plain = suits_least_squares()
    if models.groups is not None and not (is_plain or has_limits):
        # The groups' own effects are no heavy tail, and a fit with one would give some groups up.
        is_plain = not has_outlier_in_groups(values - data.offset, designs[0], models.groups)
    robust = _completed(family, data)
    chosen = _least_squares(family, data, designs[0]) if is_plain else robust
    return Option(Noise(chosen, precisions, notes), robust, data, designs[0], cost)


def _least_squares(family: RobustGaussian, data: Regression, design: Floats) -> Family:
    """Normal noise on this family's scale."""
    if not family.bend:
        return family_of(data)
    values = family.link(data.y)
    noise = np.std(values - design @ values @ design / len(values)) + 1e-150
    return LogGaussian(
        bend=family.bend,
        centre=family.centre,
        least=family.least,
        most=family.most,
        noise=rounded(noise),
    )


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
        wild=rounded(WILD_ROWS / len(values) * 0.4 / spread),
        least_scale=rounded(spread * max(1.5 * ties / len(values), 1e-4)),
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
    # Where the response varies within groups, their own effects must not choose the scale.
    groups = np.zeros(len(rows), np.int64)
    if models.groups is not None and models.observations == len(data.y):
        groups = np.unique(models.groups[rows], return_inverse=True)[1]
    y, shares = data.y[rows], 1 - 1 / np.bincount(groups)[groups]
    basis = within_groups(columns[:, rows], groups)
    if shares.sum() < len(basis) + 5:
        return 0.0

    def deviance(bend: float) -> float:
        bent = replace(family, bend=bend)
        values = less_group_means(bent.link(y), groups)
        squares = np.square(values - basis @ values @ basis).sum()
        return float(shares.sum() * log(squares + 1e-300) - 2 * shares @ bent.log_slopes(y))

    bends = np.outer(1 / (family.centre - ends), BENDS).ravel().tolist()
    best = min(bends, key=deviance)
    gain = deviance(0.0) - deviance(best)
    return rounded(best) if is_clear(gain, len(y), models.observations) else 0.0


def rounded(value: float, unit: float = 0.0) -> float:
    """To four digits of itself, or of a finer unit, so that the family's text is short."""
    size = min(abs(value), unit or np.inf) or 1.0
    return round(float(value), 3 - int(np.floor(np.log10(size))))
