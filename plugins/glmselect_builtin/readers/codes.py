"""What a cross's genotype codes mean."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from glmselect.plugin import InputError, listing, refuse_repeats, refuse_unknown

# Bit masks of the genotypes that a code allows.
AA, AB, BB, NOT_BB, NOT_AA = ORDER = (1, 2, 4, 3, 6)

#: What a user may call them.
WORDS = dict(zip(("AA", "AB", "BB", "not BB", "not AA"), ORDER)) | dict(zip("AHBDC", ORDER))

Meanings = dict[str, int]
#: The meaning of each code that can be understood, and the names of AA, AB and BB.
Codes = tuple[Meanings, tuple[str, str, str]]


def infer_codes(counts: Counter[str], autosomal: Counter[str]) -> Codes:
    common = [code for code, count in counts.most_common() if count >= 0.002 * counts.total()]
    if all(re.fullmatch(r"-?\d(\.0)?", code) for code in common):
        return _numbers(counts, common)
    if all(code.isdecimal() for code in common) and len(set(map(len, common))) > 1:
        raise _unclear(counts)
    if all(len(code) == 1 for code in common):
        return _letters(counts, {code.upper() for code in common})
    # On X alone, Y is a male's other chromosome. Anywhere else it is a strain.
    is_strain = any("Y" in _alleles(code, True) for code in common if autosomal[code])
    return _strain_pairs(counts, common, partial(_alleles, y_is_strain=is_strain))


def given_codes(text: str, inbred: bool) -> Codes:
    """From codes in order, as in 'A,H,B', or with their meanings, as in 'CC=AA,CB=AB,BB=BB'."""
    codes = [code.strip() for code in text.split(",")]
    order: tuple[int, ...] = (AA, BB) if inbred and len(codes) == 2 else ORDER
    if "=" in text:
        pairs = [[part.strip() for part in code.rpartition("=")[::2]] for code in codes]
        codes, words = map(list, zip(*pairs))
        known = WORDS | dict(zip("12345", order))
        if "0" in words:  # the counts of an allele
            known |= {"0": AA, "1": AB, "2": BB}
        refuse_unknown("genotype", words, known)
        order = tuple(known[word] for word in words)
    elif not 2 <= len(codes) <= 5:
        raise InputError(f"`genotypes` needs two to five codes, not {listing(codes)}.")
    refuse_repeats(codes, "codes in `genotypes`")
    return named_codes(dict(zip(codes, order)))


def named_codes(meanings: Meanings) -> Codes:
    """Each genotype goes by its first code."""
    names = {mask: code for code, mask in reversed(meanings.items())}
    return meanings, (names.get(AA, "A"), names.get(AB, "H"), names.get(BB, "B"))


def _numbers(counts: Counter[str], common: list[str]) -> Codes:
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


def _letters(counts: Counter[str], used: set[str]) -> Codes:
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


def _strain_pairs(
    counts: Counter[str], common: list[str], split: Callable[[str], list[str]]
) -> Codes:
    """Codes such as CC, CB, BB and 'not CC'. The commonest heterozygote orders the strains."""
    letters = {allele for code in common for allele in split(code)}
    fold = str.upper if len(letters) > 2 else str  # in AA, Aa and aa the case matters
    pairs = [tuple(map(fold, split(code))) for code in common if split(code)]
    mixed = [pair for pair in pairs if pair[0] != pair[1]]
    strains = list(mixed[0]) if mixed else sorted({pair[0] for pair in pairs})
    if len(strains) != 2:
        raise _unclear(counts)
    meanings = {}
    for code in counts:
        alleles = [fold(allele) for allele in split(code)]
        if alleles and set(alleles) <= set(strains):
            mask = 1 << alleles.count(strains[1])
            meanings[code] = 7 - mask if code.lower().startswith("not") else mask
    first, second = strains
    return meanings, (first + first, first + second, second + second)


def _alleles(code: str, y_is_strain: bool) -> list[str]:
    """A code's two alleles. A male's Y stands for a second copy of his X."""
    code = re.sub(r"(?i)^not[ _-]?", "", code)
    alleles = re.split(r"[/:|]", code) if re.search(r"[/:|]", code) else list(code)
    if len(alleles) != 2:
        return []
    return [alleles[0]] * 2 if alleles[1] == "Y" and not y_is_strain else alleles


def _unclear(counts: Counter[str]) -> InputError:
    codes = listing(code for code, _ in counts.most_common())
    return InputError(
        f"The genotype codes {codes} are not a known set. List them in the option `genotypes`, as "
        "in 'AA,AB,BB', and any that mean missing in the option `missing`. "
        "A cross of more than two parents cannot be read."
    )
