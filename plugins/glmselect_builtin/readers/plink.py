"""PLINK 1: a .bed of packed genotypes beside its .bim and .fam, or the same as a text table."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from glmselect.plugin import (
    CallsBySex,
    DataFile,
    Dataset,
    Floats,
    Genotypes,
    Grid,
    InputError,
    MappedFile,
    Matrix,
    PackedSource,
    counted,
    refuse_repeats,
    sex_column,
    two_sexes,
)
from glmselect_builtin.readers.calls import packed_calls
from glmselect_builtin.readers.cells import CONVERTIBLE, OWN_SUFFIXES, PLINK
from glmselect_builtin.readers.plink_people import PlinkOptions
from glmselect_builtin.readers.plink_variants import (
    fields,
    map_of,
    read_variants,
    with_human_names,
    with_own_names,
)

MAGIC = b"\x6c\x1b\x01"
RAW_HEADER = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
COUNTS = {"0": 0, "1": 1, "2": 2}
#: A column of such a table: the SNP, the allele that is counted, and perhaps the other.
RAW_COLUMN = re.compile(r"(.+?)(?:_([^_(]+)(?:\(/(.+)\))?)?")


@dataclass(frozen=True)
class Plink(PlinkOptions):
    """A PLINK .bed beside its .bim and .fam, which is never read whole; or a .raw table."""

    name = "plink"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in (*PLINK, *CONVERTIBLE) or _is_raw(file)

    def read(self, file: DataFile) -> Dataset:
        if _is_raw(file):
            return self._raw(file)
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

    def _raw(self, file: DataFile) -> Dataset:
        """What `--recode A` and `--export A` write."""
        header, body = file.grid.row(0), file.grid.part(slice(1, None))
        people = pl.DataFrame(
            {header[n]: body.part(columns=slice(n, n + 1)).cells for n in range(6)}
        )
        # With `AD`, a column of heterozygotes follows each count.
        kept = [at for at in range(6, len(header)) if not header[at].endswith("_HET")]
        matches = [RAW_COLUMN.fullmatch(header[at] or ".") for at in kept]
        names, counted_alleles, others = map(list, zip(*(m.groups(".") for m in matches if m)))
        uses = Counter(names)
        names = [f"{n}_{a}" if uses[n] > 1 else n for n, a in zip(names, counted_alleles)]
        refuse_repeats(names, f"names in {file.name}")
        data, cells = self.people(file, people, file.name), body.part(columns=np.array(kept))
        if not cells.holding_only(["0", "1", "2", "NA"]).all():
            return replace(data, panel=Matrix(_doses(cells, names), names))
        alleles = pl.DataFrame({"other": others, "counted": counted_alleles})
        return replace(data, panel=Genotypes(packed_calls(cells, COUNTS), names, alleles=alleles))


def _is_raw(file: DataFile) -> bool:
    if file.suffix in OWN_SUFFIXES or min(file.grid.height - 1, file.grid.width - 6) < 1:
        return False
    header = file.grid.part(slice(1), slice(7)).row(0)
    return header[:6] == RAW_HEADER and (file.suffix == ".raw" or "_" in header[6])


def _doses(cells: Grid, names: list[str]) -> Floats:
    doses = cells.numbers(".")
    is_gap = (cells.cells == "NA").to_numpy().reshape(doses.shape)
    for row, column in np.argwhere(~(is_gap | ((doses >= 0) & (doses <= 2))))[:1].tolist():
        raise InputError(
            f"Line {cells.lines[row]} of {cells.name} has {cells.row(row)[column]!r} at "
            f"{names[column]}, which is no count of an allele."
        )
    return doses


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
