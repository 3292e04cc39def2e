"""The estimates of a selected model, under the null model by which it was tested."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.design import TermDesign
from glmselect.candidates.space import Candidates
from glmselect.models.estimation import Estimation
from glmselect.models.null import NullModel
from glmselect.models.sexes import sex_linked
from glmselect.selection.objective import Objective
from glmselect.terms import Model, Term


class Estimated(NamedTuple):
    design: TermDesign
    estimation: Estimation


def estimate_model(objective: Objective, model: Model) -> Estimated:
    problem = objective.problem
    null, candidates = problem.null, problem.candidates
    terms, (columns, fills) = tuple(map(candidates.term, model)), _columns(candidates, model)
    effects = [effect for term in model for effect in candidates.effects(term)]
    if null.sex and sex_linked(candidates.columns, np.array(effects, np.int64)):
        terms = (Term((null.sex.effect,)), *terms)
        columns = np.concatenate([null.sex.columns, columns])
        fills = np.concatenate([null.sex.fills, fills])
    estimation = null.estimate(columns, null.warm_start(objective.fits([model])))
    if estimation.mixed is None and null.on_own_scale and null.regression is not null.data:
        estimation = _as_tested(estimation, null, columns)
    outcome = estimation.outcome
    if outcome.response.declared:
        family = estimation.family.for_prediction(outcome.y, estimation.eta)
        outcome = replace(outcome, response=replace(outcome.response, family=family))
        estimation = replace(estimation, outcome=outcome)
    positions = candidates.columns.positions
    design = TermDesign(problem.covariate_terms, terms, tuple(fills.tolist()), positions)
    return Estimated(design, estimation)


def _as_tested(plain: Estimation, null: NullModel, columns: Floats) -> Estimation:
    """The effects beside all that the tests allow for, with errors from each row's own variance.

    New rows will lack those further columns, so the base is fitted again without them.
    """
    if not len(columns) or plain.separated.any():
        return plain
    effects = np.nan_to_num(null.as_tested().estimate(columns).coef[-len(columns) :])
    outcome, basis = null.outcome, plain.basis.columns
    rest = replace(outcome, offset=outcome.offset + effects @ columns).regression(
        null.basis.columns
    )
    state = plain.plain.state_at(basis @ (rest.base_fit.eta - outcome.offset) / basis.shape[1])
    noise = plain.plain.weighted_gram(np.square(state.score)) / state.noise
    information = plain.information @ np.linalg.pinv(noise) @ plain.information
    return replace(plain, state=state, information=information, maximised=None)


def _columns(candidates: Candidates, model: Model) -> tuple[Floats, Floats]:
    """The model's columns in their own units, and what stands in for each one's missing values."""
    _, first, second = candidates.columns.layout(*candidates.split(np.array(model, np.int64)))
    columns, pairs = candidates.columns.filled_products(first, second), first >= 0
    fills = candidates.columns.centres[second]
    columns[~pairs] += fills[~pairs, None]
    fills[pairs] = columns[pairs].mean(axis=1)  # a filled value is that mean, so it is unchanged
    return columns, fills
