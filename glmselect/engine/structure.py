"""Relatives and ancestry: measuring how far they inflate the tests, and a mixed model if they do.

The random effect's covariance is the kinship of the markers. Its size is estimated beside the
strongest loci, which would otherwise pass for heritable background.
"""

from dataclasses import replace
from math import log

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.family import Family
from glmselect.data import kinship
from glmselect.data.candidates import Candidates
from glmselect.engine.fitter import Fitter
from glmselect.engine.registry import registry
from glmselect.engine.sweep import score_tests
from glmselect.job import Job
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import inverse_root, whiten
from glmselect.numerics.mixed import RandomEffect, Whitening
from glmselect.numerics.screen import score_gains

GENOME_WIDE = 1000  # markers, below which a median says little about inflation
RANK = 800
MEDIAN = 0.4549364  # of chi-square with one degree of freedom
MOST_PILOTS = 12
#: The likelihood ratio at which the random effect is kept (p = 0.05, on the boundary).
EVIDENCE = 2.7


def is_genome_wide(candidates: Candidates) -> bool:
    """Whether the candidates are many SNPs. A cross has no structure but its design."""
    columns = candidates.columns
    count = len(columns.panel_columns)
    if count < GENOME_WIDE or columns.panel.centred:
        return False
    if columns.panel.map is not None:
        return True
    sample = columns.raw(np.linspace(0, count - 1, 50).astype(int))
    return not columns.sparse and sum([_is_genotype(each[~np.isnan(each)]) for each in sample]) > 35


def _is_genotype(values: Floats) -> bool:
    """Three values in any units, or doses that lie mostly near 0, 1 and 2."""
    if len(np.unique(values[:500])) <= 3:
        return True
    return bool(
        values.min() >= 0
        and values.max() <= 2
        and np.mean(abs(values - values.round()) < 0.1) > 0.6
    )


def inflation(fitter: Fitter) -> float:
    """The median score test, over what it would be if no marker mattered."""
    base, tests = fitter.base, fitter.marginal
    noise = np.square(base.score).sum() / base.weight.sum() * len(base.score)
    noise /= len(base.score) - len(base.coef)
    return (
        float(np.median(tests.gain[tests.gain > 0]) / noise / MEDIAN) if tests.gain.any() else 1.0
    )


def allow_for_structure(fitter: Fitter, always: bool) -> Fitter:
    """The fitter of a mixed model if the tests are inflated, and otherwise the same one."""
    candidates, job, before = fitter.candidates, fitter.job, inflation(fitter)
    measured = f"The median test is {before:.2f} times its null value"
    if before < 1 + max(0.05, 12 / np.sqrt(len(candidates.mains))) and not always:
        fitter.notes.append(f"{measured}, so relatives and ancestry need no allowance.")
        return fitter
    regression = _mixed(candidates, fitter.regression, job)
    if regression is None:
        fitter.notes.append(f"{measured}, but beyond the strongest loci kinship explains nothing.")
        return fitter
    mixed = Fitter(candidates, regression, job)
    mixed.notes.append(
        f"{measured}, as among relatives or mixed ancestries. So the tests come from a mixed model "
        f"with the markers' kinship, where it is {inflation(mixed):.2f}. A selection's estimates, "
        "their errors and its predictions do not."
    )
    return mixed


def _mixed(candidates: Candidates, data: Regression, job: Job) -> Regression | None:
    """The working data of the pilot fit, whitened: one least-squares problem for every model."""
    columns, source = candidates.columns, candidates.columns.panel.source
    sizes, vectors = kinship.components(source, min(RANK, len(data.y) - 1), 2, job)
    factor = vectors * np.sqrt(np.maximum(sizes - max(sizes[-1], 0) / 2, 0))[:, None]
    scaled = not (getattr(data.family, "binary", False) and (data.weights == 1).all())
    bar, pilots = 2 * log(len(candidates.mains)) + 4, np.empty((0, len(data.y)))
    effect, state = None, data.base_fit
    while True:
        model = np.vstack([data.base, pilots])
        weight = np.maximum(state.weight, 1e-8 * state.weight.mean())
        working = state.eta - data.offset + state.score / weight
        if effect is None or not data.family.quadratic:
            effect = RandomEffect(factor, weight)
        whitening, evidence = effect.fit(working, model, scaled)
        if evidence < EVIDENCE:
            return None
        best, gain = _best_column(candidates, whitening, working, model, job)
        if gain < bar or len(pilots) == MOST_PILOTS:
            break
        pilots = np.vstack([pilots, columns.deviations(best)])
        state = replace(data, base=whiten(np.vstack([data.base[1:], pilots])).columns).base_fit
    sample = kinship.standardised(source, kinship.common_markers(source, 200))
    share = np.sum(whitening.apply(sample) ** 2, axis=1) / (sample**2 @ whitening.weights)
    ones = np.ones(len(working))
    return Regression(
        registry().find(Family.kind, "gaussian")(),
        whitening.apply(working),
        ones,
        0 * ones,
        whiten(whitening.apply(data.base), intercept=False).columns,
        notes=data.notes,
        whitening=replace(whitening, share=float(np.median(share))),
    )


def _best_column(
    candidates: Candidates, whitening: Whitening, working: Floats, model: Floats, job: Job
) -> tuple[Ints, float]:
    """The column with the largest mixed-model score test, given those of `model`."""
    basis, residuals = whitening.apply(model), whitening.apply(working)
    basis = inverse_root(basis @ basis.T) @ basis
    residuals -= residuals @ basis.T @ basis
    columns = candidates.columns
    rough = score_tests(columns, whitening.back(residuals[None]), whitening.weights, job).gain
    leaders = np.argsort(-rough)[:100]
    z = whitening.apply(columns.deviations(leaders))
    gains = score_gains(z @ residuals, np.square(z).sum(axis=1), basis @ z.T)[0]
    return leaders[[gains.argmax()]], float(gains.max())
