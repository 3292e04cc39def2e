"""The searches. Each yields the models that it moves to, and the best of those is the answer."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb, exp
from typing import cast

from glmselect.plugin import TIE, InputError, Model, Objective, Search, Weighted, option

Move = Callable[[Model], Model | None]
Walk = Generator[Model, None, Model]
#: A model whose criterion is this far behind the best has a millionth of its weight.
NEGLIGIBLE = 28.0


def improves(objective: Objective, model: Model, best: Model) -> bool:
    return objective.criterion(model) < objective.criterion(best) - TIE


def descend(objective: Objective, model: Model, *moves: Move) -> Walk:
    """Make the best of these moves for as long as it improves the criterion."""
    while True:
        neighbours = [other for move in moves if (other := move(model)) is not None]
        best = min(neighbours, key=objective.criterion, default=model)
        if not improves(objective, best, model):
            return model
        model = best
        yield model


def climb(
    objective: Objective, best: Model, overshoot: int
) -> Generator[Model, None, tuple[Model, Model]]:
    """Add terms, on through `overshoot` that do not help. Returns the last and best models."""
    model, failures = best, 0
    while (larger := objective.best_addition(model)) is not None:
        if improves(objective, larger, best):
            best, failures = larger, 0
        elif (failures := failures + 1) > overshoot:
            break
        model = larger
        yield model
        if failures and failures == overshoot:
            break
    return model, best


@dataclass(frozen=True)
class Forward(Search):
    """Add the best term until none helps."""

    name = "forward"

    overshoot: int = option(0, "How many terms to add beyond the best model so far", above=-1)

    def explore(self, objective: Objective) -> Iterator[Model]:
        return climb(objective, (), self.overshoot)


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

    def explore(self, objective: Objective) -> Iterator[Model | Weighted]:
        if (count := count_models(objective)) > self.limit:
            many = f"{count:,}" if count < 10**15 else f"over 10^{len(str(count)) - 1}"
            raise InputError(
                f"An exhaustive search would fit {many} models. Lower max_terms (now "
                f"{objective.max_terms}), use search='deep', or raise the limit of {self.limit:,} "
                "as in 'exhaustive(limit=5000000)'."
            )
        terms = sorted(objective.candidates())
        least, likely = 0.0, [(0.0, cast(Model, ()))]
        for size in range(1, min(objective.max_terms, len(terms)) + 1):
            models, leaders = filter(objective.allows, combinations(terms, size)), []
            while batch := list(islice(models, 4096)):
                judged = list(zip(objective.criteria(batch), batch))
                leaders.append(min(judged))
                least = min(least, leaders[-1][0])
                likely += [each for each in judged if each[0] < least + NEGLIGIBLE]
            if leaders:
                yield min(leaders)[1]
        for criterion, model in likely:
            if criterion < least + NEGLIGIBLE:
                yield Weighted(model, exp((least - criterion) / 2))


@dataclass(frozen=True)
class Deep(Search):
    """Add terms past the best model, prune back and swap; or fit every model if there are few."""

    name = "deep"

    overshoot: int = option(2, "How many terms to add beyond the best model so far", above=-1)
    restarts: bool = option(False, "Search again from the best model less each one or two terms")

    def explore(self, objective: Objective) -> Iterator[Model | Weighted]:
        if _all_are_affordable(objective):
            yield from Exhaustive().explore(objective)
            return
        best = yield from self._improve(objective, ())
        tried: set[Model] = set()
        while self.restarts and (starts := [m for m in _without_some(best) if m not in tried]):
            tried.add(starts[0])
            start = yield from descend(objective, starts[0], objective.best_swap)
            other = yield from self._improve(objective, start)
            best = other if improves(objective, other, best) and objective.allows(other) else best

    def _improve(self, objective: Objective, start: Model) -> Walk:
        model, best = yield from climb(objective, start, self.overshoot)
        # With every real term present, each finds its true place and the needless ones show.
        model = yield from descend(objective, model, objective.best_swap)
        best = model if improves(objective, model, best) else best
        while len(model) >= len(best) and (smaller := objective.best_removal(model)) is not None:
            model = smaller
            yield model
            best = model if improves(objective, model, best) else best
        while True:
            best = yield from descend(objective, best, objective.best_swap, objective.best_removal)
            larger = yield from descend(objective, best, objective.best_addition)
            if larger == best:
                return best
            best = larger


def _all_are_affordable(objective: Objective) -> bool:
    """Whether there are few enough models to fit them all. A fit's work is rows x columns^2."""
    space = objective.space
    count = space.mains + space.pairs
    if count >= 50 or count_models(objective) > 4096:
        return False
    mean_width = objective.width(tuple(objective.candidates())) / max(count, 1)
    return count_models(objective) * space.n * mean_width**2 * objective.effort <= 4e6


def _without_some(model: Model) -> Iterator[Model]:
    for size in (len(model) - 1, len(model) - 2):
        yield from combinations(model, max(size, 0))
