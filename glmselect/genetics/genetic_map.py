"""Where markers lie, and how distance turns into recombination."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints

#: PLINK's numbers for the human chromosomes that have none of their own.
PLINK_NAMES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}


def short_name(chromosome: str) -> str:
    """One spelling for each chromosome: 1 for chr1 and 01, and X for ChromosomeX and x."""
    match = re.fullmatch(r"(?i)(?:chr(?:omosome)?[ _]?)?0*(\d+|x|y|xy|mt|par[12])", chromosome)
    if match:
        return match[1].upper()
    return "MT" if chromosome.upper() in ("M", "CHRM") else chromosome


@dataclass(frozen=True, eq=False)
class GeneticMap:
    """The chromosome and position of each marker."""

    chromosomes: NDArray[np.str_]
    positions: Floats
    unit: Literal["cM", "bp"] = "cM"
    #: Each marker's place on a physical map, if there is one beside a map in cM. It may be NaN.
    megabases: Floats | None = None
    #: The chromosomes of which a male has one copy and a female two, if not those named X.
    x: frozenset[str] | None = None
    #: Any others on which the sexes differ, beside one named Y.
    unpaired: frozenset[str] = frozenset()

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
    def x_names(self) -> frozenset[str]:
        return self._named("X") if self.x is None else self.x

    def _named(self, *names: str) -> frozenset[str]:
        return frozenset(name for name in self._numbered[0] if short_name(name) in names)

    def _on(self, names: frozenset[str]) -> Flags:
        return np.array([name in names for name in self._numbered[0]])[self.numbers]

    @cached_property
    def on_x(self) -> Flags:
        return self._on(self.x_names)

    @cached_property
    def on_sex_chromosome(self) -> Flags:
        return self._on(self.x_names | self.unpaired | self._named("Y"))

    @cached_property
    def on_autosome(self) -> Flags:
        """Mitochondria have one copy too, and markers on 0 have no known place."""
        return ~(self.on_sex_chromosome | self._on(self._named("MT", "0")))

    def in_unit(self, positions: Floats) -> Floats | Ints:
        """Positions as a table shows them: base pairs are whole numbers."""
        return np.rint(positions).astype(np.int64) if self.unit == "bp" else positions

    def distances(self, some: Ints, others: Ints) -> Floats:
        """From each of some markers to each of the others. Across chromosomes it is infinite."""
        apart = np.abs(self.positions[some, None] - self.positions[others])
        return np.where(self.numbers[some, None] == self.numbers[others], apart, np.inf)

    def subset(self, markers: NDArray[Any]) -> "GeneticMap":
        megabases = None if self.megabases is None else self.megabases[markers]
        chromosomes, positions = self.chromosomes[markers], self.positions[markers]
        return replace(self, chromosomes=chromosomes, positions=positions, megabases=megabases)


def recombination(distance: Floats, design: str, on_x: bool = False) -> Floats:
    """The chance that a chromosome switches parent over this many cM, by Haldane's function.

    Inbred lines have had many generations in which to recombine (Haldane and Waddington, 1931).
    """
    once = -0.5 * np.expm1(-distance / 50)
    if design == "riself":
        return 2 * once / (1 + 2 * once)
    if design == "risib":
        return 8 / 3 * once / (1 + 4 * once) if on_x else 4 * once / (1 + 6 * once)
    return once
