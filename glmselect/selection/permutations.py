"""What the best candidate gains when every real effect has been shuffled away."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.penalty import Penalty, Size, Space
from glmselect.contracts.statistic import Statistic
from glmselect.job import Job
from glmselect.models.problem import Problem
from glmselect.selection.criteria import Gains
from glmselect.selection.limits import Limits
from glmselect.selection.objective import Objective
from glmselect.selection.working_set import WorkingSet


def null_maxima(
    problem: Problem, statistic: Statistic, seed: int, numbers: Sequence[int]
) -> Floats:
    """The best main effect and pair when individuals swap genotypes within their strata.

    Each is the statistic with its prior allowed for, as it would be in a selection.
    """
    strata, limits = permutation_strata(problem), Limits.of(problem, None, False)
    grouped, maxima = np.argsort(strata, kind="stable"), np.zeros((len(numbers), 2))
    for row, number in zip(maxima, numbers):
        order, rng = np.empty_like(grouped), np.random.default_rng([seed, number])
        order[grouped] = np.lexsort((rng.random(len(strata)), strata))
        models = WorkingSet(replace(problem, null=problem.null.shuffled(order), job=Job()))
        gains = Gains(statistic, models)
        for pairs in (False, True) if problem.space.pairs else (False,):
            objective = Objective(models, gains, _OneKind(pairs), limits, seed)
            if best := objective.best_addition(()):
                prior = problem.candidates.log_prior(np.array(best)).item()
                row[int(pairs)] = objective.statistic(best) + 2 * prior
    return maxima


@dataclass(frozen=True)
class _OneKind(Penalty):
    """Main effects are free and pairs are ruled out, or the reverse. Extra columns cost log n."""

    pairs: bool

    def cost(self, size: Size, space: Space) -> float:
        ruled_out = size.mains if self.pairs else size.pairs
        if ruled_out:
            return np.inf
        return (size.columns - size.mains - size.pairs) * np.log(space.n)


def permutation_strata(problem: Problem) -> Ints:
    """Groups within which individuals are exchangeable: alike in X group and in missing calls."""
    columns = problem.candidates.columns
    strata = np.zeros(problem.space.n, np.int64)
    for stratum in columns.panel.strata(columns.panel_columns):
        strata = strata * len(stratum) + stratum.rank("dense").to_numpy()
    if (share := problem.null.data.filled_share) is not None:
        # A jump in the share of missing calls marks a group that was typed differently.
        ordered = np.sort(share)
        edges = ordered[1:][np.diff(ordered) > 0.05]
        strata = strata * (len(edges) + 1) + np.searchsorted(edges, share, "right")
    return strata
