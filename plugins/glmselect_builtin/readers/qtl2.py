"""R/qtl2: a YAML or JSON control file that names CSV files beside it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glmselect.plugin import (
    DESIGNS,
    MISSING,
    Cross,
    DataFile,
    Dataset,
    Flags,
    GeneticMap,
    Grid,
    InputError,
    Ints,
    Labelled,
    counted,
    join,
    listing,
    refuse_repeats,
)
from glmselect_builtin.readers.calls import Calls
from glmselect_builtin.readers.cells import CONTROL, TextOptions, named
from glmselect_builtin.readers.codes import AA, AB, BB, ORDER, Codes, Meanings, named_codes
from glmselect_builtin.readers.control import Control
from glmselect_builtin.readers.crosses import Decoded, Individuals, build_cross, labels_of, map_of
from glmselect_builtin.readers.designs import check_counts

#: If a larger share of the calls than this has no meaning, the control file is not theirs.
MOST_UNKNOWN = 0.2
#: What a control file without `genotypes` means.
USUAL_CODES = dict(zip("AHBDC", "12345")) | dict(zip("12345", "12345"))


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
        missing, notes = [*control.texts("na.strings"), *self.missing_codes], []
        meanings, genotypes = _codes(control, design)
        absent = [*self.missing_codes, *(control.texts("na.strings") or ["-", "NA"])]
        ids, calls = _genotypes(
            control,
            lambda code: code in absent or (code.lower() in MISSING and code not in meanings),
        )
        tables = [self._labelled(g, missing) for k in ("pheno", "covar") for g in control.grids(k)]
        if any(ids.name in each.table.columns for each in tables):
            ids = ids.alias("rownames")
        table = pl.DataFrame([ids])
        for each in tables:
            table, note = join(Labelled(calls.source, ids, table), each)
            notes.append(note)
        data = self.with_traits(file, table, ids.name, tuple(notes))
        calls, genetic_map, notes = self._mapped(control, calls)
        masks = calls.decode(_with_unknown_codes(calls, meanings, file.name, notes))
        decoded = Decoded(calls, masks, genotypes, genetic_map)
        if not genetic_map.on_x.all():
            notes += check_counts(decoded.totals(), genotypes, design, decoded.draws, certainty=2)
        who = Individuals(labels_of(ids, len(ids)), _sexes(control, ids), _directions(control, ids))
        pair = (AA, AB) if design == "bc" else (AA, BB)
        cross, more = build_cross(decoded, design, pair, who, lenient=False)
        cross = self._with_physical_map(control, cross, notes)
        refuse_repeats([*data.traits, *cross.names], f"names in {file.name}")
        return Dataset(data.table, cross, ids, (*data.notes, *notes, *more))

    def _labelled(self, grid: Grid, missing: list[str]) -> Labelled:
        header = named(grid.row(0))
        table = self.table(header, grid.part(slice(1, None)), header[0], missing)
        return Labelled(grid.name, table.to_series(0), table[:, 1:])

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

    def _mapped(self, control: Control, calls: Calls) -> tuple[Calls, GeneticMap, list[str]]:
        """The calls of the markers that are on the map, and their map."""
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
            raise InputError(
                f"No marker has a place on the map: {calls.source} has {listing(calls.names, 3)}, "
                f"and {grids[0].name} has {listing(places, 3)}."
            )
        if lost := len(calls.names) - len(kept):
            notes.append(f"Left out {counted(lost, 'marker')} with no place on the map.")
        calls = Calls(
            calls.places[kept], calls.codes, [calls.names[at] for at in kept], calls.source
        )
        chromosomes, positions = zip(*(places[name] for name in calls.names))
        x = frozenset(control.texts("x_chr"))
        if not x and "X" in chromosomes:
            notes.append(f"{control.file.name} has no x_chr, so chromosome X is an autosome.")
        return calls, map_of(calls, chromosomes, np.array(positions), x), notes


def _genotypes(control: Control, is_missing: Callable[[str], bool]) -> tuple[pl.Series, Calls]:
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
        own = Calls.of(grid.part(slice(1, None), slice(1, None)), grid.row(0)[1:], is_missing)
        numbers = [number_of.setdefault(code, len(number_of)) for code in own.codes]
        part = np.zeros((len(own.names), len(row_of)), np.min_scalar_type(len(number_of)))
        part[:, [row_of[id] for id in ids]] = np.array(numbers, part.dtype)[own.places]
        parts.append(part)
        names += own.names
    calls = Calls(np.concatenate(parts), list(number_of), names, grids[0].name)
    return pl.Series("id", list(row_of)), calls


def _codes(control: Control, design: str) -> Codes:
    masks = dict(zip(range(1, 6), ORDER if design in ("bc", "f2") else (AA, BB)))
    numbers = control.mapping("genotypes") or USUAL_CODES
    meanings = {code: masks.get(_whole(number), 0) for code, number in numbers.items()}
    return named_codes({code: mask for code, mask in meanings.items() if mask})


def _whole(text: str) -> int:
    """The number that R would make of it, or -1."""
    return int(float(text)) if re.fullmatch(r"\d{1,9}(\.0*)?", text) else -1


def _with_unknown_codes(calls: Calls, meanings: Meanings, name: str, notes: list[str]) -> Meanings:
    """As in qtl2, a code that the control file does not list is a missing call."""
    counts = calls.all_counts()
    unknown = {code: count for code, count in counts.most_common() if code not in meanings}
    listed = listing(f"{code} ({count:,})" for code, count in unknown.items())
    if sum(unknown.values()) > MOST_UNKNOWN * counts.total():
        raise InputError(
            f"{calls.source} has the codes {listed}. List them in `genotypes` of {name}."
        )
    if unknown:
        notes.append(f"Left out the calls whose codes {name} gives no meaning: {listed}.")
    return meanings | dict.fromkeys(unknown, 0)


def _sexes(control: Control, ids: pl.Series) -> Ints | None:
    """qtl2 goes by the first letter of a code's translation, or else takes 0 for a female."""
    words = _translated(control, "sex", ids)
    if words is None:
        return None
    letters = {"": -1, "f": 0, "m": 1}
    sexes = {word: letters.get(word[:1].lower(), min(_whole(word), 1)) for word in set(words)}
    if unread := sorted(word for word, sex in sexes.items() if word and sex < 0):
        raise InputError(f"The entry sex of {control.file.name} does not translate {unread[0]!r}.")
    return np.array([sexes[word] for word in words])


def _directions(control: Control, ids: pl.Series) -> Flags | None:
    if control.text("crosstype") not in ("f2", "risib"):
        return None
    words = _translated(control, "cross_info", ids)
    if words is None:
        return None
    if unread := sorted(word for word in set(words) if word and _whole(word) not in (0, 1)):
        raise InputError(
            f"The entry cross_info of {control.file.name} does not make 0 or 1 of {unread[0]!r}."
        )
    return np.array([_whole(word) == 1 for word in words])


def _translated(control: Control, key: str, ids: pl.Series) -> list[str] | None:
    """Each individual's code, compared as text, in the control file's translation; or ""."""
    entry = control.mapping(key)
    if not entry:
        return None
    file, name = entry.pop("file", None), entry.pop("covar", None)
    codes: dict[str, str] = {}
    for grid in [control.grid(file, key)] if file else control.grids("covar"):
        header, body = grid.row(0), slice(1, None)
        if file or name in header[1:]:
            places = 0, 1 if file else header.index(str(name), 1)
            codes |= zip(*(grid.part(body, slice(at, at + 1)).cells for at in places))
    if not codes.keys() & set(ids):
        raise InputError(
            f"The entry {key} of {control.file.name} names no covariate or file with these IDs."
        )
    absent = [*control.texts("na.strings"), "-", "NA"]
    return [
        entry.get(code, "" if code in absent else code)
        for code in (codes.get(id, "") for id in ids)
    ]
