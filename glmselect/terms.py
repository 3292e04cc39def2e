"""Effects and terms: what can enter a model."""

from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Literal, NamedTuple

Coding = Literal["linear", "factor", "additive", "dominance"]
#: A SNP's name, its other allele, its counted allele, and the frequency of that one.
Witness = tuple[str, str, str, float]


@dataclass(frozen=True)
class Effect:
    """One way in which a variable enters a model. An F2 marker has two, unless it is whole."""

    variable: str
    coding: Coding = "linear"
    #: A factor's levels, baseline first, or a marker's genotypes or alleles in coding order.
    levels: tuple[str, ...] = ()
    #: What is subtracted from each column before it is multiplied.
    centres: tuple[float, ...] = field(default=(), compare=False, repr=False)
    #: For a locus between markers, how many cM it lies beyond `variable`, which is the nearest.
    offset: float = 0.0
    #: A whole locus's columns after the additive one: "dom", or on X "male" and "reciprocal".
    parts: tuple[str, ...] = ()
    #: For an A/T or C/G SNP: itself and some neighbours, by which to tell the strand of new data.
    strand: tuple[Witness, ...] = field(default=(), compare=False, repr=False)

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.coding == "factor" else 1 + len(self.parts)

    @property
    def column_names(self) -> list[str]:
        if self.coding == "factor":
            return [f"{self.variable}[{level}]" for level in self.levels[1:]]
        return [str(self), *(f"{self}[{part}]" for part in self.parts)]

    def __str__(self) -> str:
        name = locus_name(self.variable, self.offset)
        return f"{name}[dom]" if self.coding == "dominance" else name


def locus_name(marker: str, offset: float) -> str:
    return f"{marker}{offset:+g}cM" if offset else marker


@dataclass(frozen=True)
class Term:
    """A main effect, a square or a product of two effects. It enters and leaves a model whole."""

    effects: tuple[Effect, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(effect.variable for effect in self.effects)

    @property
    def width(self) -> int:
        return prod([effect.width for effect in self.effects])

    @property
    def column_names(self) -> list[str]:
        if self.is_square:
            return [str(self)]
        return [":".join(names) for names in product(*(e.column_names for e in self.effects))]

    @property
    def is_square(self) -> bool:
        return len(self.effects) == 2 and self.effects[0] == self.effects[1]

    def __str__(self) -> str:
        return f"{self.effects[0]}^2" if self.is_square else ":".join(map(str, self.effects))

    def __repr__(self) -> str:
        return f"Term({str(self)!r})"


class Place(NamedTuple):
    """Where a marker lies. The position is in the map's unit, cM or bp."""

    chromosome: str
    position: float


class Candidate(NamedTuple):
    """A term as a penalty sees it."""

    #: One name for a main effect, and two for a pair.
    variables: tuple[str, ...]
    #: Its degrees of freedom.
    columns: int
    #: Each variable's place, or None if it is not on a map.
    places: tuple[Place | None, ...]
    #: The user's prior weight, scaled so that the average candidate has 1. For a pair, the product.
    prior: float = 1.0


#: A sorted tuple of term numbers. The empty tuple is the base model.
Model = tuple[int, ...]


def with_terms(model: Model, *terms: int) -> Model:
    return tuple(sorted({*model, *terms}))


def without(model: Model, term: int) -> Model:
    return tuple(other for other in model if other != term)
