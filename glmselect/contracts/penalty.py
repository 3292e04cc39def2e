"""Penalty: what a model costs, in this space of candidates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from glmselect.arrays import Floats, Ints
from glmselect.contracts.component import Component, option
from glmselect.terms import Candidate


class Size(NamedTuple):
    """What a model holds beyond the base. A factor is one term with several columns."""

    mains: int
    pairs: int
    columns: int


class Space(NamedTuple):
    """The number of rows, and of candidate main effects and pairs before any screening."""

    n: int
    mains: int
    pairs: int


class Null(Protocol):
    """The data with every real effect shuffled away."""

    def __call__(self, permutations: int) -> Floats:
        """For each permutation, the largest statistic of a main effect and of a pair."""


@dataclass(frozen=True)
class Penalty(Component, ABC):
    """The criterion is this cost minus the statistic, and the smallest wins.

    If the user gives `priors`, the host takes twice the log of each term's prior off the cost.
    """

    kind = "penalty"

    @abstractmethod
    def cost(self, size: Size, space: Space) -> float:
        """The cost of a model of this size. The empty model must cost 0."""

    def calibrated(self, space: Space, null: Null) -> "Penalty":
        """The penalty to use on this data set, for one that learns from permutations."""
        return self


@dataclass(frozen=True)
class TermPenalty(Penalty):
    """A penalty that sees the terms themselves. The host leaves the user's `priors` to it."""

    @abstractmethod
    def cost_of(self, terms: Sequence[Candidate], space: Space) -> float:
        """The cost of a model of these terms, in any order. The empty model must cost 0."""

    def addition_costs(
        self, terms: Sequence[Candidate], newcomers: Sequence[Candidate], space: Space
    ) -> Sequence[float] | Floats:
        """The cost of the model with each newcomer in turn. Override it only for speed."""
        return [self.cost_of([*terms, newcomer], space) for newcomer in newcomers]

    def cost(self, size: Size, space: Space) -> float:
        """The cost of so many terms that share no variable, and have no place or prior."""
        variables = [(f"main {number}",) for number in range(size.mains)]
        pairs = [(f"first {number}", f"second {number}") for number in range(size.pairs)]
        terms = [Candidate(names, 1, (None,) * len(names)) for names in (*variables, *pairs)]
        if terms:
            terms[-1] = terms[-1]._replace(columns=size.columns - len(terms) + 1)
        return self.cost_of(terms, space)


@dataclass(frozen=True)
class Prior(Penalty):
    """A penalty that is a Bayesian model: `cost` is minus twice the log of a model's prior odds.

    The host then offers each locus of a cross whole, between the markers too, and spreads the prior
    evenly along the map. A variable's exact copies add to its prior.
    """

    step: float = option(
        5.0, "The widest gap between a cross's loci, in cM; 0 for markers alone", above=-1e-300
    )

    def evidence(self, statistic: Floats, columns: Ints, space: Space) -> Floats:
        """Twice the log Bayes factor of models with so many columns. It rises with the statistic.

        The criterion is the cost minus this. The arrays may have any shapes that broadcast.
        """
        return statistic

    def pair_costs(self, counts: tuple[int, int, int]) -> tuple[float, float, float]:
        """What a pair costs beyond `cost`, if the model lacks 0, 1 or 2 of its main effects.

        `counts` says how many candidate pairs there are of each of those kinds.
        """
        return 0.0, 0.0, 0.0
