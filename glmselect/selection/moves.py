"""The best ways to add, remove or swap one term of a model."""

from bisect import bisect_left

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.search import TIE
from glmselect.numerics.irls import SEARCH_TOLERANCE
from glmselect.numerics.screen import Screen
from glmselect.selection.criteria import Criteria
from glmselect.selection.limits import Limits
from glmselect.selection.shortlist import (
    MOST_EXCESS,
    RIVAL_EXCESS,
    Wanted,
    excess_ratio,
    fit_shortlist,
)
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model, with_terms, without

#: Where a term's Wald test misses its likelihood ratio by more than this share of it, plus 2, the
#: likelihood is far from quadratic. Swaps for that term are then screened at a fit without it.
WALD_ERROR = 0.4
#: Under separation, moves whose expected gains differ by less than this share are taken for one.
SAME = 1e-4
#: A screen holds a family's own parameters fixed. A fit that frees them may gain this much more.
PARAMETER_GAIN = 2.0


class Moves:
    def __init__(self, working_set: WorkingSet, criteria: Criteria, limits: Limits) -> None:
        self._working_set, self._criteria, self._limits = working_set, criteria, limits
        self._fitter, self._store = working_set.fitter, working_set.store
        self._candidates, family = self._store.candidates, working_set.regression.family
        self._least_squares = family.quadratic
        # A probability cannot pass 1, so a separated model is not compared with all its equals.
        self._largest_drop = np.inf
        if getattr(family, "binary", False) or getattr(family, "ordered", False):
            self._largest_drop = max(-2 * self._fitter.base.loglik - 5 * SEARCH_TOLERANCE, 0.0)
        self._best_additions: dict[tuple[Model, int], Model | None] = {}

    def best_removal(self, model: Model) -> Model | None:
        smaller = [without(model, term) for term in self._limits.removable(model)]
        return min(zip(self._criteria.of_all(smaller, model), smaller))[1] if smaller else None

    def best_addition(self, model: Model) -> Model | None:
        key = model, len(self._store)
        if key not in self._best_additions:
            best = self._by_update(model) or next(iter(self.additions(model, Wanted())), None)
            self._best_additions[key] = best
        return self._best_additions[key]

    def additions(self, model: Model, wanted: Wanted) -> list[Model]:
        """The best models with one more term. Under hierarchy a pair brings its main effects."""
        if len(model) >= self._limits.max_terms:
            return []
        expected, bounds = self.expected_additions(model)
        if not len(expected):
            return []
        terms, hierarchy = self._store.terms, self._limits.hierarchy
        if wanted.best == 1 and not (wanted.margin or hierarchy or self._least_squares):
            screen = self._screen(model)
            if screen.separated:
                _keep_one_of_each(expected, bounds, screen.gains)

        def larger(place: int) -> Model:
            term = terms.item(place)
            return with_terms(model, term, *(self._candidates.parents(term) if hierarchy else ()))

        return fit_shortlist(self._criteria, expected, bounds, larger, model, wanted)

    def expected_additions(self, model: Model) -> Floats:
        """The criterion expected with each stored term added, and its lower bound."""
        screen = self._screen(model)
        gains, parents = screen.gains, None
        upper_bounds = gains * self._excess(screen)
        if screen.rival_gains is not None:
            upper_bounds = np.maximum(upper_bounds, screen.rival_gains * RIVAL_EXCESS)
        if self._limits.hierarchy:
            parents = self._candidates.missing_parents(self._store.terms, model)
            of_parents = self._gains_of_mains(gains)[parents].sum(axis=0)
            gains, upper_bounds = gains + of_parents, upper_bounds + of_parents
        costs = self._addition_costs(model, parents) + self._discount(model)
        costs[screen.gains < 0] = np.inf
        width = self._store.width(model)
        return self._as_criteria(costs, width, self._fitter.drop(model), gains, upper_bounds)

    def shortfalls(self, model: Model, slope: float) -> Floats:
        """Roughly how far each stored term falls short, when added or in its best swap.

        A swap for a term of the same kind is taken to cost nothing, as it does if a locus moves in
        all of its terms at once. `slope` turns a drop into a statistic.
        """
        screen, store, costs = self._screen(model), self._store, self._criteria.costs
        statistic, width = np.array(self._criteria.statistic(model)), store.width(model)
        dearer = costs.additions(model) - costs.of(model)
        before = costs.evidence(statistic, np.array(width))
        gained = costs.evidence(statistic + slope * screen.gains.clip(0.0), width + store.widths)
        shortfalls = dearer - (gained - before)
        if model:
            swaps, is_pair = (
                screen.swaps(store.widths_of(model)),
                store.terms >= self._candidates.count,
            )
            saved = np.array([costs.of(model) - costs.of(without(model, term)) for term in model])
            is_alike = is_pair[store.places(model), None] == is_pair
            # Only what a term wins back of the leaver's loss makes it more than an addition.
            losses = swaps.losses[:, None] - np.fmax(swaps.gains, 0.0)
            swapped = slope * losses + np.where(is_alike, 0.0, dearer - saved[:, None])
            is_related = swaps.gains - screen.gains > 0.1 * swaps.losses[:, None]
            shortfalls = np.minimum(shortfalls, np.where(is_related, swapped, np.inf).min(axis=0))
        return np.nan_to_num(shortfalls, nan=np.inf, posinf=np.inf)

    def best_swap(self, model: Model) -> Model | None:
        criteria = self._criteria
        found = self.swaps(model, Wanted(below=criteria.of(model) - TIE))
        return min(found, key=lambda other: (criteria.of(other), other), default=None)

    def swaps(self, model: Model, wanted: Wanted) -> list[Model]:
        """The wanted models with one term replaced, and perhaps some more."""
        rests = [without(model, term) for term in self._limits.removable(model)]
        if not rests:
            return []
        self._criteria.of_all(rests, model)
        found: list[Model] = []
        if not self._limits.hierarchy:
            found, rests = self._swaps_from_one_screen(model, rests, wanted)
        for rest in rests:
            found += [other for other in self.additions(rest, wanted) if other != model]
        return found

    def _swaps_from_one_screen(
        self, model: Model, rests: list[Model], wanted: Wanted
    ) -> tuple[list[Model], list[Model]]:
        """The best swap, and the smaller models for which the model's own screen is no guide."""
        screen, drop = self._screen(model), self._fitter.drop
        terms, swaps = self._store.terms, screen.swaps(self._store.widths_of(model))
        remaining = np.array([drop(rest) for rest in rests])
        losses = drop(model) - remaining
        unreliable = np.abs(losses - swaps.losses) > 2 + WALD_ERROR * losses
        # A near copy of the leaver wins back the true loss, and not its quadratic approximation.
        gains = swaps.gains + (losses - swaps.losses)[:, None] * (1 - swaps.distinct)
        upper_bounds = gains * (1 + (self._excess(screen) - 1) * np.sqrt(swaps.distinct))
        costs = np.array([self._addition_costs(rest) + self._discount(rest) for rest in rests])
        costs[unreliable] = np.inf
        costs[:, screen.gains < 0] = np.inf
        widths = np.array([self._store.width(rest) for rest in rests])[:, None]
        both = self._as_criteria(costs, widths, remaining[:, None], gains, upper_bounds)
        expected, bounds = both.reshape(2, -1)

        def swapped(place: int) -> Model:
            leaver, newcomer = divmod(place, len(terms))
            return with_terms(rests[leaver], terms.item(newcomer))

        found = fit_shortlist(self._criteria, expected, bounds, swapped, model, wanted)
        return found, [rests[leaver] for leaver in np.flatnonzero(unreliable)]

    def _by_update(self, model: Model) -> Model | None:
        """The best addition without a fit, where the screen is exact and the drop is all."""
        limits, measure = self._limits, self._criteria.gains.measure
        if not self._least_squares or measure.from_fits or limits.hierarchy:
            return None
        if len(model) >= limits.max_terms:
            return None
        screen, store, drop = self._screen(model), self._store, self._fitter.drop(model)
        statistics = measure.from_drop(screen.gains + drop)
        criteria = self._addition_costs(model) - self._evidence(statistics, store.width(model))
        criteria[screen.gains < 0] = np.inf
        place = int(criteria.argmin()) if len(criteria) else None
        if place is None or criteria.item(place) == np.inf:
            return None
        term = store.terms.item(place)
        larger = with_terms(model, term)
        if store.widths.item(place) == 1:
            coef = screen.one_step(store.starts.item(place))
            at = len(self._fitter.base.coef) + store.width(model[: larger.index(term)])
            coef[at], coef[at + 1 :] = coef[-1], coef[at:-1].copy()
            self._fitter.remember(larger, drop + screen.gains.item(place), coef)
            self._criteria.remember(larger, criteria.item(place), statistics.item(place))
        return larger

    def _screen(self, model: Model) -> Screen:
        """The working set's screen, with any pairs that are cheaper beside this model."""
        candidates, costs = self._candidates, self._criteria.costs
        if self._working_set.lacks_pairs:
            mains = np.array(model[: bisect_left(model, candidates.count)], np.int64)
            if self._limits.hierarchy:
                others = np.concatenate([mains, candidates.partners])
                self._store.add(candidates.pairs_among(mains, others))
            curved = mains[candidates.squared[mains]]
            self._store.add(candidates.pair(curved, curved))
            if not costs.is_even:
                self._store.add(costs.cheap_pairs(model))
        return self._working_set.screen(model)

    def _excess(self, screen: Screen) -> Floats | float:
        if self._least_squares:
            return 1 + 1e-7  # rounding
        shifts = screen.shifts(self._store.largest)
        ratio = excess_ratio(shifts * self._working_set.regression.per_unit_of_eta)
        if self._working_set.regression.family.coupled:
            ratio = np.minimum(ratio + PARAMETER_GAIN / np.maximum(screen.gains, TIE), MOST_EXCESS)
        return ratio

    def _gains_of_mains(self, gains: Floats) -> Floats:
        """Each effect's gain if it is stored, and then a 0 for the parent numbered -1."""
        terms, by_effect = self._store.terms, np.zeros(self._candidates.count + 1)
        is_main = terms < self._candidates.count
        by_effect[terms[is_main]] = np.maximum(gains[is_main], 0.0)
        return by_effect

    def _addition_costs(self, model: Model, parents: Ints | None = None) -> Floats:
        """The cost of the model with each stored term, and infinity past the limits."""
        store, limits = self._store, self._limits
        costs, widths = self._criteria.costs.additions(model, parents), store.widths
        room = limits.max_columns - store.width(model)
        if parents is not None:
            brought = parents >= 0
            widths = widths + (self._candidates.columns.widths[parents] * brought).sum(axis=0)
            costs[len(model) + brought.sum(axis=0) >= limits.max_terms] = np.inf
        if room < 1 or parents is not None or not store.narrow:
            costs[widths > room] = np.inf
        return costs

    def _discount(self, model: Model) -> float:
        """How far a model's statistic falls short of what its drop alone would give."""
        measure = self._criteria.gains.measure
        if measure.from_fits is None:
            return 0.0
        whole = measure.from_drop(np.array([self._fitter.drop(model)]))
        return whole.item() - self._criteria.statistic(model)

    def _as_criteria(
        self,
        costs: Floats,
        width: Ints | int,
        drop: Floats | float,
        gains: Floats,
        upper_bounds: Floats,
    ) -> Floats:
        """The criteria that moves would have with their expected gains, and with their bounds."""
        drops = np.array([gains, upper_bounds])
        np.maximum(drops, 0.0, out=drops)
        drops += drop
        np.minimum(drops, self._largest_drop, out=drops)
        return costs - self._evidence(self._criteria.gains.measure.from_drop(drops), width)

    def _evidence(self, statistics: Floats, width: Ints | int) -> Floats:
        """For models of so many columns with each stored term added."""
        costs, store = self._criteria.costs, self._store
        if costs.is_plain:
            return statistics
        return costs.evidence(statistics, width + (np.array(1) if store.narrow else store.widths))


def _keep_one_of_each(expected: Floats, bounds: Floats, gains: Floats) -> None:
    """Few rows are still in play, and in those many moves are the same. Rule out the repeats."""
    places = np.flatnonzero(bounds < expected.min())
    places = places[np.argsort(expected[places], kind="stable")]
    repeats = places[np.diff(expected[places], prepend=-np.inf) < SAME * gains[places]]
    expected[repeats] = bounds[repeats] = np.inf
