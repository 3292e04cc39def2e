"""Runs a search to its end, and confirms the answer against every candidate."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Literal

from glmselect.arrays import Floats
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import TIE, Model, Search
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.job import Job
from glmselect.models.sexes import with_sex
from glmselect.models.structure import Allowance, allow_for_structure, is_genome_wide
from glmselect.problem import Problem
from glmselect.selection.fitter import Fitter
from glmselect.selection.objective import Objective
from glmselect.selection.permutations import null_maxima

MOST_TERMS = 100
#: Whether to allow for relatives and ancestry. "auto" leaves it to the statistic and the data.
Structure = bool | Literal["auto"]


@dataclass(frozen=True, eq=False)
class Run:
    """A finished search."""

    problem: Problem
    statistic: Statistic
    penalty: Penalty
    search: Search
    objective: Objective
    path: list[Model]
    model: Model
    allowance: Allowance
    #: The column of sexes, if the tests allow for it though it is no covariate.
    sex: str | None


class Selector:
    """One problem under one statistic. Its searches share their fits, whatever the penalty."""

    def __init__(
        self, problem: Problem, statistic: Statistic, job: Job, structure: Structure = False
    ) -> None:
        self.problem, self.statistic, self.job = problem, statistic, job
        data, self.sex = with_sex(problem, statistic.allows_for_structure)
        self.fitter = Fitter(problem.candidates, statistic.regression(data), job, problem.pool)
        if structure not in ("auto", True, False):
            raise InputError(f"structure must be 'auto', True or False, not {structure!r}.")
        if structure is True and not len(problem.candidates.columns.panel_columns):
            raise InputError("structure=True needs markers, from which to measure relatedness.")
        automatic = structure == "auto" and statistic.allows_for_structure
        self.allowance = Allowance()
        if structure is True or (automatic and is_genome_wide(problem.candidates)):
            self.fitter, self.allowance = allow_for_structure(self.fitter, structure is True)
        self.measure = statistic.measure(self.fitter).over(self.allowance.excess)

    def objective(
        self, penalty: Penalty, max_terms: int | None = None, hierarchy: bool = False, seed: int = 0
    ) -> Objective:
        space = self.problem.space
        if max_terms is None:
            max_terms = min(MOST_TERMS, max(5, space.n // 4))
        if not isinstance(max_terms, Integral) or max_terms < 0:
            raise InputError(f"max_terms must be a whole number, 0 or more, not {max_terms!r}.")
        penalty = penalty.calibrated(space, lambda permutations: self._null(permutations, seed))
        return Objective(self.fitter, self.measure, penalty, space, max_terms, hierarchy)

    def run(
        self,
        penalty: Penalty,
        search: Search,
        max_terms: int | None = None,
        hierarchy: bool = False,
        seed: int = 0,
    ) -> Run:
        objective = self.objective(penalty, max_terms, hierarchy, seed)
        while True:
            path: list[Model] = [(), *(tuple(sorted(model)) for model in search.explore(objective))]
            best: Model = ()
            for model in path:
                if objective.criterion(model) < objective.criterion(best) - TIE:
                    best = model if objective.allows(model) else best
            if not self._overturned(objective, best, max(path, key=len)):
                outcome = objective, path, best, self.allowance, self.sex
                return Run(self.problem, self.statistic, penalty, search, *outcome)

    def _overturned(self, objective: Objective, best: Model, largest: Model) -> bool:
        """Whether a candidate that the search never saw improves on its answer.

        They are tested beside the terms that nearly entered too, with which one may work in tandem.
        """
        seen = len(self.fitter.pool)
        if not self.fitter.confirm(tuple(sorted({*best, *largest}))):
            return False
        bar = objective.criterion(best) - TIE
        better = [*objective.additions(best, bar=bar), objective.best_swap(best) or ()]
        better += objective.additions(largest)
        return bool(set().union(*better).intersection(self.fitter.pool.terms[seen:].tolist()))

    def _null(self, permutations: int, seed: int) -> Floats:
        work = partial(null_maxima, self.problem, partial(_objective, self.statistic), seed)
        return self.job.replicate(work, permutations, "Permuting")


def _objective(statistic: Statistic, problem: Problem, penalty: Penalty) -> Objective:
    return Selector(problem, statistic, Job()).objective(penalty)
