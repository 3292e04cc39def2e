"""What a cross's genotype codes mean, and which kind of cross they imply."""

import re
from collections import Counter
from collections.abc import Sequence

from glmselect.plugin import InputError, listing

# Bit masks of the genotypes that a code allows.
AA, AB, BB, NOT_BB, NOT_AA = ORDER = (1, 2, 4, 3, 6)

Meanings = dict[str, int]


def infer_codes(counts: Counter[str]) -> tuple[Meanings, tuple[str, str, str]]:
    """The meaning of each code that can be understood, and the names of AA, AB and BB."""
    common = [code for code, count in counts.most_common() if count >= 0.002 * counts.total()]
    if all(re.fullmatch(r"-?\d(\.0)?", code) for code in common):
        return _numbers(counts, common)
    if all(len(code) == 1 for code in common):
        return _letters(counts, {code.upper() for code in common})
    return _strain_pairs(counts, common)


def given_codes(codes: Sequence[str], inbred: bool) -> tuple[Meanings, tuple[str, str, str]]:
    codes = [code.strip() for code in codes]
    if not 2 <= len(codes) <= 5:
        raise InputError(f"`genotypes` needs two to five codes, not {listing(codes)}.")
    if len(codes) == 2 and inbred:
        return {codes[0]: AA, codes[1]: BB}, (codes[0], "H", codes[1])
    return dict(zip(codes, ORDER)), (codes[0], codes[1], (*codes, "B")[2])


def _numbers(counts: Counter[str], common: list[str]) -> tuple[Meanings, tuple[str, str, str]]:
    used = sorted({int(float(code)) for code in common})
    if (
        used == [-1, 1]
        or used == [0, 2]
        or used == [1, 3]
        or used[-1] - used[0] <= 2
        or used[0] == 1
    ):
        numbers = [str(used[0] + step) for step in range(5 if used[0] == 1 else 3)]
        meanings = dict(zip(numbers, ORDER))
        found = {code: meanings[c] for code in counts if (c := code.removesuffix(".0")) in meanings}
        return found, (numbers[0], numbers[1], numbers[2])
    raise _unclear(counts)


def _letters(counts: Counter[str], used: set[str]) -> tuple[Meanings, tuple[str, str, str]]:
    strains = sorted(used - {"H", "U"})
    if {"A", "B"} <= used or set(strains) <= {"A", "B"}:
        strains, meanings = ["A", "B"], dict(zip("AHBDC", ORDER))
    elif len(strains) <= 2:  # such as B and D, where D is a strain and not a partial call
        strains = [*strains, "?"][:2]
        meanings = {strains[0]: AA, "H": AB, strains[1]: BB}
    else:
        raise _unclear(counts)
    meanings["U"] = 0
    found = {code: meanings[code.upper()] for code in counts if code.upper() in meanings}
    return found, (strains[0], "H", strains[1])


def _strain_pairs(counts: Counter[str], common: list[str]) -> tuple[Meanings, tuple[str, str, str]]:
    """Codes such as CC, CB, BB and 'not CC'. The commonest heterozygote orders the strains."""
    letters = {allele for code in common for allele in _alleles(code)}
    fold = str.upper if len(letters) > 2 else str  # in AA, Aa and aa the case matters
    pairs = [tuple(map(fold, _alleles(code))) for code in common if _alleles(code)]
    mixed = [pair for pair in pairs if pair[0] != pair[1]]
    strains = list(mixed[0]) if mixed else sorted({pair[0] for pair in pairs})
    if len(strains) != 2:
        raise _unclear(counts)
    meanings = {}
    for code in counts:
        alleles = [fold(allele) for allele in _alleles(code)]
        if alleles and set(alleles) <= set(strains):
            mask = 1 << alleles.count(strains[1])
            meanings[code] = 7 - mask if code.lower().startswith("not") else mask
    first, second = strains
    return meanings, (first + first, first + second, second + second)


def _alleles(code: str) -> list[str]:
    """A code's two alleles. A male's Y stands for a second copy of his X."""
    code = re.sub(r"(?i)^not[ _-]?", "", code)
    alleles = re.split(r"[/:|]", code) if re.search(r"[/:|]", code) else list(code)
    if len(alleles) != 2:
        return []
    return [alleles[0]] * 2 if alleles[1] == "Y" else alleles


def _unclear(counts: Counter[str]) -> InputError:
    codes = listing(code for code, _ in counts.most_common())
    return InputError(
        f"The genotype codes {codes} are not a known set. List them in the option `genotypes`, as "
        "in 'AA,AB,BB', and any that mean missing in the option `missing`."
    )


def infer_design(totals: Counter[int]) -> tuple[str, str]:
    """The cross type from how often each autosomal genotype occurs, and the reason."""
    aa, ab, bb = totals[AA], totals[AB], totals[BB]
    calls = aa + ab + bb
    if aa and bb and ab < 0.15 * calls:
        return "riself", "nearly all calls are homozygous"
    if not aa or not bb:
        return "bc", "there are two genotypes"
    if min(aa, bb) < 0.02 * calls:
        return "bc", "one homozygote is all but absent"
    return "f2", "there are three genotypes"
