"""PLINK 1: a .bed of packed genotypes beside its .bim and .fam, or the same as a text table."""

from dataclasses import dataclass, replace

import numpy as np

from glmselect.plugin import (
    CallsBySex,
    DataFile,
    Dataset,
    Genotypes,
    InputError,
    MappedFile,
    PackedSource,
    counted,
    sex_column,
    two_sexes,
)
from glmselect_builtin.readers.cells import CONVERTIBLE, PLINK
from glmselect_builtin.readers.plink_people import PlinkOptions
from glmselect_builtin.readers.plink_raw import is_raw, read_raw
from glmselect_builtin.readers.plink_variants import (
    fields,
    map_of,
    read_variants,
    with_human_names,
    with_own_names,
)

MAGIC = b"\x6c\x1b\x01"


@dataclass(frozen=True)
class Plink(PlinkOptions):
    """A PLINK .bed beside its .bim and .fam, which is never read whole; or a .raw table."""

    name = "plink"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in (*PLINK, *CONVERTIBLE) or is_raw(file)

    def read(self, file: DataFile) -> Dataset:
        if is_raw(file):
            return read_raw(self, file)
        prefix = file.name[: file.name.lower().rindex(file.suffix)] if file.suffix else file.name
        if file.suffix in CONVERTIBLE:
            flag = CONVERTIBLE[file.suffix]
            given = {"pfile": prefix, "pedmap": prefix, "bgen": f"{file.name} ref-first"}.get(flag)
            raise InputError(
                f"{file.name} must be converted first: plink2 --{flag} {given or file.name} "
                f"--max-alleles 2 --make-bed --out {prefix}"
            )
        bed, bim, fam = (file if file.suffix == end else file.beside(prefix + end) for end in PLINK)
        people, variants = fields(fam), read_variants(bim)
        source = _genotypes(bed, variants.height, people.height)
        data, notes = self.people(file, people, fam.name), []
        if skipped := int((variants["position"] < 0).sum()):
            if skipped == variants.height:
                raise InputError(f"Every position in {bim.name} is negative, which means left out.")
            notes.append(f"Left out {counted(skipped, 'variant')} with a negative position.")
            kept = np.flatnonzero(variants["position"] >= 0)
            variants, source = variants[kept], source.subset(kept)
        variants, genetic_map = with_own_names(variants, notes), map_of(variants)
        sexes = two_sexes(sex_column(data.traits))
        genetic_map = with_human_names(
            genetic_map, sexes and CallsBySex(source, genetic_map, sexes)
        )
        panel = Genotypes(
            source, variants["name"].to_list(), genetic_map, variants["other", "counted"]
        )
        return replace(data, panel=panel, notes=(*notes, *data.notes))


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
