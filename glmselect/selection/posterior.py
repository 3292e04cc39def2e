"""Models with their probabilities."""

from collections.abc import Iterable, Mapping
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
        self.by_term = dict(zip(self.terms.tolist(), self.inclusion.tolist()))
        holders, ends = (
            holders[np.argsort(places, kind="stable")],
            np.cumsum(np.bincount(places)).tolist(),
        )
        #: For each term, the places of the models that hold it.
        self.holders: dict[int, Ints] = {
            term: holders[start:end] for term, start, end in zip(self.by_term, [0, *ends], ends)
        }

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

    def of_both(self, term: int, other: int) -> float:
        """The probability that the model holds two terms."""
        places = self.holders[term].tolist()
        return sum(self.weights.item(place) for place in places if other in self.models[place])
