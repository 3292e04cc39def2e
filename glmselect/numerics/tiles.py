"""A matrix product for few vectors, where BLAS would spend most of its time repacking the rows."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.jit import kernel

CHUNK = 2048  # of each row at a time, so that eight rows stay in the fastest caches


@kernel
def inner_products(vectors: Floats, rows: Floats, out: Floats) -> None:
    """Add `vectors @ rows.T` to `out`, four by four, summing in the inputs' own precision."""
    zero, sums = np.zeros(1, rows.dtype)[0], np.empty((4, 4))
    last_row, last_vector = len(rows) - 1, len(vectors) - 1
    for start in range(0, rows.shape[1], CHUNK):
        count = min(CHUNK, rows.shape[1] - start)
        for j in range(0, len(rows), 4):
            x0, x1 = rows[j, start:], rows[min(j + 1, last_row), start:]
            x2, x3 = rows[min(j + 2, last_row), start:], rows[min(j + 3, last_row), start:]
            for m in range(0, len(vectors), 4):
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
                    for v in range(min(4, len(rows) - j)):
                        out[m + u, j + v] += sums[u, v]
