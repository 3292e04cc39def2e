"""Where markers lie, and how distance turns into recombination."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints

X_NAMES, Y_NAMES = ("X", "CHRX"), ("Y", "CHRY")
#: PLINK's numbers for X and Y. In a cross, which may be of any species, they are autosomes.
PLINK_NUMBERS = ("23", "24")


def is_x(chromosome: str) -> bool:
    return chromosome.upper() in X_NAMES


@dataclass(frozen=True, eq=False)
class GeneticMap:
    """The chromosome and position of each marker."""

    chromosomes: NDArray[np.str_]
    positions: Floats
    unit: Literal["cM", "bp"] = "cM"
    #: Each marker's place on a physical map, if there is one beside a map in cM. It may be NaN.
    megabases: Floats | None = None

    @classmethod
    def of(
        cls, chromosomes: pl.Series, positions: Floats, unit: Literal["cM", "bp"]
    ) -> "GeneticMap":
        """From a long series of names, without making a Python object of each."""
        runs = chromosomes.rle().struct.unnest()
        return cls(
            np.array(runs["value"].to_list()).repeat(runs["len"].to_numpy()), positions, unit
        )

    @cached_property
    def _numbered(self) -> tuple[list[str], Ints]:
        starts = np.flatnonzero(np.append(True, self.chromosomes[1:] != self.chromosomes[:-1]))
        number_of: dict[str, int] = {}
        runs = [
            number_of.setdefault(name, len(number_of)) for name in self.chromosomes[starts].tolist()
        ]
        return list(number_of), np.repeat(runs, np.diff(starts, append=len(self.positions)))

    @property
    def numbers(self) -> Ints:
        """Each marker's chromosome, as its place in `groups`."""
        return self._numbered[1]

    @cached_property
    def _order(self) -> Ints:
        return np.lexsort((self.positions, self.numbers))

    @cached_property
    def groups(self) -> dict[str, Ints]:
        """Each chromosome's markers by position, with chromosomes in order of appearance."""
        ends = np.cumsum(np.bincount(self.numbers))
        return dict(zip(self._numbered[0], np.split(self._order, ends[:-1])))

    @cached_property
    def ranks(self) -> Ints:
        """Each marker's place along the whole genome."""
        return np.argsort(self._order, kind="stable")

    @cached_property
    def on_x(self) -> Flags:
        return np.array([is_x(name) for name in self._numbered[0]])[self.numbers]

    @cached_property
    def on_sex_chromosome(self) -> Flags:
        """Which markers of a SNP panel are on X or Y."""
        known = (*X_NAMES, *Y_NAMES, *PLINK_NUMBERS)
        return np.array([name.upper() in known for name in self._numbered[0]])[self.numbers]

    def distances(self, some: Ints, others: Ints) -> Floats:
        """From each of some markers to each of the others. Across chromosomes it is infinite."""
        apart = np.abs(self.positions[some, None] - self.positions[others])
        return np.where(self.numbers[some, None] == self.numbers[others], apart, np.inf)

    def subset(self, markers: NDArray[Any]) -> "GeneticMap":
        megabases = None if self.megabases is None else self.megabases[markers]
        return GeneticMap(self.chromosomes[markers], self.positions[markers], self.unit, megabases)


def recombination(distance: Floats, design: str) -> Floats:
    """The chance that a chromosome switches parent over this many cM, by Haldane's function.

    Inbred lines have had many generations in which to recombine (Haldane and Waddington, 1931).
    """
    once = -0.5 * np.expm1(-distance / 50)
    if design == "riself":
        return 2 * once / (1 + 2 * once)
    if design == "risib":
        return 4 * once / (1 + 6 * once)
    return once
