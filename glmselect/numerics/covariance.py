"""The covariance of rows that share random effects: the identity, plus a multiple of each one's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from glmselect.arrays import Floats
from glmselect.errors import InputError
from glmselect.numerics.whitening import (
    Reduction,
    Step,
    Triangular,
    inverse_root_middles,
    low_rank_step,
)

#: Crossed groupings link their levels, and whitening takes the cube of their number.
MOST_LINKED_LEVELS = 10_000
#: Past this many rows, dense whitening is done in single precision.
MOST_IN_DOUBLE = 1000
SYMMETRIC = {"SymmetricMode": True}


class RandomEffect(ABC):
    """Its covariance G has a mean diagonal of 1, until it is scaled."""

    name: str

    @abstractmethod
    def times(self, rows: Floats) -> Floats:
        """`rows @ G`."""

    @abstractmethod
    def scaled(self, root: Floats) -> "RandomEffect":
        """The effect on rows that have been multiplied by `root`."""

    @property
    @abstractmethod
    def dense(self) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Factored(RandomEffect):
    """G is F'F. F is sparse for groups, and dense for a few directions."""

    name: str
    factor: Any

    def times(self, rows: Floats) -> Floats:
        return rows @ self.factor.T @ self.factor

    def scaled(self, root: Floats) -> "Factored":
        factor = self.factor * root
        return Factored(self.name, factor if self.is_thin else factor.tocsr())

    @property
    def is_thin(self) -> bool:
        return isinstance(self.factor, np.ndarray)

    @cached_property
    def dense(self) -> Floats:
        product = self.factor.T @ self.factor
        return product if self.is_thin else product.toarray(order="C")


@dataclass(frozen=True, eq=False)
class Dense(RandomEffect):
    name: str
    matrix: Floats

    def times(self, rows: Floats) -> Floats:
        return rows @ self.matrix

    def scaled(self, root: Floats) -> "Dense":
        return Dense(self.name, self.matrix * root * root[:, None])

    @property
    def dense(self) -> Floats:
        return self.matrix


class Covariance(ABC):
    """I + the sum of each ratio times its effect's G."""

    log_determinant: float

    def __init__(self, effects: Sequence[RandomEffect], ratios: Floats) -> None:
        self.effects, self.ratios = effects, ratios

    @abstractmethod
    def at(self, ratios: Floats) -> "Covariance":
        """The same effects, at other ratios."""

    def times(self, rows: Floats) -> Floats:
        return rows + sum(r * effect.times(rows) for r, effect in zip(self.ratios, self.effects))

    @abstractmethod
    def solve(self, rows: Floats) -> Floats:
        """`rows` times the inverse."""

    @abstractmethod
    def traces(self) -> Floats:
        """The derivatives of the log-determinant in the ratios."""

    @abstractmethod
    def whitening_steps(self) -> tuple[Step, ...]: ...


class DenseCovariance(Covariance):
    def __init__(self, effects: Sequence[RandomEffect], ratios: Floats) -> None:
        from scipy.linalg import cholesky

        super().__init__(effects, ratios)
        self._factor = cholesky(self._matrix().T, True, overwrite_a=True, check_finite=False)
        self.log_determinant = 2 * float(np.log(self._factor.diagonal()).sum())

    def at(self, ratios: Floats) -> "DenseCovariance":
        return DenseCovariance(self.effects, ratios)

    def _matrix(self) -> Floats:
        from scipy.linalg.blas import daxpy

        matrix = np.eye(len(self.effects[0].dense))
        for ratio, effect in zip(self.ratios, self.effects):
            daxpy(effect.dense.ravel(), matrix.ravel(), a=ratio)
        return matrix

    def solve(self, rows: Floats) -> Floats:
        from scipy.linalg import cho_solve

        return cho_solve((self._factor, True), rows.T, check_finite=False).T

    def traces(self) -> Floats:
        from scipy.linalg.lapack import dpotri

        half = dpotri(self._factor, lower=True)[0].T  # one triangle of the inverse
        np.fill_diagonal(half, half.diagonal() / 2)
        return np.array([2 * np.vdot(half, effect.dense) for effect in self.effects])

    def whitening_steps(self) -> tuple[Step, ...]:
        from scipy.linalg import cholesky, get_lapack_funcs

        matrix = self._matrix()
        order = np.argsort(matrix.diagonal(), kind="stable")  # the same, however the rows come
        factor = cholesky(
            matrix[np.ix_(order, order)].T, True, overwrite_a=True, check_finite=False
        )
        factor = factor.astype(np.float32) if len(factor) > MOST_IN_DOUBLE else factor
        inverse = get_lapack_funcs("trtri", [factor])(factor, lower=1, overwrite_c=1)[0]
        return (Triangular(inverse, order),)


class Levels:
    """The levels of some `Factored` effects and their products, which no variance changes."""

    def __init__(self, effects: Sequence[RandomEffect], n: int) -> None:
        from scipy import sparse

        self.effects = cast(Sequence[Factored], effects)
        groups = [effect.factor for effect in self.effects if not effect.is_thin]
        # A level with no rows keeps the algebra the same where there are no groups.
        self.groups = sparse.vstack([*groups, sparse.csr_array((1, n))], format="csr")
        self.thin = np.vstack([np.empty((0, n)), *(e.factor for e in self.effects if e.is_thin)])
        self.group_gram = (
            self.groups @ self.groups.T + sparse.eye_array(self.groups.shape[0])
        ).tocsc()
        self.thin_gram, self.cross = self.thin @ self.thin.T, self.groups @ self.thin.T

    def roots(self, ratios: Floats) -> tuple[Floats, Floats]:
        """The root of each level's ratio: those of groups, and those of thin factors."""
        sizes = [effect.factor.shape[0] for effect in self.effects]
        is_thin = np.array([effect.is_thin for effect in self.effects], bool).repeat(sizes)
        roots = np.sqrt(ratios).repeat(sizes)
        return np.append(roots[~is_thin], 0.0), roots[is_thin]


class SparseCovariance(Covariance):
    """Works on the effects' levels, by Woodbury's identity: groups first, and then directions."""

    def __init__(self, levels: Levels, ratios: Floats) -> None:
        from scipy.sparse.linalg import splu

        super().__init__(levels.effects, ratios)
        self._levels, (self._roots, self._thin_roots) = levels, levels.roots(ratios)
        matrix = levels.group_gram.copy()
        rows, columns = matrix.indices, np.arange(len(self._roots)).repeat(np.diff(matrix.indptr))
        identity = rows == columns
        matrix.data = (matrix.data - identity) * self._roots[rows] * self._roots[columns] + identity
        self._lu = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=SYMMETRIC)
        self._cross = levels.cross * self._roots[:, None] * self._thin_roots
        self._solved_cross = self._lu.solve(self._cross)
        left = levels.thin_gram * self._thin_roots * self._thin_roots[:, None]
        left += np.eye(len(left)) - self._cross.T @ self._solved_cross
        self._factor = np.linalg.cholesky(left)
        self.log_determinant = float(
            np.log(self._lu.U.diagonal()).sum() + 2 * np.log(self._factor.diagonal()).sum()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseCovariance, (self._levels, self.ratios)  # its factors cannot be pickled

    def at(self, ratios: Floats) -> "SparseCovariance":
        return SparseCovariance(self._levels, ratios)

    def solve(self, rows: Floats) -> Floats:
        from scipy.linalg import cho_solve

        levels = self._levels
        of_groups = self._lu.solve((rows @ levels.groups.T * self._roots).T).T
        if len(levels.thin):
            along = rows @ levels.thin.T * self._thin_roots - of_groups @ self._cross
            along = cho_solve((self._factor, True), along.T, check_finite=False).T
            of_groups = of_groups - along @ self._solved_cross.T
            rows = rows - (along * self._thin_roots) @ levels.thin
        return rows - (of_groups * self._roots) @ levels.groups

    def traces(self) -> Floats:
        """By differences, as a sparse factorisation does not give the inverse's diagonal."""
        steps = 1e-6 * np.maximum(self.ratios, 0.01)
        moved = [self.at(self.ratios + step).log_determinant for step in np.diag(steps)]
        return (np.array(moved) - self.log_determinant) / steps

    def whitening_steps(self) -> tuple[Step, ...]:
        from scipy import sparse

        present = [
            (e, np.sqrt(r) * e.factor) for e, r in zip(self._levels.effects, self.ratios) if r
        ]
        steps: list[Step] = []
        if groups := [factor for effect, factor in present if not effect.is_thin]:
            steps.append(_groups_step(sparse.vstack(groups, format="csr")))
        if thin := [factor for effect, factor in present if effect.is_thin]:
            factor = np.vstack(thin)
            steps.append(low_rank_step(steps[0](factor) if steps else factor))
        return tuple(steps)


def covariance_of(effects: Sequence[RandomEffect], ratios: Floats, n: int) -> Covariance:
    if any(isinstance(effect, Dense) for effect in effects):
        return DenseCovariance(effects, ratios)
    return SparseCovariance(Levels(effects, n), ratios)


def _groups_step(factor: Any) -> Step:
    """Levels that share rows form blocks, and the blocks of each size are taken together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    gram = (factor @ factor.T).tocsr()
    blocks = connected_components(gram, directed=False)[1]
    sizes = np.bincount(blocks)[blocks]
    if sizes.max() > MOST_LINKED_LEVELS:
        raise InputError(
            f"The groupings cross, and so link {sizes.max():,} of their levels. Only `fit` takes "
            f"more than {MOST_LINKED_LEVELS:,}. Make one grouping a covariate, or leave it out."
        )
    order, entries = np.lexsort((blocks, sizes)), []
    for size in np.unique(sizes).tolist():
        levels = order[sizes[order] == size].reshape(-1, size)
        first, second = levels.repeat(size, axis=1).ravel(), np.tile(levels, size).ravel()
        middles = inverse_root_middles(gram[first, second].reshape(-1, size, size))
        entries.append((middles.ravel(), first, second))
    values, first, second = map(np.concatenate, zip(*entries))
    middle = coo_array((values, (first, second)), gram.shape)
    is_full = middle.nnz > gram.shape[0] ** 2 / 10
    return Reduction(factor, middle.toarray() if is_full else middle.tocsr())
