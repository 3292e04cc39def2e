"""The columns that say what a SNP's effect is the effect of."""

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.candidates.places import markers_of
from glmselect.candidates.space import Candidates
from glmselect.genetics.genotypes import Genotypes


def allele_columns(candidates: Candidates, terms: Ints, pairs: bool) -> dict[str, pl.Series]:
    """`allele`, which is counted, and `other_allele`. A pair's second SNP adds a 2."""
    panel, columns = candidates.columns.panel, {}
    if not isinstance(panel, Genotypes) or panel.alleles is None:
        return {}
    for suffix, snps in zip(["", "2"][: 1 + pairs], markers_of(candidates, terms).T):
        for name, place in (("allele", 1), ("other_allele", 0)):
            alleles = panel.alleles[:, place].gather(snps.clip(0))
            columns[name + suffix] = alleles.set(pl.Series(snps < 0), None)
    return columns


def frequency_column(candidates: Candidates, effects: Ints) -> dict[str, pl.Series]:
    """The counted allele's share of the calls in the rows that are used."""
    columns = candidates.columns
    if not isinstance(columns.panel, Genotypes):
        return {}
    means = columns.summary.mean[columns.starts[effects]] - columns.panel.packed.lowest
    is_known = columns.summary.missing[columns.starts[effects]] < columns.n_rows
    is_known &= effects < columns.panel_effects
    return {"frequency": pl.Series(np.where(is_known, means / 2, np.nan), nan_to_null=True)}
