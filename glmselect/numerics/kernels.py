"""The compiled inner loops.

A design is `rows` and `factors`: column c is the product of the two rows named by `factors[c]`,
formed on the fly. A model is the rows of `base`, then the columns in its row of `columns`, which is
padded with -1.
"""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.jit import kernel
from glmselect.numerics.tiles import inner_products

YES, NO = np.True_, np.False_  # numba would compile a callee again for each plain True or False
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
        scale = 1.0 / np.sqrt(pivot) if pivot > ALIASED * abs(gram[j, j]) else 0.0
        gram[j, j] = scale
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
    """One model's information X'WX in `gram`, with X'score in the next row. Returns its size.

    `block` is scratch space for the columns of some rows, and for those columns weighted.
    """
    size = len(base)
    for column in columns:
        size += column >= 0
    gram.fill(0.0)
    which, plain, weighted = np.arange(size), block[0], block[1]
    ones, scale, scores = plain[-1], weighted[-1], weighted[size]
    ones.fill(1.0)
    for start in range(0, len(prior), len(ones)):
        count = min(len(ones), len(prior) - start)
        p, s, w = prior[start:], score[start:], weight[start:]
        if count < len(ones):
            weighted.fill(0.0)
        for i in range(count):
            scale[i], scores[i] = p[i] * w[i], p[i] * s[i]
        for j in range(size):
            if j < len(base):
                u, v = base[j, start:], ones
            else:
                pair = factors[columns[j - len(base)]]
                u, v = rows[pair[0], start:], rows[pair[1], start:]
            x, scaled = plain[j], weighted[j]
            for i in range(count):
                value = x[i] = u[i] * v[i]
                scaled[i] = value * scale[i]
        inner_products(weighted[: size + 1], plain, which, gram, YES)
    return size


@kernel
def _change_in_eta(block: Floats, step: Floats, size: int) -> float:
    """The squared length of a step's change to the predictors of the rows left in `block`."""
    count, change = block.shape[2], block[1, -1]
    for i in range(count):
        change[i] = 0.0
    for j in range(size):
        x, b = block[0, j], step[j]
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
    grams: Floats,
    active: Ints,
    coef: Floats,
    step: Floats,
    loglik: Floats,
    fallback: Floats,
    floor: float,
    tolerance: float,
    quadratic_tolerance: float,
    block: Floats,
    gram: Floats,
) -> int:
    """Move each active model one step, and gather at the front those that must go on.

    A step that lowered the likelihood is halved. A start below `floor` is abandoned for
    `fallback`. With an infinite tolerance, each model takes one step. A coupled likelihood gives
    its information in `grams`, which is used in place of X'WX wherever it is positive definite.
    """
    remaining = 0
    for slot in range(len(active)):
        model = active[slot]
        b, delta, values = coef[model], step[model], row_loglik[slot]
        total = 0.0
        for i in range(len(prior)):
            total += prior[i] * values[i]
        if total == np.inf:  # an overflow, and no better fit
            total = -np.inf
        gained = total - loglik[model]
        if loglik[model] == -np.inf and not total > floor:
            if floor == -np.inf:
                continue
            for j in range(len(b)):
                b[j] = fallback[j] if j < len(fallback) else 0.0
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
            factor = gram
            if len(grams):
                factor = grams[slot]
                _factorise(factor, size)
                for j in range(size):
                    if gram[j, j] > 0 and not factor[j, j] > 0:
                        factor = gram
            decrement = _solve(factor, size, gram[size], delta)
            # Once convergence is plainly quadratic, a further step would only confirm it.
            done = decrement < tolerance or (
                gained < np.inf and decrement < min(quadratic_tolerance, 1e-5 * gained)
            )
            # The last step is taken unseen, which is safe unless separation lets it move rows far.
            if not done or tolerance == np.inf or _change_in_eta(block, delta, size) < 1.0:
                for j in range(size):
                    b[j] += delta[j]
            loglik[model] = total + 0.5 * decrement if done else total  # right to third order
            if done or tolerance == np.inf:
                continue
        active[remaining] = model
        remaining += 1
    return remaining


@kernel
def column_products(
    rows: Floats, factors: Ints, vectors: Floats, block: Floats, out: Floats
) -> None:
    """For each column z: vectors[0] . z^2 in out[0], and vectors[j] . z in out[j]."""
    which, sums = np.arange(len(block)), np.empty((len(vectors) - 2, len(block)))
    for start in range(0, len(factors), len(block)):
        count = min(len(block), len(factors) - start)
        for j in range(count):
            u, v, z = rows[factors[start + j, 0]], rows[factors[start + j, 1]], block[j]
            weights, first, squares, total = vectors[0], vectors[1], 0.0, 0.0
            for i in range(len(z)):
                value = z[i] = u[i] * v[i]
                squares += value * value * weights[i]
                total += value * first[i]
            out[0, start + j], out[1, start + j] = squares, total
        if not len(sums):
            continue
        sums.fill(0.0)
        inner_products(vectors[2:], block, which[:count], sums, NO)
        for m in range(len(sums)):
            for j in range(count):
                out[m + 2, start + j] = sums[m, j]


@kernel
def gather(rows: Floats, factors: Ints, columns: Ints, out: Floats) -> None:
    """Each model's columns, and zeros where it is padded."""
    for model in range(len(columns)):
        for j, column in enumerate(columns[model]):
            u, v = rows[factors[column, 0]], rows[factors[column, 1]]
            for i in range(len(u)):
                out[model, j, i] = u[i] * v[i] if column >= 0 else 0.0
