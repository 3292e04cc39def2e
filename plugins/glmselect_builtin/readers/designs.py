"""The type of a cross, from how often each genotype occurs."""

from collections import Counter
from math import sqrt

from glmselect.plugin import DESIGNS, InputError
from glmselect_builtin.readers.codes import AA, AB, BB

#: A share is far from another if it is this far, and this many standard errors too.
FAR, ERRORS = 0.12, 4.0
#: From this far, the calls are not those of a distorted cross but of another type, such as an F3.
VERY_FAR = 0.2
#: Inbred lines have less than this share of heterozygous calls, even if the user says so.
MOST_HETEROZYGOUS = 0.35
CURE = "Say what the codes mean with the option `genotypes`, as in 'CC=AA,CB=AB,BB=BB'"


def infer_design(totals: Counter[int]) -> tuple[str, str]:
    """The cross type, and the reason."""
    aa, ab, bb = totals[AA], totals[AB], totals[BB]
    calls = aa + ab + bb
    if aa and bb and ab < 0.15 * calls:
        return "riself", "nearly all calls are homozygous"
    if not aa or not bb:
        return "bc", "there are two genotypes"
    if min(aa, bb) < 0.02 * calls:
        return "bc", "one homozygote is all but absent"
    return "f2", "there are three genotypes"


def check_counts(
    totals: Counter[int], names: tuple[str, ...], design: str, draws: int, certainty: int
) -> list[str]:
    """Refuse counts that this type of cross would not give, or return a note on them.

    `draws` is the number of chromosomes that the calls come from. `certainty` is 1 if the user has
    named the type, and 2 if each code's meaning too.
    """
    calls = totals[AA] + totals[AB] + totals[BB]
    shares = [totals[genotype] / max(calls, 1) for genotype in (AA, AB, BB)]
    far, (aa, ab, bb) = max(FAR, ERRORS * 0.5 / sqrt(draws)), shares
    if design == "f2":
        gap = max(abs(ab - 0.5), abs(aa - bb))
        is_wrong = max(aa, bb) - max(ab, min(aa, bb)) > far
    else:
        _, second, first = sorted(shares)
        is_wrong = design != "bc" and min(aa, bb) > 0 and ab > max(MOST_HETEROZYGOUS, far)
        gap = (first - second) / 2
    if gap <= far and not is_wrong:
        return []
    # A fourth code that is as common as the others is a fourth genotype, and no partial call.
    is_another_type = gap > VERY_FAR or calls < 0.85 * totals.total()
    counts = ", ".join(f"{name} {share:.0%}" for name, share in zip(names, shares) if share)
    misfit = f"The calls are {counts}, which does not fit the cross type {DESIGNS[design]}."
    needed = 2 if is_wrong else int(is_another_type)
    if certainty >= needed:
        return [misfit]
    raise InputError(
        f"{misfit} {CURE}, and name the type with the option `cross`. "
        "A cross of more than two parents cannot be read."
    )
