"""Small linear algebra: square roots of information matrices, and well-conditioned bases."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.numerics import kernels

CHUNK = 4096  # rows at a time, so that no copy of a tall matrix is made but the result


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
    size, n = columns.shape
    chunks = [slice(start, start + CHUNK) for start in range(0, n, CHUNK)]
    # Sums are taken about a rough mean, so that one pass gives both means and accurate variances.
    rough = columns[:, :: max(1, n // 256)].mean(axis=1, dtype=np.float64)[:, None] * intercept
    gram, shift = np.zeros((size, size)), np.zeros(size)
    for chunk in chunks:
        block = columns[:, chunk] - rough
        gram += block @ block.T / n
        shift += block @ np.full(block.shape[1], intercept / n)
    gram -= np.outer(shift, shift)
    mean = rough[:, 0] + shift
    constant = np.diag(gram) <= (1e-13 * mean) ** 2
    gram[constant] = gram[:, constant] = 0.0
    root = inverse_root(gram)
    kept = np.diag(root) > 0
    root = root[kept]
    basis = np.empty((len(root) + intercept, n))
    basis[: int(intercept)] = 1.0
    for chunk in chunks:
        np.matmul(root, columns[:, chunk] - mean[:, None], out=basis[int(intercept) :, chunk])
    if not intercept:
        return Basis(basis, root, kept)
    transform = np.zeros((len(root) + 1, size + 1))
    transform[0, 0], transform[1:, 0], transform[1:, 1:] = 1.0, -root @ mean, root
    return Basis(basis, transform, np.concatenate([[True], kept]))
