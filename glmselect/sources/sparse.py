"""The columns of a scipy sparse matrix, which is never made dense or centred as a whole."""

import sys
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.job import Job
from glmselect.sources.base import ColumnSource, Multiplier, Summary, probes, summarised

BLOCK_ENTRIES = 1 << 20


def is_sparse(values: object) -> bool:
    module = sys.modules.get("scipy.sparse")
    return bool(module and module.issparse(values))


def as_sparse_columns(values: Any) -> Any:
    from scipy.sparse import csc_array

    matrix = csc_array(values, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    return matrix


class SparseSource(ColumnSource):
    sparse = True

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix
        self.n_rows, self.n_columns = matrix.shape

    def take(self, columns: Ints) -> Floats:
        return self._matrix[:, columns].T.toarray()

    def subset(self, columns: Ints) -> "SparseSource":
        return SparseSource(self._matrix[:, columns])

    def blocks(self) -> Iterator[Ints]:
        count = min(-(-self._matrix.nnz // BLOCK_ENTRIES), self.n_columns)
        return iter(np.array_split(np.arange(self.n_columns), max(count, 1)))

    @cached_property
    def _filled(self) -> tuple[Any, Floats, Ints, Ints]:
        """Columns x rows with missing values at the mean, the means, and the gaps each way."""
        filled, gaps = self._matrix.T.copy(), np.isnan(self._matrix.data)
        owner = np.repeat(np.arange(self.n_columns), np.diff(filled.indptr))
        missing = np.bincount(owner[gaps], minlength=self.n_columns)
        totals = np.bincount(owner[~gaps], filled.data[~gaps], self.n_columns)
        mean = totals / np.maximum(self.n_rows - missing, 1)
        filled.data[gaps] = mean[owner[gaps]]
        return filled, mean, missing, np.bincount(filled.indices[gaps], minlength=self.n_rows)

    def _summarise(self, job: Job) -> Summary:
        filled, mean, missing, by_row = self._filled
        stored = np.diff(filled.indptr)
        owner, directions = np.repeat(np.arange(self.n_columns), stored), probes(self.n_rows)
        with np.errstate(invalid="ignore", over="ignore"):
            squares = np.bincount(owner, np.square(filled.data - mean[owner]), self.n_columns)
            spread = np.sqrt(squares + (self.n_rows - stored) * mean**2)
            projected = filled @ directions - np.outer(mean, directions.sum(axis=0))
            return summarised(mean, spread, missing, by_row, projected)

    def multiplier(self, vectors: Floats, weights: Floats | None) -> Multiplier:
        return partial(self._multiply, vectors, weights)

    def _multiply(
        self, vectors: Floats, weights: Floats | None, columns: Ints
    ) -> tuple[Floats, Floats]:
        filled, means = self._filled[:2]
        block = filled if len(columns) == self.n_columns else filled[columns[0] : columns[-1] + 1]
        mean = means[columns]
        products = (block @ vectors.T).T - np.outer(vectors.sum(axis=1), mean)
        if weights is None:
            return products, np.empty(0)
        return products, block.power(2) @ weights - mean * (
            2 * (block @ weights) - mean * weights.sum()
        )
