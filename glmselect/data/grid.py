"""A rectangle of text cells, as a person laid it out, and the typed table inside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.data import values
from glmselect.data.dataset import refuse_repeats
from glmselect.errors import InputError, counted

HEAD = 40  # rows from which the layout is judged
SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")

# Digits grouped in threes. With one group and no decimals, 1,234 could also be a decimal.
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d+)?$"
_SPACES = " \u00a0\u202f'\u2019"


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells without surrounding spaces, in one long series, row after row."""

    name: str
    cells: pl.Series
    width: int
    #: The line of the file that each row came from.
    lines: Ints
    #: Whether commas separate the cells, so that a comma inside a number most likely groups digits.
    commas: bool = False
    notes: tuple[str, ...] = ()

    @property
    def height(self) -> int:
        return len(self.cells) // self.width

    def row(self, number: int) -> list[str]:
        return self.cells.slice(number * self.width, self.width).to_list()

    def part(self, rows: Ints | slice = slice(None), columns: Ints | slice = slice(None)) -> "Grid":
        down, across = np.arange(self.height)[rows], np.arange(self.width)[columns]
        if (len(down), len(across)) == (self.height, self.width):
            return self
        cells = self.cells.gather((down[:, None] * self.width + across).ravel())
        return replace(self, cells=cells, width=max(len(across), 1), lines=self.lines[down])

    def transposed(self) -> "Grid":
        order = np.arange(len(self.cells)).reshape(-1, self.width).T.ravel()
        lines = np.arange(1, self.width + 1)
        return replace(self, cells=self.cells.gather(order), width=self.height, lines=lines)

    def numbers(self, decimal: str | None = None) -> Floats:
        """Every cell as a number, or NaN. `decimal` is '.' or ',', and by default is inferred."""
        cells = self.cells
        numbers = cells.cast(pl.Float64, strict=False)
        odd = numbers.is_null() & cells.str.contains(r"\d")
        if odd.any() or decimal == ",":
            cells = cells.str.replace("\u2212", "-", literal=True)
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
        self, names: Sequence[str], decimal: str | None = None, missing: Iterable[str] = ()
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
            series = pl.Series(name, column, nan_to_null=True)
            if textual[place] or values.is_identifier(name):
                text = self.cells.gather_every(self.width, place).alias(name)
                text = text.set(pl.Series(declared[:, place]), None)
                if not values.is_identifier(name) and values.looks_numeric(values.tidy(text)):
                    # Spell the numbers plainly, so that a message can point at the true culprit.
                    text = text.zip_with(series.is_null(), series.cast(pl.String))
                series = values.tidy_text(text)
            elif np.all((column == np.floor(column)) & (np.abs(column) < 2**53) | np.isnan(column)):
                series = series.cast(pl.Int64)
            columns.append(series)
        return pl.DataFrame(columns)


def lay_out(
    name: str, rows: Iterable[tuple[int, list[str]]], max_cells: int, commas: bool = False
) -> Grid:
    """A grid from numbered rows, without titles, comments, totals, and empty rows and columns."""
    rows = (row for row in rows if "".join(row[1]).strip() and not _is_comment(row[1][0]))
    head = list(islice(rows, HEAD))
    if not head:
        raise InputError(f"{name} is empty.")
    lengths = [len(cells) for _, cells in head]
    width = max(reversed(lengths), key=lengths.count)
    titles = _count_titles([cells for _, cells in head], width)
    notes = [f"Skipped {counted(titles, 'title row')} in {name}."] if titles else []
    line, header = head[titles]
    if len(header) == width - 1 and any(cells[-1].strip() for _, cells in head[titles + 1 :]):
        header = ["", *header]  # R writes no name above its row names
    width = min(width, len(header)) if not "".join(header[width:]).strip() else len(header)
    width = max(width, 1)
    chunks, pending, lines = [], header[:width], [line]
    for line, cells in chain(head[titles + 1 :], rows):
        if len(cells) != width:
            if len(cells) < width or "".join(cells[width:]).strip():
                raise InputError(
                    f"Line {line} of {name} has {counted(len(cells), 'field')}, but the header has "
                    f"{width}. Give every line all its fields, and quote any that hold a separator."
                )
            cells = cells[:width]
        pending += cells
        lines.append(line)
        if len(pending) > 1 << 20:
            chunks.append(pl.Series(pending, dtype=pl.String))
            pending = []
            if len(lines) * width > max_cells:
                raise InputError(f"{name} has more than {max_cells:,} cells, which is the limit.")
    text = pl.concat([*chunks, pl.Series(pending, dtype=pl.String)]).str.strip_chars()
    grid = Grid(name, text.str.strip_chars("\ufeff\u200b"), width, np.array(lines), commas)
    grid = grid.part(columns=np.flatnonzero((text != "").to_numpy().reshape(-1, width).any(axis=0)))
    first_cells = grid.cells.gather_every(grid.width).str.to_lowercase().str.strip_chars_end(":")
    if grid.height > 2 and first_cells[-1] in SUMMARY_ROWS and first_cells.is_unique()[-1]:
        notes.append(f"Skipped the {first_cells[-1]} row at the end of {name}.")
        grid = grid.part(slice(-1))
    return replace(grid, notes=tuple(notes))


def _is_comment(first_cell: str) -> bool:
    return first_cell.startswith(("# ", "##"))


def _count_titles(rows: list[list[str]], width: int) -> int:
    """How many rows come before the header: those of another length, or that stop short."""
    filled = [[place for place, cell in enumerate(cells) if cell.strip()] for cells in rows]
    first, last = min(places[0] for places in filled), max(places[-1] for places in filled)
    for number, (cells, places) in enumerate(zip(rows, filled)):
        stops_short = first < last and places[-1] - first < (last - first + 1) // 2
        if not stops_short and len(cells) >= width - 1:
            return number
    return 0
