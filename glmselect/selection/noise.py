"""Letting a statistic say what the noise is, once it has seen it beside the strongest terms."""

from dataclasses import replace

from glmselect.contracts.statistic import Statistic
from glmselect.models.null import NullModel
from glmselect.models.problem import Problem
from glmselect.selection.working_set import WorkingSet


def with_noise_model(models: WorkingSet, statistic: Statistic) -> Problem:
    """The problem of these models, with the family and weights under which the statistic tests."""
    problem, outcome = models.problem, models.problem.outcome
    if not models.regression.base_fit.converged:
        return problem
    models.hurried = True  # among relatives, a pass at each step would chase their likeness
    family, precisions, notes = statistic.noise(models)
    models.hurried = False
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
