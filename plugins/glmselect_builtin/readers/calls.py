"""Calls as they were written, before their codes have a meaning."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.plugin import Flags, Grid, InputError, PackedSource, listing, pack
from glmselect_builtin.readers.codes import Meanings

Masks = NDArray[np.uint8]


def chunks(markers: int, individuals: int) -> list[slice]:
    """Some markers at a time, so that no step needs a wider copy of all the calls."""
    step = max(1, (1 << 19) // max(individuals, 1))
    return [slice(start, start + step) for start in range(0, markers, step)]


def packed_calls(cells: Grid, counts: dict[str, int], lowest: int = 0) -> PackedSource:
    """From individuals x SNPs. A word that is not in `counts` is a missing call."""
    packed = np.empty((cells.width, -(-cells.height // 4)), np.uint8)
    for chunk in chunks(cells.width, cells.height):
        places, words = cells.part(columns=chunk).coded()
        packed[chunk] = pack(np.array([counts.get(w, 3) for w in words], np.uint8).take(places).T)
    return PackedSource(packed, np.arange(cells.width), np.arange(cells.height), lowest)


@dataclass(frozen=True, eq=False)
class Calls:
    """Markers x individuals places in `codes`."""

    places: NDArray[Any]
    #: Each distinct code, with None for those that mean missing.
    codes: list[str | None]
    names: list[str]
    source: str

    @classmethod
    def of(cls, body: Grid, names: list[str], is_missing: Callable[[str], bool]) -> "Calls":
        """From a grid of individuals x markers."""
        places, words = body.coded()
        return cls(places.T, [None if is_missing(w) else w for w in words], names, body.name)

    def counts(self, markers: Flags | None = None) -> Counter[str]:
        totals = np.zeros(len(self.codes), np.int64)
        for chunk in chunks(*self.places.shape):
            block = self.places[chunk]
            if markers is not None and not markers[chunk].all():
                block = block[markers[chunk]]
            totals += np.bincount(block.ravel("K"), minlength=len(totals))
        counts: Counter[str] = Counter()
        for code, total in zip(self.codes, totals.tolist()):
            counts.update({code: total} if code is not None and total else {})
        return counts

    def all_counts(self) -> Counter[str]:
        """Over every marker. Refuses a file that has no call at all."""
        if not (counts := self.counts()):
            raise InputError(f"{self.source} holds no genotypes: every call is missing.")
        return counts

    def decode(self, meanings: Meanings) -> Masks:
        masks = np.array([0 if c is None else meanings.get(c, 255) for c in self.codes], np.uint8)
        decoded = np.empty(self.places.shape, np.uint8)
        for chunk in chunks(*self.places.shape):
            decoded[chunk] = masks.take(self.places[chunk].T).T
        if decoded.max(initial=0) == 255:
            self.refuse(decoded == 255, f"is none of the genotypes {listing(meanings)}")
        return decoded

    def refuse(self, wrong: Flags, reason: str) -> None:
        if wrong.any():
            marker, individual = np.argwhere(wrong)[0]
            raise InputError(
                f"In {self.source}, individual {individual + 1} has "
                f"{self.codes[self.places[marker, individual]]!r} at {self.names[marker]}, which "
                f"{reason}. Correct it, or use the options `missing`, `genotypes` or `cross`."
            )
