"""Variants that are decoded one at a time, gathered in a temporary file and not in memory."""

import tempfile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats
from glmselect.errors import InputError
from glmselect.numerics.jit import kernel
from glmselect.numerics.sizes import CACHE, spans
from glmselect.sources.doses import COPY, NO_DOSE, DoseSource, Units
from glmselect.sources.packed import PackedSource, pack

#: Rounding may leave a dose this far outside 0 to 2.
SLACK = 0.01


class Spool:
    """It holds calls at two bits each, until a first dose is no whole number."""

    def __init__(self, n_rows: int) -> None:
        self._block: Units = np.empty((max(CACHE // n_rows, 1), n_rows), np.uint16)
        self._waiting = self._written = 0
        self._file, self._has_doses = _temporary(), False

    def add(self, doses: Floats, gap: float = np.nan) -> int | None:
        """Variants x individuals, with NaN or `gap` for missing. Returns any variant's place that
        has a dose outside 0 to 2.
        """
        if self._waiting + len(doses) > len(self._block):
            self._flush()
        if len(doses) > len(self._block):
            self._block = np.empty(doses.shape, np.uint16)
        wrong = _quantise(doses, np.float32(gap), self._block, self._waiting)
        self._waiting += len(doses)
        return wrong if wrong >= 0 else None

    def _flush(self) -> None:
        block = self._block[: self._waiting]
        if not self._has_doses and (((block & (COPY - 1)) != 0) & (block != NO_DOSE)).any():
            self._unpack()
        self._write(block if self._has_doses else pack(block >> 14))
        self._waiting, self._written = 0, self._written + len(block)

    def _unpack(self) -> None:
        """Write the calls so far again, as doses."""
        if self._written:
            calls = self._source()
            self._file.close()
            self._file = _temporary()
            for span in spans(self._written, calls.n_rows, CACHE):
                copies = calls.take(np.arange(span.start, span.stop))
                self._write(np.nan_to_num(copies * COPY, nan=NO_DOSE).astype(np.uint16))
        self._has_doses = True

    def _write(self, block: NDArray[Any]) -> None:
        try:
            self._file.write(block.ravel().data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep the genotypes in {tempfile.gettempdir()}: {error.strerror}. Name a "
                "folder with more room in the environment variable TMPDIR."
            ) from None

    def _source(self) -> PackedSource | DoseSource:
        count, n_rows = self._written, self._block.shape[1]
        dtype, width = (np.uint16, n_rows) if self._has_doses else (np.uint8, -(-n_rows // 4))
        stored: Any = np.asarray(np.memmap(self._file, dtype, "r", shape=(count, width)))
        if self._has_doses:
            return DoseSource(stored, np.arange(count))
        return PackedSource(stored, np.arange(count), np.arange(n_rows))

    def finished(self) -> PackedSource | DoseSource:
        """The source of all that was added. The file goes when that does."""
        self._flush()
        return self._source()

    def close(self) -> None:
        self._file.close()


def _temporary() -> IO[bytes]:
    return tempfile.TemporaryFile(prefix="glmselect-")


@kernel
def _quantise(block: Floats, gap: np.float32, stored: Units, first: int) -> int:
    zero, two = np.float32(0), np.float32(2)
    for variant in range(len(block)):
        doses, out, is_wrong = block[variant], stored[first + variant], False
        for i in range(len(out)):
            dose = doses[i]
            is_known = (dose == dose) & (dose != gap)
            is_wrong |= is_known & ((dose < np.float32(-SLACK)) | (dose > np.float32(2 + SLACK)))
            units = np.int32(min(max(dose, zero), two) * np.float32(COPY) + np.float32(0.5))
            out[i] = np.uint16(units) if is_known else np.uint16(NO_DOSE)
        if is_wrong:
            return variant
    return -1
