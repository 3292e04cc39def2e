"""Letting a statistic choose the family, once it has seen the noise beside the strongest terms."""

from dataclasses import replace

from glmselect.contracts.statistic import Statistic
from glmselect.models.null import NullModel
from glmselect.models.problem import Problem
from glmselect.selection.working_set import WorkingSet


def with_noise_model(models: WorkingSet, statistic: Statistic) -> Problem:
    """The problem of these models, with the family under which the statistic tests."""
    problem, outcome = models.problem, models.problem.outcome
    if not models.regression.base_fit.converged:
        return problem
    models.hurried = True  # among relatives, a pass at each step would chase their likeness
    family = statistic.family(models)
    models.hurried = False
    if family is models.regression.family:
        return problem
    response = replace(outcome.response, family=family, declared=outcome.response.family)
    null = NullModel.of(
        replace(outcome, response=response),
        problem.null.covariates,
        filled_share=problem.null.data.filled_share,
    )
    if not null.data.base_fit.converged:
        return problem
    declared = outcome.response.family.name
    note = f"The noise may not be that of {declared}, so the model that is tested is {family.name}."
    return problem.with_null(null).with_remarks((note,))
