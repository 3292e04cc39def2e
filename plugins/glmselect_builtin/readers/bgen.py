"""BGEN, with the IDs in the file itself or in a .sample beside it."""

import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from glmselect.plugin import PLINK_NAMES, DataFile, Floats, InputError, Wanted, option, short_name
from glmselect_builtin.readers import variants
from glmselect_builtin.readers.libraries import decoding, fresh_index
from glmselect_builtin.readers.plink_people import People
from glmselect_builtin.readers.variants import Records, Variant, VariantReader


@dataclass(frozen=True)
class Bgen(VariantReader):
    """BGEN, as doses of each variant's second allele."""

    name = "bgen"
    counts = "the second allele"

    sample: str | None = option(None, "The .sample file, if its name is not the .bgen's")

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix == ".bgen"

    def individuals(self, file: DataFile) -> People:
        with _opened(file) as (reader, _):
            ids, has_ids = list(reader.samples), reader.header.has_sample_ids
        sample = DataFile(self.sample) if self.sample else file.companion(".sample")
        if not (self.sample or sample.path.exists()):
            if not has_ids:
                raise InputError(
                    f"{file.name} holds no IDs. Name their file in the option `sample`."
                )
            return People.of_ids(file.name, ids)
        file.sources.append(sample.path)
        people = self._listed(sample)
        if people.fields.height != len(ids):
            raise InputError(
                f"{sample.name} has {people.fields.height:,} individuals, and {file.name} has "
                f"{len(ids):,}."
            )
        own = people.fields[:, 1].to_list()
        if has_ids and own != ids and set(own) == set(ids):
            raise InputError(
                f"{sample.name} lists the individuals in another order than {file.name}."
            )
        return people

    def _listed(self, sample: DataFile) -> People:
        """Its second line has each column's type: 0 for an ID, and D for a category."""
        sample.separator = " "
        if sample.grid.height < 3 or sample.grid.row(1)[0] != "0":
            raise InputError(f"{sample.name} needs a header, a line of types, and the individuals.")
        header, types = sample.grid.row(0), sample.grid.row(1)
        ids = ["FID", "IID"] if header[1:2] == ["ID_2"] else ["IID"]
        header = [*ids, *header[len(ids) :]]
        table = self.table(header, sample.grid.part(slice(2, None)))
        columns = [
            column.cast(pl.String) if kind == "D" else column
            for column, kind in zip(table.get_columns(), types)
            if column.name != "missing"
        ]
        return People.of_table(sample.name, pl.DataFrame(columns))

    def records(self, file: DataFile, count: int, wanted: Wanted) -> Generator[Records, None, None]:
        with _opened(file) as (reader, path):
            is_indexed = bool(wanted.regions) and _is_indexed(path, reader.header.nvariants)
            for each in _in_regions(reader, wanted) if is_indexed else _every(reader):
                name, alleles = (
                    each.rsid if each.rsid not in ("", ".") else each.varid,
                    each.alleles,
                )
                if wanted and not wanted.has(name, each.chrom, each.pos):
                    continue
                variant = Variant(each.chrom or "0", each.pos, name or ".", alleles[0], alleles[-1])
                if len(alleles) != 2:
                    yield Records.of_one(variant, None, variants.MULTIALLELIC)
                else:
                    yield Records.of_one(variant, *_doses(each))


@contextmanager
def _opened(file: DataFile) -> Iterator[tuple[Any, str]]:
    import bgen

    with decoding(file) as path, bgen.BgenReader(path, delay_parsing=True) as reader:
        yield reader, path


def _is_indexed(path: str, count: int) -> bool:
    if (index := fresh_index(path, ".bgi")) is None:
        return False
    with closing(sqlite3.connect(index)) as connection:
        return bool(connection.execute("SELECT count(*) FROM Variant").fetchone()[0] == count)


def _every(reader: Any) -> Iterator[Any]:
    count = 0
    for count, each in enumerate(reader, 1):  # noqa: B007 (it is used below)
        yield each
    if count != reader.header.nvariants:
        raise ValueError(f"it has {count:,} of its {reader.header.nvariants:,} variants")


def _in_regions(reader: Any, wanted: Wanted) -> Iterator[Any]:
    """The index is asked for each usual spelling of a chromosome."""
    seen = set()
    for region in wanted.regions:
        short = short_name(region.chromosome)
        numbers = [number for number, name in PLINK_NAMES.items() if name == short]
        spellings = [region.chromosome, short, f"chr{short}", short.zfill(2), *numbers]
        for chromosome in dict.fromkeys(spellings):
            for each in reader.fetch(chromosome, int(region.start), int(region.end)):
                if each.fileoffset not in seen:
                    seen.add(each.fileoffset)
                    yield each


def _doses(each: Any) -> tuple[Floats | None, str]:
    if not variants.may_be_single(each.chrom):
        return np.asarray(each.alt_dosage, np.float32), ""
    copies = each.ploidy
    if copies.max() > 2:
        return None, variants.POLYPLOID
    doses = np.asarray(each.alt_dosage, np.float32)
    if copies.min() == 2:
        return doses, ""
    return np.where(copies == 1, 2 * doses, doses), variants.HAPLOID
