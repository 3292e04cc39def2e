"""What the checks report to."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints
from glmselect.data.dataset import Dataset
from glmselect.errors import listing
from glmselect.genetics.kinship import evenly

MOST_POINTS, MOST_FIGURES = 2000, 9


class Finding(NamedTuple):
    kind: str
    subject: str
    message: str
    #: The individual, counted from 0, or the marker that `filter` would drop for it.
    row: int | None = None
    marker: str | None = None


@dataclass
class Findings:
    data: Dataset
    response: str = ""
    found: list[Finding] = field(default_factory=list)
    figures: dict[str, pl.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, kind: str, subject: str, message: str) -> None:
        self.found.append(Finding(kind, subject, message))

    def on_row(self, kind: str, row: int, message: str) -> None:
        self.found.append(Finding(kind, self.label(row), message, row=row))

    def on_marker(self, kind: str, name: str, message: str) -> None:
        self.found.append(Finding(kind, name, message, marker=name))

    def label(self, row: int) -> str:
        ids = self.data.ids
        return f"row {row + 1}" + ("" if ids is None else f" ({ids[row]})")

    def labels(self, rows: Ints) -> str:
        more = f" and {len(rows) - 6:,} more" if len(rows) > 6 else ""
        return listing(map(self.label, rows[:6].tolist())) + more

    def draw(
        self, title: str, axes: tuple[str, str], y: Floats, marked: Flags, x: Floats | None = None
    ) -> None:
        """Keep the points of a plot, if any is marked. By default x counts them from 1."""
        if not marked.any() or len(self.figures) == MOST_FIGURES:
            return
        x = np.arange(1.0, len(y) + 1) if x is None else x
        groups = np.flatnonzero(~marked & np.isfinite(y)), np.flatnonzero(marked)
        kept = np.concatenate([group[evenly(len(group), MOST_POINTS)] for group in groups])
        columns = {"x": x[kept], "y": y[kept].astype(float), "marked": marked[kept]}
        self.figures[title] = pl.DataFrame(columns).rename(
            {"x": f"x: {axes[0]}", "y": f"y: {axes[1]}"}
        )
