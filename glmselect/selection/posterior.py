"""Models with their probabilities."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from math import inf

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.search import Search, Weighted
from glmselect.errors import InputError
from glmselect.selection.limits import Limits
from glmselect.terms import Model


class Posterior:
    """Models, the most probable first, and their probabilities."""

    def __init__(self, weights: Mapping[Model, float]) -> None:
        self.models = sorted(weights, key=weights.__getitem__, reverse=True)
        self.weights: Floats = np.array([weights[model] for model in self.models], float)
        self.weights /= self.weights.sum()
        every = np.fromiter(chain.from_iterable(self.models), np.int64)
        holders = np.repeat(np.arange(len(self.models)), list(map(len, self.models)))
        #: Every term that is in some model, in ascending order.
        self.terms, places = np.unique(every, return_inverse=True)
        #: Each one's probability of being in the model.
        self.inclusion = np.bincount(places, self.weights[holders]).clip(0.0, 1.0)
        self._holders = holders[np.argsort(places, kind="stable")]
        self._ends = np.append(0, np.cumsum(np.bincount(places))).tolist()

    @classmethod
    def of(cls, steps: Iterable[Weighted], search: Search, limits: Limits) -> "Posterior":
        """From what a search yields. The weights of a repeated model add up."""
        weights: dict[Model, float] = {}
        for terms, weight in steps:
            if not 0 <= weight < inf:
                raise InputError(f"The search {search} gave a model the weight {weight}.")
            model = tuple(sorted(terms))
            if weight and limits.allows(model):
                weights[model] = weights.get(model, 0.0) + float(weight)
        if not weights:
            raise InputError(f"The search {search} gave every model a weight of 0.")
        return cls(weights)

    def holders(self, place: int) -> Ints:
        """The models that hold the term at this place in `terms`."""
        return self._holders[self._ends[place] : self._ends[place + 1]]

    @cached_property
    def by_term(self) -> dict[int, float]:
        return dict(zip(self.terms.tolist(), self.inclusion.tolist()))
