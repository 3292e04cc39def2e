"""The compiled inner loops.

A design is `rows` and `factors`: column c is the product of the two rows named by `factors[c]`,
formed on the fly. A model is the rows of `base`, then the columns in its row of `columns`, which is
padded with -1. Kernels that call each other share this file, as numba's cache watches only one.
"""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.jit import kernel

CHUNK = 288  # rows at a time: they fit the fastest cache, and a power of two would collide in it
ALIASED = 1e-11  # a column with less than this share of its variance left adds nothing


@kernel
def _factorise(gram: Floats, size: int) -> None:
    """Turn the lower triangle of `gram[:size, :size]` into its Cholesky factor.

    The diagonal holds the reciprocal of the factor's, and 0 for an aliased column.
    """
    for j in range(size):
        pivot = gram[j, j]
        for m in range(j):
            pivot -= gram[j, m] * gram[j, m]
        scale = gram[j, j] = 1.0 / np.sqrt(pivot) if pivot > ALIASED * gram[j, j] else 0.0
        for i in range(j + 1, size):
            total = gram[i, j]
            for m in range(j):
                total -= gram[i, m] * gram[j, m]
            gram[i, j] = total * scale


@kernel
def inverse_root(gram: Floats, out: Floats) -> None:
    """The inverse of the Cholesky factor, with a row of zeros for each aliased column.

    It reads the lower triangle of `gram`, and overwrites it. `out` starts as zeros.
    """
    _factorise(gram, len(gram))
    for i in range(len(gram)):
        for j in range(i):
            share = gram[i, j] * gram[i, i]
            for m in range(j + 1):
                out[i, m] -= share * out[j, m]
        out[i, i] = gram[i, i]


@kernel
def _solve(factor: Floats, size: int, vector: Floats, out: Floats) -> float:
    """Put H^-1 v in `out` and return v'H^-1 v, given what `_factorise` made of H."""
    length = 0.0
    for j in range(size):
        total = vector[j]
        for m in range(j):
            total -= factor[j, m] * out[m]
        out[j] = total * factor[j, j]
        length += out[j] * out[j]
    for j in range(size - 1, -1, -1):
        value = out[j] = out[j] * factor[j, j]
        for m in range(j):
            out[m] -= factor[j, m] * value
    return length


@kernel
def predictors(
    base: Floats,
    rows: Floats,
    factors: Ints,
    columns: Ints,
    offset: Floats,
    coef: Floats,
    models: Ints,
    eta: Floats,
) -> None:
    """The linear predictor of each of `models`, in the first rows of `eta`."""
    for slot in range(len(models)):
        model, out = models[slot], eta[slot]
        for i in range(len(out)):
            out[i] = offset[i]
        for j in range(len(base)):
            x, b = base[j], coef[model, j]
            for i in range(len(out)):
                out[i] += b * x[i]
        for j in range(columns.shape[1]):
            column, b = columns[model, j], coef[model, len(base) + j]
            if column >= 0:
                u, v = rows[factors[column, 0]], rows[factors[column, 1]]
                for i in range(len(out)):
                    out[i] += b * u[i] * v[i]


@kernel
def accumulate(
    base: Floats,
    rows: Floats,
    factors: Ints,
    columns: Ints,
    prior: Floats,
    score: Floats,
    weight: Floats,
    block: Floats,
    gram: Floats,
) -> int:
    """One model's information X'WX in `gram`, with X'score in its last row. Returns its size.

    `block` is scratch space of (size + 4) x CHUNK, and `gram` has three spare columns.
    """
    size = len(base)
    for column in columns:
        size += column >= 0
    for j in range(len(gram)):
        for m in range(gram.shape[1]):
            gram[j, m] = 0.0
    weighted = block[len(block) - 1]
    for start in range(0, len(prior), CHUNK):
        count = min(CHUNK, len(prior) - start)
        for j in range(size):
            out = block[j]
            if j < len(base):
                u = base[j, start:]
                for i in range(count):
                    out[i] = u[i]
            else:
                pair = factors[columns[j - len(base)]]
                u, v = rows[pair[0], start:], rows[pair[1], start:]
                for i in range(count):
                    out[i] = u[i] * v[i]
        p, s, w = prior[start:], score[start:], weight[start:]
        for j in range(size):
            x, total = block[j], 0.0
            for i in range(count):
                scaled = x[i] * p[i]
                weighted[i] = scaled * w[i]
                total += scaled * s[i]
            gram[len(gram) - 1, j] += total
            for m in range(0, j + 1, 4):
                x0, x1, x2, x3 = block[m], block[m + 1], block[m + 2], block[m + 3]
                t0 = t1 = t2 = t3 = 0.0
                for i in range(count):
                    t0 += weighted[i] * x0[i]
                    t1 += weighted[i] * x1[i]
                    t2 += weighted[i] * x2[i]
                    t3 += weighted[i] * x3[i]
                gram[j, m] += t0
                gram[j, m + 1] += t1
                gram[j, m + 2] += t2
                gram[j, m + 3] += t3
    return size


@kernel
def _reach(block: Floats, step: Floats, size: int, n: int) -> float:
    """The squared length of a step's change to the predictors of the rows left in `block`."""
    count, change = min(n, CHUNK), block[len(block) - 1]
    for i in range(count):
        change[i] = 0.0
    for j in range(size):
        x, b = block[j], step[j]
        for i in range(count):
            change[i] += b * x[i]
    total = 0.0
    for i in range(count):
        total += change[i] * change[i]
    return total


@kernel
def newton(
    base: Floats,
    rows: Floats,
    factors: Ints,
    columns: Ints,
    prior: Floats,
    row_loglik: Floats,
    score: Floats,
    weight: Floats,
    active: Ints,
    coef: Floats,
    step: Floats,
    loglik: Floats,
    refuge: Floats,
    floor: float,
    tolerance: float,
    hasty: float,
    block: Floats,
    gram: Floats,
) -> int:
    """Move each active model one step, and gather at the front those that must go on.

    A step that lowered the likelihood is halved. A start below `floor` is abandoned for
    `refuge`. With an infinite tolerance, each model gets one look.
    """
    remaining = 0
    for slot in range(len(active)):
        model = active[slot]
        b, delta, values = coef[model], step[model], row_loglik[slot]
        total = 0.0
        for i in range(len(prior)):
            total += prior[i] * values[i]
        gained = total - loglik[model]
        if loglik[model] == -np.inf and not total > floor:
            if floor == -np.inf:
                continue
            for j in range(len(b)):
                b[j] = refuge[j] if j < len(refuge) else 0.0
            loglik[model] = floor
        elif not gained >= -1e-13 * abs(loglik[model]):
            for j in range(len(b)):
                delta[j] *= 0.5
                b[j] -= delta[j]
        else:
            size = accumulate(
                base, rows, factors, columns[model], prior, score[slot], weight[slot], block, gram
            )
            _factorise(gram, size)
            decrement = _solve(gram, size, gram[len(gram) - 1], delta)
            # Once convergence is plainly quadratic, a further look would only confirm it.
            done = decrement < tolerance or (
                gained < np.inf and decrement < min(hasty, 1e-5 * gained)
            )
            # The last step is taken unseen, which is safe unless separation lets it move rows far.
            if not done or tolerance == np.inf or _reach(block, delta, size, len(prior)) < 1.0:
                for j in range(size):
                    b[j] += delta[j]
            loglik[model] = total + 0.5 * decrement * done  # right to third order
            if done or tolerance == np.inf:
                continue
        active[remaining] = model
        remaining += 1
    return remaining


@kernel
def column_products(rows: Floats, factors: Ints, vectors: Floats, out: Floats) -> None:
    """For each column z: vectors[0] . z^2 in out[0], and vectors[j] . z in out[j].

    The number of vectors is a multiple of four.
    """
    z = np.empty(rows.shape[1])
    for column in range(len(factors)):
        u, v = rows[factors[column, 0]], rows[factors[column, 1]]
        x0, x1, x2, x3 = vectors[0], vectors[1], vectors[2], vectors[3]
        t0 = t1 = t2 = t3 = 0.0
        for i in range(len(z)):
            value = u[i] * v[i]
            z[i] = value
            t0 += value * value * x0[i]
            t1 += value * x1[i]
            t2 += value * x2[i]
            t3 += value * x3[i]
        out[0, column], out[1, column], out[2, column], out[3, column] = t0, t1, t2, t3
        for j in range(4, len(vectors), 4):
            x0, x1, x2, x3 = vectors[j], vectors[j + 1], vectors[j + 2], vectors[j + 3]
            t0 = t1 = t2 = t3 = 0.0
            for i in range(len(z)):
                t0 += z[i] * x0[i]
                t1 += z[i] * x1[i]
                t2 += z[i] * x2[i]
                t3 += z[i] * x3[i]
            out[j, column], out[j + 1, column] = t0, t1
            out[j + 2, column], out[j + 3, column] = t2, t3
