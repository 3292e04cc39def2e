"""Which variants are wanted: those in some regions, or those with some names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags
from glmselect.errors import InputError
from glmselect.genetics.genetic_map import PLINK_NAMES, GeneticMap, short_name

FURTHEST = 2**31 - 1


class Region(NamedTuple):
    """Both ends are inside it."""

    chromosome: str
    start: float = 0
    end: float = FURTHEST

    @classmethod
    def parse(cls, text: str) -> "Region":
        match = re.fullmatch(r"([^:]+)(?::([\d,_.]*\d)-([\d,_.]*\d))?", text)
        try:
            ends = (
                [float(end.replace(",", "")) for end in match.groups()[1:] if end] if match else []
            )
        except ValueError:
            match = None
        if match is None or ends != sorted(ends):
            raise InputError(f"Write the region {text!r} as in 2:136000000-137000000, or as 2.")
        return cls(match[1], *ends)

    def is_on(self, chromosome: str) -> bool:
        ours, theirs = short_name(self.chromosome), short_name(chromosome)
        return PLINK_NAMES.get(ours, ours) == PLINK_NAMES.get(theirs, theirs)


@dataclass(frozen=True)
class Wanted:
    """With no regions, or no names, those do not limit it."""

    regions: tuple[Region, ...] = ()
    names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, regions: str | Iterable[str] | None, names: Iterable[str] | None) -> "Wanted":
        texts = regions.split() if isinstance(regions, str) else regions or ()
        return cls(tuple(Region.parse(str(text)) for text in texts), frozenset(names or ()))

    def __bool__(self) -> bool:
        return bool(self.regions or self.names)

    def has(self, name: str, chromosome: str, position: float) -> bool:
        if self.names and not self._is_named(name, chromosome, position):
            return False
        inside = (r.start <= position <= r.end and r.is_on(chromosome) for r in self.regions)
        return not self.regions or any(inside)

    def _is_named(self, name: str, chromosome: str, position: float) -> bool:
        """A variant with no name of its own goes by its place, as in 2:136 or 2:136:A:G."""
        if name != ".":
            return name in self.names
        return f"{short_name(chromosome)}:{position:.0f}" in self._places

    @cached_property
    def _places(self) -> set[str]:
        return {":".join(name.split(":")[:2]) for name in self.names}

    def among(self, names: Iterable[str], genetic_map: GeneticMap | None) -> Flags:
        is_wanted = np.array([not self.names or name in self.names for name in names])
        if self.names and genetic_map is not None:
            for at in (at for at, name in enumerate(names) if name == "."):
                place = genetic_map.chromosomes[at], genetic_map.positions[at]
                is_wanted[at] = self._is_named(".", *place)
        if not self.regions:
            return is_wanted
        if genetic_map is None:
            raise InputError("This data has no map, so it has no regions.")
        is_inside = np.zeros(len(is_wanted), bool)
        for region in self.regions:
            for markers in (m for name, m in genetic_map.groups.items() if region.is_on(name)):
                positions = genetic_map.positions[markers]
                is_inside[markers] |= (positions >= region.start) & (positions <= region.end)
        return is_wanted & is_inside
