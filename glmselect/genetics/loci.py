"""A cross as whole loci, which may lie between its markers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.genetics.cross import Cross
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.terms import Effect, locus_name


@dataclass(eq=False, kw_only=True)
class Loci(Cross):
    """A cross with pseudomarkers among its markers: places at which no one was typed."""

    #: For each locus, the nearest marker, and how many cM beyond it the locus lies.
    markers: Ints
    offsets: Floats
    #: Whether the loci are close enough together to stand for the map between them.
    is_grid: bool = field(default=False)

    @classmethod
    def of(cls, cross: Cross, step: float) -> "Loci":
        """Evenly spaced pseudomarkers leave no gap wider than `step`, unless that is 0."""
        order, positions = np.concatenate(list(cross.map.groups.values())), cross.map.positions
        gaps = np.diff(positions[order]) * (np.diff(cross.map.numbers[order]) == 0)
        counts = np.ceil(gaps / (step or np.inf) - 1e-6).astype(np.int64).clip(1)
        interval = np.repeat(np.arange(len(gaps)), counts - 1)
        number = np.arange(len(interval)) - np.searchsorted(interval, interval) + 1
        share = number / counts[interval]
        is_past_half = share > 0.5
        offsets = ((share - is_past_half) * gaps[interval]).round(2)
        loci = cls.at(cross, order[interval + is_past_half], offsets, cross.x_groups)
        return replace(loci, is_grid=step > 0)

    @classmethod
    def for_effects(cls, cross: Cross, effects: Sequence[Effect]) -> "Loci":
        """The loci of another data set's effects, in this one."""
        places = dict.fromkeys((cross.index[e.variable], e.offset) for e in effects if e.offset)
        markers, offsets = np.array(list(places)).reshape(-1, 2).T
        on_x = (effect for effect in effects if cross.map.on_x[cross.index[effect.variable]])
        return cls.at(
            cross, markers.astype(np.int64), offsets, max((e.parts for e in on_x), default=())
        )

    @classmethod
    def at(cls, cross: Cross, markers: Ints, offsets: Floats, x_parts: tuple[str, ...]) -> "Loci":
        """The cross with a pseudomarker at each of these distances from these markers."""
        count = len(cross.names)
        markers, offsets = np.append(np.arange(count), markers), np.append(np.zeros(count), offsets)
        order = np.lexsort((offsets, markers))
        markers, offsets = markers[order], offsets[order]
        return cls(
            cross.calls[markers] * (offsets == 0)[:, None],
            [locus_name(cross.names[m], x) for m, x in zip(markers.tolist(), offsets.tolist())],
            _with_offsets(cross.map, markers, offsets),
            cross.design,
            cross.genotypes,
            cross.male,
            cross.reciprocal,
            x_parts=x_parts,
            markers=np.flatnonzero(offsets == 0)[markers],
            offsets=offsets,
        )

    @property
    def nearest(self) -> Ints:
        return self.markers

    @cached_property
    def lengths(self) -> Floats | None:  # type: ignore[override]
        if not self.is_grid:
            return None
        lengths = np.zeros(len(self.names))
        for loci in self.map.groups.values():
            gaps = np.diff(self.map.positions[loci])
            # An end locus stands for as much beyond it as before it.
            lengths[loci] = (
                np.convolve(np.pad(gaps, 1, "edge"), [0.5, 0.5], "valid") if len(gaps) else np.nan
            )
        return np.where(np.isnan(lengths), np.nan_to_num(lengths).max(), lengths)

    def among(self, markers: Sequence[str], only_between: bool) -> tuple[Ints, Ints]:
        """The columns and widths of these markers, and of the loci around or only between them."""
        is_chosen: Flags = np.isin(
            np.arange(len(self.names)), [self.index[name] for name in markers]
        )
        is_chosen = is_chosen[self.markers]
        for loci in self.map.groups.values() if only_between else ():
            is_typed = self.offsets[loci] == 0
            typed, after = loci[is_typed], np.cumsum(is_typed)[~is_typed]
            is_chosen[loci[~is_typed]] = is_chosen[typed[after - 1]] & is_chosen[typed[after]]
        return np.flatnonzero(is_chosen[self.owner]), np.bincount(self.owner)[is_chosen]

    def effect(self, column: int, width: int = 1) -> Effect:
        locus = self.owner[column]
        if width == 1 and not self.offsets[locus]:
            return super().effect(column)
        name, offset = self.names[self.markers[locus]], self.offsets.item(locus)
        return Effect(name, "additive", self.genotypes, offset=offset, parts=self.parts(locus)[1:])

    def linked(self, first: Ints, second: Ints) -> Flags:
        stretches = self._stretches[self.owner]
        return super().linked(first, second) & (stretches[first] == stretches[second])

    @cached_property
    def _stretches(self) -> Ints:
        """A number for each run of markers with gaps, and -1 for one that everyone is typed at.

        Such a marker makes the genotypes on its two sides independent, but for its rare errors.
        """
        numbers = np.empty(len(self.names), np.int64)
        for markers in self.map.groups.values():
            has_gaps = self._uncertain[markers].any(axis=1)
            runs = self.map.ranks[markers[0]] + np.cumsum(~has_gaps)
            numbers[markers] = np.where(has_gaps, runs, -1)
        return numbers

    def filled_by_row(self, columns: Ints) -> Ints:
        return self._uncertain[self.markers[self.owner[columns]]].sum(axis=0)


def _with_offsets(genetic_map: GeneticMap, markers: Ints, offsets: Floats) -> GeneticMap:
    """On a physical map, a pseudomarker is placed in proportion between its neighbours."""
    moved = genetic_map.subset(markers)
    moved = replace(moved, positions=moved.positions + offsets)
    if moved.megabases is not None:
        for loci in moved.groups.values():
            is_typed = offsets[loci] == 0
            known, between = loci[is_typed & np.isfinite(moved.megabases[loci])], loci[~is_typed]
            if len(known):
                along, physical = moved.positions[known], moved.megabases[known]
                moved.megabases[between] = np.interp(moved.positions[between], along, physical)
    return moved
