"""The variances beside the strongest candidates, which would otherwise pass for background."""

from dataclasses import dataclass
from math import log
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.scores import ScoreVectors, score_tests
from glmselect.job import Job
from glmselect.models.mixed.working import Working
from glmselect.numerics.covariance import Covariance
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.reml import LinearMixedFit

#: The squared correlation from which a candidate stands for one that is in the fit.
LINKED = 0.25
#: A score test is trusted if the likelihood ratio is at least this share of it.
NEARLY_ALL = 0.75
MOST_ROUNDS, MOST_HELD, LEADERS = 8, 40, 100
NO_COLUMNS: Ints = np.empty(0, np.int64)


class Pilot(NamedTuple):
    working: Working
    fit: LinearMixedFit
    #: The candidates' columns that are in the fit.
    held: Ints = NO_COLUMNS
    #: The deviance, and the cost of those columns.
    criterion: float = np.inf
    #: Their values, and Satterthwaite's degrees of freedom for each.
    columns: Floats = np.empty((0, 0))
    df: Floats = np.empty(0)


@dataclass(frozen=True)
class PilotSearch:
    """A stepwise search of single columns, with the variances estimated again in each model."""

    columns: Columns
    job: Job
    least_cost: float = 0.0

    @property
    def cost(self) -> float:
        """What Bonferroni's 5% asks of a column."""
        return max(NormalDist().inv_cdf(0.025 / self.columns.widths.sum()) ** 2, self.least_cost)

    def at(self, working: Working, start: Covariance, held: Ints = NO_COLUMNS) -> Pilot:
        columns = self.columns.deviations(held)
        fit = working.fit(start, columns)
        df = fit.degrees_of_freedom(np.eye(len(fit.coef))[len(fit.coef) - len(held) :])
        # Bartlett's correction: among few groups, a likelihood ratio is larger than a chi-square.
        costs = self.cost * (df + 2) / (df - 0.5)
        return Pilot(working, fit, held, fit.deviance + float(costs.sum()), columns, df)

    def forward(self, pilot: Pilot) -> Pilot:
        for _ in range(MOST_ROUNDS):
            if not len(new := self.additions(pilot, tentative=True)):
                break
            larger = self.at(pilot.working, pilot.fit.covariance, np.append(pilot.held, new))
            if not larger.criterion < pilot.criterion:
                break
            pilot = larger
        return pilot

    def backward(self, pilot: Pilot) -> Pilot:
        while len(pilot.held):
            tests = wald_tests(pilot.fit, pilot.fit.coef)[-len(pilot.held) :]
            kept = tests > self.cost / 2
            kept[tests.argmin()] = False
            smaller = self.at(pilot.working, pilot.fit.covariance, pilot.held[kept])
            if not smaller.criterion < pilot.criterion:
                break
            pilot = smaller
        return pilot

    def additions(self, pilot: Pilot, tentative: bool) -> Ints:
        """The columns that pay at these variances. A `tentative` one might once they are free."""
        working, fit = pilot.working, pilot.fit
        score = working.averaging(fit.score) if working.averaging else fit.score
        at = ScoreVectors((score * working.root)[None], working.root**2)
        leaders = np.argsort(-score_tests(self.columns, at, self.job).gain)[:LEADERS]
        values = self.columns.deviations(leaders)
        z = working.standardise(values)
        scores, gram, floors = z @ fit.score, fit.project(z) @ z.T, 1e-8 * np.square(z).sum(axis=1)
        squares, added = fit.squares, list[int]()
        while len(pilot.held) + len(added) < min(MOST_HELD, fit.count // 4):
            left = np.where(gram.diagonal() > floors, gram.diagonal(), np.inf)
            best = int(np.argmax(drops := scores**2 / left))
            gain = -fit.count * log(max(1 - drops[best] / squares, 1e-12))
            needed = max(self.cost / 2, self.least_cost) if tentative and not added else self.cost
            if gain <= needed:
                break
            # Estimating the variances again cannot make up for a test that is too large.
            share = _likelihoods_share(working.data, values[best])
            if gain * share <= (needed if share > NEARLY_ALL else self.cost):
                floors[best] = np.inf
                continue
            added.append(best)
            if gain < self.cost or (squares := squares - drops[best]) <= 1e-12 * fit.squares:
                break
            scores = scores - gram[best] * scores[best] / left[best]
            gram = gram - np.outer(gram[best], gram[best]) / left[best]
        return leaders[added]


def _likelihoods_share(data: Regression, column: Floats) -> float:
    """A column's likelihood ratio over its score test, which is far larger for a rare variant."""
    if data.family.quadratic or (wider := data.widened(column)) is data:
        return 1.0
    fit = data.base_fit
    score_test = np.square(inverse_root(wider.weighted_gram(fit.weight)) @ wider.base @ fit.score)
    return min(2 * (wider.base_fit.loglik - fit.loglik) / (score_test.sum() + 1e-300), 1.0)


def wald_tests(fit: LinearMixedFit, coef: Floats) -> Floats:
    variances = np.square(fit.root).sum(axis=0) * fit.noise
    return coef**2 / np.where(variances > 0, variances, np.inf)
