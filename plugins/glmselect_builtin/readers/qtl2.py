"""R/qtl2: a YAML or JSON control file that names CSV files beside it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from glmselect.plugin import (
    DESIGNS,
    Cross,
    DataFile,
    Dataset,
    Floats,
    Grid,
    InputError,
    Labelled,
    counted,
    join,
    listing,
    refuse_repeats,
)
from glmselect_builtin.readers.cells import CONTROL, TextOptions, named
from glmselect_builtin.readers.codes import AA, AB, BB, ORDER, Meanings
from glmselect_builtin.readers.crosses import Calls, build_cross

MAX_CONTROL = 1 << 20


class Control:
    """The control file's entries, as text whatever YAML would make of 1, 007 or no."""

    def __init__(self, file: DataFile) -> None:
        import yaml

        self.file = file
        if len(file.content) > MAX_CONTROL:
            raise InputError(f"{file.name} is too large to be an R/qtl2 control file.")
        try:
            self._entries = yaml.load(file.text.replace("\t", " "), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{file.name} is not valid YAML or JSON: {error}") from None
        if not isinstance(self._entries, dict) or not {"crosstype", "geno"} <= self._entries.keys():
            raise InputError(f"{file.name} is no R/qtl2 control file: it lacks crosstype or geno.")

    def _wrong(self, key: str) -> InputError:
        return InputError(f"The entry {key} of {self.file.name} does not have R/qtl2's form.")

    def texts(self, key: str) -> list[str]:
        value = self._entries.get(key, [])
        listed = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in listed):
            raise self._wrong(key)
        return listed

    def text(self, key: str) -> str:
        return next(iter(self.texts(key)), "")

    def mapping(self, key: str) -> dict[str, str]:
        value: Any = self._entries.get(key, {})
        value = {"file": value} if isinstance(value, str) else value
        if not isinstance(value, dict) or not all(isinstance(v, str) for v in value.values()):
            raise self._wrong(key)
        return value

    def grid(self, name: str, key: str) -> Grid:
        file = self.file.beside(name)
        file.comment = self.text("comment.char") or "#"
        file.separator = self.text("sep") if self.text("sep") in (";", "|", "\t") else None
        transposed = self.text(f"{key}_transposed").lower() in ("true", "yes")
        grid = file.grid.transposed() if transposed else file.grid
        if min(grid.height, grid.width) < 2:
            raise InputError(f"{file.name} needs a header, a column of IDs and some data.")
        return grid

    def grids(self, key: str) -> list[Grid]:
        return [self.grid(name, key) for name in self.texts(key)]


@dataclass(frozen=True)
class Qtl2(TextOptions):
    """An R/qtl2 control file, or a zip of one with its CSV files."""

    name = "qtl2"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in CONTROL

    def read(self, file: DataFile) -> Dataset:
        control = Control(file)
        design = control.text("crosstype")
        if design not in DESIGNS:
            raise InputError(
                f"{file.name} is a cross of type {design!r}. Only two-parent types can be read: "
                f"{listing(DESIGNS)}."
            )
        missing, notes = [*control.texts("na.strings"), *(self.missing or "").split()], []
        ids, calls = _genotypes(control, missing)
        table = pl.DataFrame([ids])
        for grid in (*control.grids("pheno"), *control.grids("covar")):
            table, note = join(Labelled(calls.source, ids, table), self._labelled(grid, missing))
            notes.append(note)
        data = self.with_traits(file, table, ids.name, tuple(notes))
        calls, chromosomes, positions, notes = self._mapped(control, calls)
        roles = [
            self._decoded(control, key, name, ids, data.table, missing)
            for key, name in (("sex", "sex"), ("cross_info", "pgm"))
        ]
        described = pl.DataFrame([role for role in roles if role is not None])
        codes = _meanings(control, design)
        cross, more = build_cross(calls, chromosomes, positions, described, design, codes)
        cross = self._with_physical_map(control, cross, notes)
        refuse_repeats([*data.traits, *cross.names], f"names in {file.name}")
        return Dataset(data.table, cross, ids, (*data.notes, *notes, *more))

    def _labelled(self, grid: Grid, missing: list[str]) -> Labelled:
        header = named(grid.row(0))
        table = self.table(header, grid.part(slice(1, None)), header[0], missing)
        return Labelled(grid.name, table.to_series(0), table[:, 1:])

    def _decoded(
        self,
        control: Control,
        key: str,
        name: str,
        ids: pl.Series,
        table: pl.DataFrame,
        missing: list[str],
    ) -> pl.Series | None:
        """Each individual's sex or cross direction, in the control file's own translation."""
        entry = control.mapping(key)
        if "file" in entry:
            empty = Labelled("the genotypes", ids, pl.DataFrame())
            column = join(empty, self._labelled(control.grid(entry["file"], key), missing))[0][:, 0]
        elif entry.get("covar") in table.columns:
            column = table.get_column(entry["covar"])
        elif entry:
            raise InputError(f"The entry {key} of {control.file.name} names no covariate or file.")
        else:
            return None
        return column.cast(pl.String).replace(entry).alias(name)

    def _places(self, control: Control, grids: list[Grid]) -> dict[str, tuple[str, float]]:
        if not grids or min(grid.width for grid in grids) < 3:
            raise InputError(
                f"{control.file.name} needs a gmap, and maps of marker, chromosome and position."
            )
        places: dict[str, tuple[str, float]] = {}
        for grid in grids:
            names, labels, along = (grid.part(slice(1, None), slice(n, n + 1)) for n in range(3))
            refuse_repeats(names.cells, f"markers in {grid.name}")
            places |= zip(
                names.cells, zip(labels.cells, along.numbers(self.decimal)[:, 0].tolist())
            )
        return places

    def _with_physical_map(self, control: Control, cross: Cross, notes: list[str]) -> Cross:
        """qtl2's physical maps are in Mbp, though some files give base pairs."""
        if not (grids := control.grids("pmap")):
            return cross
        places = self._places(control, grids)
        along = np.array([places.get(name, ("", np.nan))[1] for name in cross.names])
        along[~np.isfinite(along)] = np.nan
        if lacking := int(np.isnan(along).sum()):
            where = f"the third column of {grids[0].name}"
            notes.append(f"There is no position in {where} for {counted(lacking, 'marker')}.")
        megabases = along / 1e6 if (along > 10_000).any() else along
        return replace(cross, map=replace(cross.map, megabases=megabases))

    def _mapped(self, control: Control, calls: Calls) -> tuple[Calls, list[str], Floats, list[str]]:
        """The calls of the markers that are on the map, with their chromosomes and positions."""
        grids, notes = control.grids("gmap"), []
        if not grids:
            grids, notes = (
                control.grids("pmap"),
                ["There is no gmap, so each Mbp was taken for a cM."],
            )
        places = self._places(control, grids)
        kept = [
            at
            for at, name in enumerate(calls.names)
            if np.isfinite(places.get(name, ("", np.nan))[1])
        ]
        if not kept:
            raise InputError(f"None of the markers in {calls.source} is in {grids[0].name}.")
        if lost := len(calls.names) - len(kept):
            notes.append(f"Left out {counted(lost, 'marker')} with no place on the map.")
        mapped = [calls.names[at] for at in kept]
        x = control.texts("x_chr")
        chromosomes = ["X" if places[name][0] in x else places[name][0] for name in mapped]
        positions = np.array([places[name][1] for name in mapped])
        return (
            Calls(calls.places[kept], calls.codes, mapped, calls.source),
            chromosomes,
            positions,
            notes,
        )


def _genotypes(control: Control, missing: list[str]) -> tuple[pl.Series, Calls]:
    """Every file's calls, for all the individuals in any of them."""
    grids = control.grids("geno")
    labels = [grid.part(slice(1, None), slice(1)).cells.to_list() for grid in grids]
    if not grids:
        raise InputError(f"{control.file.name} names no genotype file.")
    row_of = {id: row for row, id in enumerate(dict.fromkeys(id for ids in labels for id in ids))}
    number_of: dict[str | None, int] = {None: 0}
    parts, names = [], []
    for grid, ids in zip(grids, labels):
        refuse_repeats(ids, f"IDs in {grid.name}")
        own = Calls.of(grid.part(slice(1, None), slice(1, None)), grid.row(0)[1:], missing)
        numbers = [number_of.setdefault(code, len(number_of)) for code in own.codes]
        part = np.zeros((len(own.names), len(row_of)), np.min_scalar_type(len(number_of)))
        part[:, [row_of[id] for id in ids]] = np.array(numbers, part.dtype)[own.places]
        parts.append(part)
        names += own.names
    calls = Calls(np.concatenate(parts), list(number_of), names, grids[0].name)
    return pl.Series("id", list(row_of)), calls


def _meanings(control: Control, design: str) -> tuple[Meanings, tuple[str, str, str]]:
    inbred = design not in ("bc", "f2")
    masks = dict(zip("12345", (AA, BB) if inbred else ORDER))
    numbers = control.mapping("genotypes") or {number: number for number in masks}
    meanings = {code: masks[number] for code, number in numbers.items() if number in masks}
    names = {mask: code for code, mask in reversed(meanings.items())}
    return meanings, (names.get(AA, "AA"), names.get(AB, "AB"), names.get(BB, "BB"))
