"""Plain tables: a header, then a row for each individual."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from glmselect.plugin import DataFile, Dataset, Grid, InputError, Reader, is_identifier, option


@dataclass(frozen=True)
class TextOptions(Reader):
    """The options that every format made of cells has."""

    decimal: str | None = option(None, "The decimal mark, '.' or ',', if it cannot be inferred")
    missing: str | None = option(None, "Further codes for a missing value, separated by spaces")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The option decimal must be '.' or ',', not {self.decimal!r}.")

    def table(self, header: list[str], body: Grid) -> pl.DataFrame:
        """A typed table. An unnamed first column holds row names, as R and pandas write them."""
        names = [name or (f"column {n + 1}" if n else "rownames") for n, name in enumerate(header)]
        return body.frame(names, self.decimal, (self.missing or "").split())


@dataclass(frozen=True)
class Table(TextOptions):
    """A table, separated by commas, semicolons, tabs or spaces, and perhaps gzipped."""

    name = "table"
    general = True

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return True

    def read(self, file: DataFile) -> Dataset:
        grid = file.grid
        if grid.height < 2:
            raise InputError(f"{file.name} has a header but no rows of data.")
        numbers = grid.part(slice(1)).numbers(self.decimal or ".")[0]
        if not np.isnan(numbers).any() and (np.diff(numbers) != 1).any():
            raise InputError(f"{file.name} has no header. Add a first line that names the columns.")
        table = self.table(grid.row(0), grid.part(slice(1, None)))
        return Dataset(table, ids=identifiers(table), notes=grid.notes)


def identifiers(table: pl.DataFrame) -> pl.Series | None:
    """The column that labels the rows, if there is one."""
    found = [column for column in table.get_columns() if is_identifier(column.name)]
    ranks = {"iid": 0, "#iid": 0, "id": 1, "rownames": 3, "fid": 4, "#fid": 4}
    best = min(found, key=lambda column: ranks.get(column.name.lower(), 2), default=None)
    return None if best is None else best.cast(pl.String)
