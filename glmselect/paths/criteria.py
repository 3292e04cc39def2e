"""Choosing lambda by a criterion, in place of cross-validation."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.penalty import Penalty
from glmselect.errors import InputError
from glmselect.paths.solving import Solved
from glmselect.selection.selector import Selector


def criteria_along(selector: Selector, solved: Solved, penalty: Penalty, seed: int) -> Floats:
    """The criterion of each lambda's variables, refitted without shrinkage."""
    problem = selector.problem
    objective = selector.objective(selector.calibrate(penalty, seed), seed=seed)
    first = problem.candidates.originals
    effects = np.array(
        [first.get(e, e) for e in problem.candidates.columns.owners[solved.columns].tolist()]
    )
    criteria = np.full(len(solved.coef), np.nan)
    near: tuple[int, ...] = ()
    for place, coef in enumerate(solved.coef):
        model = tuple(np.unique(effects[coef != 0]).tolist())
        if objective.allows(model):
            criteria[place], near = objective.criteria([model], near)[0], model
    if np.isnan(criteria).all():
        raise InputError("Every lambda keeps too many variables for `penalty`. Add larger ones.")
    return criteria
