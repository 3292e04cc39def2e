"""The crossovers that a cross's calls need, and the markers that do not fit their place."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints
from glmselect.genetics.cross import Cross
from glmselect.genetics.genetic_map import recombination
from glmselect.numerics.excess import deviance, needed
from glmselect.numerics.jit import kernel

States = NDArray[np.uint8]
UNKNOWN = 3
#: The state for each mask. A partial call is unknown.
OF_MASKS = np.array([UNKNOWN, 0, 1, UNKNOWN, 2, UNKNOWN, UNKNOWN, UNKNOWN], np.uint8)
#: A fair map may be too short by this factor, and fair calls add this share of false crossovers.
STRETCH, ERRORS = 1.5, 0.03
#: Those allowances are generous, so this share of the usual evidence is enough.
CAUTION = 0.7
MOST_ROUNDS, MOST_PLACED = 6, 200
#: Steps to the cM, and the cM beyond which markers are unlinked.
STEPS, FURTHEST = 10, 300
#: From this correlation with a marker on another chromosome, a marker surely lies there.
CLOSE = 0.5


class Tally(NamedTuple):
    """Crossovers between each call and the nearest call on either side."""

    #: Sides x markers: those seen, those that the map allows, and the calls that were compared.
    seen: Floats
    allowed: Floats
    compared: Floats
    #: For each marker, those that are no longer needed without it.
    needless: Floats
    #: For each individual, those seen and those allowed.
    by_row: Floats


class Crossovers:
    """Markers are numbered along the genome here, and `order` has their numbers in the cross."""

    def __init__(self, cross: Cross) -> None:
        self.cross, self.order = cross, np.concatenate(list(cross.map.groups.values()))
        self._states = OF_MASKS.take(cross.calls[self.order])
        self.is_misplaced = np.zeros(len(self.order), bool)
        #: With every marker, and without those that are misplaced.
        self.of_all = self.of_rest = _tally(cross, self.order, self._states, self.is_misplaced)
        for _ in range(MOST_ROUNDS):
            if not (worst := _worst_markers(self.of_rest, cross.map.numbers[self.order])).any():
                break
            self.is_misplaced |= worst
            self.of_rest = _tally(cross, self.order, self._states, self.is_misplaced)

    def likes(self) -> dict[int, tuple[int, float]]:
        """For misplaced markers, any other that clearly follows them, and the correlation."""
        misplaced = np.flatnonzero(self.is_misplaced)[:MOST_PLACED]
        if not len(misplaced):
            return {}
        is_known = self._states != UNKNOWN
        counts = is_known.sum(axis=1)
        values = (self._states * is_known).astype(np.float32)
        values -= (values.sum(axis=1) / np.maximum(counts, 1))[:, None]
        values *= is_known
        values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-9
        correlations = values[misplaced] @ values.T * ~self.is_misplaced
        best = np.abs(correlations).argmax(axis=1)
        sizes = correlations[np.arange(len(best)), best]
        return {
            marker: (like, size)
            for marker, like, size in zip(misplaced.tolist(), best.tolist(), sizes.tolist())
            if size**2 * counts[marker] > needed(len(counts))
        }


def with_strays_unplaced(cross: Cross) -> tuple[Cross, list[str]]:
    """The cross with a chromosome of its own for each stray marker, and those markers' names.

    A stray lies on another chromosome, or has its alleles swapped. Where the map has it, it would
    put a locus in the wrong place, and spoil the genotypes that are filled in around it.
    """
    crossovers, genetic_map = Crossovers(cross), cross.map
    order, strays = crossovers.order, []
    for marker, (like, correlation) in crossovers.likes().items():
        is_elsewhere = genetic_map.numbers[order[marker]] != genetic_map.numbers[order[like]]
        is_stray = correlation < -CLOSE or (correlation > CLOSE and is_elsewhere)
        if is_stray and not genetic_map.on_x[order[marker]]:
            strays.append(order.item(marker))
    if not strays:
        return cross, []
    chromosomes, positions = genetic_map.chromosomes.tolist(), genetic_map.positions.copy()
    for number, marker in enumerate(strays, 1):
        chromosomes[marker], positions[marker] = f"un{number}", 0.0
    moved = replace(genetic_map, chromosomes=np.array(chromosomes), positions=positions)
    return replace(cross, map=moved), [cross.names[marker] for marker in strays]


def too_many(tally: Tally) -> Flags:
    """Sides x markers. Where many recombine, their number varies less than Poisson's."""
    seen, allowed, compared = tally[:3]
    rate = np.minimum(allowed / np.maximum(compared, 1), 0.4)
    return (seen > allowed) & (
        deviance(seen, allowed) > (1 - rate) * CAUTION * needed(seen.shape[1])
    )


def _worst_markers(tally: Tally, chromosomes: Ints) -> Flags:
    """Those that fit no neighbour. A good one between two bad ones fits again once they go."""
    is_bad, has_side = too_many(tally), tally.compared > 0
    is_suspect = (is_bad | ~has_side).all(axis=0) & is_bad.any(axis=0)
    # With one neighbour, either of the two could be at fault. A marker with two is judged first.
    scores = np.where(is_suspect, 1 + tally.needless, 0.0)
    worst = np.zeros(len(scores), bool)
    for marker in np.argsort(-scores, kind="stable")[: is_suspect.sum()].tolist():
        near = slice(max(marker - 2, 0), marker + 3)
        worst[marker] = not (worst[near] & (chromosomes[near] == chromosomes[marker])).any()
    return worst


def _tally(cross: Cross, order: Ints, states: States, is_left_out: Flags) -> Tally:
    count, genetic_map = len(order), cross.map
    tally = Tally(*map(np.zeros, [(2, count)] * 3 + [(count,), (2, cross.n_rows)]))
    rate = recombination(np.arange(FURTHEST * STEPS + 1) * STRETCH / STEPS, cross.design)
    # Two crossovers in an F2 hide each other half of the time.
    rates = np.array([rate + ERRORS, 2 * rate - rate**2 + ERRORS])
    has_two = ((cross.design == "f2") & ~genetic_map.on_x[order]).astype(np.int64)
    steps = np.round(genetic_map.positions[order] * STEPS).astype(np.int64)
    _count(states, genetic_map.numbers[order], steps, has_two, rates, is_left_out, tally)
    return tally


@kernel
def _count(
    states: States,
    chromosomes: Ints,
    steps: Ints,
    has_two: Ints,
    rates: Floats,
    is_left_out: Flags,
    out: Tally,
) -> None:
    n, furthest = states.shape[1], rates.shape[1] - 1
    seen, allowed, compared, needless, by_row = out
    # Each individual's last marker with a call, that call, and the call before it.
    lasts, calls, earlier = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    for marker in range(len(states)):
        if not marker or chromosomes[marker] != chromosomes[marker - 1]:
            calls[:] = UNKNOWN
        if is_left_out[marker]:
            continue
        all_seen = all_allowed = all_compared = 0.0
        for row in range(n):
            call, last, before = np.int64(states[marker, row]), lasts[row], calls[row]
            if call == UNKNOWN:
                continue
            if before != UNKNOWN:
                change = abs(call - before)
                rate = rates[has_two[marker], min(steps[marker] - steps[last], furthest)]
                all_seen, all_allowed = all_seen + change, all_allowed + rate
                all_compared += 1
                allowed[1, last] += rate
                compared[1, last] += 1
                by_row[1, row] += rate
                if change:
                    seen[1, last] += change
                    by_row[0, row] += change
                    if earlier[row] != UNKNOWN:
                        needless[last] += (
                            abs(before - earlier[row]) + change - abs(call - earlier[row])
                        )
            lasts[row], calls[row], earlier[row] = marker, call, before
        seen[0, marker], allowed[0, marker], compared[0, marker] = (
            all_seen,
            all_allowed,
            all_compared,
        )
