"""What every test allows for, whichever verb makes it and whichever statistic judges it."""

from dataclasses import replace
from typing import Literal

from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.models.problem import Problem
from glmselect.models.relatedness import allow_for_relatives, is_genome_wide
from glmselect.models.sexes import allow_for_sex

#: Whether to allow for relatives and ancestry. "auto" leaves it to the data.
Structure = bool | Literal["auto"]


def safeguarded(problem: Problem, statistic: Statistic, structure: Structure = "auto") -> Problem:
    """The problem with the null model against which this statistic is to test."""
    if structure not in ("auto", True, False):
        raise InputError(f"structure must be 'auto', True or False, not {structure!r}.")
    columns = problem.candidates.columns
    if structure is True and not len(columns.panel_columns):
        raise InputError("structure=True needs markers, from which to measure relatedness.")
    null = allow_for_sex(problem.null, columns, statistic.allows_for_structure)
    problem = problem.with_null(replace(null, statistic=statistic))
    if not problem.null.regression.base_fit.converged:
        raise InputError(
            "The base model (intercept, covariates and offset) did not converge. "
            "Check that the offset is on the scale of the link, such as log(exposure)."
        )
    automatic = structure == "auto" and statistic.allows_for_structure
    if structure is True or (automatic and is_genome_wide(columns)):
        return allow_for_relatives(problem, always=structure is True)
    return problem
