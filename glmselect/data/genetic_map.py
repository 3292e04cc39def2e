"""Where markers lie, and how distance turns into recombination."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class GeneticMap:
    """The chromosome and position of each marker."""

    chromosomes: NDArray[np.str_]
    positions: Floats
    unit: Literal["cM", "bp"] = "cM"

    @cached_property
    def groups(self) -> dict[str, Ints]:
        """Each chromosome's markers by position, with chromosomes in order of appearance."""
        names, first = np.unique(self.chromosomes, return_index=True)
        groups: dict[str, Ints] = {}
        for name in names[np.argsort(first)]:
            members = np.flatnonzero(self.chromosomes == name)
            groups[str(name)] = members[np.argsort(self.positions[members], kind="stable")]
        return groups

    @cached_property
    def ranks(self) -> Ints:
        """Each marker's place along the whole genome."""
        return np.argsort(np.concatenate(list(self.groups.values())))

    @cached_property
    def numbers(self) -> Ints:
        """Each marker's chromosome, as its place in `groups`."""
        sizes = [len(markers) for markers in self.groups.values()]
        return np.repeat(np.arange(len(sizes)), sizes)[self.ranks]

    @cached_property
    def on_x(self) -> Flags:
        return (self.chromosomes == "X") | (self.chromosomes == "x")

    def subset(self, markers: NDArray[Any]) -> "GeneticMap":
        return GeneticMap(self.chromosomes[markers], self.positions[markers], self.unit)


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
