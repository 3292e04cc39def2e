"""Genotypes at two bits a call, as a column source. They are never unpacked as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.errors import InputError
from glmselect.job import Job
from glmselect.numerics.packed import Bytes, tally
from glmselect.numerics.sizes import BATCH, CACHE, spans
from glmselect.numerics.tiles import aligned, decode, packed_products
from glmselect.sources.base import ColumnSource, Multiplier, Summary, in_single_precision

COPIES = np.array([2, np.nan, 1, 0])  # of the counted allele, for each code
MISSING = 3  # in an array of counts that is to be packed


def pack(counts: NDArray[Any]) -> Bytes:
    """SNPs x rows of 0, 1, 2 or `MISSING`, as SNPs x bytes."""
    codes = np.zeros((len(counts), -(-counts.shape[1] // 4) * 4), np.uint8)
    codes[:, : counts.shape[1]] = (0b01_00_10_11 >> 2 * counts.astype(np.uint8)) & 3
    words = codes.view("<u4")
    return (words | words >> 6 | words >> 12 | words >> 18).astype(np.uint8)


@dataclass(frozen=True)
class MappedFile:
    """SNPs x bytes in a file. It travels to another process as its path, and not as its bytes."""

    path: str | PathLike[str]
    offset: int
    shape: tuple[int, int]
    #: The file's size and time of change when it was read.
    stamp: tuple[int, int]

    @classmethod
    def of(cls, path: str | PathLike[str], offset: int, shape: tuple[int, int]) -> "MappedFile":
        return cls(path, offset, shape, _stamp(path))

    @property
    def array(self) -> Bytes:
        """A file that has since changed would give other genotypes, or end the process."""
        try:
            if _stamp(self.path) == self.stamp:
                return self._mapped
        except OSError:
            if "_mapped" in vars(self):  # what is mapped outlives the file's name
                return self._mapped
        raise InputError(f"{self.path} has changed or gone since it was read. Read it again.")

    @cached_property
    def _mapped(self) -> Bytes:
        return np.asarray(np.memmap(self.path, np.uint8, "r", self.offset, self.shape))

    def __reduce__(self) -> tuple[Any, ...]:
        return MappedFile, (self.path, self.offset, self.shape, self.stamp)


def _stamp(path: str | PathLike[str]) -> tuple[int, int]:
    status = Path(path).stat()
    return status.st_size, status.st_mtime_ns


@dataclass(eq=False)
class PackedSource(ColumnSource):
    """Some SNPs and some rows of packed genotypes, both ascending or at least distinct."""

    stored: Bytes | MappedFile
    snps: Ints
    rows: Ints
    #: The number that stands for no copies.
    lowest: int = 0

    def __post_init__(self) -> None:
        self.n_rows, self.n_columns = len(self.rows), len(self.snps)
        self._width = self.stored.shape[1]
        self._places = self.rows % 4 * self._width + self.rows // 4

    @property
    def _packed(self) -> Bytes:
        return self.stored.array if isinstance(self.stored, MappedFile) else self.stored

    def _planes(self, columns: Ints, values: Floats) -> Floats:
        planes = np.empty((len(columns), 4 * self._width), values.dtype)
        decode(self._packed, self.snps[columns], values, planes)
        return planes

    def _decoded(self, columns: Ints, values: Floats) -> Floats:
        return self.from_layout(self._planes(columns, values))

    def in_layout(self, columns: Ints, scales: Floats) -> Floats:
        values = self._deviations(columns) * scales[:, None]
        return self._planes(columns, values.astype(np.float32))

    def to_layout(self, vectors: Floats) -> Floats:
        planes = aligned((len(vectors), 4 * self._width))
        planes[:, self._places] = vectors
        return planes

    def from_layout(self, vectors: Floats) -> Floats:
        return vectors.take(self._places, axis=1)

    def take(self, columns: Ints) -> Floats:
        return self._decoded(columns, np.tile(np.float32(COPIES + self.lowest), (len(columns), 1)))

    def _deviations(self, columns: Ints) -> Floats:
        return np.nan_to_num(COPIES + self.lowest - self.summary.mean[columns, None])

    def centred(self, columns: Ints) -> Floats:
        return self._decoded(columns, self._deviations(columns))

    def subset(self, columns: Ints) -> "PackedSource":
        return replace(self, snps=self.snps[columns])

    def of_rows(self, rows: Ints) -> "PackedSource":
        if len(np.unique(rows)) == len(rows):
            return replace(self, rows=self.rows[rows])
        codes = np.array([[2, MISSING, 1, 0]], np.float32)
        parts = [pack(self._decoded(b, codes.repeat(len(b), 0))[:, rows]) for b in self.blocks()]
        everyone = np.arange(len(rows))
        return PackedSource(np.concatenate(parts), np.arange(self.n_columns), everyone, self.lowest)

    def blocks(self) -> Iterator[Ints]:
        for span in spans(self.n_columns, self._width, BATCH, least=16):
            yield np.arange(span.start, span.stop)

    def _summarise(self, job: Job) -> Summary:
        wanted = np.zeros(self._width, np.uint8)
        np.add.at(wanted, self.rows // 4, (1 << 2 * (self.rows % 4)).astype(np.uint8))
        keys = np.random.default_rng(0).integers(1 << 31, size=(2, self._width), dtype=np.int32) | 1
        counts = np.empty((self.n_columns, 5), np.int64)

        def count(block: Ints) -> Ints:
            gaps, out = np.zeros(4 * self._width, np.int32), counts[block[0] : block[-1] + 1]
            tally(self._packed, self.snps[block], wanted, keys, out, gaps)
            return gaps

        by_row = np.zeros(self.n_rows, np.int64)
        for gaps in job.in_threads(count, list(self.blocks()), "Counting alleles"):
            by_row += gaps[self._places]
        twos, nones, missing, first, second = counts.T
        called = np.maximum(self.n_rows - missing, 1)
        spread = np.sqrt(((twos + nones) * called - (twos - nones) ** 2) / called)
        prints = np.column_stack([first * 2.0**20 + second % 2**20, second])
        return Summary(self.lowest + 1 + (twos - nones) / called, spread, missing, by_row, prints)

    def multiplier(self, vectors: Floats, weights: Floats | None) -> Multiplier:
        """Sums are in single precision, in runs short enough to keep six digits."""
        single, sizes = in_single_precision(vectors, weights)
        planes = self.to_layout(single)
        step = max(4, CACHE // 2 // planes.shape[1] // 4 * 4)

        def multiply(columns: Ints) -> tuple[Floats, Floats]:
            snps, values = self.snps[columns], self._deviations(columns).astype(np.float32)
            buffer = aligned((step, planes.shape[1]))
            out = np.zeros((len(planes), len(columns)))
            packed_products(self._packed, snps, values, planes, len(vectors), buffer, out)
            out *= sizes
            return out[: len(vectors)], out[len(vectors) :].ravel()

        return multiply
