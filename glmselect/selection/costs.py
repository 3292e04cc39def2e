"""A penalty's cost of any model, and of a model with each stored term added."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from itertools import combinations

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.store import TermStore
from glmselect.contracts.penalty import Penalty, Size, Space, TermPenalty
from glmselect.terms import Candidate, Model

#: Among very many pairs, those of this many of the cheapest main effects are always looked at.
FAVOURED = 25


class Costs(ABC):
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

    def cheap_pairs(self, model: Model) -> Ints:
        """The pairs that may cost less than most: those of the model's and favoured effects."""
        candidates = self._candidates
        effects = [effect for term in model for effect in candidates.effects(term)]
        if candidates.log_priors is not None:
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
        self._penalty = penalty
        self._described: dict[int, Candidate] = {}

    @property
    def is_even(self) -> bool:
        return False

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
    return CountCosts(penalty, store, space)
