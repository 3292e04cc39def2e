"""Simulated SNP panels, and simulated traits on real genotypes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.columns import Columns
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.genetics.panel import Matrix
from glmselect.simulate.scenario import DOMINANCE, Gene, Scenario

SPACING = 10_000  # base pairs between simulated SNPs


@dataclass(frozen=True, kw_only=True)
class SNPs(Scenario):
    """Allele counts of SNPs x0, x1, ... in linked blocks, each block a chromosome of the map.

    Args:
        p: The number of SNPs.
        frequencies: The range from which allele frequencies are drawn, once for all replicates.
        linkage: The correlation of neighbours' hidden normal variables.
        block: The number of SNPs after which linkage starts afresh.
        standardised: Whether effects are per standard deviation rather than per allele.
    """

    n: int = 1000
    p: int = 1000
    frequencies: tuple[float, float] = (0.05, 0.5)
    linkage: float = 0.8
    block: int = 50
    standardised: bool = False

    @property
    def window(self) -> float:
        return 5.0 * SPACING

    @cached_property
    def _frequencies(self) -> Floats:
        low, high = self.frequencies
        if not (0 < low <= high < 1 and abs(self.linkage) < 1 and min(self.p, self.block) > 0):
            raise InputError(
                "SNPs need 0 < frequencies < 1, |linkage| < 1, and positive p and block."
            )
        return np.random.default_rng(0).uniform(low, high, self.p)

    @cached_property
    def _map(self) -> GeneticMap:
        blocks, places = np.divmod(np.arange(self.p), self.block)
        return GeneticMap((blocks + 1).astype(str), (places + 1.0) * SPACING, "bp")

    def gene(self, name: str) -> Gene:
        if not (name[:1] == "x" and name[1:].isdecimal() and int(name[1:]) < self.p):
            raise InputError(f"There is no SNP named {name!r}: they are x0 to x{self.p - 1}.")
        snp = int(name[1:])
        return Gene(name, (str(self._map.chromosomes[snp]), float(self._map.positions[snp])))

    def genotypes(self, rng: np.random.Generator) -> tuple[Dataset, dict[Gene, Floats]]:
        from scipy.special import ndtri

        frequencies = self._frequencies
        cuts, counts = ndtri(frequencies)[:, None], np.empty((self.p, self.n), np.int8)
        hidden = np.zeros((2, -(-self.p // self.block), self.n), np.float32)
        for place in range(min(self.block, self.p)):  # the same place in every block at once
            kept = self.linkage if place else 0.0
            hidden *= kept
            hidden += (1 - kept**2) ** 0.5 * rng.standard_normal(hidden.shape, np.float32)
            here = cuts[place :: self.block]
            counts[place :: self.block] = (hidden[:, : len(here)] < here).sum(axis=0)
        columns = {}
        for gene in self.genes:
            snp = int(gene.name[1:])
            spread = (
                np.sqrt(2 * frequencies[snp] * (1 - frequencies[snp])) if self.standardised else 1
            )
            columns[gene] = (counts[snp] - 2 * frequencies[snp]) / spread
        observed = counts
        if self.missing:
            lost = rng.random(counts.shape, np.float32) < self.missing
            observed = np.where(lost, np.float32(np.nan), counts)
        return Dataset(panel=Matrix(observed.T, map=self._map)), columns


@dataclass(frozen=True)
class OnGenotypes(Scenario):
    """A simulated trait on real genotypes, whose effects are named by marker.

    With `n` other than the number of rows, each replicate draws its individuals afresh: without
    replacement if there are enough.
    """

    data: Dataset
    n: int = field(default=0, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.data, Dataset) or self.data.panel is None:
            raise InputError("OnGenotypes needs a Dataset with genotypes, as `read` returns.")
        if self.missing:
            raise InputError("Real genotypes keep their own missing calls: leave `missing` out.")
        object.__setattr__(self, "n", self.n or self.data.n_rows)
        super().__post_init__()

    @property
    def window(self) -> float:
        return {"cM": 10.0, "bp": 1e6}[self.data.map.unit] if self.data.map else 0.0

    def _columns(self, name: str) -> tuple[Columns, int]:
        columns = Columns.of(self.data, [name.removesuffix(DOMINANCE)], ())
        if name not in columns.effect_names() or columns.variables[0] < 0:
            raise InputError(f"{name!r} is not an effect of a marker.")
        return columns, columns.effect_names().index(name)

    def gene(self, name: str) -> Gene:
        marker, genetic_map = self._columns(name)[0].variables[0], self.data.map
        if genetic_map is None:
            return Gene(name, (name, 0.0))
        return Gene(
            name, (str(genetic_map.chromosomes[marker]), float(genetic_map.positions[marker]))
        )

    @cached_property
    def _values(self) -> dict[Gene, Floats]:
        located = {gene: self._columns(gene.name) for gene in self.genes}
        return {gene: c.centred(np.array([place]))[0] for gene, (c, place) in located.items()}

    def genotypes(self, rng: np.random.Generator) -> tuple[Dataset, dict[Gene, Floats]]:
        if self.n == self.data.n_rows:
            return self.data, self._values
        rows = np.sort(rng.choice(self.data.n_rows, self.n, replace=self.n > self.data.n_rows))
        return self.data.take(rows), {gene: values[rows] for gene, values in self._values.items()}
