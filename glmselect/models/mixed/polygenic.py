"""A kinship that is too large to hold: conjugate gradients, with a pass over the markers a step.

Groups, families and ancestry make a covariance R that is close to the whole, V, and is quick to
solve and whiten. So candidates are whitened by R, and tested against a stand-in for the response
that gives them V's scores. Their variances under V are a fixed share of those under R.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.genetics.kinship import Kinship, evenly
from glmselect.job import Job
from glmselect.models.mixed.pilot import Pilot
from glmselect.models.mixed.relatives import KINSHIP
from glmselect.models.mixed.working import named_ratios
from glmselect.numerics.covariance import Covariance
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.reml import bounded_step

#: A few random sums of a sample of markers are solved for, and stand for all the markers.
PROBES, SAMPLE = 3, 128
#: The share of its length that a residual may keep. Its square is what a test loses.
TOLERANCE = 0.04
MOST_PASSES, MOST_ROUNDS = 200, 12
#: REML makes the markers' mean test 1. It is solved to within this.
CLOSE = 0.015
STAGE = "Solving the mixed model"


class StandIn(NamedTuple):
    """A response to be whitened by R, and the factor by which its tests are then too large."""

    response: Floats
    excess: float


@dataclass(frozen=True, eq=False)
class Polygenic:
    """V, as `others` plus `ratio` times the kinship. The pilot's covariance is R."""

    pilot: Pilot
    kinship: Kinship
    job: Job
    others: Covariance
    ratio: float
    #: The response's score under V, and a marker's variance as a share of that under R.
    score: Floats
    share: float = 1.0

    @property
    def variances(self) -> dict[str, float]:
        ratios = dict(zip(named_ratios(self.pilot.fit), self.others.ratios))
        return self.pilot.working.variances({KINSHIP: self.ratio, **ratios}, self.noise)

    @property
    def noise(self) -> float:
        return self._noise(self.score)

    def _noise(self, score: Floats) -> float:
        return float(score @ self.pilot.working.y) / self.pilot.fit.free

    def times_kinship(self, rows: Floats, weights: Floats | None = None, stage: str = "") -> Floats:
        loadings = self.pilot.working.loadings
        return self.kinship.times(rows * loadings, self.job, weights, stage) * loadings

    def _times(self, rows: Floats, weights: Floats | None = None) -> Floats:
        return self.others.times(rows) + self.ratio * self.times_kinship(rows, weights, STAGE)

    def project(self, rows: Floats, weights: Floats | None = None) -> Floats:
        """The scores of these rows under V. R's own projection keeps the fixed columns out."""
        return self._solve(rows, self.pilot.fit.project, weights)

    def least_squares(self) -> tuple[Floats, Floats]:
        """The base columns' coefficients under V, and the information about them."""
        fit, working = self.pilot.fit, self.pilot.working
        columns = working.standardise(working.base)
        solved = self._solve(columns, fit.covariance.solve)
        information = solved @ columns.T
        information = (information + information.T) / 2
        root = inverse_root(information)
        return fit.coef + root @ solved @ (working.y - fit.coef @ columns) @ root, information

    def _solve(
        self, rows: Floats, precondition: Callable[[Floats], Floats], weights: Floats | None = None
    ) -> Floats:
        left = rows.copy()
        solution, direction = np.zeros_like(rows), precondition(rows)
        first = lengths = np.einsum("ij,ij->i", left, direction) + 1e-300
        for _ in range(MOST_PASSES):
            image = self._times(direction, weights)
            steps = lengths / (np.einsum("ij,ij->i", direction, image) + 1e-300)
            solution += steps[:, None] * direction
            left -= steps[:, None] * image
            solved, before = precondition(left), lengths
            lengths = np.abs(np.einsum("ij,ij->i", left, solved)) + 1e-300
            if (lengths <= TOLERANCE**2 * first + 1e-299).all():
                break
            direction = solved + (lengths / before)[:, None] * direction
        return solution

    def _with_probes(
        self, probes: Floats, count: int = 1, weights: Floats | None = None
    ) -> tuple[Floats, float]:
        """The response's scores, so many times over, and the probes' share of their variance."""
        working = self.pilot.working
        probes = probes * working.loadings
        solved = self.project(np.vstack([np.tile(working.y, (count, 1)), probes]), weights)
        share = np.vdot(solved[count:], probes) / np.vdot(self.pilot.fit.project(probes), probes)
        return solved[:count], float(share)

    def solved(self) -> "Polygenic":
        probes = np.array(
            [_probe(self.kinship.part(slice(at, None, PROBES))) for at in range(PROBES)]
        )
        (score,), share = self._with_probes(probes)
        return replace(self, score=score, share=share)

    def fitted(self) -> Floats:
        """The part of the standardised response that the fixed columns explain under V."""
        return self.pilot.working.y - self._times(self.score[None])[0]

    def stand_in(self) -> StandIn:
        fit, working = self.pilot.fit, self.pilot.working
        fixed = (fit.explaining @ self.fitted()) @ fit.covariance.times(fit.explaining)
        response, excess = self._stand_in(self.score, self.share)
        return StandIn(response + working.unstandardise(fixed), excess)

    def _stand_in(self, score: Floats, share: float) -> StandIn:
        fit = self.pilot.fit
        response = fit.covariance.times(score) / share
        excess = self._noise(score) * fit.free / (response @ score)
        return StandIn(self.pilot.working.unstandardise(response), float(excess))

    def residuals(self, pearson: Floats) -> Floats:
        """The stand-in for other residuals, on the scale of Pearson's."""
        working = self.pilot.working
        (score,) = self.project(working.standardise(pearson / working.root)[None])
        return self._stand_in(score, self.share).response * working.root

    def leaving_out(self, weights: Floats) -> list[StandIn]:
        """A stand-in for each row of weights, which says how much of each marker is kept."""
        own = weights[evenly(len(weights), PROBES)]
        left_out = (np.flatnonzero(row == row.min()) for row in own)
        probes = np.array([_probe(self.kinship.part(places)) for places in left_out])
        scores, share = self._with_probes(probes, len(weights), np.vstack([weights, own]))
        return [self._stand_in(score, share) for score in scores]


def _probe(kinship: Kinship) -> Floats:
    z = kinship.thinned(SAMPLE).factor()
    return np.random.default_rng(0).choice([-1, 1], len(z)).astype(np.float32) @ z


def add_kinship(pilot: Pilot, kinship: Kinship, job: Job) -> Polygenic | None:
    """The kinship's variance, or None if it has none beside the pilot's effects.

    Newton's step says how the other variances give way to it, and the secant method how far.
    """
    fit, working = pilot.fit, pilot.working
    model = Polygenic(pilot, kinship, job, fit.covariance, 0.0, fit.score)
    sample = kinship.thinned(SAMPLE).factor() * working.loadings
    trace = sum(np.vdot(fit.project(part), part) for part in np.array_split(sample, 8))
    (image,) = model.times_kinship(fit.score[None])
    mean_test = float(image @ fit.score / fit.noise / trace)
    if mean_test < 1 + CLOSE:
        return None
    images = np.vstack([fit.images, image])
    information = fit.project(images) @ images.T / (2 * fit.noise)
    gradient = np.append(fit.gradient, trace * (mean_test - 1) / 2)
    start = np.array([1.0, *fit.ratios, 0.0])
    step = bounded_step(gradient, information, -start)
    if not step[-1] > 0:
        return None
    # The average information counts the kinship's own signal, and so shortens the first step.
    length, last_length, last_miss = mean_test, 0.0, 1 - 1 / mean_test
    for _ in range(MOST_ROUNDS):
        variances = np.maximum(start + length * step, 0.0)
        ratios = variances[1:] / max(variances[0], 0.02)
        model = replace(model, others=fit.covariance.at(ratios[:-1]), ratio=ratios[-1]).solved()
        score = model.score
        of_kinship = (score @ working.y - score @ model.others.times(score)) / model.ratio
        miss = float(1 - model.noise * trace * model.share / of_kinship)
        if abs(miss) < CLOSE or (slope := (miss - last_miss) / (length - last_length)) >= 0:
            break
        last_length, last_miss = length, miss
        length = float(np.clip(length - miss / slope, length / 4, length * 8))
    return model
