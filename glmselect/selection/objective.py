"""The objective that a search talks to: exact criteria, and the best moves from any model.

Score tests give each move an expected criterion and a hopeful one. Moves are then fitted exactly,
best first, until no hope that is left beats what has been found.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.penalty import Penalty, Size, Space
from glmselect.contracts.search import TIE, Model
from glmselect.contracts.statistic import Measure
from glmselect.selection.fitter import Fitter, Moves
from glmselect.terms import Term

BATCH = 32
#: With more hopeful moves than this, a second Newton step thins them out before any is fitted.
CROWD = 8
SAME = 1e-4  # the share of their gain by which two moves may differ, and be taken for one
BATCH_CELLS = 1 << 22
REMEMBERED = 100_000


def with_term(model: Model, *terms: int) -> Model:
    return tuple(sorted({*model, *terms}))


def without(model: Model, term: int) -> Model:
    return tuple(other for other in model if other != term)


class Objective:
    """Implements `glmselect.plugin.Objective`."""

    def __init__(
        self,
        fitter: Fitter,
        measure: Measure,
        penalty: Penalty,
        space: Space,
        max_terms: int,
        hierarchy: bool = False,
    ) -> None:
        self.fitter, self.measure, self.penalty, self.space = fitter, measure, penalty, space
        self.max_terms, self.hierarchy = max_terms, hierarchy
        self._pool, self._candidates = fitter.pool, fitter.candidates
        self._free_rows = space.n - len(fitter.base.coef)
        self._exact = fitter.regression.family.quadratic
        # A probability cannot pass 1, so a separated model is not raced against all its equals.
        bounded = getattr(fitter.regression.family, "binary", False)
        self._largest_drop = max(-2 * fitter.base.loglik - 5e-4, 0.0) if bounded else np.inf
        self._most = measure.from_drop(np.array([self._largest_drop])).item() if bounded else np.inf
        self._costs: dict[tuple[int, int, int], float] = {}
        self._best_additions: dict[tuple[Model, int], Model | None] = {}
        #: The criterion of every model that has been fitted.
        self.visited: dict[Model, float] = {(): 0.0}

    def under(self, penalty: Penalty) -> "Objective":
        """The same fits, judged with another penalty."""
        return Objective(
            self.fitter, self.measure, penalty, self.space, self.max_terms, self.hierarchy
        )

    def candidates(self) -> list[int]:
        return self._candidates.everything().tolist()

    def term(self, number: int) -> Term:
        return self._candidates.term(number)

    def _width(self, model: Model) -> int:
        self._pool.include([model])
        return self._pool.width(model)

    def can_fit(self, model: Model) -> bool:
        return len(model) < self._free_rows and self._width(model) < self._free_rows

    def allows(self, model: Model) -> bool:
        fits = len(model) <= self.max_terms and self._within(self._width(model))
        return fits and not (self.hierarchy and self._needed(model) - set(model))

    def _within(self, columns: int) -> bool:
        # Near saturation any statistic grows without bound, whatever the truth.
        return columns <= max(1, self._free_rows // 2)

    def _needed(self, model: Model) -> set[int]:
        return {parent for term in model for parent in self._candidates.parents(term)}

    def removable(self, model: Model) -> Model:
        needed = self._needed(model) if self.hierarchy else ()
        return tuple(term for term in model if term not in needed) if needed else model

    def _size(self, model: Model) -> tuple[int, int, int]:
        mains = bisect_left(model, self._candidates.count)
        return mains, len(model) - mains, self._pool.width(model)

    def _cost(self, size: tuple[int, int, int]) -> float:
        if size not in self._costs:
            self._costs[size] = float(self.penalty.cost(Size(*size), self.space))
        return self._costs[size]

    def statistic(self, model: Model) -> float:
        criterion = self.criterion(model)
        return self._cost(self._size(model)) - criterion

    def criterion(self, model: Model) -> float:
        known = self.visited.get(model)
        return self.criteria([model])[0] if known is None else known

    def criteria(self, models: Sequence[Model], near: Model = ()) -> list[float]:
        visited, measure = self.visited, self.measure
        new = [model for model in dict.fromkeys(models) if model not in visited]
        crowded = len(visited) > REMEMBERED
        step = max(1, min(512, BATCH_CELLS // (self.space.n * max(map(len, new), default=1))))
        for start in range(0, len(new), step):
            batch = new[start : start + step]
            gains = measure.of(self.fitter.fit(batch, near))
            for model, gain in zip(batch, gains.tolist()):
                visited[model] = self._cost(self._size(model)) - gain
        criteria = [visited[model] for model in models]
        if crowded and len(new) > 100:  # a long enumeration: only its best are worth the memory
            surplus = sorted(new, key=visited.__getitem__)[10:]
            self.fitter.forget(surplus)
            for model in surplus:
                del visited[model]
        return criteria

    def best_removal(self, model: Model) -> Model | None:
        smaller = [without(model, term) for term in self.removable(model)]
        return min(zip(self.criteria(smaller, model), smaller))[1] if smaller else None

    def best_addition(self, model: Model) -> Model | None:
        key = model, len(self._pool)
        if key not in self._best_additions:
            updated = self._by_update(model)
            self._best_additions[key] = updated or next(iter(self.additions(model)), None)
        return self._best_additions[key]

    def _by_update(self, model: Model) -> Model | None:
        """The best addition where the screen is exact and the drop is all that counts."""
        if (
            not self._exact
            or self.measure.from_fits
            or self.hierarchy
            or len(model) >= self.max_terms
        ):
            return None
        moves = self.fitter.moves(model)
        if not (self._pool.narrow and len(self._pool)):
            return None
        gains = self.measure.from_drop(moves.gains + self.fitter.drop(model))
        criteria = self._addition_costs(model)[self._pool.kind] - gains
        criteria[moves.gains < 0] = np.inf
        place = int(criteria.argmin())
        if criteria[place] == np.inf:
            return None
        larger = self.fitter.extend(model, moves, place)
        self.visited.setdefault(larger, criteria.item(place))
        self.fitter.job.progress("Fitting models", len(self.visited))
        return larger

    def additions(
        self, model: Model, count: int = 1, margin: float = 0.0, bar: float = np.inf
    ) -> list[Model]:
        """The best `count` models with one more term, and all within `margin` of them, best first.

        Only models with a criterion below `bar` are wanted. Under hierarchy a pair brings along
        the main effects that it lacks.
        """
        if len(model) >= self.max_terms:
            return []
        if self.hierarchy:
            mains = np.array(model[: self._size(model)[0]], np.int64)
            others = np.concatenate([mains, self._candidates.partners])
            self._pool.add(self._candidates.pairs_among(mains, others))
        moves = self.fitter.moves(model)
        terms, gains = self._pool.terms, moves.gains
        costs = self._addition_costs(model)[self._pool.kind]
        hopes = gains * self._optimism(moves)
        if self.hierarchy:
            gains, hopes = self._bring_parents(model, gains, hopes, costs)
        costs[moves.gains < 0] = np.inf
        costs += self._discount(model)
        expected, hoped = self._prospects(costs, self.fitter.drop(model), gains, hopes)
        if not (self._exact or self.hierarchy):
            doubtful = (hoped < _limit(expected, count, margin, bar)) & (self._pool.widths == 1)
            places = doubtful.nonzero()[0]
            if len(places) > CROWD and count == 1 and not margin and moves.screen.separated:
                # Few rows are still in play, and in those many moves are one and the same.
                places = places[np.argsort(expected[places], kind="stable")]
                same = np.diff(expected[places], prepend=-np.inf) < SAME * gains[places]
                hoped[places[same]] = expected[places[same]] = np.inf
                places = places[~same]
            if CROWD < len(places) < BATCH_CELLS // self.space.n:
                better = self.fitter.second_opinion(model, moves, places)
                trusted = better > 0.5 * gains[places]  # otherwise the first step overshot
                places, better = places[trusted], better[trusted]
                hopes = better + np.abs(better - gains[places]) + 0.05
                sharper = self._prospects(costs[places], self.fitter.drop(model), better, hopes)
                expected[places], hoped[places] = sharper

        def larger(place: int) -> Model:
            term = terms.item(place)
            return with_term(
                model, term, *(self._candidates.parents(term) if self.hierarchy else ())
            )

        return self._race(expected, hoped, costs, larger, model, count, margin, bar)

    def best_swap(self, model: Model) -> Model | None:
        leavers = self.removable(model)
        if not leavers:
            return None
        bar = self.criterion(model) - TIE
        rests = [without(model, term) for term in leavers]
        self.criteria(rests, model)
        found: list[Model] = []
        slow = rests
        moves = self.fitter.moves(model)
        if self._pool.narrow and not self.hierarchy:
            found, slow = self._quick_swaps(model, moves, rests, bar)
        for rest in slow:
            found += [other for other in self.additions(rest, bar=bar) if other != model]
        return min(found, key=lambda other: (self.visited[other], other), default=None)

    def _quick_swaps(
        self, model: Model, moves: Moves, rests: list[Model], bar: float
    ) -> tuple[list[Model], list[Model]]:
        """All swaps from one screen. Also returns the terms for which that screen is no guide."""
        first, terms, drop = len(self.fitter.base.coef), self._pool.terms, self.fitter.drop
        remaining = np.array([drop(rest) for rest in rests])
        lost, wald = drop(model) - remaining, moves.screen.wald[first:] ** 2
        bent = np.abs(lost - wald) > 2 + 0.4 * lost  # far from quadratic, as under separation
        gains, distinct = moves.screen.swaps(first)
        # A near copy of the leaver wins back the true loss, not its quadratic approximation.
        gains += (lost - wald)[:, None] * (1 - distinct)
        hopes = gains * (1 + (self._optimism(moves) - 1) * np.sqrt(distinct))
        costs = np.array([self._addition_costs(rest) + self._discount(rest) for rest in rests])
        costs[bent] = np.inf
        costs = costs[:, self._pool.kind]
        costs[:, moves.gains < 0] = np.inf
        expected, hoped = self._prospects(costs, remaining[:, None], gains, hopes).reshape(2, -1)

        def swapped(place: int) -> Model:
            return with_term(rests[place // len(terms)], terms.item(place % len(terms)))

        found = self._race(expected, hoped, costs.ravel(), swapped, model, 1, 0.0, bar)
        return found, [rest for rest, is_bent in zip(rests, bent.tolist()) if is_bent]

    def _prospects(
        self, costs: Floats, drop: Floats | float, gains: Floats, hopes: Floats
    ) -> Floats:
        """The criteria that moves would have with their expected gains, and with their hopes."""
        drops = np.array([gains, hopes])
        np.maximum(drops, 0.0, out=drops)
        drops += drop
        return costs - self.measure.from_drop(np.minimum(drops, self._largest_drop, out=drops))

    def _addition_costs(self, model: Model) -> Floats:
        """The cost of the model with one more term of each kind in the pool."""
        mains, pairs, columns = self._size(model)
        return np.array(
            [
                self._cost((mains + 1 - pair, pairs + pair, columns + width))
                if self._within(columns + width)
                else np.inf
                for pair, width in self._pool.kinds
            ]
        )

    def _discount(self, model: Model) -> float:
        """How far a model's statistic falls short of what its drop alone would give."""
        if self.measure.from_fits is None:
            return 0.0
        full = self.measure.from_drop(np.array([self.fitter.drop(model)]))
        return full.item() - self.statistic(model)

    def _optimism(self, moves: Moves) -> Floats | float:
        """How many times its score test a term might gain: more, the further it moves any row."""
        if self._exact:
            return 1 + 1e-7
        steps = np.abs(moves.screen.score) / moves.screen.variance
        if not self._pool.narrow:
            steps = np.add.reduceat(steps, self._pool.starts)
        return np.minimum(1.05 + 0.3 * steps * self._pool.reach, 2.5)

    def _bring_parents(
        self, model: Model, gains: Floats, hopes: Floats, costs: Floats
    ) -> tuple[Floats, Floats]:
        """Add to each pair the gains, and in place the costs, of the main effects that it lacks."""
        pool, candidates = self._pool, self._candidates
        lacking = candidates.missing_parents(pool.terms, model)
        by_effect = np.zeros(candidates.count + 1)
        is_main = pool.terms < candidates.count
        by_effect[pool.terms[is_main]] = np.maximum(gains[is_main], 0.0)
        extra, counts = by_effect[lacking].sum(axis=0), (lacking >= 0).sum(axis=0)
        widths = pool.widths + np.append(candidates.columns.widths, 0)[lacking].sum(axis=0)
        mains, pairs, columns = self._size(model)
        for code in np.unique((3 * widths + counts)[counts > 0]).tolist():
            width, count = divmod(code, 3)
            allowed = len(model) + count < self.max_terms and self._within(columns + width)
            cost = self._cost((mains + count, pairs + 1, columns + width)) if allowed else np.inf
            costs[(counts == count) & (widths == width)] = cost
        return gains + extra, np.where(counts > 0, 1.3 * (hopes + extra) + 4 * counts, hopes)

    def _race(
        self,
        expected: Floats,
        hoped: Floats,
        costs: Floats,
        build: Callable[[int], Model],
        near: Model,
        count: int,
        margin: float,
        bar: float,
    ) -> list[Model]:
        limit, rank, cut = _limit(expected, count, margin, bar), count - 1, bar
        found: list[tuple[float, Model]] = []
        surprise, untried = 1.0, np.isfinite(expected)
        while len(places := _lowest(hoped, limit + TIE)):
            models = [build(place) for place in places.tolist()]
            criteria = self.criteria(models, near)
            found = sorted([*found, *zip(criteria, models)])
            limit = cut = min(bar, found[rank][0] + margin) if rank < len(found) else bar
            # When a move beats its own hope, the others' hopes are too modest as well.
            beaten = (expected[places] - criteria) / (expected[places] - hoped[places] + 0.1)
            untried[places], hoped[places] = False, np.inf
            if (most := beaten.max()) > 1 and surprise < 20:
                surprise *= 1.5 * most
                room = expected[untried] - hoped[untried] + 0.1
                hoped[untried] = np.maximum(
                    expected[untried] - 1.5 * most * room, costs[untried] - self._most
                )
        kept = [model for value, model in found if value < bar and value <= cut]
        return list(dict.fromkeys(kept))


def _limit(expected: Floats, count: int, margin: float, bar: float) -> float:
    """The criterion that a move must hope for, if expectations come true."""
    if count > len(expected):
        return bar
    last = np.partition(expected, count - 1)[count - 1] if count > 1 else expected.min()
    return min(bar, last + margin)


def _lowest(values: Floats, limit: float) -> Ints:
    places = (values < limit).nonzero()[0]
    if len(places) > BATCH:
        places = places[np.argpartition(values[places], BATCH)[:BATCH]]
    return places
