"""Runs a search to its end, and confirms the answer against every candidate."""

from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import TIE, Model, Search
from glmselect.contracts.statistic import Statistic
from glmselect.engine.fitter import Fitter
from glmselect.engine.objective import Objective
from glmselect.engine.problem import Problem
from glmselect.errors import InputError
from glmselect.job import Job

MOST_TERMS = 100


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


class Selector:
    """One problem under one statistic. Its searches share their fits, whatever the penalty."""

    def __init__(self, problem: Problem, statistic: Statistic, job: Job) -> None:
        self.problem, self.statistic, self.job = problem, statistic, job
        self.fitter = Fitter(problem.candidates, statistic.regression(problem.regression), job)
        self.measure = statistic.measure(self.fitter)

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
                return Run(self.problem, self.statistic, penalty, search, objective, path, best)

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
        """The best main effect and pair when individuals swap genotypes within their strata."""
        problem, data = self.problem, self.problem.regression
        rng, strata = np.random.default_rng(seed), permutation_strata(problem)
        grouped, maxima = np.argsort(strata, kind="stable"), np.zeros((permutations, 2))
        for number in range(permutations):
            order = np.empty_like(grouped)
            order[grouped] = np.lexsort((rng.random(len(strata)), strata))
            shuffled = replace(
                data,
                family=problem.outcome.response.family.for_data(data.y[order], data.weights[order]),
                y=data.y[order],
                weights=data.weights[order],
                offset=data.offset[order],
                base=np.ascontiguousarray(data.base[:, order]),
            )
            null = Selector(replace(problem, regression=shuffled), self.statistic, Job())
            for pairs in range(1 + bool(problem.space.pairs)):
                objective = null.objective(_OneKind(bool(pairs)))
                best = objective.best_addition(())
                maxima[number, pairs] = objective.statistic(best) if best else 0.0
            self.job.progress("Permuting", number + 1, permutations)
        return maxima


@dataclass(frozen=True)
class _OneKind(Penalty):
    """Main effects are free and pairs are ruled out, or the reverse. Extra columns cost log n."""

    pairs: bool

    def cost(self, size, space):  # type: ignore[no-untyped-def]
        if size.mains if self.pairs else size.pairs:
            return np.inf
        return (size.columns - size.mains - size.pairs) * np.log(space.n)


def permutation_strata(problem: Problem) -> Ints:
    """Groups within which individuals are exchangeable: alike in X group and in missing calls."""
    columns = problem.candidates.columns
    strata = np.zeros(problem.space.n, np.int64)
    for stratum in columns.panel.strata(columns.panel_columns):
        strata = strata * len(stratum) + stratum.rank("dense").to_numpy()
    if (share := problem.regression.filled_share) is not None:
        # A jump in the share of missing calls marks a group that was typed differently.
        ordered = np.sort(share)
        edges = ordered[1:][np.diff(ordered) > 0.05]
        strata = strata * (len(edges) + 1) + np.searchsorted(edges, share, "right")
    return strata
