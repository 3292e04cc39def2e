"""The default search: the best model, and then a sample of the posterior around it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from glmselect.plugin import (
    Floats,
    Ints,
    Model,
    Objective,
    Sampler,
    Weighted,
    option,
)
from glmselect_builtin.bayes.chain import Walk
from glmselect_builtin.searches import Deep

CHAINS = 16
#: Each chain's steps before precision is first checked, and those of them that are left out.
FIRST_STEPS, BURN_IN = 24, 6
#: The sweeps in a step.
SWEEPS = 2
#: With fewer candidates than this draws cost less, so the aim falls, to this share of `error`.
MANY, FINEST = 100, 0.4
#: Precision is checked for this many of the terms that are least certain.
WATCHED = 20
#: An approximation whose errors spread less than this changes no probability by much over 0.01.
CLOSE = 0.5
#: The chains start again from a model whose criterion is this much better, up to so many times.
BETTER, MOST_STARTS = 4.0, 4


@dataclass(frozen=True)
class Posterior(Sampler):
    """Sample models by their probability, and report each signal that is probable."""

    name = "posterior"

    error: float = option(0.025, "The standard error that a probability may have", above=0, below=1)
    draws: int = option(20_000, "The most models that may be drawn to reach it", above=0)

    def explore(self, objective: Objective) -> Iterator[Model | Weighted]:
        return Deep().explore(objective)

    def weigh(self, objective: Objective, best: Model) -> Iterator[Weighted]:
        chains = _started(objective, best)
        count = objective.space.mains + objective.space.pairs
        aim = self.error * float(np.clip(np.sqrt(count / MANY), FINEST, 1.0))
        while (error := chains.largest_error()) > aim and chains.count < self.draws:
            wanted = chains.count * min(1.1 * (error / aim) ** 2, 2.0)
            chains.run(ceil((min(wanted, self.draws) - chains.count) / CHAINS))
        if error > self.error:
            objective.remark(
                f"After {chains.count:,} draws a probability may still have a standard error of "
                f"{error:.2g}. Allow more, as in search='posterior(draws={4 * self.draws})'."
            )
        return (Weighted(*visits) for visits in Counter(chains.models()).items())


def _started(objective: Objective, best: Model) -> "Chains":
    """Chains around the best model that they can find, which have made their first steps."""
    rng = objective.random()
    for start in range(1, MOST_STARTS + 1):
        chains = Chains(objective, best, rng)
        is_better = objective.criterion(chains.best) < objective.criterion(best) - BETTER
        if start == MOST_STARTS or not is_better:
            break
        best = chains.best
    chains.run(FIRST_STEPS)
    return chains


class Chains:
    """Where the approximation is not close, a step on it is only a proposal, which the exact
    criterion accepts or refuses. So the draws are from the exact posterior.
    """

    def __init__(self, objective: Objective, centre: Model, rng: np.random.Generator) -> None:
        self._objective, self._centre, self._rng = objective, centre, rng
        self._walk = walk = Walk(objective.approximation(centre), rng)
        self._now, self._errors = np.tile(walk.centre, (CHAINS, 1)), np.zeros(CHAINS)
        #: Steps x chains x slots.
        self._draws = np.empty((0, *self._now.shape), np.int64)
        draws, criteria = walk.steps(self._now, BURN_IN, SWEEPS)
        (self.best,) = walk.models(draws.reshape(criteria.size, -1)[[criteria.argmin()]])
        self._is_close = walk.near.is_exact
        if not self._is_close:
            errors = self._exact(draws[-1]) - criteria[-1]
            self._is_close = bool(np.append(errors, 0.0).std() < CLOSE)
        if self._is_close:
            self._now = draws[-1]
        else:
            self._exact_steps(BURN_IN)

    @property
    def count(self) -> int:
        return len(self._draws) * CHAINS

    def run(self, steps: int) -> None:
        for done in range(0, steps, FIRST_STEPS):
            self._objective.progress("Sampling models", self.count)
            count = min(FIRST_STEPS, steps - done)
            if self._is_close:
                draws = self._walk.steps(self._now, count, SWEEPS)[0]
            else:
                draws = self._exact_steps(count)
            self._now, self._draws = draws[-1], np.concatenate([self._draws, draws])

    def _exact(self, draws: Ints) -> Floats:
        return np.array(self._objective.criteria(self._walk.models(draws), self._centre))

    def _exact_steps(self, count: int) -> Ints:
        draws = []
        for _ in range(count):
            (proposed,), (criteria,) = self._walk.steps(self._now, 1, SWEEPS)
            errors = self._exact(proposed) - criteria
            is_accepted = errors - self._errors < 2 * self._rng.exponential(size=CHAINS)
            self._now = np.where(is_accepted[:, None], proposed, self._now)
            self._errors = np.where(is_accepted, errors, self._errors)
            draws.append(self._now)
        return np.array(draws)

    def models(self) -> list[Model]:
        return self._walk.models(self._draws.reshape(self.count, -1))

    def largest_error(self) -> float:
        """From the spread of the chains: for a term's presence, and for that of any term like it."""
        draws, count = self._draws, len(self._walk.near.terms)
        shares = np.bincount(draws[draws >= 0], minlength=count) / self.count
        watched = np.argsort(np.abs(shares - 0.5), kind="stable")[:WATCHED]
        sets = np.zeros((count + 1, 2 * len(watched)), bool)  # the last row is for empty slots
        sets[watched, np.arange(len(watched))] = True
        sets[:-1, len(watched) :] = self._walk.likeness[watched].T > 0.25
        powers = np.arange(sets.shape[1])
        held = np.bitwise_or.reduce((sets @ (1 << powers))[draws], axis=2)[..., None] >> powers & 1
        return float(held.mean(axis=0).std(axis=0, ddof=1).max() / np.sqrt(CHAINS))
