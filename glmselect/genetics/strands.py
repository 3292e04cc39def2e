"""A/T and C/G SNPs look the same on both strands, so their neighbours must tell which it is."""

from collections.abc import Sequence

import numpy as np

from glmselect.arrays import Floats

COMPLEMENTS = {"A": "T", "T": "A", "C": "G", "G": "C"}
#: The least that two populations are taken to differ by, as Wright's F.
LEAST_DRIFT = 0.03
#: The log of the odds from which frequencies show the other strand.
DECISIVE = 6.0


def complement(alleles: Sequence[str]) -> list[str]:
    return [COMPLEMENTS.get(allele.upper(), "") for allele in alleles]


def is_ambiguous(alleles: Sequence[str]) -> bool:
    return len(alleles) == 2 and complement(alleles)[0] == alleles[1].upper()


def seems_reversed(before: Floats, now: Floats, individuals: int) -> bool:
    """Whether the first SNP's frequency is far nearer to 1 less what it was.

    The others show how far frequencies differ anyway. On the arcsine scale, all vary alike.
    """
    changes = np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before))
    if_reversed = np.arcsin(np.sqrt(1 - now[0])) - np.arcsin(np.sqrt(before[0]))
    known = changes[1:][np.isfinite(changes[1:])]
    observed = known @ known / max(len(known), 1)
    variance = max(observed, LEAST_DRIFT / 4 + 1 / (2 * individuals))
    return bool(changes[0] ** 2 - if_reversed**2 > 2 * DECISIVE * variance)
