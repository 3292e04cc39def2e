"""What every format made of cells shares: typed columns, IDs, and files of traits."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glmselect.plugin import (
    DataFile,
    Dataset,
    Grid,
    InputError,
    Labelled,
    Reader,
    is_identifier,
    join,
    option,
    tidy,
    unknown,
)

CONTROL = (".yaml", ".yml", ".json")
PLINK = (".bed", ".bim", ".fam")
PARQUET = (".parquet", ".pq")
VARIANTS = (".vcf", ".bcf", ".pgen", ".pvar", ".psam", ".bgen", ".ped")
#: The suffixes that settle the format, so that such files are never searched for cells.
OWN_SUFFIXES = (*CONTROL, *PLINK, *PARQUET, *VARIANTS)
MAX_PARQUET_CELLS = 500_000_000


@dataclass(frozen=True)
class TextOptions(Reader):
    joins_traits = True

    decimal: str | None = option(None, "The decimal mark, '.' or ',', if it cannot be inferred")
    missing: str | None = option(None, "Further codes for a missing value, separated by spaces")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The option decimal must be '.' or ',', not {self.decimal!r}.")

    @property
    def missing_codes(self) -> list[str]:
        return [code.strip(",;") for code in (self.missing or "").replace(",-", " -").split()]

    def table(
        self, header: list[str], body: Grid, id: str | None = None, missing: Sequence[str] = ()
    ) -> pl.DataFrame:
        return body.frame(named(header), self.decimal, [*self.missing_codes, *missing], id)

    def labelled(
        self, file: DataFile, header: list[str], body: Grid, rotated: bool = False
    ) -> Dataset:
        """The file's own table, with the traits that were named beside it."""
        id = id_column(named(header), file)
        return self.with_traits(file, self.table(header, body, id), id, body.notes, rotated)

    def with_traits(
        self,
        file: DataFile,
        table: pl.DataFrame,
        id: str | None,
        notes: tuple[str, ...] = (),
        rotated: bool = False,
    ) -> Dataset:
        ids = None if id is None else table.get_column(id).cast(pl.String)
        for each in file.traits if ids is not None else ():
            assert ids is not None
            table, note = join(
                Labelled(file.name, ids, table), self._traits(each, file, ids, rotated)
            )
            notes += (note,)
        return Dataset(table, ids=ids, notes=notes)

    def _traits(self, file: DataFile, main: DataFile, ids: pl.Series, rotated: bool) -> Labelled:
        if file.suffix in PARQUET:
            table = read_parquet(file)
            id = id_column(table.columns, main, ids.name)
        else:
            grid = upright(file.grid)
            if grid is file.grid and rotated and set(grid.row(0)[1:]) & set(ids):
                grid = grid.transposed()
            id = id_column(named(grid.row(0)), main, ids.name)
            table = self.table(grid.row(0), grid.part(slice(1, None)), id)
        others = pl.DataFrame([column for column in table.get_columns() if column.name != id])
        return Labelled(file.name, table.get_column(str(id)).cast(pl.String), others)


def upright(grid: Grid) -> Grid:
    """Traits that R/qtl wrote rotated have their names, one of them an ID's, down the side."""
    if grid.width < 3:
        return grid
    top = grid.part(slice(1), slice(1, 30))
    numeric = np.isfinite(top.numbers(".")).sum() > top.width / 2
    down = grid.part(slice(200), slice(1)).cells
    if numeric and down.str.to_lowercase()[1:].is_in(["id"]).any():
        return replace(grid.transposed(), notes=(f"{grid.name} has a column for each individual.",))
    return grid


def named(header: list[str]) -> list[str]:
    """An unnamed first column holds row names, as R and pandas write them."""
    return [name or (f"column {n + 1}" if n else "rownames") for n, name in enumerate(header)]


def id_column(names: list[str], file: DataFile, elsewhere: str = "") -> str | None:
    """The column that labels the rows. If files are to be joined, by default it is the first."""
    for name in (file.id, elsewhere):
        if name in names:
            return name
    if file.id is not None and not file.traits:
        raise unknown("column", file.id, names)
    ranks = {"iid": 0, "#iid": 0, "id": 1, "rownames": 3, "fid": 4, "#fid": 4}
    found = sorted(filter(is_identifier, names), key=lambda name: ranks.get(name.lower(), 2))
    if found:
        return found[0]
    return names[0] if file.traits and names else None


def read_parquet(file: DataFile) -> pl.DataFrame:
    try:
        lazy = pl.scan_parquet(io.BytesIO(file.content))
        if lazy.select(pl.len()).collect().item() * len(lazy.collect_schema()) > MAX_PARQUET_CELLS:
            raise InputError(f"{file.name} has more than the limit of {MAX_PARQUET_CELLS:,} cells.")
        return pl.DataFrame([tidy(column) for column in lazy.collect().get_columns()])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet: {error}.") from None
