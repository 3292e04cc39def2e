"""The default search: the best model, and then a sample of the posterior around it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glmselect.plugin import (
    Approximation,
    Floats,
    Ints,
    Model,
    Objective,
    Sampler,
    Weighted,
    option,
)
from glmselect_builtin.bayes.chain import Chain
from glmselect_builtin.searches import Deep

#: The sweeps before precision is first checked, and the batches from which it is estimated.
FIRST_SWEEPS, BATCHES = 600, 20
#: Precision is checked for this many of the terms that are least certain.
WATCHED = 20
#: Where the approximation is inexact, each model with this share of the draws is fitted.
FREQUENT = 0.002
#: The chain starts again from a model whose criterion is this much better, up to so many times.
BETTER, MOST_STARTS = 4.0, 4


@dataclass(frozen=True)
class Posterior(Sampler):
    """Sample models by their probability, and report each signal that is probable."""

    name = "posterior"

    error: float = option(0.015, "The standard error that a probability may have", above=0, below=1)
    sweeps: int = option(40_000, "The most sweeps that may be made to reach it", above=0)

    def explore(self, objective: Objective) -> Iterator[Model | Weighted]:
        return Deep().explore(objective)

    def weigh(self, objective: Objective, best: Model) -> Iterator[Weighted]:
        rng = objective.random()
        for start in range(1, MOST_STARTS + 1):
            chain = Chain(objective.approximation(best), rng)
            chain.run(FIRST_SWEEPS)
            found = chain.model_of(chain.draws[chain.criteria.argmin()])
            is_better = objective.criterion(found) < objective.criterion(best) - BETTER
            if start == MOST_STARTS or not is_better:
                break
            best = found
        while (error := _largest_error(chain)) > self.error and len(chain.draws) < self.sweeps:
            objective.progress("Sampling models", len(chain.draws))
            growth = min(1.2 * (error / self.error) ** 2, 3.0)
            chain.run(min(int((growth - 1) * len(chain.draws)), self.sweeps - len(chain.draws)))
        if error > self.error:
            objective.remark(
                f"After {len(chain.draws):,} sweeps a probability may still have a standard error "
                f"of {error:.2f}. Allow more, as in search='posterior(sweeps={4 * self.sweeps})'."
            )
        return _weighted(objective, chain, best)


def _largest_error(chain: Chain) -> float:
    """By batch means, for the presence of a term, and for that of any term like it."""
    draws = chain.draws[len(chain.draws) % BATCHES :]
    if not len(chain.near.terms):
        return 0.0
    shares = np.bincount(draws[draws >= 0], minlength=len(chain.near.terms)) / len(draws)
    watched = np.argsort(np.abs(shares - 0.5), kind="stable")[:WATCHED]
    sets = np.zeros((len(shares) + 1, 2 * len(watched)), bool)  # the last row is for empty places
    sets[watched, np.arange(len(watched))] = True
    sets[:-1, len(watched) :] = chain.likeness[watched].T > 0.25
    bits = sets @ (1 << np.arange(sets.shape[1]))
    held = np.bitwise_or.reduce(bits[draws], axis=1)[:, None] >> np.arange(sets.shape[1]) & 1
    means = held.reshape(BATCHES, -1, sets.shape[1]).mean(axis=1)
    return float(means.std(axis=0, ddof=1).max() / np.sqrt(BATCHES))


def _weighted(objective: Objective, chain: Chain, centre: Model) -> Iterator[Weighted]:
    """Each model with its visits, the frequent ones corrected to their exact criteria."""
    models = chain.models()
    visits: dict[Model, float] = dict(Counter(models))
    if not chain.near.is_exact:
        approximate = dict(zip(models, chain.criteria.tolist()))
        frequent = [model for model, count in visits.items() if count >= FREQUENT * len(models)]
        for model, exact in zip(frequent, objective.criteria(frequent, centre)):
            visits[model] *= np.exp(np.clip(approximate[model] - exact, -100, 100) / 2)
    return (Weighted(*each) for each in visits.items())
