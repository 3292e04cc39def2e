"""What the readers of variant files share: choosing variants, and joining files in one panel."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from glmselect.plugin import (
    CallsBySex,
    DataFile,
    Dataset,
    Floats,
    Genotypes,
    InputError,
    Spool,
    Wanted,
    counted,
    listing,
    option,
    refuse_repeats,
    sex_column,
    short_name,
    two_sexes,
)
from glmselect_builtin.readers.plink_people import People, PlinkOptions
from glmselect_builtin.readers.plink_variants import map_of, with_human_names, with_own_names

#: What a record's `remark` can say, in a note that counts and names such variants.
MULTIALLELIC = "Left out {} with more than two alleles"
POLYPLOID = "Left out {} with more than two copies in a call"
UNTYPED = "Left out {} with neither calls nor doses"
HAPLOID = "Haploid calls count as 0 or 2 copies, in {}"
PARTIAL = "Calls that lack one allele are missing, in {}"


class Variant(NamedTuple):
    chromosome: str
    position: int
    name: str
    other: str
    counted: str


class Records(NamedTuple):
    variants: Sequence[Variant]
    #: Variants x individuals: copies of the counted allele. With None, the variants are left out.
    doses: Floats | None
    remark: str = ""

    @classmethod
    def of_one(cls, variant: Variant, doses: Floats | None, remark: str = "") -> "Records":
        return cls((variant,), None if doses is None else doses[None], remark)


@dataclass(frozen=True)
class VariantReader(PlinkOptions):
    joins_parts = True
    #: Which allele is counted, to complete "Genotypes count ...".
    counts: ClassVar[str] = "the ALT allele"
    #: A dose that is missing, as NaN is.
    gap: ClassVar[float] = np.nan

    region: str | None = option(None, "Read only these, as in '2:136000000-137000000 X'")
    variants: str | None = option(None, "Read only these: their names, or a file of them")

    def __post_init__(self) -> None:
        for name in ("region", "variants"):
            given = getattr(self, name)
            if isinstance(given, PathLike):
                object.__setattr__(self, name, fspath(given))
            elif not isinstance(given, str | None):
                words = [given] if isinstance(given, int) else list(given)
                object.__setattr__(self, name, " ".join(map(str, words)))
        super().__post_init__()

    @abstractmethod
    def individuals(self, file: DataFile) -> People:
        """Those in this file, in its order."""

    @abstractmethod
    def records(self, file: DataFile, count: int, wanted: Wanted) -> Generator[Records, None, None]:
        """The wanted variants of a file of `count` individuals."""

    def wanted(self, file: DataFile) -> Wanted:
        if self.variants is None:
            return Wanted.of(self.region, None)
        names = self.variants.replace(",", " ").split()
        if len(self.variants) < 250 and Path(self.variants).expanduser().is_file():
            file.sources.append(Path(self.variants))
            names = DataFile(self.variants).text.split()
        if not names:
            raise InputError("`variants` names none.")
        return Wanted.of(self.region, names)

    def read(self, file: DataFile) -> Dataset:
        people, wanted = self.individuals(file), self.wanted(file)
        if not people.fields.height:
            raise InputError(f"{file.name} has no individuals.")
        data = self.people(file, people)
        variants, remarks = list[Variant](), defaultdict[str, list[Variant]](list)
        with closing(Spool(data.n_rows)) as spool:
            for part in (file, *file.parts):
                order = None if part is file else _order(people, self.individuals(part))
                with closing(self.records(part, data.n_rows, wanted)) as records:
                    for some, doses, remark in records:
                        if remark:
                            remarks[remark] += some
                        if doses is None:
                            continue
                        variants += some
                        wrong = spool.add(
                            doses if order is None else doses.take(order, 1), self.gap
                        )
                        if wrong is not None:
                            name = _label(some[wrong])
                            raise InputError(f"In {part.name}, {name} has a dose outside 0 to 2.")
            notes = [
                f"{remark.format(counted(len(some), 'variant'))}: {listing(map(_label, some))}."
                for remark, some in remarks.items()
            ]
            if not variants:
                raise InputError(" ".join([none_left(file, wanted), *notes]))
            source = spool.finished()
        table = pl.DataFrame(dict(zip(Variant._fields, zip(*variants))))
        if file.parts and (repeats := table.height - table.n_unique()):
            notes.append(f"The files list {counted(repeats, 'variant')} more than once.")
        return self.with_genotypes(data, source, table, wanted, notes)

    def with_genotypes(
        self, data: Dataset, source: Any, table: pl.DataFrame, wanted: Wanted, notes: list[str]
    ) -> Dataset:
        """`table` has the fields of each `Variant` in `source`."""
        table, genetic_map = with_own_names(table, notes), map_of(table)
        if absent := sorted(wanted.names.difference(table["name"] if wanted.names else ())):
            notes.append(f"{counted(len(absent), 'variant')} could not be read: {listing(absent)}.")
        sexes = two_sexes(sex_column(data.traits))
        calls = sexes and CallsBySex(source, genetic_map, sexes)
        names, alleles = table["name"].to_list(), table["other", "counted"]
        panel = Genotypes(source, names, with_human_names(genetic_map, calls), alleles)
        return replace(data, panel=replace(panel, counts=self.counts), notes=(*notes, *data.notes))


@lru_cache(maxsize=1000)
def may_be_single(chromosome: str) -> bool:
    """Whether some individuals may have one copy. On 1 to 22, finding out is not worth its time."""
    name = short_name(chromosome)
    return not (name.isdecimal() and 1 <= int(name) <= 22)


def none_left(file: DataFile, wanted: Wanted) -> str:
    chosen = " among those that `region` and `variants` choose" if wanted else ""
    return f"{file.name} has no usable variant{chosen}."


def _label(variant: Variant) -> str:
    return f"{variant.chromosome}:{variant.position}" if variant.name == "." else variant.name


def _order(first: People, other: People) -> Any:
    """Where the first file's individuals are in another, or None if in the same places."""
    ours, theirs = first.labels, other.labels
    if ours == theirs:
        return None
    for has, lacks, extra in (
        (first, other, {*ours} - {*theirs}),
        (other, first, {*theirs} - {*ours}),
    ):
        if extra:
            raise InputError(
                f"The files have different samples: {has.source} has {listing(sorted(extra), 3)}, "
                f"which {lacks.source} lacks."
            )
    for people in (first, other):
        refuse_repeats(people.labels, f"IDs in {people.source}")
    place_of = dict(zip(theirs, range(len(theirs))))
    return np.array([place_of[label] for label in ours])
