"""Letting a statistic say what the noise is, once it has seen it beside the strongest terms."""

from dataclasses import replace

from glmselect.contracts.statistic import Statistic
from glmselect.models.null import NullModel
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure
from glmselect.selection.working_set import WorkingSet


def with_noise_model(models: WorkingSet, statistic: Statistic, structure: Structure) -> Problem:
    """The problem of these models, with the family and weights under which the statistic tests."""
    problem, outcome = models.problem, models.problem.outcome
    if not models.regression.base_fit.converged:
        return problem
    models.hurried = True  # among relatives, a pass at each step would chase their likeness
    family, precisions, notes, is_slight = statistic.noise(models)
    models.hurried = False
    # Among relatives much of the residuals' shape is the polygenes', so a slight one buys nothing.
    # With pairs the scale matters however slightly it bends, or a product would make up for it.
    if is_slight and not problem.space.pairs and _has_relatives(problem, structure):
        return problem
    if family is not models.regression.family:
        declared = outcome.response.family
        response = replace(outcome.response, family=family, declared=declared)
        outcome = replace(outcome, response=response)
        change = f"The noise may not be that of {declared.name}, so the model that is tested is"
        notes = (f"{change} {family.name}.", *notes)
    if precisions is not None:
        outcome = replace(outcome, weights=outcome.weights * precisions)
    if outcome is problem.outcome:
        return problem
    share = problem.null.data.filled_share
    null = NullModel.of(outcome, problem.null.covariates, filled_share=share)
    return problem.with_null(null).with_remarks(notes) if null.data.base_fit.converged else problem


def _has_relatives(problem: Problem, structure: Structure) -> bool:
    shared = problem.dependence.shared(structure, problem.null, lambda: problem.marginal)
    return shared.relatives is not None
