"""A finished search: its answer, and the signals that the answer's terms stand for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from glmselect.contracts.penalty import Penalty, Prior
from glmselect.contracts.search import Sampler, Search
from glmselect.contracts.statistic import Statistic
from glmselect.host.registry import registry
from glmselect.models.problem import Problem
from glmselect.selection.objective import Objective
from glmselect.selection.posterior import Posterior
from glmselect.selection.signals import Signal, Signals, reported
from glmselect.terms import Model


def default_search(penalty: Penalty) -> Search:
    """A prior asks for its posterior, and any other penalty for its best model."""
    known = registry()
    return known.resolve(
        Search, None if isinstance(penalty, Prior) else known.defaults["best_model"]
    )


def step_of(penalty: Penalty) -> float | None:
    """The `step` with which to pose the problem for this penalty."""
    return penalty.step if isinstance(penalty, Prior) else None


def chosen_searches(searches: Any) -> list[Search | None]:
    """The searches that a user names. None is left for each penalty's default."""
    listed = searches if isinstance(searches, list | tuple) and searches else [searches]
    if all(each is None for each in listed):
        return [None]
    return registry().resolve_all(Search, searches)


@dataclass(frozen=True, eq=False)
class Run:
    statistic: Statistic
    search: Search
    objective: Objective
    path: list[Model]
    model: Model
    window: float | None
    #: The search's own weights, if it gave any.
    given: Posterior | None = None
    #: The signals from which a sampler's answer was taken.
    found: list[Signal] | None = None

    @classmethod
    def of(
        cls,
        statistic: Statistic,
        search: Search,
        objective: Objective,
        path: list[Model],
        best: Model,
        window: float | None,
        posterior: Posterior | None,
    ) -> "Run":
        run = cls(statistic, search, objective, path, best, window, posterior)
        if not isinstance(search, Sampler):
            return run
        found = Signals(run.posterior, run.problem.candidates, window).others()
        model = reported(found, search.threshold, objective)
        path = path if model == path[-1] else [*path, model]
        return replace(run, path=path, model=model, given=run.posterior, found=found)

    def of_model(self, model: Model) -> "Run":
        """The same posterior, with another answer."""
        return replace(self, model=model, path=[(), model], given=self.posterior, found=None)

    @property
    def problem(self) -> Problem:
        return self.objective.problem

    @cached_property
    def posterior(self) -> Posterior:
        if self.given is not None:
            return self.given
        sampler = (
            self.search if isinstance(self.search, Sampler) else registry().resolve(Search, None)
        )
        return Posterior.of(
            sampler.weigh(self.objective, self.model), sampler, self.objective.limits
        )

    @cached_property
    def signals(self) -> dict[int, Signal]:
        """By their terms: the signals of the answer, and the others from the most probable down."""
        found = {signal.term: signal for signal in reversed(self.found or [])}
        if self.found is not None and found.keys() >= set(self.model):
            return dict(reversed(found.items()))
        signals = Signals(self.posterior, self.problem.candidates, self.window, self.model)
        others = [signal for signal in signals.others() if signal.term not in self.model]
        return {signal.term: signal for signal in (*signals.named, *others)}
