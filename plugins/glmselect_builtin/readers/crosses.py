"""From decoded calls and a map to a Cross, whichever file they came from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from glmselect.plugin import (
    Cross,
    Flags,
    Floats,
    GeneticMap,
    InputError,
    Ints,
    counted,
    recombination,
    refuse_repeats,
)
from glmselect_builtin.readers.calls import Calls, Masks, chunks
from glmselect_builtin.readers.codes import AA, AB, BB
from glmselect_builtin.readers.x_calls import x_calls


class Individuals(NamedTuple):
    #: What a note calls each one.
    labels: list[str]
    #: 1 for a male, 0 for a female and -1 if unknown; or None if the file does not say.
    sexes: Ints | None
    reciprocal: Flags | None


@dataclass(frozen=True)
class Decoded:
    """A file's calls as masks of AA, AB and BB, and the names of those three."""

    calls: Calls
    masks: Masks
    names: tuple[str, str, str]
    map: GeneticMap

    def totals(self) -> Counter[int]:
        """How often each genotype occurs on the autosomes, at markers that tell all three apart."""
        counts = np.zeros((len(self.masks), 7), np.int64)
        for chunk in chunks(*self.masks.shape):
            for mask in (AA, AB, BB, AA | AB, AB | BB):
                counts[chunk, mask] = np.count_nonzero(self.masks[chunk] == mask, axis=1)
        is_dominant = (counts[:, AB] == 0) & (counts[:, AA | AB] + counts[:, AB | BB] > 0)
        for markers in (~self.map.on_x & ~is_dominant, ~self.map.on_x, slice(None)):
            if counts[markers].any():
                break
        return Counter(dict(enumerate(counts[markers].sum(axis=0).tolist())))

    @property
    def draws(self) -> int:
        """The number of chromosomes that were typed, over all the individuals."""
        return max(sum(int(self.masks[g].any(axis=0).sum()) for g in self.map.groups.values()), 1)


def map_of(
    calls: Calls, chromosomes: Sequence[str], positions: Floats, x: frozenset[str] | None = None
) -> GeneticMap:
    refuse_repeats(calls.names, f"names in {calls.source}")
    for place, (name, chromosome) in enumerate(zip(calls.names, chromosomes)):
        if not name:
            raise InputError(f"Marker {place + 1} of {calls.source} has no name.")
        if not chromosome or not np.isfinite(positions[place]):
            lacking = "position" if chromosome else "chromosome"
            raise InputError(
                f"In {calls.source}, {name} has no {lacking}. Give it one or, if it is a trait, "
                "move it before the markers."
            )
    return GeneticMap(np.array(chromosomes), positions, x=x)


def build_cross(
    decoded: Decoded, design: str, pair: tuple[int, int], who: Individuals, lenient: bool
) -> tuple[Cross, list[str]]:
    """The cross, and notes. `pair` has the two genotypes of any design but an F2."""
    masks, genetic_map, notes = decoded.masks, decoded.map, list[str]()
    on_x, count = genetic_map.on_x, masks.shape[1]
    x_masks, contradictions, names = masks[on_x], None, tuple[str, ...](decoded.names)
    has_sexes = design == "f2" or (design == "bc" and AB in pair)
    if design != "f2":
        names = tuple(decoded.names[genotype >> 1] for genotype in pair)
        masks[on_x] *= not has_sexes
        notes += _to_two_states(masks, pair)
    if has_sexes and on_x.any():
        sexes, reciprocal = who.sexes, np.zeros(count, bool)
        if design == "f2" and who.reciprocal is not None:
            reciprocal = who.reciprocal
        if sexes is None:  # only a backcross's males have the other parent's genotype
            sexes = (x_masks == AA + BB - pair[0]).any(axis=0) * int(design == "bc")
        masks[on_x], contradictions, on_calls = x_calls(
            x_masks, sexes, reciprocal, pair[0], who.labels, lenient
        )
        notes += on_calls
    if genetic_map.positions.max() > 10_000:
        genetic_map = replace(genetic_map, positions=genetic_map.positions / 1e6)
        notes.append("The positions look like base pairs, and were read at a million to the cM.")
    male = None if who.sexes is None else who.sexes == 1
    cross = Cross(masks, decoded.calls.names, genetic_map, design, names, male, who.reciprocal)
    return replace(cross, contradictions=contradictions), notes


def _to_two_states(masks: Masks, pair: tuple[int, int]) -> list[str]:
    """Recode the calls in place. Any that is neither genotype is left out, and counted."""
    states, lost = np.zeros(8, np.uint8), 0
    states[list(pair)] = 1, 2
    for chunk in chunks(*masks.shape):
        known = np.count_nonzero(masks[chunk])
        masks[chunk] = states.take(masks[chunk])
        lost += int(known - np.count_nonzero(masks[chunk]))
    kind = "impossible" if AB in pair else "heterozygous"
    return [f"Left out {counted(lost, f'{kind} call')}."] if lost else []


def estimated_positions(cross: Cross) -> Floats:
    """Positions in file order, from how often neighbouring markers disagree."""
    grid = np.linspace(0, 100, 2001)
    switches, positions = recombination(grid, cross.design), np.zeros(len(cross.names))
    for markers in cross.map.groups.values():
        calls = cross.calls[markers]
        certain = np.isin(calls, (1, 2, 4))
        both = certain[1:] & certain[:-1]
        steps = np.square(np.diff((calls >> 1).astype(float), axis=0))
        meioses = 2 if cross.design == "f2" and not cross.map.on_x[markers[0]] else 1
        rates = ((steps * both).sum(axis=1) + 0.1) / (meioses * both.sum(axis=1) + 1)
        positions[markers[1:]] = np.cumsum(np.interp(rates, switches, grid))
    return positions


def labels_of(ids: pl.Series | None, count: int) -> list[str]:
    known = [None] * count if ids is None else ids.to_list()
    return [id or f"individual {row}" for row, id in enumerate(known, 1)]
