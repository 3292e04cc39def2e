"""Linear maps under which correlated rows become independent.

Each step is symmetric, so a whitened row still stands for the same individual, whatever the order.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from glmselect.arrays import Floats, Ints


class Step(Protocol):
    def __call__(self, rows: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Multiplication:
    """By a dense matrix, in its precision."""

    matrix: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows.astype(self.matrix.dtype, copy=False) @ self.matrix


@dataclass(frozen=True, eq=False)
class Reduction:
    """By I - F'MF, where F and M may be sparse."""

    factor: Any
    middle: Any

    def __call__(self, rows: Floats) -> Floats:
        return rows - rows @ self.factor.T @ self.middle @ self.factor


@dataclass(frozen=True, eq=False)
class Averaging:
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


def inverse_root_middle(gram: Floats, times: float = 1.0) -> Floats:
    """The M for which I - F'MF is the inverse root of I + `times` F'F, given FF' or a stack."""
    sizes, turn = np.linalg.eigh(gram)
    roots = np.sqrt(np.maximum(1 + times * sizes, 1e-6))
    return (turn * (times / (roots * (1 + roots)))[..., None, :]) @ turn.mT


def low_rank_step(factor: Floats, times: float = 1.0) -> Step:
    """The step that whitens I + `times` F'F. A negative multiple takes a random effect away."""
    count, n = factor.shape
    if count < n:
        return Reduction(factor, inverse_root_middle(factor @ factor.T, times))
    return root_step(np.eye(n, dtype=factor.dtype) + times * (factor.T @ factor))


def root_step(covariance: Floats) -> Step:
    sizes, turn = np.linalg.eigh(covariance)
    turn *= np.maximum(sizes, 1e-6) ** -0.25
    return Multiplication(turn @ turn.T)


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
            rows = step(rows)
        return rows * self.root
