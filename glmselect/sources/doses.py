"""Doses of an allele at two bytes each, as a column source."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.job import Job
from glmselect.numerics.jit import kernel
from glmselect.numerics.sizes import BATCH, CACHE, spans
from glmselect.numerics.tiles import aligned, inner_products
from glmselect.sources.base import (
    ColumnSource,
    Multiplier,
    Summary,
    in_single_precision,
    probes,
    summarised,
)

Units = NDArray[np.uint16]
#: One copy of the allele, as in PLINK 2, and a missing dose.
COPY, NO_DOSE = 1 << 14, (1 << 16) - 1


@dataclass(eq=False)
class DoseSource(ColumnSource):
    """Some variants and some rows of `stored`, which is variants x individuals."""

    stored: Units
    snps: Ints
    #: None stands for every row, in order.
    rows: Ints | None = None

    def __post_init__(self) -> None:
        self.n_rows = self.stored.shape[1] if self.rows is None else len(self.rows)
        self.n_columns = len(self.snps)
        self._rows = np.empty(0, np.int64) if self.rows is None else self.rows.astype(np.int64)

    def _decode(
        self, columns: Ints, centres: Floats, scales: Floats, gap: float, out: Floats
    ) -> Floats:
        _decode(
            self.stored, self.snps[columns], self._rows, centres * COPY, scales / COPY, gap, out
        )
        return out

    def take(self, columns: Ints) -> Floats:
        out, ones = np.empty((len(columns), self.n_rows), np.float32), np.ones(len(columns))
        return self._decode(columns, 0 * ones, ones, np.nan, out)

    def centred(self, columns: Ints) -> Floats:
        self.scaled(columns, np.ones(len(columns)), out := np.empty((len(columns), self.n_rows)))
        return out

    def scaled(self, columns: Ints, scales: Floats, out: Floats) -> None:
        self._decode(columns, self.summary.mean[columns], scales.astype(float), 0.0, out)

    def subset(self, columns: Ints) -> "DoseSource":
        return replace(self, snps=self.snps[columns])

    def of_rows(self, rows: Ints) -> "DoseSource":
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def blocks(self) -> Iterator[Ints]:
        for span in spans(self.n_columns, self.n_rows, BATCH, least=16):
            yield np.arange(span.start, span.stop)

    def _summarise(self, job: Job) -> Summary:
        sums, directions = np.empty((self.n_columns, 5)), probes(self.n_rows).T.copy()

        def add_up(block: Ints) -> Ints:
            gaps, out = np.zeros(self.n_rows, np.int32), sums[block[0] : block[-1] + 1]
            _summarise(self.stored, self.snps[block], self._rows, directions, out, gaps)
            return gaps

        by_row = np.zeros(self.n_rows, np.int64)
        for gaps in job.in_threads(add_up, list(self.blocks()), "Adding up doses"):
            by_row += gaps
        mean, squares, missing = sums.T[:3]
        spread, projected = np.sqrt(squares) / COPY, sums[:, 3:] / COPY
        return summarised(mean / COPY, spread, missing.astype(np.int64), by_row, projected)

    def multiplier(self, vectors: Floats, weights: Floats | None) -> Multiplier:
        (single, sizes), count = in_single_precision(vectors, weights), len(vectors)
        step = max(4, CACHE // 2 // self.n_rows // 4 * 4)
        is_even = weights is not None and not np.ptp(weights)

        def multiply(columns: Ints) -> tuple[Floats, Floats]:
            buffer, out = aligned((step, self.n_rows)), np.zeros((len(single), len(columns)))
            for span in spans(len(columns), 1, step):
                size = span.stop - span.start
                self.scaled(columns[span], np.ones(size), block := buffer[:size])
                products = np.zeros((count, size))
                inner_products(single[:count], block, np.arange(size), products, False)
                out[:count, span] = products
                if weights is not None and not is_even:
                    out[count, span] = np.square(block, out=block) @ single[count]
            if is_even:
                out[count] = self.summary.spread[columns] ** 2
            out *= sizes
            return out[:count], out[count:].ravel()

        return multiply


@kernel
def _in_rows(doses: Units, rows: Ints, room: Units) -> Units:
    if not len(rows):
        return doses
    for i in range(len(rows)):
        room[i] = doses[rows[i]]
    return room


@kernel
def _decode(
    stored: Units, snps: Ints, rows: Ints, centres: Floats, scales: Floats, gap: float, out: Floats
) -> None:
    room, numbers = np.empty(len(rows), np.uint16), np.empty(3, out.dtype)
    for j in range(len(snps)):
        doses, z = _in_rows(stored[snps[j]], rows, room), out[j]
        numbers[0], numbers[1], numbers[2] = centres[j], scales[j], gap
        centre, scale, absent = numbers[0], numbers[1], numbers[2]  # in the precision of `out`
        for i in range(len(doses)):
            z[i] = absent if doses[i] == NO_DOSE else (np.float32(doses[i]) - centre) * scale


@kernel
def _summarise(
    stored: Units, snps: Ints, rows: Ints, directions: Floats, out: Floats, gaps: Ints
) -> None:
    """For each variant: its mean, squares about that, gaps, and products with two directions."""
    room, first, second = np.empty(len(rows), np.uint16), directions[0], directions[1]
    for j in range(len(snps)):
        doses, total, missing = _in_rows(stored[snps[j]], rows, room), 0, 0
        for i in range(len(doses)):
            is_gap = doses[i] == NO_DOSE
            total, missing = total + doses[i], missing + is_gap
            gaps[i] += is_gap
        mean = (total - missing * NO_DOSE) / max(len(doses) - missing, 1)
        squares = one_way = other_way = 0.0
        for i in range(len(doses)):
            z = 0.0 if doses[i] == NO_DOSE else np.int32(doses[i]) - mean
            squares += z * z
            one_way, other_way = one_way + z * first[i], other_way + z * second[i]
        out[j, 0], out[j, 1], out[j, 2] = mean, squares, missing
        out[j, 3], out[j, 4] = one_way, other_way
