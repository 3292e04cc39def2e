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
from glmselect.numerics.linear import inverse_root
from glmselect.selection.objective import Objective
from glmselect.terms import Model, Term, without

#: How many times what least squares would make of a term's gain its Wald test may be.
MOST_WALD = 2.0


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
    if estimation.mixed is None and estimation.plain.redescending and model:
        estimation = _within_gains(estimation, objective, model)
    outcome = estimation.outcome
    if outcome.response.declared:
        family = estimation.family.for_prediction(outcome.y, estimation.eta)
        outcome = replace(outcome, response=replace(outcome.response, family=family))
        estimation = replace(estimation, outcome=outcome)
    positions = candidates.columns.positions
    design = TermDesign(problem.covariate_terms, terms, tuple(fills.tolist()), positions)
    return Estimated(design, estimation)


def _within_gains(estimation: Estimation, objective: Objective, model: Model) -> Estimation:
    """Errors under which no term's Wald test is far above its gain.

    Heavy tails can give a sharp peak beside another, nearly as high, at which the term is absent.
    """
    n, basis = len(estimation.eta), estimation.basis.columns
    widths = np.array([objective.width((term,)) for term in model])
    places = len(estimation.coef) - widths.sum() + np.cumsum(widths) - widths
    root = inverse_root(estimation.information)
    covariance, is_changed = root.T @ root, False
    for term, place in zip(np.array(model)[widths == 1].tolist(), places[widths == 1]):
        gain = objective.statistic(model) - objective.statistic(without(model, term))
        most = MOST_WALD * n * np.expm1(np.clip(gain / n, 1e-3, 50))
        lacking = estimation.coef[place] ** 2 / most - estimation.covariance[place, place]
        if lacking > 0:
            column = estimation.design[place]
            direction = basis @ (column - column.mean()) / n
            covariance, is_changed = covariance + lacking * np.outer(direction, direction), True
    if not is_changed or estimation.separated.any():
        return estimation
    return replace(estimation, information=np.linalg.pinv(covariance, hermitian=True))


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
