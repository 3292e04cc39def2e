"""Simulated crosses, with genes on or between the markers and no crossover interference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from glmselect.arrays import Floats
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError, unknown
from glmselect.genetics.cross import THREE_STATES, TWO_STATES, Cross
from glmselect.genetics.genetic_map import GeneticMap, recombination, short_name
from glmselect.simulate.scenario import DOMINANCE, Gene, Scenario


@dataclass(frozen=True, kw_only=True)
class _CrossScenario(Scenario):
    """A locus is a marker's name or 'chromosome@cM'. In an F2, add '[dom]' for its dominance.

    Args:
        chromosomes: Their lengths in cM.
        spacing: The distance between markers.
        map: Instead of those two, a Dataset whose map to use, or positions by chromosome.
    """

    chromosomes: Sequence[float] = (100, 100, 100)
    spacing: float = 10.0
    map: Dataset | Mapping[str, Sequence[float]] | None = None

    labels: ClassVar[tuple[str, ...]]

    @property
    def design(self) -> str:
        raise NotImplementedError

    @cached_property
    def _markers(self) -> tuple[list[str], GeneticMap]:
        if isinstance(self.map, Dataset):
            if self.map.panel is None or self.map.map is None or self.map.map.unit != "cM":
                raise InputError("The Dataset given as `map` has no map in cM.")
            return list(self.map.panel.names), self.map.map
        if not self.spacing > 0 or not len(self.map or self.chromosomes):
            raise InputError("A cross needs at least one chromosome, and a positive spacing.")
        positions = self.map or {
            str(number): np.arange(0, length + 1e-9, self.spacing).round(9).tolist()
            for number, length in enumerate(self.chromosomes, 1)
        }
        places = [
            (str(name), float(at)) for name in positions for at in sorted(set(positions[name]))
        ]
        chromosomes, along = zip(*places)
        names = [f"{chromosome}@{at:g}" for chromosome, at in places]
        return names, GeneticMap(np.array(chromosomes), np.array(along))

    def gene(self, name: str) -> Gene:
        names, genetic_map = self._markers
        locus = name.removesuffix(DOMINANCE)
        suffix = name[len(locus) :]
        if locus in names:
            marker = names.index(locus)
            place = str(genetic_map.chromosomes[marker]), float(genetic_map.positions[marker])
        else:
            chromosome, _, at = locus.partition("@")
            if not at.replace(".", "", 1).isdecimal():
                raise InputError(f"The locus {name!r} is neither a marker nor of the form '1@20'.")
            if chromosome not in genetic_map.groups:
                raise unknown("chromosome", chromosome, genetic_map.groups)
            place, markers = (chromosome, float(at)), genetic_map.groups[chromosome]
            locus = next((names[m] for m in markers if genetic_map.positions[m] == place[1]), locus)
        if suffix and (self.design != "f2" or short_name(place[0]) == "X"):
            raise InputError(f"{name!r} is a dominance effect, which only an F2 autosome has.")
        return Gene(locus + suffix, place)

    def genotypes(self, rng: np.random.Generator) -> tuple[Dataset, dict[Gene, Floats]]:
        names, genetic_map = self._markers
        calls, columns = np.empty((len(names), self.n), np.uint8), {}
        for chromosome, markers in genetic_map.groups.items():
            genes = [gene for gene in self.genes if gene.place[0] == chromosome]
            loci = np.concatenate([genetic_map.positions[markers], [g.place[1] for g in genes]])
            order = np.argsort(loci, kind="stable")
            switches = np.append(0.5, recombination(np.diff(loci[order]), self.design))
            # On the X only the mother's chromosome recombines. Every individual is female.
            gametes = 2 if self.design == "f2" and not genetic_map.on_x[markers[0]] else 1
            crossovers = rng.random((gametes, len(loci), self.n)) < switches[:, None]
            states = np.empty((len(loci), self.n), np.uint8)
            states[order] = np.logical_xor.accumulate(crossovers, axis=1).sum(axis=0)
            calls[markers] = 1 << states[: len(markers)]
            scores = THREE_STATES if gametes == 2 else TWO_STATES
            for gene, state in zip(genes, states[len(markers) :]):
                columns[gene] = scores[int(gene.name.endswith(DOMINANCE))][state]
        if self.missing:
            calls[rng.random(calls.shape) < self.missing] = 0
        return Dataset(panel=Cross(calls, names, genetic_map, self.design, self.labels)), columns


@dataclass(frozen=True, kw_only=True)
class Backcross(_CrossScenario):
    """A backcross, coded -1/2 and +1/2."""

    design = "bc"
    labels = ("AA", "AB")


@dataclass(frozen=True, kw_only=True)
class F2(_CrossScenario):
    """An intercross, coded -1, 0 and 1, with dominance -1/2, +1/2 and -1/2."""

    design = "f2"
    labels = ("AA", "AB", "BB")


@dataclass(frozen=True, kw_only=True)
class InbredLines(_CrossScenario):
    """Lines made by 'selfing', by 'sib' mating or as 'doubled' haploids, coded -1/2 and +1/2."""

    mating: str = "selfing"
    labels = ("AA", "BB")

    @property
    def design(self) -> str:
        designs = {"selfing": "riself", "sib": "risib", "doubled": "dh"}
        if self.mating not in designs:
            raise unknown("mating", self.mating, designs)
        return designs[self.mating]
