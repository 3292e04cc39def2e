"""Penalty: what a model costs, in this space of candidates."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from glmselect.arrays import Floats
from glmselect.contracts.component import Component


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
    """The criterion is this cost minus the statistic, and the smallest wins."""

    kind = "penalty"

    @abstractmethod
    def cost(self, size: Size, space: Space) -> float:
        """The cost of a model of this size. The empty model must cost 0."""

    def calibrated(self, space: Space, null: Null) -> "Penalty":
        """The penalty to use on this data set, for one that learns from permutations."""
        return self
