"""How results print: the same sections as text in a terminal and as HTML in a notebook."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from html import escape
from os import PathLike
from typing import Any

import polars as pl

import glmselect

MOST_ROWS = 40

Section = str | pl.DataFrame


class Result(ABC):
    """Anything that a verb returns."""

    @property
    @abstractmethod
    def notes(self) -> Sequence[str]:
        """Plain sentences on what was assumed, dropped or suspect."""

    @abstractmethod
    def sections(self) -> Iterator[Section]:
        """A heading, then the sentences and tables to show."""

    def check(self) -> None:
        """Raise if the parts of a result that was loaded do not fit together."""
        repr(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the whole result as JSON, for `load`."""
        glmselect.save(self, path)

    def export(self, path: str | PathLike[str], format: str | None = None) -> None:
        """Write `table` as .csv, .tsv or .parquet. `glmselect.export` writes any other table."""
        glmselect.export(self, path, format)

    def plot(self, kind: str | None = None, **options: Any) -> Any:
        """A matplotlib figure: see `glmselect.plot` for the kinds and the options."""
        return glmselect.plot(self, kind, **options)

    def __repr__(self) -> str:
        parts = [part if isinstance(part, str) else as_text(part) for part in self.sections()]
        if self.notes:
            bullets = (
                textwrap.fill(f"- {note}", 100, subsequent_indent="  ") for note in self.notes
            )
            parts.append("\n".join(["Notes", *bullets]))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        parts = [
            f"<p style='white-space:pre-wrap'>{escape(part)}</p>"
            if isinstance(part, str)
            else as_html(part)
            for part in self.sections()
        ]
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f"<div class='{NO_MATH}'>{''.join(parts)}<ul>{notes}</ul></div>"


#: Classes that stop a notebook from typesetting a name such as $a$.
NO_MATH = "tex2jax_ignore mathjax_ignore"


def cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return (" to " if value and isinstance(value[0], float | int) else ", ").join(
            map(cell, value)
        )
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return str(value)


def _cells(table: pl.DataFrame) -> tuple[list[str], list[list[str]], list[bool], str]:
    """The header, rows and alignment of the columns that hold anything, and what was left off."""
    head = table.head(MOST_ROWS)
    columns = [(column, [cell(value) for value in column.to_list()]) for column in head]
    shown = [(column, cells) for column, cells in columns if any(cells) or not cells]
    return (
        [column.name for column, _ in shown],
        [list(row) for row in zip(*(cells for _, cells in shown))],
        [column.dtype.is_numeric() for column, _ in shown],
        f"... and {table.height - MOST_ROWS:,} more rows" if table.height > MOST_ROWS else "",
    )


def as_text(table: pl.DataFrame) -> str:
    header, rows, numeric, more = _cells(table)
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    lines = [
        "  ".join(t.rjust(w) if right else t.ljust(w) for t, w, right in zip(row, widths, numeric))
        for row in [header, *rows]
    ]
    return "\n".join(f"  {line}".rstrip() for line in [*lines, *filter(None, [more])])


def as_html(table: pl.DataFrame) -> str:
    header, rows, numeric, more = _cells(table)

    def line(tag: str, texts: list[str]) -> str:
        styles = (f"text-align:{'right' if right else 'left'};padding:1px 8px" for right in numeric)
        cells = (f"<{tag} style='{s}'>{escape(text)}</{tag}>" for s, text in zip(styles, texts))
        return f"<tr>{''.join(cells)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return (
        f"<table style='margin-left:0;table-layout:auto'><thead>{line('th', header)}</thead>"
        f"<tbody>{body}</tbody></table>{more}"
    )
