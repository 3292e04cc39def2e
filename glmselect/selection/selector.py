"""Runs a search to its end, and confirms the answer against every candidate."""

from functools import partial

from glmselect.arrays import Floats
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import TIE, Sampler, Search, Weighted
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure, safeguarded
from glmselect.selection.criteria import Gains
from glmselect.selection.limits import Limits
from glmselect.selection.noise import with_noise_model
from glmselect.selection.objective import Objective
from glmselect.selection.permutations import null_maxima
from glmselect.selection.posterior import Posterior
from glmselect.selection.runs import Run, default_search
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model, with_terms

#: The best of a search's weighted models is sought among so many of the heaviest.
LIKELIEST = 200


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
        search: Search | None,
        max_terms: int | None = None,
        hierarchy: bool = False,
        seed: int = 0,
        window: float | None = None,
    ) -> Run:
        search = search or default_search(penalty)
        objective = self.objective(penalty, max_terms, hierarchy, seed)
        confirmed = None
        while True:
            path, posterior = _explore(search, objective)
            best: Model = ()
            for model in path:
                improves = objective.criterion(model) < objective.criterion(best) - TIE
                if improves and objective.allows(model):
                    best = model
            # A sampler explores the weaker terms itself, so one pass beside an answer is enough.
            is_settled = isinstance(search, Sampler) and best == confirmed
            confirmed = best
            if is_settled or not _overturned(objective, best, max(path, key=len)):
                return Run.of(self.statistic, search, objective, path, best, window, posterior)

    def _permute(self, seed: int, permutations: int) -> Floats:
        work = partial(null_maxima, self.problem, self.statistic, seed)
        return self.problem.job.replicate(work, permutations, "Permuting")


def _explore(search: Search, objective: Objective) -> tuple[list[Model], Posterior | None]:
    """The search's path and any posterior, whose best model is then on the path."""
    path: list[Model] = [()]
    weighted = []
    for step in search.explore(objective):
        if isinstance(step, Weighted):
            weighted.append(step)
        elif step and isinstance(step[0], tuple):
            raise InputError(f"The search {search} must yield a weight as Weighted(model, w).")
        else:
            path.append(tuple(sorted(step)))
    if not weighted:
        return path, None
    posterior = Posterior.of(weighted, search, objective.limits)
    likeliest = posterior.models[:LIKELIEST]
    best = min(zip(objective.criteria(likeliest), likeliest))[1]
    return (path if best in path else [*path, best]), posterior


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
