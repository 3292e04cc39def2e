"""PLINK 1: a .bed of packed genotypes, its .bim and .fam, and files of traits."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from glmselect.plugin import (
    DataFile,
    Dataset,
    GeneticMap,
    Genotypes,
    InputError,
    Labelled,
    MappedFile,
    PackedSource,
    counted,
    is_identifier,
    join,
)
from glmselect_builtin.readers.cells import (
    CONVERTIBLE,
    PARQUET,
    PLINK,
    TextOptions,
    named,
    read_parquet,
)

MAGIC = b"\x6c\x1b\x01"


@dataclass(frozen=True)
class Plink(TextOptions):
    """A PLINK .bed beside its .bim and .fam. It is mapped into memory, and never read whole."""

    name = "plink"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in (*PLINK, *CONVERTIBLE)

    def read(self, file: DataFile) -> Dataset:
        prefix = file.name[: file.name.lower().rindex(file.suffix)] if file.suffix else file.name
        if file.suffix in CONVERTIBLE:
            flag = CONVERTIBLE[file.suffix]
            given = {"pfile": prefix, "pedmap": prefix, "bgen": f"{file.name} ref-first"}.get(flag)
            raise InputError(
                f"{file.name} must be converted first: plink2 --{flag} {given or file.name} "
                f"--max-alleles 2 --make-bed --out {prefix}"
            )
        bed, bim, fam = (file if file.suffix == end else file.beside(prefix + end) for end in PLINK)
        people, (variants, notes) = _fields(fam), _variants(bim)
        source = _genotypes(bed, variants.height, people.height)
        table, ids = pl.DataFrame([people[:, 1].alias("IID")]), people[:, 1].alias("IID")
        for each in file.traits:
            ours, traits = self._plink_traits(each, file.id, people, table.width)
            table, note = join(Labelled(fam.name, ours, table), traits)
            notes.append(note)
        own = [*_families(people), *_sex_and_phenotype(people, fam.name, notes)]
        own = [column for column in own if column.name not in table.columns]
        genetic_map = GeneticMap.of(variants["chromosome"], variants["position"].to_numpy(), "bp")
        panel = Genotypes(
            source, variants["name"].to_list(), genetic_map, variants["other", "counted"]
        )
        return Dataset(table.hstack(own), panel, ids, tuple(notes))

    def _plink_traits(
        self, file: DataFile, id: str | None, people: pl.DataFrame, first: int
    ) -> tuple[pl.Series, Labelled]:
        """The .fam's IDs in the form that this file gives them, and the file's table."""
        families, individuals = people[:, 0], people[:, 1]
        if file.suffix in PARQUET:
            table = read_parquet(file)
        else:
            grid, known = file.grid, set(individuals)
            header, body = (
                [name.removeprefix("#") for name in grid.row(0)],
                grid.part(slice(1, None)),
            )
            numeric = np.isfinite(grid.part(slice(1), slice(-1, None)).numbers(".")).all()
            if not any(map(is_identifier, header)) and (numeric or known.intersection(header[:2])):
                seconds = grid.part(columns=slice(1, 2)).cells
                both = (
                    grid.width > 2
                    and seconds.is_in(list(known)).sum() > min(len(known), grid.height) / 2
                )
                header = ["FID", "IID"] if both else ["IID"]
                header += [f"PHENO{first + n}" for n in range(grid.width - len(header))]
                body = grid
            table = self.table(header, body, _id_column(named(header), id), ["-9", "-9.0"])
        id = _id_column(table.columns, id)
        ids = table.get_column(id).cast(pl.String)
        family = next((name for name in table.columns if name.upper() == "FID"), None)
        if family and _tells_apart(families, individuals):
            theirs = table.get_column(family).cast(pl.String)
            if _tells_apart(theirs, ids):
                individuals, ids = families + " " + individuals, theirs + " " + ids
        others = pl.DataFrame([c for c in table.get_columns() if c.name not in (id, family)])
        return individuals, Labelled(file.name, ids, others)


def _id_column(names: list[str], given: str | None) -> str:
    plain = [name for name in names if name.upper() != "FID"] or names
    ranked = sorted(plain, key=lambda n: (n != given, n.upper() != "IID", not is_identifier(n)))
    return ranked[0]


def _tells_apart(families: pl.Series, individuals: pl.Series) -> bool:
    return not ((families == "0") | (families == individuals)).all()


def _fields(file: DataFile) -> pl.DataFrame:
    """The six columns of a .bim or a .fam, as text."""
    content = file.content.removeprefix(b"\xef\xbb\xbf").strip()
    if b" " in content or b"\r" in content:
        content = re.sub(rb"[ \t]+", b"\t", re.sub(rb"[ \t]*[\r\n]\s*", b"\n", content))
    try:
        table = pl.read_csv(
            content, has_header=False, separator="\t", infer_schema=False, quote_char=None
        )
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.name} needs six fields on every line ({cause}).") from None
    short = (
        pl.Series([True])
        if table.width != 6
        else table.select(pl.any_horizontal(pl.all().is_null())).to_series()
    )
    if short.any():
        raise InputError(f"Line {short.arg_true()[0] + 1} of {file.name} does not have six fields.")
    return table


def _variants(file: DataFile) -> tuple[pl.DataFrame, list[str]]:
    table, notes = _fields(file), []
    table.columns = ["chromosome", "name", "cM", "bp", "counted", "other"]
    positions = table["bp"].cast(pl.Float64, strict=False)
    unread = (~positions.is_finite()).fill_null(True)
    if unread.any():
        row = unread.arg_true()[0]
        raise InputError(f"Line {row + 1} of {file.name} has the position {table['bp'][row]!r}.")
    name = pl.col("name")
    if table["name"].n_unique() < table.height or (table["name"] == ".").any():
        unclear = name.is_duplicated() | (name == ".")
        count = table.select(unclear.sum()).item()
        place = pl.concat_str("chromosome", "bp", separator=":")
        alleles = pl.concat_str(
            pl.min_horizontal("counted", "other"),
            pl.max_horizontal("counted", "other"),
            separator=":",
        )
        table = table.with_columns(name=pl.when(unclear).then(place).otherwise(name))
        for ending in (alleles, name.cum_count().over("name").cast(pl.String)):
            table = table.with_columns(
                name=pl.when(name.is_duplicated()).then(name + ":" + ending).otherwise(name)
            )
        notes.append(
            f"Named {counted(count, 'variant')} by position, for want of a name of its own."
        )
    return table.with_columns(position=positions), notes


def _genotypes(bed: DataFile, snps: int, people: int) -> PackedSource:
    shape = snps, -(-people // 4)
    with bed.open() as stream:
        magic, size = stream.read(3), stream.seek(0, 2)
    if magic != MAGIC:
        raise InputError(
            f"{bed.name} is not a PLINK 1 .bed. Write it again with plink2 --make-bed."
        )
    if size != 3 + shape[0] * shape[1]:
        raise InputError(
            f"{bed.name} has {size:,} bytes, but {snps:,} variants of {people:,} individuals need "
            f"{3 + shape[0] * shape[1]:,}. It is truncated, or goes with another .bim and .fam."
        )
    if bed.archive is None and bed.name.lower().endswith(".bed"):
        return PackedSource(
            MappedFile(bed.path.resolve(), 3, shape), np.arange(snps), np.arange(people)
        )
    stored = np.frombuffer(bed.content, np.uint8, offset=3).reshape(shape)
    return PackedSource(stored, np.arange(snps), np.arange(people))


def _families(people: pl.DataFrame) -> list[pl.Series]:
    """The family IDs, if some people share one. PLINK writes 0 where there is none."""
    families = people[:, 0].replace("0", None).alias("FID")
    known = families.drop_nulls()
    return [families] if 1 < known.n_unique() < len(known) else []


def _sex_and_phenotype(people: pl.DataFrame, source: str, notes: list[str]) -> list[pl.Series]:
    sex = people[:, 4].replace_strict({"1": "male", "2": "female"}, default=None).alias("sex")
    values = people[:, 5].cast(pl.Float64, strict=False).fill_nan(None).alias("phenotype")
    odd = values.is_null() & ~people[:, 5].str.to_lowercase().is_in(["na", "nan", "."])
    if odd.any():
        row = odd.arg_true()[0]
        raise InputError(f"Line {row + 1} of {source} has the phenotype {people[row, 5]!r}.")
    values = values.set((values == -9).fill_null(False), None)
    seen = set(values.drop_nulls().unique())
    if seen <= {0, 1, 2} and seen != {0, 1}:  # plink would read a 0/1 trait as controls and gaps
        labels = {1.0: "control", 2.0: "case"}
        values = values.replace_strict(labels, default=None, return_dtype=pl.String)
        if 2 in seen:
            notes.append(f"In {source}, phenotype 1 is a control, 2 a case, and 0 is missing.")
    return [column for column in (sex, values) if column.null_count() < len(column)]
