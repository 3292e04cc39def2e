"""The answer to `check`."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from glmselect.errors import counted, refuse_unknown
from glmselect.results.display import Result, Section

#: Each kind of finding, and its heading.
KINDS = {
    "duplicate": "Duplicate individuals",
    "sex": "Calls that contradict sex",
    "map": "Markers that do not fit the map",
    "crossovers": "Too many crossovers",
    "distortion": "Segregation distortion",
    "hardy_weinberg": "Departures from Hardy-Weinberg proportions",
    "missing": "Many missing calls",
    "leak": "Columns that leak the response",
    "repeated_id": "Repeated IDs",
    "missing_code": "Codes for a missing value",
    "text": "Text among numbers",
    "category": "Numbers that look like categories",
    "outlier": "Outlying rows",
    "limit": "Values piled at a limit",
    "curvature": "Curvature",
}
SHOWN = 5


@dataclass(eq=False, repr=False)
class Check(Result):
    """What may be wrong with the data. `data.filter(findings=...)` drops what it names."""

    #: The `table`, with the `row` (from 0) or the `marker` to drop for each finding, if any.
    findings: pl.DataFrame
    title: str
    #: The number of rows that were checked.
    n: int
    #: The points of each plot, by its title.
    figures: dict[str, pl.DataFrame]
    notes: tuple[str, ...] = field(default=())

    @property
    def table(self) -> pl.DataFrame:
        """A row for each finding: its `kind`, its `subject`, and a `message` on what to do."""
        return self.findings.select("kind", "subject", "message")

    def only(self, *kinds: str) -> Self:
        """The findings of these kinds."""
        refuse_unknown("kind of finding", kinds, KINDS)
        return replace(self, findings=self.findings.filter(pl.col("kind").is_in(kinds)))

    def sections(self) -> Iterator[Section]:
        count = self.findings.height
        yield f"{self.title}: {counted(count, 'finding') if count else 'nothing found'}"
        for (kind,), rows in self.table.group_by("kind", maintain_order=True):
            lines = [f"{KINDS[kind]} ({kind})"]
            for _, subject, message in rows.head(SHOWN).iter_rows():
                lines.append(textwrap.fill(f"- {subject}: {message}", 100, subsequent_indent="  "))
            if rows.height > SHOWN:
                lines.append(f"- and {rows.height - SHOWN:,} more, which are in the table.")
            yield "\n".join(lines)
