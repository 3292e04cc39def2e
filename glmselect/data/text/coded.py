"""A very wide grid of few distinct words, such as genotypes, at one byte a cell."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Flags, Ints
from glmselect.data.text.grid import Grid
from glmselect.numerics.jit import kernel
from glmselect.numerics.sizes import CACHE

OTHER = 255  # the code of a cell that is none of the words
MOST_WORDS = 32
Codes = NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class CodedGrid(Grid):
    """`codes` holds places in `words`. The other cells are `stored`, at (row, column) `where`."""

    codes: Codes = None  # type: ignore[assignment]
    words: Sequence[str] = ()
    where: Ints = None  # type: ignore[assignment]

    @cached_property
    def cells(self) -> pl.Series:
        places = self.codes.astype(np.uint32)
        places[tuple(self.where)] = len(self.words) + np.arange(len(self.stored))
        return pl.concat([pl.Series(self.words, dtype=pl.String), self.stored]).gather(
            places.ravel()
        )

    def part(self, rows: Ints | slice = slice(None), columns: Ints | slice = slice(None)) -> Grid:
        moved = []
        for chosen, size, old in zip((rows, columns), self.codes.shape, self.where):
            places, kept = np.full(size, -1), np.arange(size)[chosen]
            places[kept] = np.arange(len(kept))
            moved.append(places[old])
        inside, codes = np.minimum(*moved) >= 0, self.codes[rows][:, columns]
        return replace(
            self,
            stored=self.stored.filter(inside),
            width=codes.shape[1],
            lines=self.lines[rows],
            codes=codes,
            where=np.array(moved)[:, inside],
        )

    def transposed(self) -> Grid:
        lines = np.arange(1, self.width + 1)
        return replace(
            self, width=self.height, lines=lines, codes=self.codes.T, where=self.where[::-1]
        )

    def coded(self) -> tuple[NDArray[Any], list[str]]:
        others = self.stored.unique().sort().to_list()
        if len(self.words) + len(others) > OTHER:
            return super().coded()
        codes = self.codes.copy() if others else self.codes
        places = self.stored.cast(pl.Enum(others)).to_physical().to_numpy()
        codes[tuple(self.where)] = len(self.words) + places
        return codes, [*self.words, *others]

    def holding_only(self, words: Sequence[str]) -> Flags:
        allowed = np.zeros(OTHER + 1, bool)
        allowed[: len(self.words)], allowed[OTHER] = [word in words for word in self.words], True
        clean = np.ones(self.width, bool)
        clean[self.where[1, ~self.stored.is_in(words).to_numpy()]] = False
        open_columns, step = np.flatnonzero(clean), max(1, 4 * CACHE // self.width)
        for start in range(0, self.height, step):
            block = self.codes[start : start + step]
            block = block if len(open_columns) == self.width else block.take(open_columns, axis=1)
            open_columns = open_columns[allowed.take(block).all(axis=0)]
        return np.isin(np.arange(self.width), open_columns)


class Coder:
    """Cuts lines into codes. It learns the words, as they are written, from a sample."""

    def __init__(self, sample: Sequence[str], separator: str) -> None:
        self._separator = separator
        cells = (cell for line in sample for cell in line.rstrip("\n").split(separator)[:5000])
        counts = Counter(cells)
        written = [word for word, count in counts.most_common(MOST_WORDS) if count > len(sample)]
        written = [word for word in written if len(word.encode()) < 8 and word.count('"') % 2 == 0]
        #: Whether nearly every cell is one of the words.
        self.suits = sum(counts[word] for word in written) > 0.9 * counts.total()
        written += [word for word in ("", "NA", "-", ".", "0", "1", "2") if word not in written]
        self.words = [self._unquoted(word) for word in written]
        self._keys = np.array(
            [int.from_bytes(b"\1" + word.encode()) for word in written], np.uint64
        )
        self._single = np.full(256, OTHER, np.uint8)
        for code, word in enumerate(written):
            if len(word.encode()) == 1:
                self._single[ord(word)] = code

    def _unquoted(self, cell: str) -> str:
        if '"' in cell:
            cell = next(csv.reader([cell.strip()], delimiter=self._separator, strict=True))[0]
        return cell.strip()

    def cut(self, line: str) -> tuple[Codes, Ints, list[str]]:
        """The line's codes, and the places and text of the cells that have none."""
        content = (line.rstrip("\n") + self._separator).encode()
        codes, spans = np.empty(len(content), np.uint8), np.empty((len(content), 3), np.int32)
        characters = np.frombuffer(content, np.uint8)
        count, others = _cut(
            characters, ord(self._separator), self._single, self._keys, codes, spans
        )
        texts = [self._unquoted(content[a:b].decode()) for _, a, b in spans[:others].tolist()]
        return codes[:count], spans[:others, 0].copy(), texts


@kernel
def _cut(
    line: Codes, separator: int, single: Codes, keys: Ints, codes: Codes, spans: Ints
) -> tuple[int, int]:
    count = others = start = 0
    while start < len(line):
        if start + 1 < len(line) and line[start + 1] == separator and single[line[start]] != OTHER:
            codes[count] = single[line[start]]
            count, start = count + 1, start + 2
            continue
        end, key, quoted = start, np.uint64(1), False
        while end < len(line) - 1 and (quoted or line[end] != separator):
            quoted ^= line[end] == 34
            key = key << np.uint64(8) | np.uint64(line[end])
            end += 1
        code = OTHER
        for place in range(len(keys) if end - start < 8 else 0):
            code = place if keys[place] == key else code
        if code == OTHER:
            spans[others, 0], spans[others, 1], spans[others, 2] = count, start, end
            others += 1
        codes[count] = code
        count, start = count + 1, end + 1
    return count, others
