"""The standardised columns of a penalised problem: all of them, or those in use just now."""

from typing import Any

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.job import Job
from glmselect.numerics.sizes import BATCH, CACHE, KEPT, spans
from glmselect.numerics.tiles import aligned, inner_products

MOST_IN_DOUBLE = 1_000_000  # with more values, columns are kept in single precision
MOST_STORED = 2 * KEPT  # with more, only the columns in use are kept


class Store:
    """Column j is `rows[slots[j]]`."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self.slots = rows, np.arange(len(rows))

    def __len__(self) -> int:
        return len(self.slots)

    def hold(self, columns: Ints) -> None:
        """Have these columns at hand. Any others may be let go."""

    def dot(self, vectors: Floats, job: Job) -> Floats:
        """Each vector's product with every column."""
        size = np.abs(vectors).max(axis=1, keepdims=True) + 1e-300
        scaled = (vectors / size).astype(self.rows.dtype)

        def block(span: slice) -> Floats:
            slots = self.slots[span]
            out = np.zeros((len(scaled), len(slots)))
            inner_products(scaled, self.rows, slots, out, False)
            return out * size

        blocks = list(spans(len(self.rows), len(vectors[0]), BATCH // 2, least=64))
        return np.hstack(list(job.in_threads(block, blocks)))


class Standardiser:
    """Some of a data set's columns, centred and with a weighted variance of 1 (divisor n)."""

    def __init__(self, columns: Columns, chosen: Ints, weights: Floats, job: Job) -> None:
        self.columns, self.chosen, self.job = columns, chosen, job
        self.means, n = columns.summary.mean[chosen], columns.n_rows
        self.scales = columns.summary.spread[chosen] / np.sqrt(n)
        if np.ptp(weights):
            share = weights / weights.sum()
            shift, squares = columns.products(share[None], share, job)
            variance = (squares - shift[0] ** 2)[chosen]
            self.scales = np.sqrt(np.maximum(variance, 1e-14 * self.scales**2))
        self.dtype: Any = np.float32 if len(chosen) * n > MOST_IN_DOUBLE else np.float64

    def take(self, places: Ints, dtype: Any = None) -> Floats:
        out = aligned((len(places), self.columns.n_rows), dtype or self.dtype)
        for span in spans(len(out), self.columns.n_rows, CACHE, least=64):
            some = places[span]
            self.columns.scaled(self.chosen[some], 1 / self.scales[some], out[span])
        return out

    def dot(self, vectors: Floats) -> Floats:
        """Each vector's product with every column, by a pass over the data."""
        products = self.columns.products(vectors, None, self.job)[0][:, self.chosen]
        products /= self.scales
        return products

    def store(self) -> Store:
        most = MOST_IN_DOUBLE if self.columns.sparse else MOST_STORED
        if len(self.chosen) * self.columns.n_rows > most:
            return _Partial(self)
        return Store(self.take(np.arange(len(self.chosen))))


class _Partial(Store):
    def __init__(self, standardiser: Standardiser) -> None:
        self._from = standardiser
        self.rows = standardiser.take(np.empty(0, np.int64))
        self.slots = np.full(len(standardiser.chosen), -1)

    def hold(self, columns: Ints) -> None:
        kept = self.slots[columns]
        self.slots[:], self.slots[columns] = -1, kept
        if len(columns) > len(self.rows):
            rows = np.empty((len(columns) * 5 // 4, self.rows.shape[1]), self.rows.dtype)
            rows[: len(self.rows)] = self.rows
            self.rows = rows
        new = columns[kept < 0]
        self.slots[new] = np.setdiff1d(np.arange(len(self.rows)), kept)[: len(new)]
        self.rows[self.slots[new]] = self._from.take(new)

    def dot(self, vectors: Floats, job: Job) -> Floats:
        return self._from.dot(vectors)
