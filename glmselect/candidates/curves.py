"""Which columns have a square, and which pairs would only stand in for something simpler."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Ints
from glmselect.candidates.columns import Columns
from glmselect.numerics.sizes import CACHE, spans
from glmselect.numerics.tiles import aligned

#: The product of two columns with a larger squared correlation is all but the square of either.
COLLINEAR = 0.8
#: Two SNPs are in disequilibrium if their squared correlation passes both of these, the second
#: over the rows. Their product then marks a haplotype, and so any untyped cause that lies on it.
LEAST_LD, LD_EVIDENCE = 0.01, 15.0
#: Partners are sought this far on in the order of the columns.
REACH = 256
#: Fewer columns of 0, 1 and 2 than this, or a smaller share of all, are not taken for SNPs.
LEAST_SNPS, SHARE_OF_SNPS = 10, 0.8


class Shapes(NamedTuple):
    #: For each effect, whether it is one column with more than two values.
    curved: Flags
    #: For each effect, whether it counts an allele.
    snp: Flags


def shapes_of(columns: Columns, effects: Ints) -> Shapes:
    curved, counts = np.zeros((2, len(columns)), bool)
    if columns.panel.centred:  # a cross has its own dominance effects
        effects = effects[effects >= columns.panel_effects]
    effects = effects[columns.widths[effects] == 1]
    for span in spans(len(effects), columns.n_rows, CACHE, least=16):
        values = columns.raw(columns.starts[effects[span]])
        low, high = np.nanmin(values, axis=1), np.nanmax(values, axis=1)
        values -= low[:, None]
        inner = (values > 0) & (values < (high - low)[:, None])
        curved[effects[span]] = inner.any(axis=1)
        counts[effects[span]] = (high - low == 2) & ~(inner & (values != 1)).any(axis=1)
    if columns.panel.holds_calls and not columns.panel.centred:
        counts[: len(columns.panel_columns)] = True
    elif counts.sum() < max(LEAST_SNPS, SHARE_OF_SNPS * curved.sum()):
        counts[:] = False
    return Shapes(curved, counts)


def redundant_pairs(columns: Columns, shapes: Shapes, effects: Ints) -> tuple[Ints, Ints]:
    """The two effects of each pair that is collinear, or of SNPs in disequilibrium."""
    effects = effects[(shapes.curved | shapes.snp)[effects]]
    found, least = [np.empty((2, 0), np.int64)], max(LEAST_LD, LD_EVIDENCE / columns.n_rows)
    for start in range(0, len(effects), REACH):
        some = effects[start : start + 2 * REACH]
        own, snp = columns.starts[some], shapes.snp[some]
        unit = aligned((len(own), columns.n_rows))
        columns.scaled(own, 1 / columns.summary.spread[own], unit)
        squares = np.square(unit[:REACH] @ unit.T)
        first, second = np.nonzero(squares > min(least, COLLINEAR))
        is_linked = snp[first] & snp[second]
        kept = (first < second) & (is_linked | (squares[first, second] > COLLINEAR))
        first, second = first[kept], second[kept]
        found.append(np.array([some[first], some[second]]))
    first, second = np.hstack(found)
    return first, second
