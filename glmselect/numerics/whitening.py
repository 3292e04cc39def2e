"""Linear maps under which correlated rows become independent.

A whitened row still stands mostly for its own individual, whatever the order of the rows.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmselect.arrays import Floats, Ints

#: A direction whose variance changes by a smaller share than this is left as it is.
NEGLIGIBLE = 0.005


class Step(ABC):
    @abstractmethod
    def __call__(self, rows: Floats) -> Floats: ...

    def back(self, rows: Floats) -> Floats:
        """By the transpose. Most steps are symmetric."""
        return self(rows)


@dataclass(frozen=True, eq=False)
class Triangular(Step):
    """By the inverse of a Cholesky factor, in its precision, with the rows taken in `order`."""

    inverse: Floats
    order: Ints

    def __call__(self, rows: Floats) -> Floats:
        return self._times(rows, transposed=False)

    def back(self, rows: Floats) -> Floats:
        return self._times(rows, transposed=True)

    def _times(self, rows: Floats, transposed: bool) -> Floats:
        from scipy.linalg import get_blas_funcs

        ordered = np.atleast_2d(rows).astype(self.inverse.dtype).take(self.order, axis=1)
        trmm = get_blas_funcs("trmm", [self.inverse])
        product = trmm(1.0, self.inverse, ordered.T, lower=1, trans_a=transposed, overwrite_b=1)
        return product.T.take(np.argsort(self.order), axis=1).reshape(rows.shape)


@dataclass(frozen=True, eq=False)
class Reduction(Step):
    """By I - F'MF, where F and M may be sparse."""

    factor: Any
    middle: Any

    def __call__(self, rows: Floats) -> Floats:
        return rows - rows @ self.factor.T @ self.middle @ self.factor


@dataclass(frozen=True, eq=False)
class Averaging(Step):
    """Each row takes its group's mean, and the group's rows then have the weight of one."""

    labels: Ints

    @property
    def shares(self) -> Floats:
        return 1 / np.bincount(self.labels)[self.labels]

    def __call__(self, rows: Floats) -> Floats:
        members = indicators(self.labels)
        return (rows @ members.T @ members) * self.shares**1.5


def indicators(labels: Ints) -> Any:
    """A sparse matrix of groups x rows."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def _damping(sizes: Floats, times: float) -> Floats:
    """(1 - (1 + times size)^-1/2) / size, without dividing by a size of 0."""
    roots = np.sqrt(np.maximum(1 + times * sizes, 1e-6))
    return times / (roots * (1 + roots))


def inverse_root_middles(grams: Floats) -> Floats:
    """For each FF' of a stack, the M for which I - F'MF is the inverse root of I + F'F."""
    sizes, turn = np.linalg.eigh(grams)
    return (turn * _damping(sizes, 1.0)[:, None]) @ turn.mT


def low_rank_step(factor: Floats, times: float = 1.0) -> Step:
    """The step that whitens I + `times` F'F. A negative multiple takes a random effect away."""
    from scipy.linalg import eigh

    is_thin = len(factor) < factor.shape[1]
    sizes, turn = eigh(factor @ factor.T if is_thin else factor.T @ factor, driver="evd")
    kept = abs(times) * sizes > NEGLIGIBLE
    sizes, turn = sizes[kept], turn[:, kept]
    directions = turn.T @ factor if is_thin else (turn * np.sqrt(sizes)).T
    return Reduction(directions, np.diag(_damping(sizes, times)))


@dataclass(frozen=True, eq=False)
class Whitening:
    """Rows are multiplied by `root`, and then taken through the steps."""

    root: Floats
    steps: tuple[Step, ...]

    def then(self, step: Step) -> "Whitening":
        return Whitening(self.root, (*self.steps, step))

    def decorrelate(self, rows: Floats) -> Floats:
        for step in self.steps:
            rows = step(rows)
        return np.ascontiguousarray(rows, np.float64)

    def apply(self, rows: Floats) -> Floats:
        return self.decorrelate(rows * self.root)

    def back(self, rows: Floats) -> Floats:
        """The transpose: `back(v) . x` is `v . apply(x)`, so passes need not whiten."""
        for step in reversed(self.steps):
            rows = step.back(rows)
        return rows * self.root
