"""Placing loci on a map by their posterior, which often beats the best-fitting marker."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.selection.objective import Objective
from glmselect.selection.posterior import rivals
from glmselect.terms import Model, with_terms, without

SUPPORT = 0.95
#: Half the width of the window in which a locus counts as found, in each unit of a map.
WINDOWS = {"cM": 10.0, "bp": 1e6}


class Locus(NamedTuple):
    """A locus, or a pair of them."""

    term: int
    probability: float
    #: For each of the term's markers, the lowest and highest position of its support interval.
    intervals: list[tuple[float, float]]


@dataclass(frozen=True)
class Placer:
    objective: Objective
    map: GeneticMap
    window: float

    def loci(self, model: Model) -> list[Locus]:
        found: list[Locus] = []
        objective = self.objective
        for term in model:
            if self._markers(np.array([term])).max() < 0:
                continue
            rest = without(model, term)
            if term in objective.removable(model):
                locus = self._place(*rivals(objective, rest), term)
            else:  # hierarchy holds it in place
                locus = Locus(term, 1.0, [self._interval(self._markers(np.array([term]))[:, 1])])
            if locus is not None:
                found.append(locus)
        while 0 < len(model) < objective.max_terms:
            locus = self._place(*rivals(objective, model), None)
            if locus is None:
                break
            found.append(locus)
            model = with_terms(model, locus.term)
        return self._distinct(found)

    def _markers(self, terms: Ints) -> Ints:
        """Each term's two markers, in map order. Other variables are negative, and come first."""
        candidates = self.objective.problem.candidates
        effects = np.array(candidates.split(terms)).T
        variables = candidates.columns.variables[effects]
        variables = np.where(effects < 0, -1, np.where(variables < 0, variables - 1, variables))
        ranks = np.where(variables < 0, variables, self.map.ranks[np.maximum(variables, 0)])
        return np.where((ranks[:, :1] > ranks[:, 1:]), variables[:, ::-1], variables)

    def _near(self, some: Ints, others: Ints, reach: float) -> Flags:
        """Which of `some` terms' markers lie within reach of each of the `others`'."""
        a, b = some[:, None], others[None]
        on_a, on_b = np.maximum(a, 0), np.maximum(b, 0)
        close = np.abs(self.map.positions[on_a] - self.map.positions[on_b]) <= reach * (1 + 1e-9)
        close &= self.map.numbers[on_a] == self.map.numbers[on_b]
        return np.asarray(np.where((a < 0) | (b < 0), a == b, close).all(axis=2))

    def _place(self, terms: Ints, weights: Floats, chosen: int | None) -> Locus | None:
        markers = self._markers(terms)
        mapped = markers[:, 1] >= 0
        terms, weights, markers = terms[mapped], weights[mapped], markers[mapped]
        if not len(terms):
            return None
        held = self._near(markers, markers, self.window) @ weights
        # Among windows that hold the same weight, the likeliest marker is the better centre.
        best = int(np.argmax(np.where(held >= held.max() - 1e-9, weights, -1.0)))
        # Where markers are dense, one that is likelier than all the rest needs no such smoothing.
        if weights.max() > 0.5 and self._is_dense(markers[weights.argmax()]):
            best = int(weights.argmax())
        region = self._near(markers[best, None], markers, np.inf)[0]
        # A selected term stays if its chromosome is likely, however vague its place. A new one
        # must be likely where it stands.
        if (held[best] if chosen is None else weights[region].sum()) <= 0.5:
            return None
        likeliest = np.flatnonzero(region)[np.argsort(-weights[region], kind="stable")]
        enough = np.searchsorted(np.cumsum(weights[likeliest]), SUPPORT * weights[region].sum())
        support = markers[[best, *likeliest[: enough + 1]]]
        intervals = [self._interval(column) for column in support.T if column[0] >= 0]
        return Locus(int(terms[best]), min(float(held[best]), 1.0), intervals)

    def _along(self, marker: int) -> Floats:
        return self.map.positions[self.map.groups[self.map.chromosomes[marker]]]

    def _is_dense(self, markers: Ints) -> bool:
        """Whether each marker's window holds more than the marker and two neighbours."""
        distances = (np.abs(self._along(m) - self.map.positions[m]) for m in markers[markers >= 0])
        return all((distance <= self.window).sum() > 3 for distance in distances)

    def _interval(self, markers: Ints) -> tuple[float, float]:
        """A gene may lie anywhere up to the next marker, so the interval reaches that far."""
        along = self._along(markers[0])
        low, high = self.map.positions[markers].min(), self.map.positions[markers].max()
        before = along[along < low].max(initial=along[0])
        after = along[along > high].min(initial=along[-1])
        return float(before), float(after)

    def _distinct(self, loci: list[Locus]) -> list[Locus]:
        """One row for each signal.

        In a cross, one locus may be found through two of its effects, or by the markers on either
        side. Among SNPs, two terms that each gain beside the other are two signals, however near.
        """
        loci = sorted(loci, key=lambda locus: -locus.probability)
        markers = self._markers(np.array([locus.term for locus in loci], np.int64))
        reach = self.window if self.map.unit == "cM" else 0.0
        repeats = np.tril(self._near(markers, markers, reach), -1).sum(axis=1)
        ranks = np.where(markers < 0, markers, self.map.ranks[np.maximum(markers, 0)])
        order = np.lexsort((ranks[:, 1], ranks[:, 0], ranks[:, 0] != -1))
        return [loci[place] for place in order if not repeats[place]]
