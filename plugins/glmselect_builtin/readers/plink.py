"""PLINK 1: a .bed of packed genotypes beside its .bim and .fam, or the same as a text table."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
import polars as pl

from glmselect.plugin import (
    DataFile,
    Dataset,
    InputError,
    MappedFile,
    PackedSource,
    Wanted,
    counted,
)
from glmselect_builtin.readers.calls import chunks
from glmselect_builtin.readers.cells import PLINK
from glmselect_builtin.readers.plink_people import People
from glmselect_builtin.readers.plink_raw import is_raw, read_raw
from glmselect_builtin.readers.plink_variants import (
    fields,
    map_of,
    read_variants,
)
from glmselect_builtin.readers.variants import Records, Variant, VariantReader, none_left

MAGIC = b"\x6c\x1b\x01"
NEGATIVE = "Left out {} with a negative position"


@dataclass(frozen=True)
class Plink(VariantReader):
    """A PLINK .bed beside its .bim and .fam, which is never read whole; or a .raw table."""

    name = "plink"
    counts = "allele 1, the fifth column of the .bim"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in (*PLINK, ".ped") or is_raw(file)

    def individuals(self, file: DataFile) -> People:
        fam = file.companion(".fam")
        return People(fam.name, fields(fam))

    def read(self, file: DataFile) -> Dataset:
        if file.suffix == ".ped":
            prefix = file.companion("").name
            raise InputError(
                f"{file.name} must be converted first: "
                f"plink2 --pedmap {prefix} --make-bed --out {prefix}"
            )
        wanted = self.wanted(file)
        if is_raw(file):
            if file.parts:
                raise InputError("Tables from --recode A can only be read one at a time.")
            return read_raw(self, file).subset(region=self.region, variants=wanted.names or None)
        if file.parts:
            return super().read(file)
        people = self.individuals(file)
        source, variants, left_out = _chosen(file, people.fields.height, wanted)
        if not variants.height:
            raise InputError(none_left(file, wanted))
        notes = [NEGATIVE.format(counted(left_out.height, "variant")) + "."] * bool(left_out.height)
        return self.with_genotypes(self.people(file, people), source, variants, wanted, notes)

    def records(self, file: DataFile, count: int, wanted: Wanted) -> Generator[Records, None, None]:
        source, variants, left_out = _chosen(file, count, wanted)
        if left_out.height:
            yield Records(_listed(left_out), None, NEGATIVE)
        for chunk in chunks(source.n_columns, count):
            yield Records(_listed(variants[chunk]), source.take(np.arange(source.n_columns)[chunk]))


def _listed(variants: pl.DataFrame) -> list[Variant]:
    return list(map(Variant._make, variants[list(Variant._fields)].iter_rows()))


def _chosen(
    file: DataFile, people: int, wanted: Wanted
) -> tuple[PackedSource, pl.DataFrame, pl.DataFrame]:
    """The wanted calls and their variants, and the variants that PLINK would pass over."""
    variants = read_variants(file.companion(".bim"))
    source = _genotypes(file.companion(".bed"), variants.height, people)
    is_placed = (variants["position"] >= 0).to_numpy()
    is_wanted = wanted.among(variants["name"], map_of(variants)) if wanted else True
    kept = np.flatnonzero(is_placed & is_wanted)
    return source.subset(kept), variants[kept], variants.filter(~is_placed & is_wanted)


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
            MappedFile.of(bed.path.resolve(), 3, shape), np.arange(snps), np.arange(people)
        )
    stored = np.frombuffer(bed.content, np.uint8, offset=3).reshape(shape)
    return PackedSource(stored, np.arange(snps), np.arange(people))
