"""A panel of SNPs, each a count of one allele."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.errors import InputError
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.genetics.panel import Panel
from glmselect.sources.packed import PackedSource
from glmselect.terms import Effect

#: With this many columns of genotypes, a table holds them packed and not in its frame.
MANY_SNPS = 1000
UNSEEN = ("0", ".")  # PLINK's name for an allele that no one in the file carries


@dataclass(eq=False)
class Genotypes(Panel):
    packed: PackedSource
    names: Sequence[str] = field()
    map: GeneticMap | None = None
    #: For each SNP, the allele that is not counted and the one that is.
    alleles: pl.DataFrame | None = None
    tabular: bool = False

    holds_calls = True

    def __post_init__(self) -> None:
        self.n_rows = self.packed.n_rows

    @property
    def source(self) -> PackedSource:
        return self.packed

    def subset(self, rows: Ints | None = None, variables: Ints | None = None) -> "Genotypes":
        packed = self.packed if rows is None else self.packed.of_rows(rows)
        if variables is None:
            return Genotypes(packed, self.names, self.map, self.alleles, self.tabular)
        return Genotypes(
            packed.subset(variables),
            [self.names[snp] for snp in variables.tolist()],
            self.map and self.map.subset(variables),
            None if self.alleles is None else self.alleles[variables],
            self.tabular,
        )

    def effect(self, column: int, width: int = 1) -> Effect:
        if self.alleles is None:
            return Effect(self.names[column])
        return Effect(self.names[column], "additive", self.alleles.row(column))

    def locate(self, effect: Effect) -> tuple[int, float, float]:
        if self.alleles is None or effect.coding == "linear":
            return super().locate(effect)
        snp, (centre,) = self.index[effect.variable], effect.centres
        ours = self.alleles.row(snp)
        for order, sign in ((ours, 1.0), (ours[::-1], -1.0)):
            same = (a.upper() == b.upper() or a in UNSEEN for a, b in zip(order, effect.levels))
            if len(effect.levels) == 2 and all(same):
                return snp, sign, centre if sign > 0 else 2 - centre
        raise InputError(
            f"The model knows {effect.variable!r} by the alleles {'/'.join(effect.levels)}, but "
            f"the new data has {'/'.join(ours)}. Put both on the same strand and reference."
        )

    def describe(self) -> list[str]:
        where = f" on {len(self.map.groups)} chromosomes" if self.map else ""
        lines = [f"{len(self.names):,} {'columns of genotypes' if self.tabular else 'SNPs'}{where}"]
        if self.alleles is not None and len(self.names):
            example = f"{self.alleles[0, 1]} for {self.names[0]}"
            lines.append(f"Genotypes count allele 1, the fifth column of the .bim ({example})")
        else:
            lines.append(
                f"Genotypes are the numbers {self.packed.lowest} to {self.packed.lowest + 2}"
            )
        return [*lines, f"Missing calls: {np.mean(self.missing_rates):.1%}"]
