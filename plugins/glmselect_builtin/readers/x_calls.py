"""Calls on X in a backcross or an F2, where their meaning depends on sex and cross direction."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glmselect.plugin import Flags, InputError, Ints, counted, listing
from glmselect_builtin.readers.calls import Masks
from glmselect_builtin.readers.codes import AA, AB, BB

#: Codes are swapped, or read another way, if that leaves less than this share of contradictions.
FAR_FEWER = 0.1


class XCalls(NamedTuple):
    #: Markers x individuals: 1 if the recombining X has the first parent's allele, 2 the second's.
    states: Masks
    #: For each individual, how many of its calls it cannot have.
    contradictions: Ints
    notes: list[str]


def x_calls(
    masks: Masks, sexes: Ints, reciprocal: Flags, first: int, labels: list[str], lenient: bool
) -> XCalls:
    """`sexes` are as in `sexes_of`, and `first` is the homozygote of the first parent.

    Some files have two codes on X, whatever they stand for. If `lenient`, those are understood.
    """
    male, reverse, second = sexes == 1, (sexes == 0) & reciprocal, AA + BB - first
    of_first = np.where(reverse, AB, first)
    of_second = np.where(male | reverse, second, AB)
    notes = []
    for group, stand_in, who in (
        (male, AB, "male"),
        (reverse, first, "female of the second cross"),
    ):
        unexpected = int((masks[:, group] == stand_in).sum())
        if lenient and (masks[:, group] == second).sum() < FAR_FEWER * unexpected:
            of_second[group] |= stand_in
            notes.append(
                f"On X, hardly any {who} has the second parent's genotype, so "
                f"{counted(unexpected, 'otherwise impossible call')} were read as that genotype."
            )
    allowed = ((masks & of_first) > 0) + 2 * ((masks & of_second) > 0)
    contradictions = ((allowed == 0) & (masks > 0) & (sexes >= 0)).sum(axis=0)
    if contradictions.any():
        notes.append(
            f"Left out {counted(int(contradictions.sum()), 'call')} on X that "
            f"contradict sex or cross direction, in {_named(contradictions, labels)}."
        )
    if (unsexed := (masks > 0).sum(axis=0) * (sexes < 0)).any():
        notes.append(
            f"Left out {counted(int(unsexed.sum()), 'call')} on X for want of a sex, in "
            f"{_named(unsexed, labels)}."
        )
    states = np.where((allowed == 3) | (sexes < 0), 0, allowed)
    return XCalls(states.astype(np.uint8), contradictions, notes)


def _named(counts: Ints, labels: list[str]) -> str:
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return listing(f"{labels[row]} ({counts[row]})" for row in worst.tolist())


def sexes_of(column: pl.Series, masks: Masks) -> Ints:
    """1 for a male, 0 for a female and -1 if unknown."""
    words = np.array([str(value).lower() for value in column])
    if {"1", "2"} <= set(words):  # both conventions are in use, but males are not heterozygous
        shares = [(masks[:, words == code] == AB).sum() / (words == code).sum() for code in "12"]
        male = "1" if shares[0] <= shares[1] else "2"
        return np.where(words == male, 1, np.where(np.isin(words, ["1", "2"]), 0, -1))
    sexes = np.full(len(words), -1)
    sexes[(words == "1") | np.char.startswith(words, "m")] = 1
    sexes[(words == "0") | np.char.startswith(words, "f")] = 0
    sexes[words == "false"] = -1
    unread = words[(sexes < 0) & (words != "none")].tolist()
    if unread and masks.size:
        raise InputError(f"{column.name!r} holds {unread[0]!r}. Write sex as f and m, or 0 and 1.")
    return sexes


def directions_of(column: pl.Series | None, masks: Masks, sexes: Ints) -> tuple[Flags | None, str]:
    """Who comes from the reciprocal cross, or None if that cannot be told; and any note.

    A female of the first cross is never BB on X, and one of the second is never AA.
    """
    aa, bb = ((masks == genotype).sum(axis=0) * (sexes == 0) for genotype in (AA, BB))
    if column is None:
        is_clear = min(aa.sum(), bb.sum()) <= 0.02 * (aa + bb).sum()
        return (np.full(len(sexes), bb.sum() > aa.sum()) if is_clear else None), ""
    levels = column.drop_nulls().unique().sort().to_list()
    if len(levels) > 2 and masks.size:
        raise InputError(
            f"{column.name!r} holds {listing(levels)}. Write the directions as 0 and 1."
        )
    known = column.is_not_null().to_numpy()
    later = 1 if set(levels) <= {0, 1} else levels[-1] if len(levels) > 1 else None
    reciprocal = np.array([value == later for value in column]) & known
    as_written = aa[reciprocal].sum() + bb[known & ~reciprocal].sum()
    swapped = bb[reciprocal].sum() + aa[known & ~reciprocal].sum()
    note = ""
    if swapped < FAR_FEWER * as_written:
        reciprocal = ~reciprocal
        note = f"The calls on X show that {column.name} names the directions the other way round."
    return np.where(known, reciprocal, bb > aa), note
