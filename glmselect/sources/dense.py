"""The columns of a dense array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.numerics.linear import standardise
from glmselect.numerics.sizes import BATCH, KEPT
from glmselect.numerics.tiles import aligned, inner_products
from glmselect.sources.base import ColumnSource, Multiplier, in_single_precision


class ArraySource(ColumnSource):
    """The columns of a rows x columns array of any numeric type, in any order."""

    def __init__(self, values: NDArray[Any], columns: Ints | None = None) -> None:
        self._values = values
        self._columns = np.arange(values.shape[1]) if columns is None else columns
        self.n_rows, self.n_columns = len(values), len(self._columns)
        self._scaled: dict[tuple[int, int], Floats] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scaled": {}}

    def take(self, columns: Ints) -> NDArray[Any]:
        chosen = self._columns[columns]
        if len(chosen) > 1 and (chosen[1:] - chosen[:-1] == 1).all():
            return self._values[:, chosen[0] : chosen[-1] + 1].T
        return self._values[:, chosen].T

    def scaled(self, columns: Ints, scales: Floats, out: Floats) -> None:
        standardise(self._values, self._columns[columns], self.summary.mean[columns], scales, out)

    def multiplier(self, vectors: Floats, weights: Floats | None) -> Multiplier:
        """An array of middling size is kept in single precision, as passes over it come in runs."""
        if not BATCH // 2 < self.n_rows * self.n_columns < KEPT:
            return super().multiplier(vectors, weights)
        (single, sizes), count = in_single_precision(vectors, weights), len(vectors)
        even = weights is not None and not np.ptp(weights)

        def multiply(columns: Ints) -> tuple[Floats, Floats]:
            spread = self.summary.spread[columns]
            key = columns.item(0), len(columns)
            if (block := self._scaled.get(key)) is None:
                block = aligned((len(columns), self.n_rows))
                self.scaled(columns, 1 / np.where(spread > 0, spread, np.inf), block)
                self._scaled[key] = block
            products = np.zeros((count, len(columns)))
            inner_products(single[:count], block, np.arange(len(block)), products, False)
            products *= sizes[:count] * spread
            if weights is None:
                return products, np.empty(0)
            squares = 1.0 if even else np.square(block) @ single[-1]
            return products, squares * sizes[-1] * spread**2

        return multiply

    def subset(self, columns: Ints) -> "ArraySource":
        return ArraySource(self._values, self._columns[columns])
