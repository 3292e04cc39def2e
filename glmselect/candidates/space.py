"""The space of candidate terms, each known by a number."""

from collections.abc import Iterator
from functools import cached_property
from math import prod

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.curves import redundant_pairs, shapes_of
from glmselect.errors import InputError, counted, listing
from glmselect.terms import Candidate, Place, Term

PAIR_ROWS_PER_SECOND = 3e10
#: Maps are inexact, so a marker that shares its place counts for this much of the mean length.
LEAST_LENGTH = 0.1


class Candidates:
    """Main effects, and optionally their products with each other and with covariates.

    With E effects, main effect a is term a and the pair a <= b is term E (a + 1) + b, so pairs are
    counted and named without ever being listed. Constant and repeated effects are set aside.
    The pair of an effect with itself is its square, which for a SNP is its dominance.
    """

    def __init__(
        self,
        columns: Columns,
        covariate: Flags,
        interactions: bool,
        priors: Floats | None = None,
        squares: bool = False,
        by_place: bool = False,
    ) -> None:
        """With `by_place`, an effect's prior also grows with its copies and its length of map."""
        self.columns, self.interactions, self.count = columns, interactions, len(columns)
        self._covariate = covariate
        spread = np.add.reduceat(columns.summary.spread, columns.starts)
        self.constant = np.flatnonzero((spread == 0) & ~covariate)
        #: For each effect that has exact copies, the copies that were set aside.
        self.ties = _copies(columns, np.flatnonzero((spread > 0) & ~covariate), priors)
        self.usable = spread > 0
        self.usable[[copy for copies in self.ties.values() for copy in copies]] = False
        self.mains = np.flatnonzero(self.usable & ~covariate)
        self.partners = np.flatnonzero(self.usable & covariate)
        #: Whether each effect's square is a candidate, and the pairs that are left to squares.
        self.squared, self._redundant = np.zeros(self.count, bool), np.empty(0, np.int64)
        self.has_snps = False
        if interactions and squares:
            shapes = shapes_of(columns, self.mains)
            self.squared, self.has_snps = shapes.curved, bool(shapes.snp.any())
            self._redundant = np.sort(self.pair(*redundant_pairs(columns, shapes, self.mains)))
        #: The log of each effect's prior weight, over the candidates' mean. None if all are alike.
        self.log_priors: Floats | None = None
        self.has_priors = priors is not None
        if by_place:
            priors = self._by_place(priors)
        if priors is not None and len(self.mains):
            self.log_priors = np.where(covariate, 0.0, np.log(priors / priors[self.mains].mean()))

    def _by_place(self, priors: Floats | None) -> Floats | None:
        lengths, variables = self.columns.panel.lengths, self.columns.variables
        if lengths is None and not self.ties:
            return priors
        weights = np.ones(self.count) if priors is None else priors.copy()
        if lengths is not None and lengths.any():
            shares = lengths / lengths.mean() + LEAST_LENGTH
            weights[variables >= 0] *= shares[variables[variables >= 0]] / shares.mean()
        for first, copies in self.ties.items():
            weights[first] += weights[copies].sum()
        return weights

    @cached_property
    def originals(self) -> dict[int, int]:
        """For each copy that was set aside, the effect that stands for it."""
        return {copy: first for first, copies in self.ties.items() for copy in copies}

    @cached_property
    def n_pairs(self) -> int:
        count = len(self.mains)
        pairs = count * len(self.partners)
        if self.interactions:
            variables = self.columns.variables[self.mains]
            pairs += count * (count - 1) // 2 - int(np.sum(variables[1:] == variables[:-1]))
        return pairs + int(self.squared.sum()) - len(self._redundant)

    def count_pairs_by_kind(self, mains: int) -> tuple[int, int, int]:
        """About how many pairs lack none, one and both of their main effects, beside so many."""
        others, partners = max(len(self.mains) - mains, 0), len(self.partners)
        alone = partners + self.squared.sum() / max(len(self.mains), 1)
        none = round(mains * alone) + self.interactions * mains * (mains - 1) // 2
        one = round(others * alone) + self.interactions * mains * others
        return none, one, max(self.n_pairs - none - one, 0)

    def pair(self, first: Ints, second: Ints) -> Ints:
        return self.count * (np.minimum(first, second) + 1) + np.maximum(first, second)

    def split(self, terms: Ints) -> tuple[Ints, Ints]:
        """The two effects of each term. The first is -1 for a main effect."""
        return terms // self.count - 1, terms % self.count

    def can_pair(self, first: Ints, second: Ints) -> Flags:
        covariates = self._covariate[first].astype(np.int8) + self._covariate[second]
        differ = self.columns.variables[first] != self.columns.variables[second]
        differ |= (first == second) & self.squared[first]
        if len(self._redundant):
            pairs, redundant = self.pair(first, second), self._redundant
            differ &= redundant.take(np.searchsorted(redundant, pairs), mode="clip") != pairs
        allowed = (covariates == 1) | ((covariates == 0) & self.interactions)
        return self.usable[first] & self.usable[second] & differ & allowed

    def pairs_among(self, first: Ints, second: Ints) -> Ints:
        """Every candidate pair of one effect from each set."""
        a, b = np.repeat(first, len(second)), np.tile(second, len(first))
        allowed = self.can_pair(a, b)
        return np.unique(self.pair(a[allowed], b[allowed]))

    def pair_blocks(self) -> Iterator[Ints]:
        """Every candidate pair, some thousands at a time."""
        if not self.n_pairs:
            return
        others = np.flatnonzero(self.usable) if self.interactions else self.partners
        step = max(1, 20_000 // len(others))
        for start in range(0, len(self.mains), step):
            first = self.mains[start : start + step, None]
            wanted = self.can_pair(first, others) & ((first <= others) | self._covariate[others])
            yield self.pair(first, others)[wanted]

    def everything(self) -> Ints:
        return np.concatenate([self.mains, *self.pair_blocks()])

    def effects(self, term: int) -> tuple[int, ...]:
        first, second = divmod(term, self.count)
        return (first - 1, second) if first else (second,)

    def parents(self, term: int) -> tuple[int, ...]:
        """The main effects that hierarchy demands of a pair. Covariates are always present."""
        effects = self.effects(term)
        needed = dict.fromkeys(effects if len(effects) == 2 else ())
        return tuple(effect for effect in needed if not self._covariate[effect])

    def missing_parents(self, terms: Ints, present: tuple[int, ...] | Ints) -> Ints:
        """For each term, the two parents that a model lacks, with -1 in place of the others."""
        effects = np.array(self.split(terms))
        absent, present = ~self._covariate, np.asarray(present, np.int64)
        absent[present[present < self.count]] = False
        lacking = (effects[0] >= 0) & absent[effects]
        lacking[1] &= effects[0] != effects[1]
        return np.where(lacking, effects, -1)

    def term(self, term: int) -> Term:
        return Term(tuple(self.columns.effect(effect) for effect in self.effects(term)))

    def width(self, term: int) -> int:
        return prod(self.columns.widths.item(effect) for effect in self.effects(term))

    def log_prior(self, terms: Ints) -> Floats:
        if self.log_priors is None:
            return np.zeros(len(terms))
        first, second = self.split(terms)
        return np.where(first < 0, 0.0, self.log_priors[first]) + self.log_priors[second]

    def log_prior_of(self, term: int) -> float:
        priors = self.log_priors
        return 0.0 if priors is None else sum(map(priors.item, self.effects(term)))

    def describe(self, terms: Ints) -> list[Candidate]:
        """These terms as a penalty sees them."""
        columns, genetic_map = self.columns, self.columns.panel.map
        effects = np.unique(self.split(terms))
        effects = effects[effects >= 0]
        places: list[Place | None] = [None] * len(effects)
        if genetic_map is not None:
            for at, marker in enumerate(columns.variables[effects].tolist()):
                if marker >= 0:
                    chromosome = genetic_map.chromosomes.item(marker)
                    places[at] = Place(chromosome, genetic_map.positions.item(marker))
        name_of = dict(zip(effects.tolist(), columns.variable_names(effects)))
        place_of = dict(zip(effects.tolist(), places))
        described = []
        for term, prior in zip(terms.tolist(), np.exp(self.log_prior(terms)).tolist()):
            own = self.effects(term)
            names, where = tuple(name_of[e] for e in own), tuple(place_of[e] for e in own)
            described.append(Candidate(names, self.width(term), where, prior))
        return described

    @property
    def seconds_for_pairs(self) -> float:
        """Roughly how long one core takes over one pass."""
        return self.n_pairs * self.columns.n_rows / PAIR_ROWS_PER_SECOND

    def check_cost(self, max_hours: float) -> None:
        """Refuse a search of pairs that would take longer than the user has allowed."""
        hours = self.seconds_for_pairs / 3600
        if hours > max_hours:
            raise InputError(
                f"One pass over {self.n_pairs:,} pairs in {self.columns.n_rows:,} rows would take "
                f"about {hours:.2g} hours on one core. Name fewer `candidates`, or allow it with "
                f"max_hours={np.ceil(hours):.0f}."
            )

    def notes(self) -> list[str]:
        notes = []
        if len(self.constant):
            names = listing(self.columns.effect(effect) for effect in self.constant.tolist())
            notes.append(f"Set aside, as they do not vary: {names}.")
        if len(self._redundant):
            pairs = counted(len(self._redundant), "pair")
            notes.append(
                f"Set aside {pairs} of linked SNPs, whose products would mark untyped variants."
                if self.has_snps
                else f"Set aside {pairs} of collinear columns, whose products are all but squares."
            )
        if self.ties:
            copies = sum(map(len, self.ties.values()))
            first, (second, *_) = next(iter(self.ties.items()))
            notes.append(
                f"Set aside {counted(copies, 'exact copy', 'exact copies')} of other candidates, "
                f"such as {self.columns.effect(second)} of {self.columns.effect(first)}."
            )
        return notes


def _copies(columns: Columns, effects: Ints, priors: Floats | None) -> dict[int, list[int]]:
    """Of several identical effects, the first with the largest prior stands for the rest."""
    prints = columns.summary.fingerprint
    if len(prints) > len(columns):
        prints = np.add.reduceat(prints, columns.starts)
    prints = prints[effects]
    order = np.argsort(prints[:, 0])
    same = (np.abs(np.diff(prints[order], axis=0)) < 1e-9).all(axis=1)
    groups: dict[int, set[int]] = {}
    run = np.cumsum(~same)
    for place in np.flatnonzero(same):
        groups.setdefault(run[place], set()).update(effects[order[place : place + 2]].tolist())
    ordered = sorted(map(sorted, groups.values()))
    if priors is not None:
        ordered = [sorted(group, key=lambda effect: -priors[effect]) for group in ordered]
    return {first: rest for first, *rest in ordered}
