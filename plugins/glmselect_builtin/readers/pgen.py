"""PLINK 2: a .pgen beside its .pvar and .psam, through pgenlib."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from glmselect.plugin import DataFile, InputError, Wanted
from glmselect_builtin.readers.libraries import decoding, library
from glmselect_builtin.readers.plink_people import People
from glmselect_builtin.readers.plink_variants import fields
from glmselect_builtin.readers.variants import (
    MULTIALLELIC,
    Records,
    Variant,
    VariantReader,
)

SUFFIXES = (".pgen", ".pvar", ".psam")
#: Doses are decoded so many at a time, which stay in the processor's cache.
BLOCK = 1 << 16


@dataclass(frozen=True)
class Pgen(VariantReader):
    """A PLINK 2 .pgen beside its .pvar and .psam, with its doses."""

    name = "pgen"
    gap = -9.0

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

    def records(self, file: DataFile, count: int, wanted: Wanted) -> Generator[Records, None, None]:
        pgenlib = library("pgenlib", "pgen")
        pvar, pgen = file.companion(".pvar", ".pvar.zst", ".bim"), file.companion(".pgen")
        with decoding(pvar) as path:
            listed = pgenlib.PvarReader(path.encode())
        with (
            decoding(pgen) as path,
            pgenlib.PgenReader(path.encode(), count, pvar=listed) as reader,
        ):
            if reader.get_variant_ct() != listed.get_variant_ct():
                raise InputError(f"{pgen.name} and {pvar.name} differ in their number of variants.")
            kept, sites = _biallelic(listed, wanted)
            yield from sites
            step = max(BLOCK // count, 1)
            doses, places = np.empty((step, count), np.float32), np.array([*kept], np.uint32)
            variants = [*kept.values()]
            for start in range(0, len(places), step):
                block = doses[: len(places) - start]
                reader.read_dosages_list(places[start : start + step], block)
                yield Records(variants[start : start + step], block)


def _biallelic(listed: Any, wanted: Wanted) -> tuple[dict[int, Variant], list[Records]]:
    """The wanted variants by their places, and the records of those with more alleles."""
    places = range(listed.get_variant_ct())
    columns = (
        map(bytes.decode, map(listed.get_variant_chrom, places)),
        map(listed.get_variant_pos, places),
        map(bytes.decode, map(listed.get_variant_id, places)),
        *(map(bytes.decode, map(listed.get_allele_code, places, repeat(n))) for n in (0, 1)),
    )
    every: Iterator[tuple[int, Variant]] = enumerate(map(Variant._make, zip(*columns)))
    if wanted:
        every = ((at, v) for at, v in every if wanted.has(v.name, v.chromosome, v.position))
    kept = dict(every)
    others = [kept.pop(at) for at in list(kept) if listed.get_allele_ct(at) > 2]
    return kept, [Records(others, None, MULTIALLELIC)] * bool(others)
