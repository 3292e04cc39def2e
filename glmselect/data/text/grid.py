"""A rectangle of text cells, as a person laid it out, and the typed table inside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints
from glmselect.data import values
from glmselect.errors import InputError, refuse_repeats

# Digits grouped in threes. With one group and no decimals, 1,234 could also be a decimal.
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d+)?$"
_SPACES = " \u00a0\u202f'\u2019"
#: The typographic minus, and the full-width digits and signs of East Asian keyboards.
_PLAIN_SIGNS = {"\u2212": "-"} | {chr(ord(sign) + 0xFEE0): sign for sign in "0123456789.-"}


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells without surrounding spaces, in one long series, row after row."""

    name: str
    stored: pl.Series
    width: int
    #: The line of the file that each row came from.
    lines: Ints
    #: Whether commas separate the cells, so that a comma inside a number most likely groups digits.
    commas: bool = False
    notes: tuple[str, ...] = ()

    @property
    def height(self) -> int:
        return len(self.lines)

    @property
    def cells(self) -> pl.Series:
        return self.stored

    def row(self, number: int) -> list[str]:
        return self.part(slice(number, number + 1)).cells.to_list()

    def part(self, rows: Ints | slice = slice(None), columns: Ints | slice = slice(None)) -> "Grid":
        down, across = np.arange(self.height)[rows], np.arange(self.width)[columns]
        if (
            isinstance(rows, slice)
            and isinstance(columns, slice)
            and len(down) * len(across) == len(self.cells)
        ):
            return self
        cells = self.cells.gather((down[:, None] * self.width + across).ravel())
        return replace(self, stored=cells, width=max(len(across), 1), lines=self.lines[down])

    def transposed(self) -> "Grid":
        order = np.arange(len(self.cells)).reshape(-1, self.width).T.ravel()
        lines = np.arange(1, self.width + 1)
        return replace(self, stored=self.cells.gather(order), width=self.height, lines=lines)

    def coded(self) -> tuple[NDArray[Any], list[str]]:
        """Rows x columns of places in a list of words."""
        words = self.cells.unique().sort().to_list()
        return self.cells.cast(pl.Enum(words)).to_physical().to_numpy().reshape(
            -1, self.width
        ), words

    def holding_only(self, words: Sequence[str]) -> Flags:
        """Which columns hold nothing but these."""
        return np.asarray(self.cells.is_in(words).to_numpy().reshape(-1, self.width).all(axis=0))

    def numbers(self, decimal: str | None = None) -> Floats:
        """Every cell as a number, or NaN. `decimal` is '.' or ',', and by default is inferred."""
        cells = self.cells
        numbers = cells.cast(pl.Float64, strict=False)
        odd = numbers.is_null() & cells.str.contains(r"\d")
        if odd.any() or decimal == ",":
            cells = cells.str.replace_many(_PLAIN_SIGNS)
            point = decimal or self._decimal_mark(cells)
            groups = _SPACES + ("." if point == "," else ",")
            grouped = cells.str.contains(_GROUPED.format(groups, point))
            cells = cells.str.replace_all(f"[{groups}]", "").zip_with(grouped, cells)
            numbers = cells.str.replace(point, ".", literal=True).cast(pl.Float64, strict=False)
        return numbers.to_numpy(writable=True).reshape(-1, self.width)

    def _decimal_mark(self, cells: pl.Series) -> str:
        with_comma = cells.filter(cells.str.contains(rf"^[-+]?[\d.{_SPACES}]*,\d+([eE][-+]?\d+)?$"))
        if with_comma.is_empty():
            return "."
        with_point = cells.filter(cells.str.contains(r"^[-+]?[\d,]*\.\d+([eE][-+]?\d+)?$"))
        commas = (~with_comma.str.contains(_GROUPED.format(",", "x"))).sum()
        points = (~with_point.str.contains(_GROUPED.format(".", "x"))).sum()
        if commas or points or self.commas:
            return "," if commas > points else "."
        raise InputError(
            f"In {self.name}, {with_comma[0]!r} could be a decimal or a whole number. "
            "Say which with the option decimal=',' or decimal='.'."
        )

    def frame(
        self,
        names: Sequence[str],
        decimal: str | None = None,
        missing: Iterable[str] = (),
        id: str | None = None,
    ) -> pl.DataFrame:
        """These rows as a table. A column is numeric if every cell is a number or missing."""
        refuse_repeats(names, f"column names in {self.name}")
        numbers, extra = self.numbers(decimal), list(missing)
        unread = np.flatnonzero(np.isnan(numbers))
        gaps = self.cells.gather(unread).str.to_lowercase().is_in(values.MISSING).to_numpy()
        is_text = np.zeros(numbers.shape, bool)
        is_text.flat[unread[~gaps]] = True
        declared = self.cells.is_in(extra).to_numpy().reshape(numbers.shape)
        numbers[declared], is_text[declared] = np.nan, False
        columns, textual = [], np.asarray(is_text.any(axis=0))
        for place, (name, column) in enumerate(zip(names, np.ascontiguousarray(numbers.T))):
            values.check_name(name)
            series = pl.Series(name, column, nan_to_null=True)
            labels = name == id or values.is_identifier(name)
            if textual[place] or labels:
                text = self.cells.gather_every(self.width, place).alias(name)
                text = text.set(pl.Series(declared[:, place]), None)
                if not labels and values.looks_numeric(values.tidy(text)):
                    # Spell the numbers plainly, so that a message can point at the true culprit.
                    text = text.zip_with(series.is_null(), series.cast(pl.String))
                series = values.tidy_text(text)
                words = series.str.to_lowercase()
                if not labels and words.is_in(["true", "false"]).all():
                    series = words == "true"
            elif np.all((column == np.floor(column)) & (np.abs(column) < 2**53) | np.isnan(column)):
                series = series.cast(pl.Int64)
            columns.append(series)
        return pl.DataFrame(columns)
