"""Compiled loops for penalised least squares on a Gram matrix.

Stored rows may be in single precision. Sums are always in double.
"""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.jit import kernel

CHUNK = 2048  # of a long vector, so that it stays in the fastest cache


@kernel
def combine(rows: Floats, which: Ints, coef: Floats, out: Floats) -> None:
    """Add `coef @ rows[which]` to `out`."""
    used, count = np.zeros(len(coef) + 3, np.int64), 0
    sizes = np.zeros(len(used))
    for j in range(len(coef)):
        if coef[j] != 0:
            used[count], sizes[count] = which[j], coef[j]
            count += 1
    for start in range(0, len(out), CHUNK):
        part = out[start : start + CHUNK]
        for j in range(0, count, 4):
            x0, x1 = rows[used[j], start:], rows[used[j + 1], start:]
            x2, x3 = rows[used[j + 2], start:], rows[used[j + 3], start:]
            b0, b1, b2, b3 = sizes[j], sizes[j + 1], sizes[j + 2], sizes[j + 3]
            for i in range(len(part)):
                part[i] += b0 * x0[i] + b1 * x1[i] + b2 * x2[i] + b3 * x3[i]


@kernel
def project(rows: Floats, which: Ints, vector: Floats, out: Floats) -> None:
    """Put `rows[which] @ vector` in `out`."""
    last = len(which) - 1
    for j in range(0, len(which), 4):
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        x0, x1, x2, x3 = rows[which[j]], rows[which[j1]], rows[which[j2]], rows[which[j3]]
        t0 = t1 = t2 = t3 = 0.0
        for i in range(len(vector)):
            t0 += vector[i] * x0[i]
            t1 += vector[i] * x1[i]
            t2 += vector[i] * x2[i]
            t3 += vector[i] * x3[i]
        out[j], out[j1], out[j2], out[j3] = t0, t1, t2, t3


@kernel
def descend(
    gram: Floats,
    gradient: Floats,
    coef: Floats,
    slopes: Floats,
    ridges: Floats,
    tolerance: float,
    sweeps: int,
) -> tuple[float, bool]:
    """Coordinate descent on d'Gd / 2 - gradient . d + the penalty at `coef` + d, in place.

    Returns how far that fell, and whether what is left to gain looks smaller than `tolerance`.
    """
    total, before = 0.0, 0.0
    for _ in range(sweeps):
        fall = 0.0
        for j in range(len(coef)):
            row, old = gram[j], coef[j]
            curvature = row[j] + ridges[j]
            pull = gradient[j] + row[j] * old
            excess = abs(pull) - slopes[j]
            new = np.copysign(excess, pull) / curvature if excess > 0 and curvature > 0 else 0.0
            change = new - old
            if change != 0:
                fall += change * (pull - 0.5 * curvature * (new + old))
                fall -= slopes[j] * (abs(new) - abs(old))
                coef[j] = new
                for m in range(len(coef)):
                    gradient[m] -= change * row[m]
        total += fall
        tolerance = max(tolerance, 1e-4 * total)  # the caller will look again anyway
        # Falls shrink geometrically, which says how much all the later ones would add up to.
        if fall < 1e-3 * tolerance or (
            fall < before and fall * before < tolerance * (before - fall)
        ):
            return total, True
        before = fall
    return total, False
