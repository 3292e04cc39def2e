"""PLINK 2: a .pgen beside its .pvar and .psam, through pgenlib."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glmselect.plugin import DataFile, InputError, Wanted
from glmselect_builtin.readers.plink_people import People
from glmselect_builtin.readers.plink_variants import fields
from glmselect_builtin.readers.variants import (
    MULTIALLELIC,
    Record,
    Variant,
    VariantReader,
    decoding,
    library,
)

SUFFIXES = (".pgen", ".pvar", ".psam")


@dataclass(frozen=True)
class Pgen(VariantReader):
    """A PLINK 2 .pgen beside its .pvar and .psam, with its doses."""

    name = "pgen"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in SUFFIXES

    def individuals(self, file: DataFile) -> People:
        psam = file.companion(".psam", ".fam")
        if not next(psam.lines(), "").startswith("#"):
            return People(psam.name, fields(psam))
        psam.separator = " "
        header = [name.removeprefix("#") for name in psam.grid.row(0)]
        if "IID" not in header:
            raise InputError(f"{psam.name} has no column IID.")
        return People.of_table(psam.name, self.table(header, psam.grid.part(slice(1, None))))

    def records(self, file: DataFile, count: int, wanted: Wanted) -> Iterator[Record]:
        pgenlib, doses = library("pgenlib", "pgen"), np.empty(count, np.float32)
        pvar, pgen = file.companion(".pvar", ".pvar.zst", ".bim"), file.companion(".pgen")
        with decoding(pvar) as path:
            listed = pgenlib.PvarReader(path.encode())
        with (
            decoding(pgen) as path,
            pgenlib.PgenReader(path.encode(), count, pvar=listed) as reader,
        ):
            if reader.get_variant_ct() != listed.get_variant_ct():
                raise InputError(f"{pgen.name} and {pvar.name} differ in their number of variants.")
            for place in range(listed.get_variant_ct()):
                name = listed.get_variant_id(place).decode()
                where = listed.get_variant_chrom(place).decode(), listed.get_variant_pos(place)
                if wanted and not wanted.has(name, *where):
                    continue
                alleles = (listed.get_allele_code(place, number).decode() for number in (0, 1))
                variant = Variant(*where, name, *alleles)
                if listed.get_allele_ct(place) > 2:
                    yield Record(variant, None, MULTIALLELIC)
                    continue
                reader.read_dosages(place, doses)
                np.putmask(doses, doses < 0, np.nan)
                yield Record(variant, doses)
