"""The table of genotypes that PLINK's `--recode A` and `--export A` write."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from glmselect.plugin import (
    MISSING,
    DataFile,
    Dataset,
    Floats,
    Genotypes,
    Grid,
    InputError,
    Matrix,
    refuse_repeats,
)
from glmselect_builtin.readers.calls import packed_calls
from glmselect_builtin.readers.cells import OWN_SUFFIXES, named
from glmselect_builtin.readers.plink_people import FIELDS, People, PlinkOptions

#: A SNP, the allele that is counted, and perhaps the other.
SNP = re.compile(r"(.+?)_([ACGTNacgt]+|[BDI0-4.*-]|<\w+>)(?:\(/(.+)\))?")
COUNTS = {f"{count}{end}": count for count in range(3) for end in ("", ".0")}


def is_raw(file: DataFile) -> bool:
    if file.suffix in OWN_SUFFIXES or file.grid.height < 2:
        return False
    header = file.grid.part(slice(1)).cells
    return bool(header.str.to_uppercase().is_in(FIELDS).sum() == 6) and any(
        map(SNP.fullmatch, header)
    )


def read_raw(reader: PlinkOptions, file: DataFile) -> Dataset:
    header, body = named(file.grid.row(0)), file.grid.part(slice(1, None))
    snps = {
        at: match.groups(".") for at, name in enumerate(header) if (match := SNP.fullmatch(name))
    }
    # With `AD`, a column of heterozygotes follows each count.
    rest = [at for at, name in enumerate(header) if at not in snps and not name.endswith("_HET")]
    own = [header[at].upper() if header[at].upper() in FIELDS else header[at] for at in rest]
    table = reader.table(own, body.part(columns=np.array(rest)))
    data = reader.people(file, People.of_table(file.name, table))
    names, counted, others = map(list, zip(*snps.values()))
    uses = Counter(names)
    names = [f"{name}_{allele}" if uses[name] > 1 else name for name, allele in zip(names, counted)]
    refuse_repeats([*names, *data.traits], f"names in {file.name}")
    cells = body.part(columns=np.array([*snps]))
    if not cells.holding_only([*COUNTS, "NA", ""]).all():
        return replace(data, panel=Matrix(_doses(cells, names), names))
    alleles = pl.DataFrame({"other": others, "counted": counted})
    return replace(
        data,
        panel=Genotypes(
            packed_calls(cells, COUNTS), names, alleles=alleles, counts="the allele in each name"
        ),
    )


def _doses(cells: Grid, names: list[str]) -> Floats:
    doses = cells.numbers()
    is_gap = cells.cells.str.to_lowercase().is_in(MISSING).to_numpy().reshape(doses.shape)
    for row, column in np.argwhere(~(is_gap | ((doses >= 0) & (doses <= 2))))[:1].tolist():
        raise InputError(
            f"Line {cells.lines[row]} of {cells.name} has {cells.row(row)[column]!r} at "
            f"{names[column]}, which is no count of an allele."
        )
    return doses
