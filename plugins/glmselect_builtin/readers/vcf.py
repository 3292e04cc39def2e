"""VCF and BCF, through htslib."""

import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from glmselect.plugin import DataFile, Floats, InputError, Wanted
from glmselect_builtin.readers import variants
from glmselect_builtin.readers.libraries import decoding, fresh_index, library
from glmselect_builtin.readers.plink_people import People
from glmselect_builtin.readers.variants import (
    Records,
    Variant,
    VariantReader,
    may_be_single,
)

#: htslib's second allele of a haploid call. A missing allele is negative too.
ABSENT = -2
#: The empty block that ends a whole BGZF file.
LAST_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@dataclass(frozen=True)
class Vcf(VariantReader):
    """VCF or BCF. Doses come from DS or else GP, and calls from GT where there are none."""

    name = "vcf"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        return file.suffix in (".vcf", ".bcf")

    def individuals(self, file: DataFile) -> People:
        with _opened(file) as (reader, _):
            return People.of_ids(file.name, reader.samples)

    def records(self, file: DataFile, count: int, wanted: Wanted) -> Generator[Records, None, None]:
        with _opened(file) as (reader, path):
            is_indexed = fresh_index(path, ".tbi", ".csi") is not None
            lines = _in_regions(reader, wanted) if wanted.regions and is_indexed else _all(reader)
            for line in lines:
                if not line.FORMAT:  # asking such a line for its name would end the process
                    if line.CHROM.strip():
                        raise ValueError(f"the line for {line.CHROM}:{line.POS} has no calls")
                    continue
                name, others = line.ID or ".", line.ALT or ["."]
                if wanted and not wanted.has(name, line.CHROM, line.POS):
                    continue
                variant = Variant(line.CHROM, line.POS, name, line.REF, others[0])
                if len(others) > 1:
                    yield Records.of_one(variant, None, variants.MULTIALLELIC)
                else:
                    yield Records.of_one(variant, *_doses(line))


@contextmanager
def _opened(file: DataFile) -> Iterator[tuple[Any, str]]:
    cyvcf2 = library("cyvcf2", "vcf")
    with decoding(file) as path:
        _refuse_truncated(Path(path), file.name)
        with closing(cyvcf2.VCF(path)) as reader:
            yield reader, path


def _refuse_truncated(path: Path, name: str) -> None:
    """htslib only warns of a file that was cut between two of its blocks, or inside a last call."""
    with path.open("rb") as stream:
        start = stream.read(14)
        stream.seek(max(stream.seek(0, 2) - len(LAST_BLOCK), 0))
        end = stream.read()
    if start[:2] == b"\x1f\x8b" and start[12:] == b"BC" and end != LAST_BLOCK:
        raise InputError(f"{name} is truncated: it lacks the block that ends a bgzipped file.")
    if start.startswith(b"##") and not re.search(rb"(\n\s*|\t[\d.][/|][\d.])$", end):
        raise InputError(f"{name} may be truncated. If it is whole, end its last line.")


def _all(reader: Any) -> Any:
    """cyvcf2 ends the process on a faulty line that is the first of an undeclared chromosome."""
    if "##contig=" not in reader.raw_header:
        for name in (*range(100), "X", "Y", "M", "MT"):
            for prefix in ("", "chr"):
                reader.add_to_header(f"##contig=<ID={prefix}{name}>")
    return reader


def _in_regions(reader: Any, wanted: Wanted) -> Iterator[Any]:
    """One query for each chromosome, so that regions that overlap give no variant twice."""
    queries = []
    for chromosome in reader.seqnames:
        if regions := [region for region in wanted.regions if region.is_on(chromosome)]:
            start, end = min(r.start for r in regions), max(r.end for r in regions)
            queries.append(f"{chromosome}:{max(start, 1):.0f}-{end:.0f}")
    with warnings.catch_warnings(action="ignore"):  # that a region is empty
        yield from chain.from_iterable(map(reader, queries))


def _doses(line: Any) -> tuple[Floats | None, str]:
    fields = line.FORMAT
    doses = _given_doses(line, fields)
    if "GT" not in fields:
        return doses, variants.UNTYPED if doses is None else ""
    if doses is not None and not (may_be_single(line.CHROM) or np.isnan(doses.sum())):
        return doses, ""
    alleles = line.genotype.array()  # individuals x (alleles, and then whether they are phased)
    if alleles.shape[1] > 3:
        return None, variants.POLYPLOID
    first, second, remark = alleles[:, 0], alleles[:, -2], ""
    is_haploid = (second == ABSENT) | (alleles.shape[1] == 2)
    if is_haploid.any():
        second = np.where(is_haploid, first, second)
        if doses is not None:  # a missing call may be written as one "." for two copies too
            is_haploid &= (first >= 0) | ((doses <= 1) & may_be_single(line.CHROM))
            doses = np.where(is_haploid & (doses <= 1), 2 * doses, doses)
        remark = variants.HAPLOID if (is_haploid & (first >= 0)).any() else ""
    calls, is_gap = (first + second).astype(np.float32), (first | second) < 0
    calls[is_gap] = np.nan
    if doses is not None:
        return np.where(np.isnan(doses), calls, doses), remark
    return calls, variants.PARTIAL if (first[is_gap] != second[is_gap]).any() else remark


def _given_doses(line: Any, fields: list[str]) -> Floats | None:
    if "DS" in fields:
        return np.ascontiguousarray(_numbers(line, "DS")[:, 0])
    if "GP" not in fields or (chances := _numbers(line, "GP")).shape[1] not in (2, 3):
        return None
    # Some programs write GP on the Phred scale, and their calls are then used.
    totals = np.nansum(chances, axis=1)
    if ((np.abs(totals - 1) > 0.05) & (totals > 0)).any():
        return None
    doses = chances[:, 1] + 2 * np.nansum(chances[:, 2:], axis=1)  # a haploid has two chances
    return np.where(totals > 0, doses, np.nan)


def _numbers(line: Any, field: str) -> Floats:
    values = line.format(field)
    if values is None or values.dtype.kind not in "fi":
        raise ValueError(f"its header does not declare {field} as a number")
    return values if values.dtype.kind == "f" else np.where(values < 0, np.nan, values).astype("f")
