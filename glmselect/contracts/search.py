"""Search: which models are worth asking about."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.approximation import Approximation
from glmselect.contracts.component import Component, option
from glmselect.contracts.penalty import Space
from glmselect.terms import Model, Term

#: Criteria closer than this count as equal.
TIE = 1e-6


class Weighted(NamedTuple):
    """A model with a share of the probability, such as a sampler's count of its visits."""

    model: Model
    weight: float


class Objective(Protocol):
    """The criterion of every model. It batches, caches, reports progress and can be cancelled."""

    @property
    def space(self) -> Space: ...

    @property
    def max_terms(self) -> int: ...

    @property
    def effort(self) -> float:
        """About how many times as long a fit takes as one of a plain GLM."""

    def candidates(self) -> list[int]:
        """Every term's number. Check `space` first: there may be billions."""

    def term(self, number: int) -> Term: ...

    def width(self, model: Model) -> int:
        """The model's number of columns."""

    def random(self) -> np.random.Generator:
        """A new generator, started from the user's `seed`. Ask once, at the start of a search."""

    def can_fit(self, model: Model) -> bool:
        """Whether the model has fewer columns than the data has rows."""

    def allows(self, model: Model) -> bool:
        """Whether the model may be the answer: it is within the size limits and any hierarchy."""

    def criterion(self, model: Model) -> float: ...

    def criteria(self, models: Sequence[Model], near: Model = ()) -> list[float]:
        """Many criteria at once, which is far quicker. Fits start from the fit of `near`."""

    def estimate_additions(self, model: Model) -> tuple[Ints, Floats]:
        """The terms that could be added, and the criterion that a score test expects with each.

        Nothing is fitted. Among very many candidates, only the more promising are listed.
        """

    def best_addition(self, model: Model) -> Model | None:
        """The best model with one more term, better than this one or not. None if there is none."""

    def best_removal(self, model: Model) -> Model | None:
        """The best model with one term fewer, better than this one or not."""

    def best_swap(self, model: Model) -> Model | None:
        """The best model with one term replaced, if it is better than this one."""

    def approximation(self, model: Model) -> Approximation:
        """The criterion around a model, among the likelier terms, for use in compiled code."""

    def progress(self, stage: str, done: int) -> None:
        """Report work that needs no fits. The user can cancel here."""

    def remark(self, note: str) -> None:
        """Add a sentence to the result's notes."""


@dataclass(frozen=True)
class Search(Component, ABC):
    """A walk among models. The answer is the best allowed model on it, or else the base model."""

    kind = "search"

    @abstractmethod
    def explore(self, objective: Objective) -> Iterator[Model | Weighted]:
        """Yield each model that the search moves to.

        If any are `Weighted`, those weights give the probabilities, and a repeated model's add up.
        Otherwise the default sampler weighs the models around the answer, when that is wanted.
        """


@dataclass(frozen=True)
class Sampler(Search):
    """A search whose answer is not the best model, but a term for each probable signal."""

    threshold: float = option(
        0.6, "How probable a signal must be, to be reported", above=0, below=1
    )

    @abstractmethod
    def weigh(self, objective: Objective, best: Model) -> Iterator[Weighted]:
        """Yield models with weights in proportion to exp(-criterion / 2), or a sample of them.

        This is asked once `explore` has found the best model, unless it gave weights itself.
        """
