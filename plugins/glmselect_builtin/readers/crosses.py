"""From coded calls and a map to a Cross, whichever file they came from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.plugin import (
    DESIGNS,
    MISSING,
    Cross,
    Flags,
    Floats,
    GeneticMap,
    Grid,
    InputError,
    Ints,
    counted,
    is_x,
    listing,
    recombination,
    refuse_repeats,
    unknown,
)
from glmselect_builtin.readers.codes import (
    AA,
    AB,
    BB,
    Meanings,
    given_codes,
    infer_codes,
    infer_design,
)

Masks = NDArray[np.uint8]


def chunks(markers: int, individuals: int) -> list[slice]:
    """Some markers at a time, so that no step needs a wider copy of all the calls."""
    step = max(1, (1 << 19) // max(individuals, 1))
    return [slice(start, start + step) for start in range(0, markers, step)]


@dataclass(frozen=True, eq=False)
class Calls:
    """Genotypes as they were written: markers x individuals places in `codes`."""

    places: NDArray[Any]
    #: Each distinct code, with None for those that mean missing.
    codes: list[str | None]
    names: list[str]
    source: str

    @classmethod
    def of(cls, body: Grid, names: list[str], missing: Iterable[str]) -> "Calls":
        """From a grid of individuals x markers."""
        (places, words), absent = body.coded(), set(missing)
        codes = [None if word.lower() in MISSING or word in absent else word for word in words]
        return cls(places.T, codes, names, body.name)

    def counts(self, markers: Flags) -> Counter[str]:
        totals = np.zeros(len(self.codes), np.int64)
        for chunk in chunks(*self.places.shape):
            if markers[chunk].any():
                block = (
                    self.places[chunk]
                    if markers[chunk].all()
                    else self.places[chunk][markers[chunk]]
                )
                totals += np.bincount(block.ravel("K"), minlength=len(totals))
        counts: Counter[str] = Counter()
        for code, total in zip(self.codes, totals.tolist()):
            counts.update({code: total} if code is not None and total else {})
        return counts

    def decode(self, meanings: Meanings) -> Masks:
        masks = np.array([0 if c is None else meanings.get(c, 255) for c in self.codes], np.uint8)
        decoded = np.empty(self.places.shape, np.uint8)
        for chunk in chunks(*self.places.shape):
            decoded[chunk] = masks.take(self.places[chunk].T).T
        if decoded.max(initial=0) == 255:
            self.refuse(decoded == 255, f"is none of the genotypes {listing(meanings)}")
        return decoded

    def refuse(self, wrong: Flags, reason: str) -> None:
        if wrong.any():
            marker, individual = np.argwhere(wrong)[0]
            raise InputError(
                f"In {self.source}, individual {individual + 1} has "
                f"{self.codes[self.places[marker, individual]]!r} at {self.names[marker]}, which "
                f"{reason}. Correct it, or use the options `missing`, `genotypes` or `cross`."
            )


def build_cross(
    calls: Calls,
    chromosomes: Sequence[str],
    positions: Floats | None,
    traits: pl.DataFrame,
    design: str | None = None,
    genotypes: list[str] | tuple[Meanings, tuple[str, str, str]] | None = None,
) -> tuple[Cross, list[str]]:
    """The cross, and notes on what had to be assumed."""
    _check_map(calls, chromosomes, positions, traits)
    if design is not None and design not in DESIGNS:
        raise unknown("cross type", design, DESIGNS)
    labels = np.array(["X" if is_x(c) else c for c in chromosomes])
    on_x, notes = labels == "X", []
    everywhere = calls.counts(np.ones(len(labels), bool))
    if not everywhere:
        raise InputError(f"{calls.source} holds no genotypes: every call is missing.")
    inbred = design not in (None, "bc", "f2")
    if isinstance(genotypes, list):
        genotypes = given_codes(genotypes, inbred)
    meanings, names = genotypes or infer_codes(everywhere)
    masks = calls.decode(meanings)
    totals: Counter[int] = Counter()
    for code, count in (everywhere - calls.counts(on_x) or everywhere).items():
        totals[meanings[code]] += count
    if design is None:
        design, reason = infer_design(totals)
        notes.append(f"Read as {DESIGNS[design]}, as {reason}. The option `cross` overrides that.")
    male, reciprocal = _sexes(traits, masks[on_x]), _directions(traits)
    keep = np.ones(len(labels), bool)
    if design == "f2":
        used: tuple[str, ...] = names
        if on_x.any():
            x_states = _x_states(masks[on_x], male, reciprocal)
            if x_states is None:
                keep = ~on_x
                notes.append(
                    "The X chromosome was left out: its calls cannot be understood without "
                    "columns named sex and, for both cross directions, pgm."
                )
            else:
                masks[on_x] = x_states
    else:
        masks, used = _two_states(masks, calls, on_x, design, totals, names, notes)
    if not keep.any():
        raise InputError(f"{calls.source} has only X markers, and no column named sex.")
    if positions is None:
        positions = _estimate_positions(masks, labels, design)
        notes.append("The file gives no positions, so they were estimated from the recombinations.")
    elif positions.max() > 10_000:
        positions = positions / 1e6
        notes.append("The positions look like base pairs, and were read at a million to the cM.")
    markers = [name for name, kept in zip(calls.names, keep) if kept]
    genetic_map = GeneticMap(labels[keep], positions[keep])
    is_male = None if male is None else male == 1
    masks = masks if keep.all() else masks[keep]
    return Cross(masks, markers, genetic_map, design, used, is_male, reciprocal), notes


def _check_map(
    calls: Calls, chromosomes: Sequence[str], positions: Floats | None, traits: pl.DataFrame
) -> None:
    refuse_repeats([*traits.columns, *calls.names], f"names in {calls.source}")
    for place, (name, chromosome) in enumerate(zip(calls.names, chromosomes)):
        if not name:
            raise InputError(f"Marker {place + 1} of {calls.source} has no name.")
        if not chromosome or (positions is not None and not np.isfinite(positions[place])):
            lacking = "position" if chromosome else "chromosome"
            raise InputError(
                f"In {calls.source}, {name} has no {lacking}. Give it one or, if it is a trait, "
                "move it before the markers."
            )


def _two_states(
    masks: Masks,
    calls: Calls,
    on_x: Flags,
    design: str,
    totals: Counter[int],
    names: tuple[str, str, str],
    notes: list[str],
) -> tuple[Masks, tuple[str, str]]:
    """Calls of a cross with two genotypes, and their names."""
    present, states = [mask for mask in (AA, AB, BB) if totals[mask]], np.zeros(8, np.uint8)
    if design == "bc" and present != [AA, BB]:
        first, second = (AA if totals[AA] >= totals[BB] else BB), AB
        if totals.total() > totals[0] + totals[first] + totals[AB]:
            other = (masks != 0) & (masks != first) & (masks != AB) & ~on_x[:, None]
            calls.refuse(other, "cannot occur in a backcross")
        states[1:] = 2  # on X, a male may carry the other parent's allele alone
    else:
        first, second = present if len(present) == 2 else (AA, BB)
        if residual := totals.total() - totals[0] - totals[first] - totals[second]:
            notes.append(f"{counted(residual, 'heterozygous call')} were read as missing.")
    states[first], states[second] = 1, 2
    for chunk in chunks(*masks.shape):
        masks[chunk] = states.take(masks[chunk])
    return masks, (names[first >> 1], names[second >> 1])


def _column(traits: pl.DataFrame, *names: str) -> pl.Series | None:
    return next((c for c in traits.get_columns() if c.name.lower() in names), None)


def _sexes(traits: pl.DataFrame, x_masks: Masks) -> Ints | None:
    """1 for a male, 0 for a female and -1 if unknown."""
    column = _column(traits, "sex", "gender")
    if column is None:
        return None
    words = np.array([str(value).lower() for value in column])
    if {"1", "2"} <= set(words):  # both conventions are in use, but males are not heterozygous
        shares = [(x_masks[:, words == code] == AB).sum() / (words == code).sum() for code in "12"]
        male = "1" if shares[0] <= shares[1] else "2"
        return np.where(words == male, 1, np.where(np.isin(words, ["1", "2"]), 0, -1))
    sexes = np.full(len(words), -1)
    sexes[np.isin(words, ["1", "m", "male"])] = 1
    sexes[np.isin(words, ["0", "f", "female"])] = 0
    unread = words[(sexes < 0) & (words != "none")].tolist()
    if unread and x_masks.size:
        raise InputError(f"{column.name!r} holds {unread[0]!r}. Write sex as f and m, or 0 and 1.")
    return sexes


def _directions(traits: pl.DataFrame) -> Flags | None:
    column = _column(traits, "pgm")
    return None if column is None else np.array([str(value) == "1" for value in column])


def _x_states(masks: Masks, male: Ints | None, reciprocal: Flags | None) -> Masks | None:
    """Which parent's allele each F2 individual's recombining X carries, if that can be told."""
    sex = np.zeros(masks.shape[1], np.int64) if male is None else male
    females, males = masks[:, sex == 0], masks[:, sex == 1]
    if reciprocal is None:
        aa, bb = (females == AA).sum(), (females == BB).sum()
        if min(aa, bb) > 0.02 * (aa + bb):
            return None
        reciprocal = np.full(len(sex), bb > aa)
    # Files may write a male's B allele as H, and any homozygous female as A.
    male_b = BB if (males == BB).sum() >= (males == AB).sum() else AB
    states = np.select(
        [sex == 1, (sex == 0) & reciprocal, sex == 0],
        [
            (masks == AA) + 2 * (masks == male_b),
            (masks == AB) + 2 * ((masks == AA) | (masks == BB)),
            (masks == AA) + 2 * (masks == AB),
        ],
    )
    return states.astype(np.uint8)


def _estimate_positions(masks: Masks, chromosomes: NDArray[np.str_], design: str) -> Floats:
    """Positions in file order, from how often neighbouring markers disagree."""
    grid = np.linspace(0, 100, 2001)
    switches, positions = recombination(grid, design), np.zeros(len(masks))
    for chromosome in np.unique(chromosomes):
        markers = np.flatnonzero(chromosomes == chromosome)
        calls = masks[markers]
        certain = np.isin(calls, (1, 2, 4))
        both = certain[1:] & certain[:-1]
        steps = np.square(np.diff((calls >> 1).astype(float), axis=0))
        meioses = 2 if design == "f2" and not is_x(chromosome) else 1
        rates = ((steps * both).sum(axis=1) + 0.1) / (meioses * both.sum(axis=1) + 1)
        positions[markers[1:]] = np.cumsum(np.interp(rates, switches, grid))
    return positions
