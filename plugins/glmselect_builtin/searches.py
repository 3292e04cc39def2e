"""The searches. Each yields the models that it moves to, and the best of those is the answer."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb

from glmselect.plugin import TIE, InputError, Model, Objective, Search, option

Move = Callable[[Model], Model | None]
Walk = Generator[Model, None, Model]


def descend(objective: Objective, model: Model, *moves: Move) -> Walk:
    """Make the best of these moves for as long as it improves the criterion."""
    while True:
        neighbours = [other for move in moves if (other := move(model)) is not None]
        best = min(neighbours, key=objective.criterion, default=model)
        if objective.criterion(best) >= objective.criterion(model) - TIE:
            return model
        model = best
        yield model


@dataclass(frozen=True)
class Forward(Search):
    """Add the best term until none helps."""

    name = "forward"

    def explore(self, objective: Objective) -> Iterator[Model]:
        return descend(objective, (), objective.best_addition)


@dataclass(frozen=True)
class Stepwise(Search):
    """Add or remove a term, whichever helps more, until neither helps."""

    name = "stepwise"

    def explore(self, objective: Objective) -> Iterator[Model]:
        return descend(objective, (), objective.best_addition, objective.best_removal)


@dataclass(frozen=True)
class Backward(Search):
    """Start from every candidate, and remove the weakest until none should go."""

    name = "backward"

    def explore(self, objective: Objective) -> Iterator[Model]:
        space = objective.space
        count = space.mains + space.pairs
        if count >= min(space.n, 300) or not objective.can_fit(tuple(objective.candidates())):
            raise InputError(
                f"Backward search starts from all {count:,} candidates, which needs fewer than 300 "
                f"of them and fewer columns than rows ({space.n:,}). Use search='deep'."
            )
        model: Model | None = tuple(sorted(objective.candidates()))
        while model is not None and not objective.allows(model):
            yield model
            model = objective.best_removal(model)
        if model is not None:
            yield model
            yield from descend(objective, model, objective.best_removal)


def count_models(objective: Objective) -> int:
    count = objective.space.mains + objective.space.pairs
    return sum(comb(count, size) for size in range(min(objective.max_terms, count) + 1))


@dataclass(frozen=True)
class Exhaustive(Search):
    """Fit every model of up to `max_terms` terms."""

    name = "exhaustive"

    limit: int = option(2_000_000, "The largest number of models to fit", above=0)

    def explore(self, objective: Objective) -> Iterator[Model]:
        if (count := count_models(objective)) > self.limit:
            size = f"{count:,}" if count < 10**15 else f"over 10^{len(str(count)) - 1}"
            raise InputError(
                f"An exhaustive search would fit {size} models. Lower max_terms (now "
                f"{objective.max_terms}), use search='deep', or raise the limit of {self.limit:,} "
                "as in 'exhaustive(limit=5000000)'."
            )
        terms = sorted(objective.candidates())
        for size in range(1, min(objective.max_terms, len(terms)) + 1):
            models, leaders = filter(objective.allows, combinations(terms, size)), []
            while batch := list(islice(models, 4096)):
                leaders.append(min(zip(objective.criteria(batch), batch)))
            if leaders:
                yield min(leaders)[1]


@dataclass(frozen=True)
class Deep(Search):
    """Add terms past the best model, prune back and swap; or fit every model if there are few."""

    name = "deep"

    overshoot: int = option(3, "How many terms to add beyond the best model so far", above=-1)

    def explore(self, objective: Objective) -> Iterator[Model]:
        space = objective.space
        if space.mains + space.pairs < 50 and count_models(objective) <= min(4096, 4e6 / space.n):
            yield from Exhaustive().explore(objective)
            return
        best: Model = ()
        while True:
            top, better = yield from self._wander(objective, best, best, objective.best_addition)
            better = yield from self._prune(objective, top, better)
            better = yield from descend(
                objective, better, objective.best_swap, objective.best_removal
            )
            if better == best or better in self._passed(objective, best, top):
                return
            best = better

    def _wander(
        self, objective: Objective, model: Model, best: Model, move: Move
    ) -> Generator[Model, None, tuple[Model, Model]]:
        """Keep moving until `overshoot` moves in a row have not bettered the best model."""
        failures = 0
        while failures < max(self.overshoot, 1) and (following := move(model)) is not None:
            model, failures = following, failures + 1
            yield model
            if objective.criterion(model) < objective.criterion(best) - TIE:
                best, failures = model, 0
        return model, best

    def _prune(self, objective: Objective, model: Model, best: Model) -> Walk:
        """Remove terms, from the top of the climb to just below the best model's size."""
        while len(model) >= len(best) and (smaller := objective.best_removal(model)) is not None:
            model = smaller
            yield model
            if objective.criterion(model) < objective.criterion(best) - TIE:
                best = model
        return best

    def _passed(self, objective: Objective, start: Model, top: Model) -> list[Model]:
        return []
