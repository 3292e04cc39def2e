"""R/qtl's CSV files: whole or split in two, with individuals as rows or, rotated, as columns."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glmselect.plugin import MISSING, DataFile, Dataset, Grid, InputError, option
from glmselect_builtin.readers.cells import OWN_SUFFIXES, TextOptions
from glmselect_builtin.readers.crosses import Calls, build_cross


@dataclass(frozen=True)
class RQtl(TextOptions):
    """An R/qtl cross: names, then chromosomes and cM under the markers, then the individuals."""

    name = "rqtl"

    cross: str | None = option(None, "The cross type: bc, f2, riself, risib or dh")
    genotypes: str | None = option(
        None, "The codes in order, such as 'A,H,B,D,C' for AA, AB, BB, not BB and not AA"
    )

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix not in OWN_SUFFIXES and _upright(file.grid) is not None

    def read(self, file: DataFile) -> Dataset:
        grid = _upright(file.grid) or file.grid
        n_traits, first = _layout(grid) if grid.height > 2 else (0, 0)
        if not 0 < n_traits < grid.width:
            raise InputError(
                f"{file.name} is not an R/qtl file: its second row should be blank under the "
                "traits and give each marker's chromosome."
            )
        names, chromosomes = grid.row(0)[n_traits:], grid.row(1)[n_traits:]
        markers, body = slice(n_traits, None), slice(first, None)
        positions = None
        if first == 3:
            positions = grid.part(slice(2, 3), markers).numbers(self.decimal or _decimal(grid))[0]
        header = grid.row(0)[:n_traits]
        data = self.labelled(file, header, grid.part(body, slice(n_traits)), grid is not file.grid)
        calls = Calls.of(grid.part(body, markers), names, (self.missing or "").split())
        genotypes = self.genotypes.split(",") if self.genotypes else None
        cross, notes = build_cross(calls, chromosomes, positions, data.table, self.cross, genotypes)
        return replace(data, panel=cross, notes=(*data.notes, *notes))


def _decimal(grid: Grid) -> str:
    """No position runs to thousands of cM, so a comma in one is the decimal mark."""
    return "," if any("," in cell and "." not in cell for cell in grid.row(2)) else "."


def _layout(grid: Grid) -> tuple[int, int]:
    """The number of traits, and the first row of individuals."""
    second, third = grid.row(1), grid.row(2)
    n_traits = next((place for place, cell in enumerate(second) if cell), grid.width)
    numeric = pl.Series(third[n_traits:], dtype=pl.String).str.contains(r"^[-\d.,eE+ ]*\d$")
    positioned = not any(third[:n_traits]) and numeric.sum() > len(numeric) / 2
    return n_traits, 3 if positioned else 2


def _upright(grid: Grid) -> Grid | None:
    """The grid with individuals as rows, or None if it is no cross either way up."""
    if _is_cross(grid.part(slice(30), slice(3000))):
        return grid
    if grid.width > 3 and _is_cross(grid.part(slice(3000), slice(30)).transposed()):
        return grid.transposed()
    second = grid.part(slice(1, 2)).cells != ""
    markers = second.arg_true()
    if 0 < len(markers) < grid.width and second[: len(markers)].all():  # the traits come last
        order = np.roll(np.arange(grid.width), -len(markers))
        if _is_cross(grid.part(slice(30), order[:3000])):
            return grid.part(columns=order)
    return None


def _is_cross(corner: Grid) -> bool:
    """An ordinary table may also start with blanks, but then what follows them is like the rest."""
    if corner.height < 4:
        return False
    n_traits, first = _layout(corner)
    if not 0 < n_traits < corner.width:
        return False
    calls = corner.part(slice(first, None), slice(n_traits, None)).cells.str.to_lowercase()
    counts = calls.filter(~calls.is_in(MISSING)).alias("code").value_counts(sort=True)
    codes, common = counts["code"].head(8), counts["count"].head(8)
    if common.sum() < 0.9 * int(counts["count"].sum()):
        return False
    described = corner.part(slice(1, first), slice(n_traits, None)).cells.str.to_lowercase()
    chromosomes = np.array(corner.row(1)[n_traits:])
    in_runs = (chromosomes[1:] != chromosomes[:-1]).sum() + 1 == len(set(chromosomes))
    foreign = (~described.is_in([*codes, *MISSING])).mean()
    return bool(foreign > 0.3 or (in_runs and len(chromosomes) > 12))  # type: ignore[operator]
