"""What every test allows for, whichever verb makes it and whichever statistic judges it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.models.mixed.choosing import Choice
from glmselect.models.mixed.dependence import Structure
from glmselect.models.mixed.marginal import Part, marginal_models
from glmselect.models.problem import Problem
from glmselect.models.sexes import allow_for_sex

__all__ = ["Structure", "safeguarded", "safeguarded_parts"]


def safeguarded(problem: Problem, statistic: Statistic, structure: Structure = "auto") -> Problem:
    """The problem with the null model against which this statistic is to judge models."""
    problem, choice = _prepared(problem, statistic, structure)
    return problem.with_null(choice.model(choice.best)) if choice else problem


def safeguarded_parts(
    problem: Problem, statistic: Statistic, structure: Structure
) -> Iterator[tuple[Problem, Part]]:
    """The same for tests of one variable at a time: sets of effects, each with its own problem."""
    problem, choice = _prepared(problem, statistic, structure)
    if choice is None:
        yield problem, Part(np.ones(problem.candidates.count, bool), problem.null)
        return
    for part in marginal_models(choice):
        yield problem.of_effects(part.effects).with_null(part.null), part


def _prepared(
    problem: Problem, statistic: Statistic, structure: Structure
) -> tuple[Problem, Choice | None]:
    null = allow_for_sex(problem.null, problem.candidates.columns, statistic.allows_for_structure)
    problem = problem.with_null(replace(null, statistic=statistic))
    if not problem.null.regression.base_fit.converged:
        raise InputError(
            "The base model (intercept, covariates and offset) did not converge. "
            "Check that the offset is on the scale of the link, such as log(exposure)."
        )
    if structure == "auto" and not statistic.allows_for_structure:
        structure = False
    shared = problem.dependence.shared(structure, problem.null, lambda: problem.marginal)
    problem = problem.with_remarks(shared.notes)
    if not shared:
        return problem, None
    return problem, Choice(problem.null, shared, problem.candidates.columns, problem.job)
