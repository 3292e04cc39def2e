"""R/qtl's CSV files: whole or split in two, with individuals as rows or, rotated, as columns."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glmselect.plugin import (
    DESIGNS,
    MISSING,
    Cross,
    DataFile,
    Dataset,
    Floats,
    Grid,
    InputError,
    option,
    refuse_repeats,
    refuse_unknown,
    sex_column,
    short_name,
)
from glmselect_builtin.readers.calls import Calls
from glmselect_builtin.readers.cells import OWN_SUFFIXES, TextOptions
from glmselect_builtin.readers.codes import AA, AB, BB, given_codes, infer_codes
from glmselect_builtin.readers.crosses import (
    Decoded,
    Individuals,
    build_cross,
    estimated_positions,
    labels_of,
    map_of,
)
from glmselect_builtin.readers.designs import CURE, check_counts, infer_design
from glmselect_builtin.readers.x_calls import directions_of, sexes_of


@dataclass(frozen=True)
class RQtl(TextOptions):
    """An R/qtl cross: names, then chromosomes and cM under the markers, then the individuals."""

    name = "rqtl"

    cross: str | None = option(None, "The cross type: bc, f2, riself, risib or dh")
    genotypes: str | None = option(
        None, "The codes of AA, AB, BB, not BB and not AA, as in 'A,H,B' or 'CC=AA,CB=AB,BB=BB'"
    )

    def __post_init__(self) -> None:
        given: object = self.genotypes
        if isinstance(given, Mapping):
            given = [f"{code}={meaning}" for code, meaning in given.items()]
        if isinstance(given, list | tuple):
            object.__setattr__(self, "genotypes", ",".join(map(str, given)))
        super().__post_init__()
        refuse_unknown("cross type", filter(None, [self.cross]), DESIGNS)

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
        positions = np.zeros(len(names))
        if first == 3:
            positions = grid.part(slice(2, 3), markers).numbers(self.decimal or _decimal(grid))[0]
        header = grid.row(0)[:n_traits]
        data = self.labelled(file, header, grid.part(body, slice(n_traits)), grid is not file.grid)
        refuse_repeats([*header, *filter(None, names)], f"names in {file.name}")
        decoded = self._decoded(grid.part(body, markers), names, chromosomes, positions)
        cross, notes = self._cross(decoded, data)
        if first == 2:
            cross = replace(cross, map=replace(cross.map, positions=estimated_positions(cross)))
            notes.append("The file has no positions, so they were estimated from recombinations.")
        return replace(data, panel=cross, notes=(*data.notes, *notes))

    def _decoded(
        self, body: Grid, names: list[str], chromosomes: list[str], positions: Floats
    ) -> Decoded:
        inbred = self.cross not in (None, "bc", "f2")
        given = given_codes(self.genotypes, inbred) if self.genotypes else None
        missing, named = self.missing_codes, given[0] if given else {}
        calls = Calls.of(
            body,
            names,
            lambda code: code in missing or (code.lower() in MISSING and code not in named),
        )
        genetic_map = map_of(calls, list(map(short_name, chromosomes)), positions)
        counts = calls.all_counts()
        meanings, genotypes = given or infer_codes(counts, counts - calls.counts(genetic_map.on_x))
        may_be_a_genotype = sorted(genotypes[1]) == ["A", "N"] and not given and "NA" not in missing
        if may_be_a_genotype and (body.cells == "NA").any():
            raise InputError(
                f"In {calls.source}, NA could be a genotype or a missing call. {CURE}, or pass "
                "missing='NA'."
            )
        return Decoded(calls, calls.decode(meanings), genotypes, genetic_map)

    def _cross(self, decoded: Decoded, data: Dataset) -> tuple[Cross, list[str]]:
        totals, design, notes, on_x = decoded.totals(), self.cross, [], decoded.map.on_x
        if design is None:
            design, reason = infer_design(totals)
            notes.append(
                f"Read as {DESIGNS[design]}, as {reason}. The option `cross` overrides that."
            )
        pair = _two_genotypes(decoded, design, totals)
        if not on_x.all():
            certainty = bool(self.cross) * (1 + ("=" in (self.genotypes or "")))
            notes += check_counts(totals, decoded.names, design, decoded.draws, certainty)
        sex, x_masks = sex_column(data.traits), decoded.masks[on_x]
        sexes = None if sex is None else sexes_of(sex, x_masks)
        pgm = next((data[name] for name in data.traits if name.lower() == "pgm"), None)
        reciprocal = None
        if design == "f2" or (design == "risib" and pgm is not None):
            females = np.zeros(data.n_rows, np.int64) if sexes is None else sexes
            # An inbred line's calls say nothing certain of its direction.
            reciprocal, note = directions_of(pgm, x_masks * (design == "f2"), females)
            notes += filter(None, [note])
        who = Individuals(labels_of(data.ids, data.n_rows), sexes, reciprocal)
        cross, on_calls = build_cross(decoded, design, pair, who, lenient=True)
        if design != "f2" or reciprocal is not None:
            return cross, [*notes, *on_calls]
        if on_x.all():
            raise InputError(f"{decoded.calls.source} has only X markers, and no column named sex.")
        notes.append(
            "The X chromosome was left out: its calls cannot be understood without "
            "columns named sex and, for both cross directions, pgm."
        )
        return replace(cross.subset(variables=np.flatnonzero(~on_x)), contradictions=None), notes


def _two_genotypes(decoded: Decoded, design: str, totals: Counter[int]) -> tuple[int, int]:
    """Those of a backcross or of inbred lines, whichever codes the file has for them."""
    present = [genotype for genotype in (AA, AB, BB) if totals[genotype]]
    if design == "f2":
        return AA, BB
    if design != "bc" or present == [AA, BB]:
        return (present[0], present[1]) if len(present) == 2 else (AA, BB)
    first, masks = (AA if totals[AA] >= totals[BB] else BB), decoded.masks
    if totals.total() > totals[first] + totals[AB]:
        other = (masks != 0) & (masks != first) & (masks != AB) & ~decoded.map.on_x[:, None]
        decoded.calls.refuse(other, "cannot occur in a backcross")
    return first, AB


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
    without_units = np.delete(np.arange(max(grid.height, 2)), 1)
    # Without its first row, an ordinary table may start with blanks too, but not with two rows.
    if _is_cross(corner := grid.part(without_units[:30], slice(3000))) and _layout(corner)[1] == 3:
        note = f"Skipped line {grid.lines[1]} of {grid.name}, which is above the chromosomes."
        return replace(grid.part(without_units), notes=(*grid.notes, note))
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
