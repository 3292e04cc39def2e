"""From probable models to signals: sets of terms of which a model needs one, and seldom has two."""

from math import log
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.likeness import ALIKE, likeness
from glmselect.candidates.places import effects_in_map_order
from glmselect.candidates.space import Candidates
from glmselect.selection.objective import Objective
from glmselect.selection.posterior import Posterior
from glmselect.terms import Model, with_terms

#: The share of a signal's probability that its credible set holds.
CREDIBLE = 0.95
#: Less probable signals are not sought, and terms take part up to this many.
LEAST_PROBABILITY, MOST_TERMS = 0.02, 3000
#: In cM: how far from a locus of a cross its gene may lie, unless the user says otherwise.
WINDOW = 10.0
#: Windows whose probabilities differ by less than this are as good as each other.
NEARLY = 0.03
#: A signal of at least this probability is needed if the odds on adding it to the answer are these.
NEEDED, DECISIVE = 0.05, 75.0
#: Above this a signal may share terms with another, and a threshold counts as strict.
PROBABLE = 0.6
#: A term may be beside a signal in this share of its models and still be one of its alternatives.
OVERLAP = 0.25


class Signal(NamedTuple):
    #: The term that stands for it.
    term: int
    #: That it is real, and lies within the window around that term.
    probability: float
    #: That it is real, wherever it lies.
    anywhere: float
    #: For each of the term's effects, in map order: those in its credible set, likeliest first.
    members: list[Ints]
    #: Every term that was seen in its place.
    terms: Ints


class Group(NamedTuple):
    """The terms of one signal, each with the probability that it is the one."""

    terms: Ints
    #: Terms x 2: their effects, each beside those that it is like. A main effect's second is -1.
    effects: Ints
    weights: Floats


class Signals:
    """A posterior's signals. Those of `named` terms come first, and keep those terms."""

    def __init__(
        self,
        posterior: Posterior,
        candidates: Candidates,
        window: float | None,
        named: Model = (),
        least: float = LEAST_PROBABILITY,
    ) -> None:
        self._posterior, self._candidates, self._least = posterior, candidates, least
        panel = candidates.columns.panel
        self._map, self._is_cross = panel.map, panel.centred
        self._window = window or (WINDOW if self._is_cross else np.inf)
        others = np.argsort(-posterior.inclusion, kind="stable")[:MOST_TERMS]
        others = others[~np.isin(posterior.terms[others], named)]
        self._terms = np.concatenate([np.array(named, np.int64), posterior.terms[others]])
        self._inclusion = np.array([posterior.by_term.get(t, 0.0) for t in self._terms.tolist()])
        self._effects = effects_in_map_order(candidates, self._terms)
        known, places = np.unique(self._effects, return_inverse=True)
        self._places, self._likeness = places.reshape(-1, 2), np.eye(len(known))
        if len(real := np.flatnonzero(known >= 0)):
            self._likeness[np.ix_(real, real)] = likeness(candidates.columns, known[real])
        self._groups = self._gathered(len(named))
        self.named = [self._signal(group, group.effects[0]) for group in self._groups[: len(named)]]
        self._groups = self._groups[len(named) :]

    def _gathered(self, named: int) -> list[Group]:
        """Each signal grows around the likeliest term that is left."""
        is_free, groups = np.arange(len(self._terms)) >= named, []
        for seed in range(len(self._terms)):
            if seed >= named and self._inclusion[seed] < self._least / 20:
                break
            if seed >= named and not is_free[seed]:
                continue
            first, second = self._likeness[self._places[seed]]
            ours, theirs = self._places.T
            straight = np.minimum(first[ours], second[theirs])
            crossed = np.minimum(first[theirs], second[ours])
            closeness = np.where(is_free, np.maximum(straight, crossed), 0.0)
            closeness[seed] = 2.0
            close = np.flatnonzero(closeness >= ALIKE)
            if seed >= named and self._inclusion[close].sum() < self._least:
                continue
            close = close[np.argsort(-closeness[close], kind="stable")]
            is_own, weights = self._alternatives(close)
            is_free[close[is_own]] = False
            is_member = is_own | (weights > 0)
            members = close[is_member]
            effects = self._effects[members]
            is_crossed = (crossed > straight)[members, None]
            effects = np.where(is_crossed, effects[:, ::-1], effects)
            groups.append(Group(self._terms[members], effects, weights[is_member]))
        return groups

    def _alternatives(self, close: Ints) -> tuple[Flags, Floats]:
        """Which of these terms, in turn, mostly come in place of those before and not beside them.

        Each is given the probability of the models in which it is the first. A term that has a
        signal of its own can stand in for a probable one too, as far as it does so beyond chance.
        """
        posterior, weights = self._posterior, np.zeros(len(close))
        left, total, others = posterior.weights.copy(), 0.0, []
        for at, term in enumerate(self._terms[close].tolist()):
            if inclusion := posterior.by_term.get(term):
                holders = posterior.holders[term]
                alone = float(left[holders].sum())
                if alone >= inclusion * (1 - max(total / 2, OVERLAP)):
                    left[holders], weights[at], total = 0.0, alone, total + alone
                else:
                    others.append((at, holders, inclusion))
        is_own = (weights > 0) | (np.arange(len(close)) == 0)
        for at, holders, inclusion in others if total > PROBABLE else ():
            alone = float(left[holders].sum())
            if (excess := (alone - inclusion * (1 - total)) / total) > 1e-9:
                left[holders] *= 1 - excess / alone
                weights[at], total = excess, total + excess
        return is_own, weights

    def _distances(self, some: Ints, others: Ints) -> Floats:
        """Between effects. Those that are not on a map count as near if they are in one signal."""
        if self._map is None:
            return np.zeros((len(some), len(others)))
        first, second = (
            np.where(x < 0, -1, self._candidates.columns.variables[x]) for x in (some, others)
        )
        is_mapped = (first >= 0)[:, None] & (second >= 0)
        return np.where(is_mapped, self._map.distances(first.clip(0), second.clip(0)), 0.0)

    def _within_window(self, group: Group, centres: Ints) -> Floats:
        """For each of these places, the probability that the signal lies within its window."""
        inside, columns = np.ones((len(centres), len(group.terms))), self._candidates.columns
        for ours, theirs in zip(centres.T, group.effects.T) if self._window < np.inf else ():
            if ours[0] >= 0:
                room = self._window - self._distances(ours, theirs)
                # A locus stands for a stretch of the map, of which a part may be in the window.
                lengths, markers = columns.panel.lengths, columns.variables[theirs]
                length = 0.0 if lengths is None else lengths[markers.clip(0)]
                inside *= np.clip(0.5 + (room + 1e-9) / (length + 1e-9), 0.0, 1.0)
        return np.minimum(inside @ group.weights, 1.0)

    def _signal(self, group: Group, centre: Ints) -> Signal:
        sides = zip(centre[centre >= 0], group.effects.T)
        members = [_credible_set(effect, effects, group.weights) for effect, effects in sides]
        first, second = centre
        term = first if second < 0 else self._candidates.pair(first, second)
        probability = self._within_window(group, centre[None]).item()
        return Signal(
            int(term), probability, min(group.weights.sum().item(), 1.0), members, group.terms
        )

    def _centre(self, group: Group) -> Ints:
        """The likeliest term. In a cross, the best-fitting of those with the likeliest windows."""
        if not self._is_cross:
            return group.effects[group.weights.argmax()]
        held = self._within_window(group, group.effects)
        # One draw is taken from each, as a term of little prior weight may be drawn once by chance.
        weights = group.weights - self._posterior.weights[-1]
        fits = weights / np.exp(self._candidates.log_prior(group.terms))
        return group.effects[np.where(held >= held.max() - NEARLY, fits, -np.inf).argmax()]

    def others(self) -> list[Signal]:
        """The signals that were not named, the most probable first."""
        centres = [self._centre(group) for group in self._groups]
        mains = [
            (set(group.terms.tolist()), centre[0])
            for group, centre in zip(self._groups, centres)
            if centre[1] < 0 and group.weights.sum() > 0.5
        ]
        signals = [
            self._signal(group, centre if centre[1] < 0 else self._sharing(group, centre, mains))
            for group, centre in zip(self._groups, centres)
        ]
        signals = [signal for signal in signals if signal.anywhere >= self._least]
        return sorted(signals, key=lambda signal: -signal.anywhere)

    def _sharing(self, pair: Group, centre: Ints, mains: list[tuple[set[int], int]]) -> Ints:
        """A pair's variable that is mostly a main effect's too is put where that one is."""
        shared, terms = centre.copy(), pair.terms.tolist()
        for side, effects in enumerate(pair.effects.T.tolist()):
            for members, place in mains:
                both = (
                    self._posterior.of_both(t, e) for t, e in zip(terms, effects) if e in members
                )
                if sum(both) > pair.weights.sum() / 2:
                    shared[side] = place
        return shared if self._candidates.can_pair(shared[:1], shared[1:]).item() else centre


def _credible_set(centre: int, effects: Ints, weights: Floats) -> Ints:
    distinct, places = np.unique(effects, return_inverse=True)
    shares = np.bincount(places, weights)
    order = np.argsort(-shares, kind="stable")
    wanted = CREDIBLE * shares.sum()
    chosen = distinct[order[: np.searchsorted(np.cumsum(shares[order]), wanted - 1e-9) + 1]]
    return chosen if centre in chosen else np.append(chosen, centre)


def reported(signals: list[Signal], threshold: float, objective: Objective) -> Model:
    """A term for each signal that is probably real, and any that the answer cannot do without.

    Where unlike sets of terms explain a strong effect equally well, none of them is probable.
    """
    model: Model = ()
    limits, criterion = objective.limits, objective.criterion

    def with_term(term: int) -> Model:
        parents = limits.candidates.parents(term) if limits.hierarchy else ()
        larger = with_terms(model, term, *parents)
        return larger if limits.allows(larger) else model

    for signal in signals:
        if signal.anywhere > threshold:
            model = with_term(signal.term)
    rest = [signal.term for signal in signals if NEEDED <= signal.anywhere <= threshold]
    while rest and threshold <= PROBABLE:  # with a stricter one, the user wants only what is sure
        models = list(map(with_term, rest))
        value, best = min(zip(objective.criteria(models, model), models))
        if criterion(model) - value <= 2 * log(DECISIVE):
            break
        model = best
    return model
