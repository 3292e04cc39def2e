"""Small linear algebra: square roots of information matrices, and well-conditioned bases."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints
from glmselect.numerics import kernels
from glmselect.numerics.jit import kernel
from glmselect.numerics.tiles import aligned, inner_products

CHUNK = 256  # rows at a time: whichever way an array runs, this much stays in the fastest cache


@kernel
def standardise(
    values: NDArray[Any], columns: Ints, centres: Floats, scales: Floats, out: Floats
) -> None:
    """Put `(values[:, columns] - centres) * scales` in the rows of `out`, with 0 for NaN."""
    for start in range(0, len(values), CHUNK):
        for j in range(len(columns)):
            x, z = values[start : start + CHUNK, columns[j]], out[j, start:]
            centre, scale = centres[j], scales[j]
            for i in range(len(x)):
                value = (x[i] - centre) * scale
                z[i] = value if value == value else 0.0


@kernel
def _mix(rows: Floats, transform: Floats) -> None:
    """Replace `rows` by `transform @ rows`. `transform` is lower triangular."""
    for start in range(0, rows.shape[1], CHUNK):
        for j in range(len(rows) - 1, -1, -1):
            z, t = rows[j, start : start + CHUNK], transform[j]
            own = t[j]
            for m in range(0, max(j, 1), 2):
                u, v = rows[m, start:], rows[min(m + 1, max(j - 1, 0)), start:]
                a, b = t[m] * (m < j), t[min(m + 1, j)] * (m + 1 < j)
                for i in range(len(z)):
                    z[i] = own * z[i] + a * u[i] + b * v[i]
                own = 1.0


def mirrored(lower: Floats) -> Floats:
    """The symmetric matrix with this lower triangle."""
    return np.where(np.tri(len(lower), dtype=bool), lower, lower.T)


def inverse_root(gram: Floats) -> Floats:
    """A lower triangular T with T'T the inverse of `gram`. An aliased column gets a zero row."""
    root = np.zeros(gram.shape)
    kernels.inverse_root(np.array(gram, np.float64, order="C"), root)
    return root


class Basis(NamedTuple):
    """Uncorrelated columns of mean square one that span the same space as the originals."""

    columns: Floats
    #: `columns` is `transform @ originals`, so their coefficients map back as `coef @ transform`.
    transform: Floats
    #: Which of the originals add something to those before them.
    kept: Flags


def whiten(columns: Floats, intercept: bool = True) -> Basis:
    """A basis for an intercept, if asked for, followed by `columns` (columns x rows)."""
    (size, n), first = columns.shape, int(intercept)
    # Sums are taken about a rough mean, so that one pass gives both means and accurate variances.
    sample = columns[:, :: max(1, n // 256)]
    rough = sample.sum(axis=1, dtype=np.float64) * (first / sample.shape[1])
    basis, gram = aligned((first + size, n), np.float64), np.zeros((first + size, first + size))
    basis[:first] = 1.0
    standardise(columns.T, np.arange(size), rough, np.ones(size), basis[first:])
    inner_products(basis, basis, np.arange(len(basis)), gram, True)
    shift = gram[first:, 0] / n if intercept else 0 * rough
    covariance = gram[first:, first:] / n - shift[:, None] * shift
    constant = covariance.diagonal() <= (1e-13 * (rough + shift)) ** 2
    covariance[constant] = covariance[:, constant] = 0.0
    transform = np.eye(len(basis))
    transform[first:, first:] = root = inverse_root(covariance)
    transform[first:, :first] = -(root @ shift)[:, None]
    _mix(basis, transform)
    transform = transform[kept := transform.diagonal() > 0]
    transform[:, :first] -= (transform[:, first:] @ rough)[:, None]
    return Basis(basis if kept.all() else basis[kept], transform, kept)
