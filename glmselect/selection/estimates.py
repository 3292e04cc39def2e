"""The estimates of a selected model, allowing for relatives and sex as its tests did."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.design import TermDesign
from glmselect.candidates.store import Pool
from glmselect.models.estimation import Estimation, estimate
from glmselect.models.hypotheses import choose_scale
from glmselect.models.sexes import sex_columns, sex_linked
from glmselect.selection.selector import Run
from glmselect.terms import Term


class Estimated(NamedTuple):
    design: TermDesign
    estimation: Estimation


def estimate_answer(run: Run) -> Estimated:
    problem, candidates, fitter = run.problem, run.problem.candidates, run.objective.fitter
    terms, (chosen, fills) = tuple(map(candidates.term, run.model)), _columns(run)
    effects = [effect for term in run.model for effect in candidates.effects(term)]
    if run.sex and sex_linked(candidates.columns, np.array(effects, np.int64)):
        sex, values, gaps = sex_columns(problem.outcome.data.traits[run.sex])
        terms, chosen = (Term((sex,)), *terms), np.concatenate([values, chosen])
        fills = np.concatenate([gaps, fills])
    eta = fitter.fit([run.model]).eta[0] if fitter.regression is problem.regression else None
    columns = np.concatenate([problem.covariate_values, chosen])
    estimation = estimate(problem.outcome, columns, eta=eta)
    whitening, excess = run.allowance
    if whitening or excess > 1:
        dispersion = choose_scale(estimation, "auto").dispersion  # a fit multiplies by it again
        estimation = estimation.among_relatives(whitening, excess / dispersion)
    positions = candidates.columns.positions
    design = TermDesign(problem.covariate_terms, terms, tuple(fills.tolist()), positions)
    return Estimated(design, estimation)


def _columns(run: Run) -> tuple[Floats, Floats]:
    """The model's columns in their own units, and what stands in for each one's missing values."""
    candidates, fitter = run.problem.candidates, run.objective.fitter
    pool = fitter.pool if fitter.regression.whitening is None else Pool(candidates)
    indices = pool.indices([run.model])[0]
    _, first, second = candidates.columns.layout(*candidates.split(np.array(run.model, np.int64)))
    chosen, pairs = pool.design.columns(indices), first >= 0
    fills = candidates.columns.centres[second]
    chosen[~pairs] += fills[~pairs, None]
    fills[pairs] = chosen[pairs].mean(axis=1)  # a filled value is that mean, so it is unchanged
    return chosen, fills
