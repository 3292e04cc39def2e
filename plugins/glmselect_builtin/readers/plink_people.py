"""The individuals of a PLINK study: the six columns of its .fam, and its files of traits."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from glmselect.plugin import (
    WORKBOOKS,
    DataFile,
    Dataset,
    Grid,
    InputError,
    Labelled,
    is_identifier,
    join,
    listing,
    option,
)
from glmselect_builtin.readers.cells import PARQUET, TextOptions, named, read_parquet

FIELDS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
SEXES = dict.fromkeys([*"1Mm", "male"], "male") | dict.fromkeys([*"2Ff", "female"], "female")
#: PLINK takes the 0, 1 and 2 of a file of covariates for numbers.
OF_COVARIATES = (".cov", ".covar", ".covars", ".covariates", ".eigenvec")


class People(NamedTuple):
    source: str
    #: The six columns of a .fam, as text.
    fields: pl.DataFrame
    #: Any further traits that the same file has.
    traits: pl.DataFrame = pl.DataFrame()

    @classmethod
    def of_ids(cls, source: str, ids: list[str]) -> "People":
        return cls.of_table(source, pl.DataFrame([pl.Series("IID", ids, pl.String)]))

    @classmethod
    def of_table(cls, source: str, table: pl.DataFrame) -> "People":
        """From named columns, of which only IID is needed."""
        own = {c.name.upper(): c.cast(pl.String) for c in table if c.name.upper() in FIELDS}
        absent = {name: ["-9" if name == "PHENOTYPE" else "0"] * table.height for name in FIELDS}
        fields = pl.DataFrame(absent | own, dict.fromkeys(FIELDS, pl.String))
        others = [c for c in table if c.name.upper() not in (*FIELDS, "SID")]
        return cls(source, fields, pl.DataFrame(others))

    @property
    def labels(self) -> list[str]:
        """IDs that tell them apart, which may take the family's too."""
        families, ids = self.fields[:, 0], self.fields[:, 1]
        return (ids if ids.is_unique().all() else families + " " + ids).to_list()


@dataclass(frozen=True)
class PlinkOptions(TextOptions):
    numeric: str | None = option(
        None, "Traits whose 0, 1 and 2 are numbers, and not missing, control and case"
    )

    def people(self, file: DataFile, given: People) -> Dataset:
        """The table of the individuals, with the traits that were named beside `file`."""
        source, people, own_traits = given
        ids, notes, statuses = people[:, 1].alias("IID"), list[str](), list[str]()
        table, own = pl.DataFrame([ids]), self._as_plink_reads(own_traits, statuses)
        for each in file.traits:
            is_of_traits = _set_separator(each) and each.suffix not in OF_COVARIATES
            ours, traits = self._traits_of(each, file.id, people, table.width + len(own))
            columns = self._as_plink_reads(traits.table, statuses if is_of_traits else None)
            traits = traits._replace(table=pl.DataFrame(columns))
            table, note = join(Labelled(source, ours, table), traits)
            notes.append(note)
        if statuses := [name for name in statuses if name.lower() != "sex"]:
            notes.append(
                f"In {listing(statuses)}, 1 is a control, 2 a case and 0 is missing, as for PLINK. "
                "If those are counts, name the columns in the option `numeric`."
            )
        phenotype = _phenotype(people[:, 5], source, "phenotype" in self._numeric, notes)
        sex = people[:, 4].replace_strict(SEXES, default=None).alias("sex")
        own += [*_families(people), sex, phenotype]
        # A file of traits has the last word on a column that the genotypes' own files have too.
        own = [c for c in own if c.name not in table.columns and c.null_count() < len(c)]
        return Dataset(table.hstack(own), ids=ids, notes=tuple(notes), statuses=tuple(statuses))

    def _as_plink_reads(self, table: pl.DataFrame, statuses: list[str] | None) -> list[pl.Series]:
        """The columns with their gaps. If `statuses` is a list, those of 0, 1 and 2 join it."""
        columns = [_without_gaps(column) for column in table.get_columns()]
        for place, column in enumerate(columns):
            if statuses is not None and _is_status(column) and column.name not in self._numeric:
                columns[place] = column.set((column == 0).fill_null(False), None)
                statuses.append(column.name)
        return columns

    @property
    def _numeric(self) -> list[str]:
        return (self.numeric or "").replace(",", " ").split()

    def _traits_of(
        self, file: DataFile, id: str | None, people: pl.DataFrame, first: int
    ) -> tuple[pl.Series, Labelled]:
        """The .fam's IDs in the form that this file gives them, and the file's table."""
        families, individuals = people[:, 0], people[:, 1]
        if file.suffix in PARQUET:
            table = read_parquet(file)
        else:
            header, body = _header_and_body(file.grid, families, individuals, first)
            table = self.table(header, body, _id_column(named(header), id))
        id = _id_column(table.columns, id)
        ids = table.get_column(id).cast(pl.String)
        family = next((name for name in table.columns if name.upper() == "FID"), None)
        if family and _tells_apart(families, individuals):
            theirs = table.get_column(family).cast(pl.String)
            if _tells_apart(theirs, ids):
                individuals, ids = families + " " + individuals, theirs + " " + ids
        if family and not set(individuals) & set(ids):  # as PLINK names samples in VCF and BGEN
            joined = table.get_column(family).cast(pl.String) + "_" + table[id].cast(pl.String)
            if set(people[:, 1]) & set(joined):
                individuals, ids = people[:, 1], joined
        others = pl.DataFrame([c for c in table.get_columns() if c.name not in (id, family, "SID")])
        return individuals, Labelled(file.name, ids, others)


def _set_separator(file: DataFile) -> bool:
    """For PLINK any run of spaces and tabs is one gap. Returns whether the file reads well so."""
    if file.suffix in (*PARQUET, *WORKBOOKS):
        return False
    lines = [line for line in islice(file.lines(), 100) if line.strip() and line[:2] != "##"]
    widths = {len(line.split()) for line in lines}
    if len(widths) != 1 or min(widths) < 2 or set(lines[0]) & set(",;"):
        return False
    file.separator = " "
    return True


def _header_and_body(
    grid: Grid, families: pl.Series, individuals: pl.Series, first: int
) -> tuple[list[str], Grid]:
    header, known = [name.removeprefix("#") for name in grid.row(0)], set(individuals)
    numeric = np.isfinite(grid.part(slice(1), slice(-1, None)).numbers(".")).all()
    if any(map(is_identifier, header)) or not (numeric or known.intersection(header[:2])):
        return header, grid.part(slice(1, None))
    firsts, seconds = (grid.part(columns=slice(at, at + 1)).cells.to_list() for at in (0, 1))
    in_families = set(zip(families, individuals)).intersection(zip(firsts, seconds))
    matches = max(len(in_families), len(known.intersection(seconds)))
    has_both = grid.width > 2 and matches >= len(known.intersection(firsts))
    header = ["FID", "IID"] if has_both else ["IID"]
    return header + [f"PHENO{first + n}" for n in range(grid.width - len(header))], grid


def _id_column(names: list[str], given: str | None) -> str:
    plain = [name for name in names if name.upper() != "FID"] or names
    ranked = sorted(plain, key=lambda n: (n != given, n.upper() != "IID", not is_identifier(n)))
    return ranked[0]


def _tells_apart(families: pl.Series, individuals: pl.Series) -> bool:
    return not ((families == "0") | (families == individuals)).all()


def _families(people: pl.DataFrame) -> list[pl.Series]:
    """The family IDs, if some people share one. PLINK writes 0 where there is none."""
    families = people[:, 0].replace("0", None).alias("FID")
    known = families.drop_nulls()
    return [families] if 1 < known.n_unique() < len(known) else []


def _without_gaps(column: pl.Series) -> pl.Series:
    """PLINK's missing values are -9, however it is written, and the category NONE."""
    if column.dtype == pl.String:
        is_gap = (column == "NONE") | (column.cast(pl.Float64, strict=False) == -9)
    elif column.dtype.is_numeric():
        is_gap = column == -9
    else:
        return column
    column = column.set(is_gap.fill_null(False), None)
    is_whole = column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.cast(pl.Int64) if is_whole else column


def _is_status(column: pl.Series) -> bool:
    """PLINK would take a trait of 0 and 1 for gaps and controls alone, which no one means."""
    return column.dtype.is_numeric() and set(column.drop_nulls()) in ({0, 1, 2}, {0, 2})


def _phenotype(text: pl.Series, source: str, is_numeric: bool, notes: list[str]) -> pl.Series:
    text = text.alias("phenotype")
    text = text.set(text.str.to_lowercase().is_in(["na", "nan", "."]).fill_null(False), None)
    text = _without_gaps(text)
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() == len(values):
        return text
    if (odd := values.is_null() & text.is_not_null()).any():
        row = odd.arg_true()[0]
        raise InputError(f"Line {row + 1} of {source} has the phenotype {text[row]!r}.")
    seen = set(values.drop_nulls().unique())
    if is_numeric or not seen <= {0, 1, 2} or seen == {0, 1}:
        return values
    if 2 in seen:
        notes.append(f"In {source}, phenotype 1 is a control, 2 a case, and 0 is missing.")
    return values.replace_strict(
        {1.0: "control", 2.0: "case"}, default=None, return_dtype=pl.String
    )
