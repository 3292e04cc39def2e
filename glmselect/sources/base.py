"""Column sources: many numeric columns, served a block at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.job import Job
from glmselect.numerics.sizes import CACHE, spans


class Summary(NamedTuple):
    """What one pass learns about each column."""

    mean: Floats  # not finite where the column holds an infinity
    spread: Floats  # root sum of squares about the mean; 0 for a constant column
    missing: Ints
    missing_by_row: Ints
    fingerprint: Floats  # columns x 2, equal where one column is a linear function of another


#: From a run of columns z to vectors . z, and to weights . z^2 if that was asked for.
Multiplier = Callable[[Ints], tuple[Floats, Floats]]


class ColumnSource(ABC):
    """Columns come as the rows of an array, with NaN for a missing value."""

    n_rows: int
    n_columns: int
    #: Whether most values are zero, so that a dense copy would be slower as well as larger.
    sparse = False
    #: If the values are genotypes, the number that stands for no copies.
    lowest: int = 0
    _summary: Summary | None = None

    @abstractmethod
    def take(self, columns: Ints) -> NDArray[Any]:
        """These columns. The result may be a view of the data: do not write to it."""

    @abstractmethod
    def subset(self, columns: Ints) -> "ColumnSource":
        """A source of these columns alone."""

    def blocks(self) -> Iterator[Ints]:
        for span in spans(self.n_columns, self.n_rows, CACHE, least=16):
            yield np.arange(span.start, span.stop)

    def summarise(self, job: Job) -> Summary:
        if self._summary is None:
            self._summary = self._summarise(job)
        return self._summary

    @property
    def summary(self) -> Summary:
        return self._summary or self.summarise(Job())

    def _summarise(self, job: Job) -> Summary:
        mean, spread = np.zeros((2, self.n_columns))
        missing, by_row = np.zeros(self.n_columns, np.int64), np.zeros(self.n_rows, np.int64)
        projected = np.zeros((self.n_columns, 2))
        with np.errstate(invalid="ignore", over="ignore"):
            for columns in self.blocks():
                block = self.take(columns)
                centre = block @ np.ones(self.n_rows) / self.n_rows
                if np.isnan(centre).any():
                    gaps = np.isnan(block)
                    missing[columns] = gaps.sum(axis=1)
                    by_row += gaps.sum(axis=0)
                    total = np.where(gaps, 0, block).sum(axis=1, dtype=np.float64)
                    centre = total / np.maximum(self.n_rows - missing[columns], 1)
                    block = np.where(gaps, centre[:, None], block)
                block = block - centre[:, None]
                mean[columns] = centre
                spread[columns] = np.sqrt(np.einsum("ij,ij->i", block, block))
                projected[columns] = block @ probes(self.n_rows)
            return summarised(mean, spread, missing, by_row, projected)

    def centred(self, columns: Ints) -> Floats:
        """These columns less their means, with missing values at the mean."""
        block = self.take(columns) - self.summary.mean[columns, None]
        if self.summary.missing[columns].any():
            np.copyto(block, 0.0, where=np.isnan(block))
        return block

    def scaled(self, columns: Ints, scales: Floats, out: Floats) -> None:
        """Put the centred columns, times `scales`, in `out`."""
        np.multiply(self.centred(columns), scales[:, None], out=out, casting="same_kind")

    def in_layout(self, columns: Ints, scales: Floats) -> Floats:
        """The same in single precision, with the rows wherever this source finds it quickest."""
        out = np.empty((len(columns), self.n_rows), np.float32)
        self.scaled(columns, scales, out)
        return out

    def to_layout(self, vectors: Floats) -> Floats:
        return vectors.astype(np.float32)

    def from_layout(self, vectors: Floats) -> Floats:
        return vectors

    def multiplier(self, vectors: Floats, weights: Floats | None) -> Multiplier:
        """The function that makes one pass over the centred columns, a block at a time."""

        def multiply(columns: Ints) -> tuple[Floats, Floats]:
            block = self.centred(columns)
            products = vectors @ block.T
            if weights is None:
                return products, np.empty(0)
            return products, np.square(block, out=block) @ weights

        return multiply


def in_single_precision(vectors: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The vectors and any weights as rows that cannot overflow, and what each was divided by."""
    stacked = vectors if weights is None else np.vstack([vectors, weights])
    sizes = np.abs(stacked).max(axis=1, keepdims=True) + 1e-300
    return (stacked / sizes).astype(np.float32), sizes


def summarised(
    mean: Floats, spread: Floats, missing: Ints, by_row: Ints, projected: Floats
) -> Summary:
    """A summary from the raw sums, with rounding noise in constant columns removed."""
    spread = np.where(spread > 1e-13 * np.abs(mean) * np.sqrt(len(by_row)), spread, 0.0)
    scale = np.copysign(np.where(spread > 0, spread, np.inf), projected[:, 0])
    return Summary(mean, spread, missing, by_row, projected / scale[:, None])


@lru_cache(maxsize=2)
def probes(n_rows: int) -> Floats:
    """Two fixed random directions. Columns that agree along both are the same column."""
    return np.random.default_rng(0).standard_normal((n_rows, 2))
