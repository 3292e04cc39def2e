"""Counting PLINK's genotypes, which hold four calls to a byte.

From the lowest bits up, each pair is 0 for two copies of the counted allele, 1 for a missing call,
2 for one copy and 3 for none. Rows are handled as four planes, one for each place in a byte, as
that lets the loops vectorise: row 4 i + s is entry i of plane s.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Ints
from glmselect.numerics.jit import kernel

Bytes = NDArray[np.uint8]


@kernel
def _count(bits: Any) -> Any:
    """The number of set bits in a byte whose odd bits are clear."""
    pairs = np.uint8(np.uint8(bits + (bits >> 2)) & 0x33)
    return np.uint8(np.uint8(pairs + (pairs >> 4)) & 0x0F)


@kernel
def tally(
    packed: Bytes, snps: Ints, wanted: Bytes, keys: Ints, out: Ints, missing_by_row: Ints
) -> None:
    """For each SNP: its calls of two copies, none and missing, then two hashes of them all.

    `wanted` has the low bit of each call that counts. Swapping the alleles changes no hash.
    """
    width, first, second = packed.shape[1], keys[0], keys[1]
    for j in range(len(snps)):
        calls = packed[snps[j]]
        twos = nones = gaps = one_way = other_way = where = np.int32(0)
        for i in range(width):
            low, high = np.uint8(calls[i] & wanted[i]), np.uint8((calls[i] >> 1) & wanted[i])
            two, none, gap = np.uint8(wanted[i] ^ (low | high)), low & high, np.uint8(low & ~high)
            twos, nones = np.int32(twos + _count(two)), np.int32(nones + _count(none))
            gaps, signed = np.int32(gaps + _count(gap)), np.int32(two) - np.int32(none)
            one_way = np.int32(one_way + signed * first[i])
            other_way = np.int32(other_way + signed * second[i])
            where = np.int32(where + gap * second[i])
        out[j, 0], out[j, 1], out[j, 2] = twos, nones, gaps
        out[j, 3], out[j, 4] = abs(np.int64(one_way)), abs(np.int64(other_way)) + where
        for plane in range(4 if gaps else 0):
            counts, both = missing_by_row[plane * width :], np.uint8(3 << 2 * plane)
            absent = np.uint8(1 << 2 * plane)
            for i in range(width):
                counts[i] += np.int32(np.uint8(calls[i] & both) == absent)
