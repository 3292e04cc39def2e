"""Products of long rows, which unlike BLAS spend no time repacking them.

`packed` describes the genotypes' layout. `kernels` calls `inner_products`, and caches its own copy.
"""

from math import prod

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.jit import kernel
from glmselect.numerics.packed import Bytes

CHUNK = 1024  # of each row at a time, so that eight rows stay in the fastest cache


def aligned(shape: tuple[int, ...], dtype: type[np.floating] = np.float32) -> Floats:
    """Zeros that start on a cache line, which makes these loops up to 40% faster."""
    room = np.zeros(prod(shape) + 16, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start - 16].reshape(shape)


@kernel
def inner_products(
    vectors: Floats, rows: Floats, which: Ints, out: Floats, lower: bool | np.bool
) -> None:
    """Add `vectors @ rows[which].T` to `out`, four by four, in the inputs' own precision.

    With `lower`, tiles that lie wholly above the diagonal are left out.
    """
    zero, sums = np.zeros(1, rows.dtype)[0], np.empty((4, 4))
    last_row, last_vector = len(which) - 1, len(vectors) - 1
    for start in range(0, rows.shape[1], CHUNK):
        count = min(CHUNK, rows.shape[1] - start)
        for j in range(0, len(which), 4):
            x0, x1 = rows[which[j], start:], rows[which[min(j + 1, last_row)], start:]
            x2 = rows[which[min(j + 2, last_row)], start:]
            x3 = rows[which[min(j + 3, last_row)], start:]
            for m in range(j if lower else 0, len(vectors), 4):
                a, b = vectors[m, start:], vectors[min(m + 1, last_vector), start:]
                c = vectors[min(m + 2, last_vector), start:]
                d = vectors[min(m + 3, last_vector), start:]
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = zero
                for i in range(count):
                    a0, a1 = a0 + a[i] * x0[i], a1 + a[i] * x1[i]
                    a2, a3 = a2 + a[i] * x2[i], a3 + a[i] * x3[i]
                    b0, b1 = b0 + b[i] * x0[i], b1 + b[i] * x1[i]
                    b2, b3 = b2 + b[i] * x2[i], b3 + b[i] * x3[i]
                    c0, c1 = c0 + c[i] * x0[i], c1 + c[i] * x1[i]
                    c2, c3 = c2 + c[i] * x2[i], c3 + c[i] * x3[i]
                    d0, d1 = d0 + d[i] * x0[i], d1 + d[i] * x1[i]
                    d2, d3 = d2 + d[i] * x2[i], d3 + d[i] * x3[i]
                sums[0, 0], sums[0, 1], sums[0, 2], sums[0, 3] = a0, a1, a2, a3
                sums[1, 0], sums[1, 1], sums[1, 2], sums[1, 3] = b0, b1, b2, b3
                sums[2, 0], sums[2, 1], sums[2, 2], sums[2, 3] = c0, c1, c2, c3
                sums[3, 0], sums[3, 1], sums[3, 2], sums[3, 3] = d0, d1, d2, d3
                for u in range(min(4, len(vectors) - m)):
                    for v in range(min(4, len(which) - j)):
                        out[m + u, j + v] += sums[u, v]


@kernel
def decode(packed: Bytes, snps: Ints, values: Floats, out: Floats) -> None:
    """Each SNP's four planes in a row of `out`, with `values[snp, code]` for each call."""
    width = packed.shape[1]
    for j in range(len(snps)):
        calls = packed[snps[j]]
        v0, v1, v2, v3 = values[j, 0], values[j, 1], values[j, 2], values[j, 3]
        for plane in range(4):
            z, low, high = (
                out[j, plane * width :],
                np.uint8(1 << 2 * plane),
                np.uint8(2 << 2 * plane),
            )
            for i in range(width):
                odd = np.uint8(calls[i] & low) != 0
                z[i] = (v3 if odd else v2) if np.uint8(calls[i] & high) else (v1 if odd else v0)


@kernel
def packed_products(
    packed: Bytes,
    snps: Ints,
    values: Floats,
    planes: Floats,
    count: int,
    buffer: Floats,
    out: Floats,
) -> None:
    """Each SNP's products with `count` vectors in `planes`, and its squares' with any next one."""
    which, sums = np.arange(len(buffer)), np.empty((count, len(buffer)))
    for start in range(0, len(snps), len(buffer)):
        size = min(len(buffer), len(snps) - start)
        decode(packed, snps[start : start + size], values[start : start + size], buffer)
        sums.fill(0.0)
        inner_products(planes[:count], buffer, which[:size], sums, False)
        for j in range(size):
            z, total = buffer[j], np.float32(0)
            for m in range(count):
                out[m, start + j] = sums[m, j]
            if count < len(planes):
                weights = planes[count]
                for i in range(len(z)):
                    total += z[i] * z[i] * weights[i]
                out[count, start + j] = total
