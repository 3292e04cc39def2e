"""Relatives and ancestry: measuring how far they inflate the tests, and a mixed model if they do.

The random effect's covariance is the kinship of the markers. Its size is estimated beside the
strongest loci, which would otherwise pass for heritable background. Only the main directions of
kinship are modelled, so what inflation the rest may cause is divided out (genomic control).
"""

from dataclasses import fields, replace
from math import log

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.scores import ScoreVectors, score_tests
from glmselect.candidates.space import Candidates
from glmselect.genetics import kinship
from glmselect.job import Job
from glmselect.models.mixed import InflatedModel, MixedModel, working_weights
from glmselect.models.null import NullModel
from glmselect.models.problem import Problem
from glmselect.models.response import default_family
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import inverse_root, whiten
from glmselect.numerics.mixed import RandomEffect, Whitening
from glmselect.numerics.screen import ALIASED, score_gains
from glmselect.sources.base import ColumnSource

GENOME_WIDE = 1000  # markers, below which a median says little about inflation
RANK = 800
MEDIAN = 0.4549364  # of chi-square with one degree of freedom
MOST_PILOTS = 12
#: The likelihood ratio at which the random effect is kept (p = 0.05, on the boundary).
EVIDENCE = 2.7
#: Directions that hold this share of the kinship leave nothing that could inflate the tests.
COMPLETE = 0.9


def is_genome_wide(columns: Columns) -> bool:
    markers = columns.panel_columns
    return len(markers) >= GENOME_WIDE and columns.panel.shows_relatedness(markers)


def inflation(state: State, gains: Floats) -> float:
    """The median of the score tests at this fit, over what it would be if no marker mattered."""
    n = len(state.score)
    noise = state.noise * n / (n - len(state.coef))
    return float(np.median(gains[gains > 0]) / noise / MEDIAN) if gains.any() else 1.0


def allow_for_relatives(problem: Problem, always: bool) -> Problem:
    """The problem under a mixed model, if its tests are inflated or `always`."""
    candidates, null, job = problem.candidates, problem.null, problem.job
    data = null.regression
    before = inflation(data.base_fit, problem.marginal.gain)
    note = f"The median test is {before:.2f} times its null value"
    if before < 1 + max(0.05, 12 / np.sqrt(len(candidates.mains))) and not always:
        return problem.with_remark(f"{note}, so relatives and ancestry need no allowance.")
    source, n = candidates.columns.panel.source, len(data.y)
    sizes, vectors = kinship.components(source, min(RANK, n - 1), 2, job)
    whitening, pilot = _pilot(candidates, data, _factor(sizes, vectors), job)
    shared = {field.name: getattr(null, field.name) for field in fields(NullModel)}
    if whitening is None:
        tests = score_tests(candidates.columns, null.score_vectors(pilot.base_fit, pilot.base), job)
        after, model = inflation(pilot.base_fit, tests.gain), InflatedModel(**shared)
        note += ", but beyond the strongest loci kinship explains nothing."
    else:
        whitening = replace(whitening, share=_typical_share(whitening, source))
        whitened = _whitened(data, pilot.base_fit, whitening)
        model = MixedModel(**shared, whitening=whitening, whitened=whitened, independent=null)
        problem = problem.with_null(model)
        after = inflation(whitened.base_fit, problem.marginal.gain)
        note += (
            ", as among relatives or mixed ancestries. So tests and estimates come from a mixed "
            f"model with the markers' kinship, where it is {after:.2f}."
        )
    if after > 1 and sizes.sum() < COMPLETE * n and len(sizes) == RANK:
        problem = problem.with_null(replace(model, excess=after))
        note += f" The tests are divided by the {after:.2f} that is left, and errors allow for it."
    return problem.with_remark(note)


def _factor(sizes: Floats, vectors: Floats) -> Floats:
    """F, with F'F the kinship. Its last row is the part that all share, which centring took away.

    That changes no test, but without it the intercept would seem known beyond these few families.
    """
    factor = vectors * np.sqrt(np.maximum(sizes - max(sizes[-1], 0) / 2, 0))[:, None]
    some = factor[:, np.random.default_rng(0).permutation(factor.shape[1])[:2000]]
    shared = max(-np.median(some.T @ some), 0.0)  # the typical pair is unrelated
    return np.vstack([factor, np.full(factor.shape[1], np.sqrt(shared))])


def _working(data: Regression, state: State) -> tuple[Floats, Floats]:
    """The response and weights of the least-squares problem that matches this fit."""
    weight = np.maximum(working_weights(data, state), 1e-8 * state.weight.mean())
    return state.eta - data.offset + state.score / weight, weight


def _pilot(
    candidates: Candidates, data: Regression, factor: Floats, job: Job
) -> tuple[Whitening | None, Regression]:
    """The regression on the strongest loci, and the random effect beside them if there is one."""
    scaled = not (getattr(data.family, "binary", False) and (data.weights == 1).all())
    bar, pilot, effect = 2 * log(len(candidates.mains)) + 4, data, None
    for pilots in range(MOST_PILOTS + 1):
        working, weight = _working(pilot, pilot.base_fit)
        if effect is None or not data.family.quadratic:
            effect = RandomEffect(factor, weight)
        whitening, evidence = effect.fit(working, pilot.base, scaled)
        if evidence < EVIDENCE:
            return None, pilot
        best, gain = _best_column(candidates, whitening, working, pilot.base, job)
        if gain < bar or pilots == MOST_PILOTS:
            break
        pilot = pilot.widened(candidates.columns.deviations(best)[0])
    return whitening, pilot


def _typical_share(whitening: Whitening, source: ColumnSource) -> float:
    """The share of a marker's sum of squares that whitening leaves."""
    sample = kinship.standardised(source, kinship.common_markers(source, 200))
    shares = np.sum(whitening.apply(sample) ** 2, axis=1) / (sample**2 @ whitening.weights)
    return float(np.median(shares))


def _whitened(data: Regression, pilot: State, whitening: Whitening) -> Regression:
    """The working data of the pilot fit, whitened: one least-squares problem for every model."""
    ones = np.ones(len(data.y))
    return Regression(
        default_family("least_squares"),
        whitening.apply(_working(data, pilot)[0]),
        ones,
        0 * ones,
        whiten(whitening.apply(data.base), intercept=False).columns,
        notes=data.notes,
    )


def _best_column(
    candidates: Candidates, whitening: Whitening, working: Floats, model: Floats, job: Job
) -> tuple[Ints, float]:
    """The column with the largest mixed-model score test, given those of `model`."""
    basis, residuals = whitening.apply(model), whitening.apply(working)
    basis = inverse_root(basis @ basis.T) @ basis
    residuals -= residuals @ basis.T @ basis
    columns = candidates.columns
    at = ScoreVectors(whitening.back(residuals[None]), whitening.weights)
    rough = score_tests(columns, at, job).gain
    leaders = np.argsort(-rough)[:100]
    z = whitening.apply(columns.deviations(leaders))
    gains = score_gains(z @ residuals, np.square(z).sum(axis=1), basis @ z.T, ALIASED)[0]
    return leaders[[gains.argmax()]], float(gains.max())
