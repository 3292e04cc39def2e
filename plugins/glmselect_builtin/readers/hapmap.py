"""HapMap: eleven columns on each SNP, and then its calls as two letters or one of IUPAC's."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from glmselect.plugin import MISSING, DataFile, Grid, InputError, Wanted, refuse_repeats
from glmselect_builtin.readers import variants
from glmselect_builtin.readers.calls import chunks
from glmselect_builtin.readers.cells import OWN_SUFFIXES
from glmselect_builtin.readers.plink_people import People
from glmselect_builtin.readers.variants import Records, Variant, VariantReader

LEADING = 11
#: The last two are an insertion and a deletion.
ALLELES = "ACGT+-"
THIRD_ALLELE = "Calls of any but the two commonest alleles are missing, in {}"
IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}


@dataclass(frozen=True)
class HapMap(VariantReader):
    """HapMap, as TASSEL and GAPIT write it."""

    name = "hapmap"
    counts = "the second allele"

    @classmethod
    def recognises(cls, file: DataFile) -> bool:
        if file.suffix in OWN_SUFFIXES or file.grid.width <= LEADING:
            return False
        first, second = (cell.lower() for cell in file.grid.part(slice(1), slice(2)).cells)
        return first.startswith("rs") and second in ("alleles", "allele")

    def individuals(self, file: DataFile) -> People:
        header = file.grid.row(0)
        if len(header) <= LEADING or not header[LEADING - 1].lower().startswith("qc"):
            raise InputError(f"{file.name} needs HapMap's eleven columns, from rs# to QCcode.")
        refuse_repeats(header[LEADING:], f"IDs in {file.name}")
        return People.of_ids(file.name, header[LEADING:])

    def records(self, file: DataFile, count: int, wanted: Wanted) -> Generator[Records, None, None]:
        body = file.grid.part(slice(1, None))
        for chunk in chunks(body.height, body.width):
            yield from self._records_of(body.part(chunk), wanted)

    def _records_of(self, grid: Grid, wanted: Wanted) -> Iterator[Records]:
        places, words = grid.part(columns=slice(LEADING, None)).coded()
        calls = ["" if word in self.missing_codes else _letters(word) for word in words]
        # Words x alleles: the copies of each that the word has.
        copies = np.array([[call.count(a) for a in ALLELES] for call in calls], np.float32)
        is_unknown = np.array([len(call) not in (0, 2) for call in calls]) | [
            not set(call) <= {*ALLELES, "N"} for call in calls
        ]
        names, listed, chromosomes = (grid.part(columns=slice(n, n + 1)).cells for n in range(3))
        positions = grid.part(columns=slice(3, 4)).numbers(self.decimal)[:, 0]
        for row, (name, alleles, chromosome) in enumerate(zip(names, listed, chromosomes)):
            uses = np.bincount(places[row], minlength=len(words))
            is_used = uses > 0
            if not (positions[row] >= 0 and positions[row] % 1 == 0 and chromosome):
                raise InputError(
                    f"Line {grid.lines[row]} of {grid.name} has no place in the genome."
                )
            if (is_used & is_unknown).any():
                word = words[(is_used & is_unknown).argmax()]
                raise InputError(
                    f"Line {grid.lines[row]} of {grid.name} has the call {word!r}. Correct it, or "
                    "name it in the option `missing`."
                )
            if wanted and not wanted.has(name, chromosome, positions[row]):
                continue
            # A dash is a missing call, unless the SNP lists it as an allele.
            own = copies if "-" in alleles else copies * [1, 1, 1, 1, 1, 0]
            is_called = own.sum(axis=1) == 2
            totals = (uses * is_called) @ own
            seen = [ALLELES[at] for at in np.argsort(-totals, kind="stable") if totals[at]]
            pair = _two_alleles(alleles.upper().split("/"), seen[:2])
            other, counted = (own[:, ALLELES.index(a)] if a in ALLELES else 0.0 for a in pair)
            doses = np.where(is_called & (other + counted == 2), counted, np.nan).astype(np.float32)
            is_partial = (is_used & (own.sum(axis=1) == 1)).any()
            remark = THIRD_ALLELE if len(seen) > 2 else variants.PARTIAL if is_partial else ""
            variant = Variant(chromosome, int(positions[row]), name or ".", *pair)
            yield Records.of_one(variant, doses[places[row]], remark)


def _letters(word: str) -> str:
    """A call's two alleles, or nothing if it is missing."""
    letters = word.upper().replace("/", "")
    if letters not in ("-", "--") and (word.lower() in MISSING or letters in ("00", "??", "..")):
        return ""
    return IUPAC.get(letters, letters * 2) if len(letters) == 1 else letters


def _two_alleles(listed: list[str], seen: list[str]) -> tuple[str, str]:
    """In the order of the file's own column, if the calls bear that out."""
    if len(listed) == 2 and set(seen) <= set(listed) <= set(ALLELES) and listed[0] != listed[1]:
        return listed[0], listed[1]
    ordered = [*sorted(seen, key=[*listed, *ALLELES].index), ".", "."]
    return ordered[0], ordered[1]
