"""Runs a search to its end, and confirms the answer against every candidate."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from math import inf

from glmselect.arrays import Floats
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import TIE, Search, Weighted
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure, safeguarded
from glmselect.selection.criteria import Gains
from glmselect.selection.limits import Limits
from glmselect.selection.noise import with_noise_model
from glmselect.selection.objective import Objective
from glmselect.selection.permutations import null_maxima
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model, with_terms


@dataclass(frozen=True, eq=False)
class Run:
    """A finished search."""

    statistic: Statistic
    search: Search
    objective: Objective
    path: list[Model]
    model: Model
    #: The weights that the search gave to models, if it gave any.
    weights: dict[Model, float]

    @property
    def problem(self) -> Problem:
        return self.objective.problem


class Selector:
    """One problem under one statistic. Its searches share their fits, whatever the penalty."""

    @classmethod
    def of(cls, problem: Problem, statistic: Statistic, structure: Structure) -> "Selector":
        plain = WorkingSet(problem)
        problem = safeguarded(with_noise_model(plain, statistic, structure), statistic, structure)
        if problem.null.regression is not plain.regression:
            return cls(problem, statistic)
        plain.problem = problem  # its fits and passes still hold
        return cls(problem, statistic, plain)

    def __init__(
        self, problem: Problem, statistic: Statistic, working_set: WorkingSet | None = None
    ) -> None:
        """The problem has its safeguards already."""
        self.problem, self.statistic = problem, statistic
        self._working_set = working_set or WorkingSet(self.problem)
        self.gains = Gains(statistic, self._working_set)

    def calibrate(self, penalty: Penalty, seed: int) -> Penalty:
        """The penalty for this data, which `objective` and `run` take."""
        return penalty.calibrated(self.problem.space, partial(self._permute, seed))

    def objective(
        self, penalty: Penalty, max_terms: int | None = None, hierarchy: bool = False, seed: int = 0
    ) -> Objective:
        limits = Limits.of(self.problem, max_terms, hierarchy)
        return Objective(self._working_set, self.gains, penalty, limits, seed)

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
            path, weights = _explore(search, objective)
            best: Model = ()
            for model in path:
                improves = objective.criterion(model) < objective.criterion(best) - TIE
                if improves and objective.allows(model):
                    best = model
            if not _overturned(objective, best, max(path, key=len)):
                return Run(self.statistic, search, objective, path, best, weights)

    def _permute(self, seed: int, permutations: int) -> Floats:
        work = partial(null_maxima, self.problem, self.statistic, seed)
        return self.problem.job.replicate(work, permutations, "Permuting")


def _explore(search: Search, objective: Objective) -> tuple[list[Model], dict[Model, float]]:
    """The search's path and weights. A weighted model is on the path if it is the best so far."""
    path: list[Model] = [()]
    weights: dict[Model, float] = defaultdict(float)
    least = 0.0
    for step in search.explore(objective):
        if not isinstance(step, Weighted):
            if step and isinstance(step[0], tuple):
                raise InputError(f"The search {search} must yield a weight as Weighted(model, w).")
            path.append(tuple(sorted(step)))
            continue
        if not 0 <= step.weight < inf:
            raise InputError(f"The search {search} gave a model the weight {step.weight}.")
        model = tuple(sorted(step.model))
        if objective.allows(model):
            weights[model] += float(step.weight)
            if objective.criterion(model) < least - TIE:
                least = objective.criterion(model)
                path.append(model)
    if weights and not any(weights.values()):
        raise InputError(f"The search {search} gave every model a weight of 0.")
    return path, {model: weight for model, weight in weights.items() if weight}


def _overturned(objective: Objective, best: Model, largest: Model) -> bool:
    """Whether a candidate that the search never saw improves on its answer.

    They are tested beside the terms that nearly entered too, with which one may work in tandem.
    """
    store = objective.working_set.store
    seen = len(store)
    if not objective.working_set.confirm(with_terms(best, *largest)):
        return False
    better = objective.additions(best, below=objective.criterion(best) - TIE)
    better += [objective.best_swap(best) or (), *objective.additions(largest)]
    return bool(set().union(*better).intersection(store.terms[seen:].tolist()))
