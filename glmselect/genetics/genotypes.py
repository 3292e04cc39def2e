"""A panel of SNPs, each a count of one allele."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.errors import InputError
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.genetics.panel import Panel
from glmselect.genetics.strands import complement, is_ambiguous, seems_reversed
from glmselect.sources.doses import DoseSource
from glmselect.sources.packed import PackedSource
from glmselect.terms import Effect, Witness

#: With this many columns of genotypes, a table holds them packed and not in its frame.
MANY_SNPS = 1000
UNSEEN = ("0", ".")  # PLINK's name for an allele that no one in the file carries
#: So many SNPs vouch for the strand of an A/T or C/G SNP, from among so many on each side.
WITNESSES, NEARBY = 6, 30


@dataclass(eq=False)
class Genotypes(Panel):
    packed: PackedSource | DoseSource
    names: Sequence[str] = field()
    map: GeneticMap | None = None
    #: For each SNP, the allele that is not counted and the one that is.
    alleles: pl.DataFrame | None = None
    tabular: bool = False
    #: Which allele that is, in the file's own terms.
    counts: str = "the second allele"

    holds_calls = True

    def __post_init__(self) -> None:
        self.n_rows = self.packed.n_rows

    @property
    def source(self) -> PackedSource | DoseSource:
        return self.packed

    @property
    def has_doses(self) -> bool:
        return isinstance(self.packed, DoseSource)

    def subset(self, rows: Ints | None = None, variables: Ints | None = None) -> "Genotypes":
        packed = self.packed if rows is None else self.packed.of_rows(rows)
        if variables is None:
            return replace(self, packed=packed)
        return Genotypes(
            packed.subset(variables),
            [self.names[snp] for snp in variables.tolist()],
            self.map and self.map.subset(variables),
            None if self.alleles is None else self.alleles[variables],
            self.tabular,
            self.counts,
        )

    def effect(self, column: int, width: int = 1) -> Effect:
        if self.alleles is None:
            return Effect(self.names[column])
        return Effect(self.names[column], "additive", self.alleles.row(column))

    def strand(self, column: int) -> tuple[Witness, ...]:
        if self.alleles is None or not is_ambiguous(self.alleles.row(column)):
            return ()
        near = range(max(column - NEARBY, 0), min(column + NEARBY, len(self.names)))
        clear = (
            snp
            for snp in sorted(near, key=lambda snp: abs(snp - column))
            if all(complement(alleles := self.alleles.row(snp))) and not is_ambiguous(alleles)
        )
        snps = [column, *islice(clear, WITNESSES)]
        return tuple(
            (self.names[snp], self.alleles[snp, 0], self.alleles[snp, 1], frequency)
            for snp, frequency in zip(snps, self._frequencies_of(snps).tolist())
        )

    def _frequencies_of(self, snps: list[int]) -> Floats:
        calls = self.packed.take(np.array(snps))
        with np.errstate(invalid="ignore"):
            return np.nansum(calls, axis=1, dtype=float) / (2 * np.isfinite(calls).sum(axis=1))

    def _sign(self, snp: int, alleles: Sequence[str]) -> float:
        """1 if these are the SNP's alleles, -1 if they are swapped, and 0 if they are others."""
        ours = () if self.alleles is None else self.alleles.row(snp)
        for order, sign in ((ours, 1.0), (ours[::-1], -1.0)):
            pairs = zip(order, alleles)
            same = (a.upper() == b.upper() or a in UNSEEN or b in UNSEEN for a, b in pairs)
            if len(alleles) == 2 and all(same):
                return sign
        return 0.0

    def locate(self, effect: Effect) -> tuple[int, float, float]:
        if self.alleles is None or effect.coding == "linear":
            return super().locate(effect)
        snp, (centre,) = self.index[effect.variable], effect.centres
        sign = self._sign(snp, effect.levels)
        # At one place, C to CT is an insertion and CT to C a deletion: two different variants.
        if sign < 0 and ":" in effect.variable and len(set(map(len, effect.levels))) > 1:
            sign = 0.0
        cause = self._other_strand(effect) if sign else f"has {'/'.join(self.alleles.row(snp))}"
        if cause:
            raise InputError(
                f"The model knows {effect.variable!r} by the alleles {'/'.join(effect.levels)}, "
                f"but the new data {cause}. Put both on the same strand and reference."
            )
        return snp, sign, centre if sign > 0 else 2 - centre

    def _other_strand(self, effect: Effect) -> str:
        """What shows that an A/T or C/G SNP is on the other strand here, if anything does."""
        known = [witness for witness in effect.strand if witness[0] in self.index]
        if not known:
            return ""
        snps = [self.index[witness[0]] for witness in known]
        signs = np.array([self._sign(snp, each[1:3]) for snp, each in zip(snps, known)])
        flipped = [
            each[0]
            for snp, each, sign in zip(snps, known, signs)
            if not sign and self._sign(snp, complement(each[1:3]))
        ]
        if len(flipped) >= max(int((signs[1:] != 0).sum()), 1):
            return f"has its neighbour {flipped[0]} on the other strand"
        now, before = self._frequencies_of(snps), np.array([each[3] for each in known])
        now = np.select([signs > 0, signs < 0], [now, 1 - now], np.nan)
        if seems_reversed(before, now, self.n_rows):
            return f"has {effect.levels[1]} at a frequency of {now[0]:.2f}, and not {before[0]:.2f}"
        return ""

    def describe(self) -> list[str]:
        where = f" on {len(self.map.groups)} chromosomes" if self.map else ""
        lines = [f"{len(self.names):,} {'columns of genotypes' if self.tabular else 'SNPs'}{where}"]
        if self.alleles is not None and len(self.names):
            example = f"{self.alleles[0, 1]} for {self.names[0]}"
            kind = "Doses" if self.has_doses else "Genotypes"
            lines.append(f"{kind} count {self.counts} ({example})")
        else:
            lines.append(
                f"Genotypes are the numbers {self.packed.lowest} to {self.packed.lowest + 2}"
            )
        return [*lines, f"Missing calls: {np.mean(self.missing_rates):.1%}"]
