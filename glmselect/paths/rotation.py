"""Ridge is unchanged by a rotation, so it is solved on at most n uncorrelated columns."""

from collections.abc import Iterator

import numpy as np

from glmselect.arrays import Floats
from glmselect.errors import InputError
from glmselect.numerics.sizes import BATCH
from glmselect.paths.store import Standardiser, Store

MOST_DIMENSIONS = 12_000


class Rotation:
    """The principal components of the columns, each first divided by the root of its factor."""

    def __init__(self, standardiser: Standardiser, factors: Floats) -> None:
        self._from, self._stretch = standardiser, 1 / np.sqrt(factors)
        n, p = standardiser.columns.n_rows, len(factors)
        if min(n, p) > MOST_DIMENSIONS:
            raise InputError(
                f"Ridge needs at most {MOST_DIMENSIONS:,} rows or at most that many columns, and "
                f"this is {n:,} x {p:,}. Use the elastic net, or fewer candidates."
            )
        self._wide = p > n
        if self._wide:
            gram = np.zeros((n, n))
            for block in self._blocks(max(256, 2 * BATCH // n)):
                gram += block.T @ block
        else:
            (whole,) = self._blocks(p)
            gram = (whole @ whole.T).astype(np.float64)
        sizes, directions = np.linalg.eigh(gram)
        kept = sizes > np.finfo(standardiser.dtype).eps * sizes[-1]
        self._sizes, self._directions = sizes[kept], directions.T[kept]
        if self._wide:
            rows = self._directions * np.sqrt(self._sizes)[:, None]
        else:
            rows = self._directions.astype(whole.dtype) @ whole
        self.store = Store(np.ascontiguousarray(rows, standardiser.dtype))

    def _blocks(self, step: int) -> Iterator[Floats]:
        count = len(self._stretch)
        for start in range(0, count, step):
            block = self._from.take(np.arange(start, min(start + step, count)))
            block *= self._stretch[start : start + step, None].astype(block.dtype)
            yield block
            self._from.job.progress("Rotating", start + len(block), count)

    def back(self, coef: Floats) -> Floats:
        """Fits x components, as fits x standardised columns."""
        if not self._wide:
            return coef @ self._directions * self._stretch
        duals, result = (coef / np.sqrt(self._sizes)) @ self._directions, []
        size = np.abs(duals).max(axis=1, keepdims=True) + 1e-300
        for block in self._blocks(max(256, 2 * BATCH // duals.shape[1])):
            result.append((duals / size).astype(block.dtype) @ block.T)
        return np.hstack(result) * size * self._stretch
