"""Finds the table in what a person laid out: past titles, comments, totals and empty cells."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.data.text.coded import OTHER, CodedGrid, Coder
from glmselect.data.text.grid import Grid
from glmselect.errors import InputError, counted

HEAD = 40  # rows from which the layout is judged, or fewer if they are very long
SEPARATORS = "\t;,| "  # a later one may well occur inside the cells of an earlier one
SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")
MAX_CELLS = 100_000_000
WIDE = 1000  # columns, from which cells that repeat are kept as codes

Rows = Iterable[tuple[int, list[str]]]


def from_lines(name: str, lines: Iterator[str], separator: str | None, comment: str | None) -> Grid:
    if comment:
        lines = _without_leading(comment, lines)
    head, filled, size = [], 0, 0
    for line in lines:
        head.append(line)
        filled, size = filled + bool(line.strip()), size + len(line)
        if filled >= HEAD or (filled >= 10 and size > 1 << 20):
            break
    separator = separator or _separator([line for line in head if line.strip()])
    try:
        if head and head[-1].count(separator) >= WIDE:
            coder = Coder(list(_cleaned(head[-4:], separator)), separator)
            if coder.suits:
                rows = list(_kept(_rows(head, separator)))
                rest = enumerate(_cleaned(chain(head, lines), separator), 1)
                return _coded(name, _find_header(name, rows), coder, rest, separator == ",")
        return from_rows(name, _rows(chain(head, lines), separator), separator == ",")
    except csv.Error as error:
        raise InputError(f"{name} has a stray quotation mark ({error}).") from None


def _without_leading(comment: str, lines: Iterator[str]) -> Iterator[str]:
    """Comments end at the header. A later line that starts like one is data, as is the ID #5."""
    for line in lines:
        yield "\n" if line.startswith(comment) else line
        if line.strip() and not line.startswith(comment):
            break
    yield from lines


def _cleaned(lines: Iterable[str], separator: str) -> Iterable[str]:
    return (" ".join(line.split()) for line in lines) if separator == " " else lines


def _rows(lines: Iterable[str], separator: str) -> Rows:
    reader = csv.reader(_cleaned(lines, separator), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, cells) for cells in reader)


def _separator(head: list[str]) -> str:
    """The first separator that splits most of the first lines alike."""
    for separator in SEPARATORS:
        try:
            widths = [len(cells) for _, cells in _rows(head, separator)] or [0]
        except csv.Error:
            continue
        if sum(width > 1 for width in widths) > 0.6 * len(widths) or min(widths[-3:]) > 1:
            return separator
    return ","


def _kept(rows: Rows) -> Iterator[tuple[int, list[str]]]:
    """Without blank rows and comments. A row as long as the one before it is no comment."""
    width = 0
    for line, cells in rows:
        if "".join(cells).strip() and (
            not _is_comment(cells[0]) or (len(cells) == width and "".join(cells[1:]).strip())
        ):
            width = len(cells)
            yield line, cells


def _is_comment(first_cell: str) -> bool:
    return first_cell.startswith(("# ", "##"))


class _Header(NamedTuple):
    titles: int
    line: int
    cells: list[str]


def _find_header(name: str, head: list[tuple[int, list[str]]]) -> _Header:
    if not head:
        raise InputError(f"{name} is empty.")
    lengths = [len(cells) for _, cells in head]
    width = max(reversed(lengths), key=lengths.count)
    titles = _count_titles([cells for _, cells in head], width)
    line, header = head[titles]
    if len(header) == width - 1 and any(cells[-1].strip() for _, cells in head[titles + 1 :]):
        header = ["", *header]  # R writes no name above its row names
    width = min(width, len(header)) if not "".join(header[width:]).strip() else len(header)
    return _Header(titles, line, header[: max(width, 1)])


def _count_titles(rows: list[list[str]], width: int) -> int:
    """How many rows come before the header: those of another length, or that stop short."""
    ends = [
        [
            next(at for at in order(range(len(cells))) if cells[at].strip())
            for order in (iter, reversed)
        ]
        for cells in rows
    ]
    first, last = min(start for start, _ in ends), max(end for _, end in ends)
    for number, (cells, (_, end)) in enumerate(zip(rows, ends)):
        stops_short = first < last and end - first < (last - first + 1) // 2
        if not stops_short and len(cells) >= width - 1:
            return number
    return 0


def _misfit(name: str, line: int, count: int, width: int) -> InputError:
    return InputError(
        f"Line {line} of {name} has {counted(count, 'field')}, but the header has "
        f"{width:,}. Give every line all its fields, and quote any that hold a separator."
    )


def _check_size(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"{name} has more than the limit of {MAX_CELLS:,} cells.")


def from_rows(name: str, rows: Rows, commas: bool = False) -> Grid:
    """A grid from numbered rows of cells."""
    rows = _kept(rows)
    head = list(islice(rows, HEAD))
    header = _find_header(name, head)
    chunks, pending, lines, width = [], list(header.cells), [header.line], len(header.cells)
    for line, cells in chain(head[header.titles + 1 :], rows):
        if len(cells) != width:
            if len(cells) < width or "".join(cells[width:]).strip():
                raise _misfit(name, line, len(cells), width)
            cells = cells[:width]
        pending += cells
        lines.append(line)
        if len(pending) > 1 << 20:
            chunks.append(pl.Series(pending, dtype=pl.String))
            pending = []
            _check_size(name, len(lines) * width)
    text = _stripped(pl.concat([*chunks, pl.Series(pending, dtype=pl.String)]))
    return _trimmed(Grid(name, text, width, np.array(lines), commas), header)


def _coded(
    name: str, header: _Header, coder: Coder, lines: Iterable[tuple[int, str]], commas: bool
) -> Grid:
    width, blank = len(header.cells), [code for code, word in enumerate(coder.words) if not word]
    content, numbers = bytearray([OTHER]) * width, [header.line]
    texts = list(header.cells)
    places: list[Ints] = [np.arange(width, dtype=np.int32)]
    for number, line in lines:
        if number <= header.line or not line.strip(SEPARATORS + '"\n'):
            continue
        codes, columns, others = coder.cut(line)
        if len(codes) < width and _is_comment(line):
            continue
        if len(codes) < width or (len(codes) > width and not np.isin(codes[width:], blank).all()):
            raise _misfit(name, number, len(codes), width)
        content += codes[:width].data
        numbers.append(number)
        texts += others
        places.append(columns)
        _check_size(name, 5 * len(texts))
    rows = np.repeat(np.arange(len(places)), [len(columns) for columns in places])
    grid = CodedGrid(
        name,
        _stripped(pl.Series(texts, dtype=pl.String)),
        width,
        np.array(numbers),
        commas,
        codes=np.frombuffer(content, np.uint8).reshape(-1, width),
        words=coder.words,
        where=np.array([rows, np.concatenate(places)]),
    )
    return _trimmed(grid, header)


def _stripped(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().str.strip_chars("\ufeff\u200b")


def _trimmed(grid: Grid, header: _Header) -> Grid:
    notes = []
    if header.titles:
        notes.append(f"Skipped {counted(header.titles, 'title row')} in {grid.name}.")
    if (empty := grid.holding_only([""])).all():
        raise InputError(f"{grid.name} is empty.")
    if empty.any():
        grid = grid.part(columns=np.flatnonzero(~empty))
    first_cells = grid.part(columns=slice(1)).cells.str.to_lowercase().str.strip_chars_end(":")
    if grid.height > 2 and first_cells[-1] in SUMMARY_ROWS and first_cells.is_unique()[-1]:
        notes.append(f"Skipped the {first_cells[-1]} row at the end of {grid.name}.")
        grid = grid.part(slice(-1))
    return replace(grid, notes=tuple(notes))
