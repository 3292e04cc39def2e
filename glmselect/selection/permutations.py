"""What the best candidate gains when every real effect has been shuffled away."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.penalty import Penalty, Size, Space
from glmselect.problem import Problem
from glmselect.selection.objective import Objective


def null_maxima(
    problem: Problem,
    objective_of: Callable[[Problem, Penalty], Objective],
    seed: int,
    numbers: Sequence[int],
) -> Floats:
    """The best main effect and pair when individuals swap genotypes within their strata."""
    data, strata = problem.regression, permutation_strata(problem)
    grouped, maxima = np.argsort(strata, kind="stable"), np.zeros((len(numbers), 2))
    for row, number in zip(maxima, numbers):
        order = np.empty_like(grouped)
        order[grouped] = np.lexsort(
            (np.random.default_rng([seed, number]).random(len(strata)), strata)
        )
        shuffled = replace(
            data,
            family=problem.outcome.response.family.for_data(data.y[order], data.weights[order]),
            y=data.y[order],
            weights=data.weights[order],
            offset=data.offset[order],
            base=np.ascontiguousarray(data.base[:, order]),
        )
        objective = objective_of(replace(problem, regression=shuffled), _OneKind(False))
        for pairs in range(1 + bool(problem.space.pairs)):
            objective = objective.under(_OneKind(bool(pairs)))
            best = objective.best_addition(())
            row[pairs] = objective.statistic(best) if best else 0.0
    return maxima


@dataclass(frozen=True)
class _OneKind(Penalty):
    """Main effects are free and pairs are ruled out, or the reverse. Extra columns cost log n."""

    pairs: bool

    def cost(self, size: Size, space: Space) -> float:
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
