"""Small linear algebra: square roots of information matrices, and well-conditioned bases."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.numerics import kernels


def inverse_root(gram: Floats) -> Floats:
    """A lower triangular T with T'T the inverse of `gram`. An aliased column gets a zero row."""
    root = np.empty(gram.shape)
    kernels.inverse_root(np.array(gram, np.float64, order="C"), len(gram), root)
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
    mean = columns.mean(axis=1) if intercept else np.zeros(size)
    centred = columns - mean[:, None]
    gram = centred @ centred.T / n
    constant = np.diag(gram) <= (1e-13 * mean) ** 2
    gram[constant] = gram[:, constant] = 0.0
    root = inverse_root(gram)
    kept = np.diag(root) > 0
    root = root[kept]
    if not intercept:
        return Basis(np.ascontiguousarray(root @ centred), root, kept)
    basis = np.empty((len(root) + 1, n))
    basis[0] = 1.0
    np.matmul(root, centred, out=basis[1:])
    transform = np.zeros((len(root) + 1, size + 1))
    transform[0, 0], transform[1:, 0], transform[1:, 1:] = 1.0, -root @ mean, root
    return Basis(basis, transform, np.concatenate([[True], kept]))
