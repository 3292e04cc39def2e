"""A penalty's cost of any model, and of a model with each stored term added."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable
from itertools import combinations
from typing import TypeVar

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.store import TermStore
from glmselect.contracts.penalty import Penalty, Prior, Size, Space, TermPenalty
from glmselect.terms import Candidate, Model

#: Among very many pairs, those of this many of the cheapest main effects are always looked at.
FAVOURED = 25
T = TypeVar("T")


class Costs(ABC):
    _penalty: Penalty

    def __init__(self, store: TermStore, space: Space) -> None:
        self._store, self._candidates, self._space = store, store.candidates, space

    @abstractmethod
    def of(self, model: Model) -> float:
        """The cost of a model of stored terms."""

    @abstractmethod
    def additions(self, model: Model, parents: Ints | None = None) -> Floats:
        """The cost with each stored term, and with the two `parents` that it brings, unless -1."""

    @abstractmethod
    def alone(self, mains: Ints) -> Floats:
        """The cost of each of these main effects as the only term. They need not be stored."""

    @property
    @abstractmethod
    def is_even(self) -> bool:
        """Whether all terms of one kind and width cost the same."""

    @property
    def favours_some(self) -> bool:
        """Whether a main effect may cost so little that a weak test would select it."""
        return self._candidates.has_priors

    #: Whether `evidence` is the statistic itself.
    is_plain = True

    def evidence(self, statistics: Floats, columns: Ints) -> Floats:
        """What the criterion takes off the cost, for models with so many columns."""
        return statistics

    def needed(self, mains: Ints) -> Floats:
        """The statistic with which each of these main effects would pay for itself."""
        needed = costs = self.alone(mains)
        for _ in range(0 if self.is_plain else 20):
            needed = costs + needed - self.evidence(needed, self._candidates.columns.widths[mains])
        return needed

    def tables(self, terms: Ints, widths: Ints, most: int) -> tuple[Floats, Floats, Floats]:
        """For an `Approximation`: the costs by size, of pairs by their kind, and of these terms."""
        is_pair, by_size = terms >= self._candidates.count, np.full((most + 1,) * 2, np.inf)
        main, pair = (int(widths[some].min()) if some.any() else 1 for some in (~is_pair, is_pair))
        for mains in range(most + 1):
            for pairs in range(most + 1 - mains if is_pair.any() else 1):
                size = Size(mains, pairs, mains * main + pairs * pair)
                by_size[mains, pairs] = self._penalty.cost(size, self._space)
        own = self._singly(terms)
        if most:
            own -= np.where(is_pair, by_size[0, 1], by_size[1, 0])
        return by_size, np.zeros((most + 1, 3)), np.nan_to_num(own, nan=np.inf, posinf=np.inf)

    def _singly(self, terms: Ints) -> Floats:
        return self.additions(())[self._store.places(tuple(terms.tolist()))]

    def cheap_pairs(self, model: Model) -> Ints:
        """The pairs that may cost less than most: those of the model's and favoured effects."""
        candidates = self._candidates
        effects = [effect for term in model for effect in candidates.effects(term)]
        if candidates.has_priors and candidates.log_priors is not None:
            highest = np.argsort(-candidates.log_priors, kind="stable")[:FAVOURED]
            effects += highest[candidates.log_priors[highest] > 0].tolist()
        pairs = np.array(list(combinations(sorted(set(effects)), 2)), np.int64).reshape(-1, 2)
        return candidates.pair(*pairs[candidates.can_pair(*pairs.T)].T)


class CountCosts(Costs):
    """For a penalty that needs only counts. Each term's prior is then allowed for here."""

    def __init__(self, penalty: Penalty, store: TermStore, space: Space) -> None:
        super().__init__(store, space)
        self._penalty = penalty
        self._known: dict[tuple[int, int, int], float] = {}
        self._kinds = _Kinds(np.empty((3, 0), np.int64))

    @property
    def is_even(self) -> bool:
        return self._candidates.log_priors is None

    def _size(self, model: Model) -> tuple[int, int, int]:
        mains = bisect_left(model, self._candidates.count)
        return mains, len(model) - mains, self._store.width(model)

    def _cost(self, size: tuple[int, int, int]) -> float:
        if size not in self._known:
            self._known[size] = float(self._penalty.cost(Size(*size), self._space))
        return self._known[size]

    def _discounts(self, terms: Ints | Model) -> Floats:
        return 2 * self._candidates.log_prior(np.asarray(terms, np.int64))

    def of(self, model: Model) -> float:
        cost = self._cost(self._size(model))
        return cost if self.is_even else cost - float(self._discounts(model).sum())

    def _sizes_added(self) -> Ints:
        is_pair = self._store.terms >= self._candidates.count
        return np.array([~is_pair, is_pair, self._store.widths])

    def additions(self, model: Model, parents: Ints | None = None) -> Floats:
        if parents is not None:
            sizes, brought = self._sizes_added(), parents >= 0
            sizes[0] += brought.sum(axis=0)
            sizes[2] += (self._candidates.columns.widths[parents] * brought).sum(axis=0)
            kinds = _Kinds(sizes)
        elif len(self._kinds.places) == len(self._store):
            kinds = self._kinds
        else:
            kinds = self._kinds = _Kinds(self._sizes_added())
        mains, pairs, columns = self._size(model)
        by_kind = [self._cost((mains + m, pairs + p, columns + c)) for m, p, c in kinds.sizes]
        costs = np.array(by_kind).take(kinds.places)
        if not self.is_even:
            costs -= self._discounts(model).sum() + self._discounts(self._store.terms)
            for row in () if parents is None else parents:
                costs[row >= 0] -= self._discounts(row[row >= 0])
        return costs

    def alone(self, mains: Ints) -> Floats:
        widths, places = np.unique(self._candidates.columns.widths[mains], return_inverse=True)
        by_width = np.array([self._cost((1, 0, width)) for width in widths.tolist()])
        return by_width[places] - self._discounts(mains)


class PriorCosts(CountCosts):
    """For a Bayesian model, in which a pair's cost depends on the main effects beside it."""

    is_plain = False

    def __init__(self, prior: Prior, store: TermStore, space: Space) -> None:
        super().__init__(prior, store, space)
        self._prior = prior
        self._by_kind: dict[int, Floats] = {}
        self._log_prior_of = _Memo(self._candidates.log_prior_of).__getitem__
        self._parents = _Memo(self._candidates.parents)

    @property
    def is_even(self) -> bool:
        return False

    def evidence(self, statistics: Floats, columns: Ints) -> Floats:
        return self._prior.evidence(statistics, columns, self._space)

    def _pair_costs(self, mains: int) -> Floats:
        if mains not in self._by_kind:
            counts = self._candidates.count_pairs_by_kind(mains)
            self._by_kind[mains] = np.array(self._prior.pair_costs(counts))
        return self._by_kind[mains]

    def _of_pairs(self, model: Model, newcomer: int | None = None) -> float:
        """What the model's pairs cost for their kinds, perhaps beside one more main effect."""
        count = bisect_left(model, self._candidates.count)
        if count == len(model):
            return 0.0
        present = {*model[:count], newcomer}
        by_kind, cost = self._pair_costs(count + (newcomer is not None)).tolist(), 0.0
        for pair in model[count:]:
            cost += by_kind[sum([parent not in present for parent in self._parents[pair]])]
        return cost

    def of(self, model: Model) -> float:
        priors = sum(map(self._log_prior_of, model))
        return self._cost(self._size(model)) - 2 * priors + self._of_pairs(model)

    def additions(self, model: Model, parents: Ints | None = None) -> Floats:
        costs, candidates, terms = (
            super().additions(model, parents),
            self._candidates,
            self._store.terms,
        )
        if not self._space.pairs:
            return costs
        mains, is_pair = bisect_left(model, candidates.count), terms >= candidates.count
        if parents is not None:  # every pair has its main effects
            by_brought = np.array([self._pair_costs(mains + more)[0] for more in range(3)])
            brought = (parents >= 0).sum(axis=0) + ~is_pair
            return costs + by_brought[brought] * (len(model) - mains + is_pair)
        lacking = (candidates.missing_parents(terms, model) >= 0).sum(axis=0)
        with_pair = self._of_pairs(model) + self._pair_costs(mains)[lacking]
        further = np.where(is_pair, with_pair, self._of_pairs(model, -1))
        for parent in {each for pair in model[mains:] for each in candidates.parents(pair)}:
            further[terms == parent] = self._of_pairs(model, parent)
        return costs + further

    def _singly(self, terms: Ints) -> Floats:
        return super().additions(())[self._store.places(tuple(terms.tolist()))]

    def tables(self, terms: Ints, widths: Ints, most: int) -> tuple[Floats, Floats, Floats]:
        by_size, by_kind, own = super().tables(terms, widths, most)
        if self._space.pairs:
            by_kind = np.array([self._pair_costs(mains) for mains in range(most + 1)])
        return by_size, by_kind, own


class _Memo(dict[int, T]):
    """A function's value for each term. Unlike functools' caches, it can be pickled."""

    def __init__(self, function: Callable[[int], T]) -> None:
        self._function = function

    def __missing__(self, term: int) -> T:
        return self.setdefault(term, self._function(term))


class _Kinds:
    """The distinct sizes that terms add to a model, and each term's place among them."""

    def __init__(self, sizes: Ints) -> None:
        codes = (sizes[2] * 2 + sizes[1]) * 4 + sizes[0]
        _, first, self.places = np.unique(codes, return_index=True, return_inverse=True)
        self.sizes: list[list[int]] = sizes[:, first].T.tolist()


class TermCosts(Costs):
    """For a penalty that sees the terms."""

    def __init__(self, penalty: TermPenalty, store: TermStore, space: Space) -> None:
        super().__init__(store, space)
        self._penalty: TermPenalty = penalty
        self._described: dict[int, Candidate] = {}

    @property
    def is_even(self) -> bool:
        return False

    @property
    def favours_some(self) -> bool:
        return True

    def _describe(self, terms: Model | list[int]) -> list[Candidate]:
        known = self._described
        if new := [term for term in terms if term not in known]:
            known.update(zip(new, self._candidates.describe(np.array(new, np.int64))))
        return [known[term] for term in terms]

    def of(self, model: Model) -> float:
        return float(self._penalty.cost_of(self._describe(model), self._space))

    def additions(self, model: Model, parents: Ints | None = None) -> Floats:
        terms, present = self._store.terms.tolist(), self._describe(model)
        costs = self._penalty.addition_costs(present, self._describe(terms), self._space)
        costs = np.array(costs, float)
        if parents is not None:
            for place in np.flatnonzero((parents >= 0).any(axis=0)).tolist():
                brought = [parent for parent in parents[:, place].tolist() if parent >= 0]
                costs[place] = self.of((*model, terms[place], *brought))
        return costs

    def alone(self, mains: Ints) -> Floats:
        described = self._candidates.describe(mains)
        return np.array(self._penalty.addition_costs([], described, self._space), float)


def costs_of(penalty: Penalty, store: TermStore, space: Space) -> Costs:
    if isinstance(penalty, TermPenalty):
        return TermCosts(penalty, store, space)
    if isinstance(penalty, Prior):
        return PriorCosts(penalty, store, space)
    return CountCosts(penalty, store, space)
