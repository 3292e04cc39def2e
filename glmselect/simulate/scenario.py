"""A scenario: genotypes from somewhere, and a trait made from a few of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.contracts.family import Family
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError
from glmselect.models.response import as_family, default_family

#: A chromosome and a position. A variable without a map is its own chromosome.
Place = tuple[str, float]
DOMINANCE = "[dom]"


class Gene(NamedTuple):
    #: The name of its effect if it lies on a marker, so that coefficients can be compared.
    name: str
    place: Place


class Sample(NamedTuple):
    """One simulated experiment. The trait is the column `y` of `data`.

    Any further columns of the response, such as `status`, have the family's names for them.
    """

    data: Dataset
    #: The inverse link of each individual's predictor: for most families, the trait's true mean.
    mean: Floats


@dataclass(frozen=True, kw_only=True)
class Scenario(ABC):
    """The options that every scenario has.

    Args:
        n: The number of individuals.
        effects: Coefficients by term, such as `{"1@20": 1.8, "1@20:2@35": 3.6}`.
        family: The trait's distribution. By default it is binary.
        intercept: The linear predictor of an average individual.
        noise: The residual standard deviation of a continuous trait.
        missing: The share of genotype calls that are lost at random.
    """

    n: int = 200
    effects: Mapping[str | tuple[str, ...], float] = field(default_factory=dict)
    family: str | Family | None = None
    intercept: float = 0.0
    noise: float = 1.0
    missing: float = 0.0

    def __post_init__(self) -> None:
        if self.n < 1 or not 0 <= self.missing < 1 or self.noise < 0:
            raise InputError("A scenario needs n of 1 or more, 0 <= missing < 1, and noise >= 0.")
        family = default_family("binary") if self.family is None else as_family(self.family)
        object.__setattr__(self, "family", family)
        self.truth  # noqa: B018 (so that a wrong name is refused at once)

    @property
    def window(self) -> float:
        """How far from a gene a marker may lie and count as finding it."""
        return 10.0

    @abstractmethod
    def gene(self, name: str) -> Gene:
        """Where the named effect lies. Refuses a name that is not in the genome."""

    @abstractmethod
    def genotypes(self, rng: np.random.Generator) -> tuple[Dataset, Mapping[Gene, Floats]]:
        """What is observed, and the true centred column of each of `genes`."""

    @cached_property
    def truth(self) -> dict[tuple[Gene, ...], float]:
        """The coefficient of each main effect or pair."""
        truth = {}
        for term, size in self.effects.items():
            names = self._split(term) if isinstance(term, str) else term
            if not 1 <= len(names) <= 2:
                raise InputError(f"The effect {term!r} must name one locus, or two as in 'a:b'.")
            if size:
                truth[tuple(self.gene(name.strip()) for name in names)] = float(size)
        return truth

    def _split(self, term: str) -> list[str]:
        try:
            self.gene(term)  # a marker's own name may hold a colon
        except InputError:
            return term.split(":")
        return [term]

    @cached_property
    def genes(self) -> list[Gene]:
        return list(dict.fromkeys(gene for genes in self.truth for gene in genes))

    def draw(self, seed: int | np.random.Generator = 0) -> Sample:
        """Simulate one experiment."""
        rng, family = np.random.default_rng(seed), self.family
        assert isinstance(family, Family)
        data, columns = self.genotypes(rng)
        eta = np.full(data.n_rows, float(self.intercept))
        for genes, size in self.truth.items():
            eta += size * np.prod([columns[gene] for gene in genes], axis=0)
        mean = family.mean(eta)
        y = family.sample(mean, rng)
        if family.has_scale:
            y = mean + self.noise * (y - mean)
        names = response_names(family)
        response = list(map(pl.Series, names, y.reshape(len(y), -1).T))
        others = [column for name, column in data.traits.items() if name not in names]
        return Sample(replace(data, table=pl.DataFrame([*response, *others])), mean)


def response_names(family: Family) -> list[str]:
    return ["y", *family.columns[1:]]


def read_effects(texts: Iterable[str]) -> dict[str, float]:
    """Effects from texts such as '1@20=1.8'."""
    effects = {}
    for text in filter(str.strip, texts):
        term, _, size = text.rpartition("=")
        try:
            effects[term.strip()] = float(size)
        except ValueError:
            raise InputError(f"Write the effect {text!r} with its size, as in 1@20=1.8.") from None
    return effects
