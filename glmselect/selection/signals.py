"""From probable models to signals: sets of terms of which a model needs one, and seldom has two."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.likeness import ALIKE, likeness
from glmselect.candidates.places import effects_in_map_order
from glmselect.candidates.space import Candidates
from glmselect.selection.limits import Limits
from glmselect.selection.posterior import Posterior
from glmselect.terms import Model, with_terms

#: The share of a signal's probability that its credible set holds.
CREDIBLE = 0.95
#: Less probable signals are not sought, and terms take part up to this many.
LEAST_PROBABILITY, MOST_TERMS = 0.02, 3000
#: In cM: how far from a locus of a cross its gene may lie, unless the user says otherwise.
WINDOW = 10.0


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
        self, posterior: Posterior, candidates: Candidates, window: float | None, named: Model = ()
    ) -> None:
        self._posterior, self._candidates = posterior, candidates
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
            if seed >= named and self._inclusion[seed] < LEAST_PROBABILITY / 20:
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
            if seed >= named and self._inclusion[close].sum() < LEAST_PROBABILITY:
                continue
            close = close[np.argsort(-closeness[close], kind="stable")]
            is_member, weights = self._alternatives(close)
            members = close[is_member]
            is_free[members], effects = False, self._effects[members]
            is_crossed = (crossed > straight)[members, None]
            effects = np.where(is_crossed, effects[:, ::-1], effects)
            groups.append(Group(self._terms[members], effects, weights[is_member]))
        return groups

    def _alternatives(self, close: Ints) -> tuple[Flags, Floats]:
        """Which of these terms, in turn, mostly come in place of those before and not beside them.

        Each is given the probability of the models in which it is the first.
        """
        posterior, weights = self._posterior, np.zeros(len(close))
        left, total = posterior.weights.copy(), 0.0
        for at, term in enumerate(self._terms[close].tolist()):
            if inclusion := posterior.by_term.get(term):
                holders = posterior.holders[term]
                alone = left[holders].sum()
                if alone >= inclusion * (1 - total / 2 - 1e-9):
                    left[holders], weights[at], total = 0.0, alone, total + alone
        return (weights > 0) | (np.arange(len(close)) == 0), weights

    def _distances(self, some: Ints, others: Ints) -> Floats:
        """Between effects. Those that are not on a map count as near if they are in one signal."""
        if self._map is None:
            return np.zeros((len(some), len(others)))
        first, second = (
            np.where(x < 0, -1, self._candidates.columns.variables[x]) for x in (some, others)
        )
        is_mapped = (first >= 0)[:, None] & (second >= 0)
        return np.where(is_mapped, self._map.distances(first.clip(0), second.clip(0)), 0.0)

    def _signal(self, group: Group, centre: Ints) -> Signal:
        inside, lengths = np.ones(len(group.terms)), self._candidates.columns.panel.lengths
        members = []
        for effect, effects in zip(centre[centre >= 0], group.effects.T):
            members.append(_credible_set(effect, effects, group.weights))
            if self._window < np.inf:
                room = self._window - self._distances(effect[None], effects)[0]
                # A locus stands for a stretch of the map, of which a part may be in the window.
                length = (
                    0.0
                    if lengths is None
                    else lengths[self._candidates.columns.variables[effects].clip(0)]
                )
                inside *= np.clip(0.5 + (room + 1e-9) / (length + 1e-9), 0.0, 1.0)
        first, second = centre
        term = first if second < 0 else self._candidates.pair(first, second)
        anywhere = min(float(group.weights.sum()), 1.0)
        return Signal(
            int(term), min(float(inside @ group.weights), 1.0), anywhere, members, group.terms
        )

    def _centre(self, group: Group) -> Ints:
        """The likeliest term or, in a cross, the one that is nearest to the gene on average."""
        if not self._is_cross:
            return group.effects[group.weights.argmax()]
        order = np.argsort(-group.weights, kind="stable")
        enough = np.searchsorted(np.cumsum(group.weights[order]), CREDIBLE * group.weights.sum())
        likely = group.effects[order[: enough + 1]]
        misses = np.maximum(*map(self._distances, likely.T, group.effects.T))
        # A miss matters little within the window, and well beyond it one is as bad as another.
        losses = np.minimum(misses, 1.3 * self._window) ** 4 @ group.weights
        return likely[losses.argmin()]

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
        signals = [signal for signal in signals if signal.anywhere >= LEAST_PROBABILITY]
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


def reported(signals: list[Signal], threshold: float, limits: Limits) -> Model:
    """A term for each signal that is probably real."""
    model: Model = ()
    for signal in signals:
        if signal.anywhere > threshold:
            parents = limits.candidates.parents(signal.term) if limits.hierarchy else ()
            if limits.allows(larger := with_terms(model, signal.term, *parents)):
                model = larger
    return model
