"""Plain tables: a header, then a row for each individual."""

from dataclasses import dataclass, replace

import numpy as np

from glmselect.plugin import (
    MANY_SNPS,
    MISSING,
    DataFile,
    Dataset,
    Genotypes,
    Grid,
    InputError,
    of_columns,
    refuse_repeats,
)
from glmselect_builtin.readers.calls import packed_calls
from glmselect_builtin.readers.cells import (
    PARQUET,
    TextOptions,
    id_column,
    named,
    read_parquet,
    upright,
)


@dataclass(frozen=True)
class Table(TextOptions):
    """A table: Excel, Parquet, or text with commas, semicolons, tabs or spaces, perhaps gzipped."""

    name = "table"
    general = True

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return True

    def read(self, file: DataFile) -> Dataset:
        if file.suffix in PARQUET:
            table = read_parquet(file)
            data = self.with_traits(file, table, id_column(table.columns, file))
            return replace(of_columns(data.table.get_columns()), ids=data.ids, notes=data.notes)
        grid = upright(file.grid)
        if grid.height < 2:
            raise InputError(f"{file.name} has a header but no rows of data.")
        numbers = grid.part(slice(1)).numbers(self.decimal or ".")[0]
        if not np.isnan(numbers).any() and (np.diff(numbers) != 1).any():
            raise InputError(f"{file.name} has no header. Add a first line that names the columns.")
        header, body = named(grid.row(0)), grid.part(slice(1, None))
        for lowest in (0, -1, 1) if grid.width > MANY_SNPS else ():
            if packed := self._with_genotypes(file, header, body, lowest):
                return packed
        return self.labelled(file, header, body)

    def _with_genotypes(
        self, file: DataFile, header: list[str], body: Grid, lowest: int
    ) -> Dataset | None:
        """The table with its columns of three consecutive numbers packed, if most are such."""
        gaps = [*MISSING, *map(str.upper, MISSING), "NaN", *self.missing_codes]
        counts = {f"{lowest + count}{end}": count for count in range(3) for end in ("", ".0")}
        counts |= dict.fromkeys(gaps, 3)
        is_snp = body.holding_only(list(counts))
        id = id_column(header, file)
        is_snp[[header.index(id)] if id else []] = False
        if is_snp.sum() < max(MANY_SNPS, len(is_snp) // 2):
            return None
        refuse_repeats(header, f"column names in {file.name}")
        snps, others = np.flatnonzero(is_snp), np.flatnonzero(~is_snp)
        source = packed_calls(body.part(columns=snps), counts, lowest)
        panel = Genotypes(source, [header[at] for at in snps.tolist()], tabular=True)
        if not len(others):
            return Dataset(panel=panel, notes=body.notes)
        data = self.labelled(
            file, [header[at] for at in others.tolist()], body.part(columns=others)
        )
        return replace(data, panel=panel, header=header)
