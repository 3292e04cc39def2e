"""The default search: the best model, and then a sample of the posterior around it."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, sqrt

from glmselect.plugin import Model, Objective, Sampler, Weighted, option
from glmselect_builtin.bayes.chains import CHAINS, Chains
from glmselect_builtin.searches import Deep

#: Each chain's steps before precision is first checked.
FIRST_STEPS = 24
#: With fewer candidates than this draws cost less, so the aim falls, to this share of `error`.
MANY, FINEST = 200, 0.28
#: The most draws by default, and the most if each must be fitted.
DRAWS, FITTED_DRAWS = 20_000, 4000
#: The chains start again from a model whose criterion is this much better, up to so many times.
BETTER, MOST_RESTARTS = 6.0, 3


@dataclass(frozen=True)
class Posterior(Sampler):
    """Sample models by their probability, and report each signal that is probable."""

    name = "posterior"

    error: float = option(0.035, "The standard error that a probability may have", above=0, below=1)
    draws: int | None = option(None, "The most models to draw; by default, by their cost", above=0)

    def explore(self, objective: Objective) -> Iterator[Model | Weighted]:
        return Deep().explore(objective)

    def weigh(self, objective: Objective, best: Model) -> Iterator[Weighted]:
        count = objective.space.mains + objective.space.pairs
        aim = self.error * min(max(sqrt(count / MANY), FINEST), 1.0)
        chains = _started(objective, best, tolerance=(52 * aim) ** 2)
        while (error := chains.largest_error()) > aim:
            affordable = DRAWS if chains.is_close else FITTED_DRAWS / sqrt(objective.effort)
            most = self.draws or affordable
            if chains.count >= most:
                break
            wanted = chains.count * min(1.1 * (error / aim) ** 2, 2.0)
            chains.run(ceil((min(wanted, most) - chains.count) / CHAINS))
        if error > self.error:
            needed = 1000 * ceil(2 * chains.count * (error / self.error) ** 2 / 1000)
            objective.remark(
                f"After {chains.count:,} draws a probability may still have a standard error of "
                f"{error:.2g}. Allow more, as in search='posterior(draws={needed})'."
            )
        weights = chains.weights(fitted=ceil(min(0.15 / aim, 30) ** 2))
        return (Weighted(*each) for each in weights.items())


def _started(objective: Objective, best: Model, tolerance: float) -> Chains:
    """Chains around the best model that they can find, which have made their first steps."""
    rng = objective.random()
    chains = Chains(objective, best, tolerance, rng)
    for _ in range(MOST_RESTARTS):
        if objective.criterion(chains.best) >= objective.criterion(best) - BETTER:
            break
        best = chains.best
        chains = Chains(objective, best, tolerance, rng)
    chains.settle()
    chains.run(FIRST_STEPS)
    return chains
