"""The genotypes of an experimental cross, and the columns that they offer to a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints
from glmselect.errors import InputError
from glmselect.genetics.genetic_map import GeneticMap, recombination
from glmselect.genetics.hmm import Chain
from glmselect.genetics.panel import Panel
from glmselect.sources.base import ColumnSource
from glmselect.sources.dense import ArraySource
from glmselect.terms import Effect, locus_name

DESIGNS = {
    "bc": "backcross",
    "f2": "F2 intercross",
    "riself": "recombinant inbred lines by selfing",
    "risib": "recombinant inbred lines by sib mating",
    "dh": "doubled haploids",
}
X_GROUP = "X group"
TWO_STATES = np.array([[-0.5, 0.5]])
THREE_STATES = np.array([[-1.0, 0.0, 1.0], [-0.5, 0.5, -0.5]])  # additive, dominance
IS_CERTAIN = np.array([mask in (1, 2, 4) for mask in range(8)])


@dataclass(eq=False)
class Cross(Panel):
    """Calls at mapped markers, as a markers x individuals array of bit masks.

    Bit g of a call says that it allows genotype g, and 0 is a missing call. The X chromosome has
    two states in every design: whether the recombining chromosome carries the first parent's
    allele (bit 0) or the second's (bit 1).
    """

    calls: NDArray[np.uint8]
    names: Sequence[str] = field()
    map: GeneticMap = field()
    design: str = field()
    genotypes: tuple[str, ...] = field()
    male: Flags | None = None
    #: Whether each F2 individual or sib-mated line descends from the reciprocal cross.
    reciprocal: Flags | None = None
    #: The groups in which a marker on X has a further column, for an effect of its own there.
    x_parts: tuple[str, ...] = ()
    #: For each individual, how many calls on X were left out as impossible for its sex.
    contradictions: Ints | None = None

    centred = True
    holds_calls = True
    filling = "from flanking markers"

    def __post_init__(self) -> None:
        self.n_rows = self.calls.shape[1]
        self._chains: dict[str, Chain] = {}

    def probabilities(self, chromosome: str) -> Floats:
        """Genotype probabilities, as markers (by position) x individuals x genotypes."""
        return self._chain(str(chromosome)).probabilities

    def _chain(self, chromosome: str) -> Chain:
        if chromosome not in self._chains:
            markers = self.map.groups[chromosome]
            on_x, reciprocal = bool(self.map.on_x[markers[0]]), None
            switches = recombination(np.diff(self.map.positions[markers]), self.design, on_x)
            if on_x and self.design == "risib":
                reciprocal = self._from_reciprocal
            states = self._scores(markers[0]).shape[1]
            self._chains[chromosome] = Chain(self.calls[markers], switches, states, reciprocal)
        return self._chains[chromosome]

    @property
    def _from_reciprocal(self) -> Flags:
        return np.zeros(self.n_rows, bool) if self.reciprocal is None else self.reciprocal

    def _scores(self, marker: int) -> Floats:
        """The value of each genotype in each of a marker's columns."""
        return THREE_STATES if self.design == "f2" and not self.map.on_x[marker] else TWO_STATES

    def parts(self, marker: int) -> tuple[str, ...]:
        """A name for each of a marker's columns. The additive one comes first, and has none."""
        if self.map.on_x[marker]:
            return "", *self.x_parts
        return ("", "dom") if self.design == "f2" else ("",)

    def _coding(self, column: int) -> tuple[Floats, Floats | float]:
        """The column's value for each genotype, and what multiplies that in each individual."""
        marker = self.owner.item(column)
        part = self.parts(marker)[column - np.searchsorted(self.owner, marker)]
        scores = self._scores(marker)[int(part == "dom")]
        if not self.map.on_x[marker]:
            return scores, 1.0
        # An F2 male's X is AY or BY, twice the step from a female's one genotype to her other.
        dose = 1.0 + self._x_members["male"] * (self.design == "f2")
        return scores, dose * self._x_members[part] if part else dose

    @cached_property
    def _x_members(self) -> dict[str, Flags]:
        """The groups whose X chromosomes differ from those of the first cross's females."""
        male = np.zeros(self.n_rows, bool) if self.male is None else self.male
        return {"male": male, "reciprocal": self._from_reciprocal & ~male & (self.design == "f2")}

    @property
    def x_groups(self) -> tuple[str, ...]:
        """The `x_parts` with which every group has its own effect, as in R/qtl's test."""
        if self.design not in ("bc", "f2"):
            return ()
        members = self._x_members
        present = [name for name, inside in members.items() if inside.any()]
        return tuple(present[1:] if (members["male"] | members["reciprocal"]).all() else present)

    @cached_property
    def _uncertain(self) -> Flags:
        return ~IS_CERTAIN[self.calls]

    @cached_property
    def owner(self) -> Ints:
        widths = np.where(self.map.on_x, 1 + len(self.x_parts), 1 + (self.design == "f2"))
        return np.repeat(np.arange(len(self.names)), widths)

    @cached_property
    def source(self) -> ColumnSource:
        """Observed calls as they stand, and the others at their expected value."""
        values = np.empty((len(self.owner), self.n_rows))
        for chromosome, markers in self.map.groups.items():
            first, uncertain = np.searchsorted(self.owner, markers), self._uncertain[markers]
            for offset in range(len(self.parts(markers[0]))):
                scores, factors = self._coding(first[0] + offset)
                coded = scores.take(self.calls[markers] >> 1, mode="clip")
                if uncertain.any():
                    coded[uncertain] = self.probabilities(chromosome)[uncertain] @ scores
                values[first + offset] = coded * factors
        return ArraySource(values.T)

    @property
    def missing_rates(self) -> Floats:
        return np.mean(self.calls == 0, axis=1)

    @property
    def frequencies(self) -> Floats:
        """The second parent's share of the chromosomes that segregate, among the certain calls."""
        copies = np.where(self._uncertain, 0, self.calls >> 1).sum(axis=1)
        return copies / np.maximum((~self._uncertain).sum(axis=1) * np.bincount(self.owner), 1)

    def effect(self, column: int, width: int = 1) -> Effect:
        is_second = column > 0 and self.owner[column] == self.owner[column - 1]
        name = self.names[self.owner[column]]
        return Effect(name, "dominance" if is_second else "additive", self.genotypes)

    def locate(self, effect: Effect) -> tuple[int, float, float]:
        name = locus_name(effect.variable, effect.offset)
        column = int(np.searchsorted(self.owner, self.index[name]))
        theirs, ours = (["".join(sorted(g)) for g in gs] for gs in (effect.levels, self.genotypes))
        if theirs not in (ours, ours[::-1]):
            raise InputError(
                f"The model knows {effect.variable!r} by the genotypes "
                f"{'/'.join(effect.levels) or 'as numbers'}, but the new data has "
                f"{'/'.join(self.genotypes)}. Use the same codes and cross type for both."
            )
        if effect.coding == "dominance":
            return column + 1, 1.0, 0.0
        return column, 1.0 if theirs == ours else -1.0, 0.0

    def linked(self, first: Ints, second: Ints) -> Flags:
        a, b = self.owner[first], self.owner[second]
        gaps = np.asarray(self._uncertain.any(axis=1))
        return gaps[a] & gaps[b] & (a != b) & (self.map.numbers[a] == self.map.numbers[b])

    def covariance(self, first: Ints, second: Ints) -> Floats:
        rank = np.empty(len(self.names), np.int64)
        for markers in self.map.groups.values():
            rank[markers] = np.arange(len(markers))
        swap = rank[self.owner[first]] > rank[self.owner[second]]
        first, second = np.where(swap, second, first), np.where(swap, first, second)
        result = np.empty((len(first), self.n_rows))
        codings = {column: self._coding(column) for column in np.union1d(first, second).tolist()}
        for column in np.unique(second).tolist():
            here = second == column
            earlier, last = self.owner[first[here]], self.owner[column]
            scores, factors = codings[column]
            their_scores, their_factors = zip(*(codings[each] for each in first[here].tolist()))
            chain = self._chain(self.map.chromosomes[last])
            covariance = chain.covariance(rank[earlier], np.array(their_scores), rank[last], scores)
            both_filled = self._uncertain[earlier] & self._uncertain[last]
            factors = factors * np.reshape(their_factors, (len(earlier), -1))
            result[here] = covariance * both_filled * factors
        return result

    def filled_by_row(self, columns: Ints) -> Ints:
        return self._uncertain[self.owner[columns]].sum(axis=0)

    @property
    def sex_linked(self) -> Flags:
        return np.zeros(len(self.names), bool)

    @property
    def equally_related(self) -> bool:
        return self.design in ("bc", "f2", "dh")  # one generation from an F1

    def strata(self, columns: Ints) -> list[pl.Series]:
        if self.design in ("riself", "dh") or not self.map.on_x[self.owner[columns]].any():
            return []
        if self.design == "risib":
            return [
                pl.Series(X_GROUP, np.where(self._from_reciprocal, "reciprocal cross", "cross"))
            ]
        groups = np.full(self.n_rows, "female", dtype=object)
        groups[self._x_members["reciprocal"]] = "female, reciprocal cross"
        groups[self._x_members["male"]] = "male"
        return [pl.Series(X_GROUP, groups.tolist())]

    def subset(self, rows: Ints | None = None, variables: Ints | None = None) -> "Cross":
        who: Any = slice(None) if rows is None else rows
        markers = np.arange(len(self.names)) if variables is None else variables
        return replace(
            self,
            calls=self.calls[markers][:, who],
            names=[self.names[marker] for marker in markers.tolist()],
            map=self.map.subset(markers),
            male=None if self.male is None else self.male[who],
            reciprocal=None if self.reciprocal is None else self.reciprocal[who],
            contradictions=None if self.contradictions is None else self.contradictions[who],
        )

    def describe(self) -> list[str]:
        only_x = self.map.on_x.all()
        counted = self.map.on_x if only_x else ~self.map.on_x
        counts = [np.sum(self.calls == mask, axis=1)[counted].sum() for mask in range(7)]
        scores = (THREE_STATES if self.design == "f2" and not only_x else TWO_STATES)[0]
        names = ("first allele", "second allele") if only_x else self.genotypes
        codes = [
            f"{name} = {score:+g} ({counts[1 << state]:,})"
            for state, (name, score) in enumerate(zip(names, scores))
        ]
        partial = {3: self.genotypes[-1], 6: self.genotypes[0]}
        codes += [
            f"not {name} ({counts[mask]:,})" for mask, name in partial.items() if counts[mask]
        ]
        return [
            f"{len(self.names):,} markers on {len(self.map.groups)} chromosomes, "
            f"{DESIGNS[self.design]}",
            f"{'Alleles on X' if only_x else 'Autosomal genotypes'}: {', '.join(codes)}",
            f"Missing calls: {np.mean(self.calls == 0):.1%}",
        ]
