"""A Markov chain over models, on the approximation of their criteria.

In a sweep the model's terms are dealt into slots, and each slot in turn is offered another
term, or none. Then come moves of several terms at once, which one at a time would be too unlikely:
a locus shifts in all its terms, a term splits in two, two merge, or two are swapped together.
"""

from typing import NamedTuple

import numpy as np

from glmselect.plugin import (
    Approximation,
    Factor,
    Floats,
    Ints,
    Model,
    append_term,
    criterion_of_factor,
    criterion_of_model,
    drop_first_column,
    first_above,
    kernel,
    small_kernel,
)

#: The chance that the offer to a full slot is to empty it.
TO_EMPTY = 0.3
#: The splits or merges that are tried between sweeps, and the shifts.
SPLITS, SHIFTS = 2, 12
#: The chance of trying to swap two terms in their place, and the likeness that they must have.
DOUBLE_SWAPS, PARTNERS = 0.3, 0.04
#: Terms are offered in proportion to these powers of their odds, which are taken to be at least so.
POWER, WIDE_POWER, LEAST_ODDS = 0.6, 0.15, 1e-4


class Offers(NamedTuple):
    #: For each term, and last for an empty slot: the running sum of each term's chance to follow.
    cumulative: Floats
    #: The terms' squared correlations.
    likeness: Floats
    #: The term of any two variables, or -1. The last row has the main effects.
    term_of: Ints


class Walk:
    """Models are rows of slots, each with a place in the approximation's terms or with -1."""

    def __init__(self, near: Approximation, rng: np.random.Generator) -> None:
        self.near, self._factor, self.likeness = near, Factor.for_models_of(near), _likeness(near)
        self._odds = np.maximum(np.exp(-near.shortfalls / 2), LEAST_ODDS)
        self._offers = Offers(
            _cumulative(self.likeness, self._odds**POWER), self.likeness, _term_of(near)
        )
        # Terms that are poor one at a time may be good together, so a double swap heeds odds less.
        self._wide = self._offers._replace(
            cumulative=_cumulative(np.sqrt(self.likeness), self._odds**WIDE_POWER)
        )
        self._terms = np.append(near.terms, -1)
        self._state = rng.integers(1, 1 << 63, 1, np.uint64)
        self.centre = np.arange(len(near.size_costs) - 1)
        self.centre[len(near.removal_costs) :] = -1

    def steps(self, starts: Ints, count: int, sweeps: int) -> tuple[Ints, Floats]:
        """From each start, so many draws that are so many sweeps apart; and their criteria."""
        draws, criteria = np.empty((count, *starts.shape), np.int64), np.empty((count, len(starts)))
        room = starts.copy(), self.centre.copy()
        _run(
            self.near,
            self._offers,
            self._wide,
            self._factor,
            self._state,
            *room,
            sweeps,
            draws,
            criteria,
        )
        return draws, criteria

    def favour(self, shares: Floats) -> None:
        """Offer terms more often if they have been in this share of the draws."""
        odds = np.maximum(self._odds, shares) ** POWER
        self._offers = self._offers._replace(cumulative=_cumulative(self.likeness, odds))

    def add_costs(self, costs: Floats) -> None:
        """To each term, and so that the centre's criterion stays as it is."""
        self.near.costs[:] += costs
        self.near.size_costs[:] -= costs[: len(self.near.removal_costs)].sum()

    def models(self, draws: Ints) -> list[Model]:
        terms = np.sort(self._terms[draws], axis=1)
        empty = (terms < 0).sum(axis=1)
        return [tuple(row[first:]) for row, first in zip(terms.tolist(), empty.tolist())]


def _likeness(near: Approximation) -> Floats:
    firsts = near.starts[:-1]
    return np.square(near.gram if len(firsts) == len(near.gram) else near.gram[firsts][:, firsts])


def _term_of(near: Approximation) -> Ints:
    """It is empty if there are no pairs, as it is then not needed."""
    first, second = near.variables.T
    if first.max(initial=-1) < 0:
        return np.full((0, 0), -1)
    count, places = int(near.variables.max()) + 1, np.arange(len(first))
    term_of = np.full((count + 1, count), -1)
    term_of[first, second] = places
    term_of[second[first >= 0], first[first >= 0]] = places[first >= 0]
    return term_of


def _cumulative(likeness: Floats, odds: Floats) -> Floats:
    out = np.empty((len(odds) + 1, len(odds)))
    _accumulate(likeness, odds, out)
    return out


@kernel
def _accumulate(likeness: Floats, odds: Floats, out: Floats) -> None:
    """A term is mostly followed by one like it, and now and then by any."""
    count = len(odds)
    for row in range(count + 1):
        total = 0.0
        for term in range(count):
            if row == count:
                total += odds[term]
            elif term != row:
                total += odds[term] * (likeness[row, term] ** 2 + 0.001)
            out[row, term] = total
        for term in range(count):
            out[row, term] *= 1 / max(total, 1e-300)


@small_kernel
def _uniform(state: Ints) -> float:
    """Marsaglia's xorshift, scrambled by a product. numpy's generators slow compiling down."""
    x = state[0]
    x ^= x >> np.uint64(12)
    x ^= x << np.uint64(25)
    x ^= x >> np.uint64(27)
    state[0] = x
    return float((x * np.uint64(2685821657736338717)) >> np.uint64(11)) / 2.0**53


@small_kernel
def _offer(offers: Offers, state: Ints, term: int) -> int:
    return first_above(offers.cumulative[term], _uniform(state))


@small_kernel
def _chance(offers: Offers, term: int, offered: int) -> float:
    return offers.cumulative[term, offered] - (
        offers.cumulative[term, offered - 1] if offered else 0
    )


@small_kernel
def _accepts(state: Ints, rise: float, ratio: float) -> bool:
    """Metropolis and Hastings's rule. `ratio` is the chance of the move back, over this one's."""
    return rise < 60 and _uniform(state) < np.exp(-rise / 2) * ratio


@small_kernel
def _slot_of(slots: Ints, term: int) -> int:
    for slot in range(len(slots)):
        if slots[slot] == term:
            return slot
    return -1


@small_kernel
def _size(slots: Ints) -> int:
    size = 0
    for term in slots:
        size += term >= 0
    return size


@small_kernel
def _any_full_slot(state: Ints, slots: Ints) -> int:
    while True:
        slot = int(_uniform(state) * len(slots))
        if slots[slot] >= 0:
            return slot


@kernel
def _run(
    near: Approximation,
    offers: Offers,
    wide: Offers,
    factor: Factor,
    state: Ints,
    models: Ints,
    trial: Ints,
    sweeps: int,
    draws: Ints,
    criteria: Floats,
) -> None:
    weights = np.zeros(len(near.terms))
    for step in range(len(draws)):
        for chain in range(len(models)):
            slots, criterion = models[chain], np.nan
            # The same in reverse, as the exact criterion's rule for accepting a step requires.
            for turn in range(2 * sweeps + 1):
                if turn % 2:
                    criterion = _redraw_slots(near, offers, factor, state, slots)
                elif _uniform(state) > DOUBLE_SWAPS:
                    criterion = _move_together(near, offers, factor, state, slots, trial, criterion)
                elif _size(slots) > 1:
                    _swap_two(near, wide, factor, state, slots, weights)
                    criterion = criterion_of_model(near, factor, slots)
            criteria[step, chain] = criterion
            for slot in range(len(slots)):
                draws[step, chain, slot] = slots[slot]


@small_kernel
def _move_together(
    near: Approximation,
    offers: Offers,
    factor: Factor,
    state: Ints,
    slots: Ints,
    trial: Ints,
    criterion: float,
) -> float:
    """`criterion` is the model's, or NaN if that is not known yet."""
    moves = SPLITS + SHIFTS * (len(offers.term_of) > 0)
    for _ in range(moves if _size(slots) else 0):
        for slot in range(len(slots)):
            trial[slot] = slots[slot]
        kind = _uniform(state) * moves
        if kind >= SPLITS:
            ratio = _shift(near, offers, state, trial)
        elif kind < SPLITS / 2:
            ratio = _split(offers, state, trial)
        else:
            ratio = _merge(offers, state, trial)
        if ratio > 0:
            if np.isnan(criterion):
                criterion = criterion_of_model(near, factor, slots)
            proposed = criterion_of_model(near, factor, trial)
            if _accepts(state, proposed - criterion, ratio):
                criterion = proposed
                for slot in range(len(slots)):
                    slots[slot] = trial[slot]
    return criterion


@small_kernel
def _redraw_slots(
    near: Approximation, offers: Offers, factor: Factor, state: Ints, slots: Ints
) -> float:
    """Each slot's term leaves the factor at its front, and what takes its place joins the end."""
    for slot in range(1, len(slots)):
        other = int(_uniform(state) * (slot + 1))
        slots[slot], slots[other] = slots[other], slots[slot]
    criterion, size = criterion_of_model(near, factor, slots), _size(slots)
    width = _width(near, slots)
    for slot in range(len(slots)):
        term = slots[slot]
        if term >= 0:
            for _ in range(near.starts[term + 1] - near.starts[term]):
                drop_first_column(factor, width)
                width -= 1
            size -= 1
        # A larger model can be dealt in more ways, each of which is that much less likely.
        vacant = len(slots) - size
        offered = -1 if term >= 0 and _uniform(state) < TO_EMPTY else _offer(offers, state, term)
        if offered < 0 or _slot_of(slots, offered) < 0:
            if offered < 0:
                ratio = _chance(offers, -1, term) * vacant / TO_EMPTY
            elif term < 0:
                ratio = TO_EMPTY / (_chance(offers, -1, offered) * vacant)
            else:
                ratio = _chance(offers, offered, term) / _chance(offers, term, offered)
            slots[slot] = offered
            wider = width if offered < 0 else append_term(near, factor, width, offered)
            proposed = criterion_of_factor(near, factor, wider, slots)
            if _accepts(state, proposed - criterion, ratio):
                term, criterion = offered, proposed
            slots[slot] = term
        if term >= 0:
            width, size = append_term(near, factor, width, term), size + 1
    return criterion


@small_kernel
def _shift(near: Approximation, offers: Offers, state: Ints, slots: Ints) -> float:
    """Move a main effect together with its pairs. Like the moves below, it changes `slots`, and
    returns the ratio for `_accepts`, which is 0 if the move cannot be made.
    """
    main = slots[_any_full_slot(state, slots)]
    offered = _offer(offers, state, main)
    if near.variables[main, 0] >= 0 or near.variables[offered, 0] >= 0:
        return 0.0
    old, new, moved = near.variables[main, 1], near.variables[offered, 1], 0
    for slot in range(len(slots)):
        if slots[slot] >= 0:
            first, second = near.variables[slots[slot], 0], near.variables[slots[slot], 1]
            if first == new or second == new:
                return 0.0
            if first == old or second == old:
                first, second = new if first == old else first, new if second == old else second
                slots[slot], moved = offers.term_of[first, second], moved + 1
                if slots[slot] < 0:
                    return 0.0
    return _chance(offers, offered, main) / _chance(offers, main, offered) if moved > 1 else 0.0


@small_kernel
def _split(offers: Offers, state: Ints, slots: Ints) -> float:
    slot, empty = _any_full_slot(state, slots), _slot_of(slots, -1)
    whole = slots[slot]
    first, second = _offer(offers, state, whole), _offer(offers, state, whole)
    if empty < 0 or first == second or max(_slot_of(slots, first), _slot_of(slots, second)) >= 0:
        return 0.0
    slots[slot], slots[empty] = first, second
    return _merge_over_split(offers, slots, whole, first, second)


@small_kernel
def _merge(offers: Offers, state: Ints, slots: Ints) -> float:
    slot = _any_full_slot(state, slots)
    other, whole = _slot_like(offers, state, slots, slot), _offer(offers, state, slots[slot])
    if other < 0 or _slot_of(slots, whole) >= 0:
        return 0.0
    ratio = 1 / _merge_over_split(offers, slots, whole, slots[slot], slots[other])
    slots[slot], slots[other] = whole, -1
    return ratio


@small_kernel
def _slot_like(offers: Offers, state: Ints, slots: Ints, slot: int) -> int:
    """Another full slot, drawn by its term's likeness to this one's, or -1."""
    left = _uniform(state) * _likeness_to(offers, slots, slots[slot])
    for other in range(len(slots)):
        if other != slot and slots[other] >= 0:
            left -= offers.likeness[slots[slot], slots[other]]
            if left < 0:
                return other
    return -1


@kernel
def _swap_two(
    near: Approximation, wide: Offers, factor: Factor, state: Ints, slots: Ints, weights: Floats
) -> None:
    """Swap a term, and draw its correlated partner afresh from all the terms that could be one.

    Two SNPs can together mark the same haplotype as two others, though no one marks another.
    """
    slot = _any_full_slot(state, slots)
    other, old = _slot_like(wide, state, slots, slot), slots[slot]
    new, partner = _offer(wide, state, old), slots[other]
    slots[other] = -1
    if other >= 0 and wide.likeness[old, partner] > PARTNERS and _slot_of(slots, new) < 0:
        totals, reference = np.zeros(2), np.nan
        for turn in range(2):
            slots[slot] = term = new if turn else old
            criterion_of_model(near, factor, slots)
            width, others = _width(near, slots), _likeness_to(wide, slots, term)
            for each in range(-1 + turn, len(weights)):
                second = partner if each < 0 else each  # the model as it stands sets the scale
                alike = wide.likeness[term, second]
                if alike > PARTNERS and _slot_of(slots, second) < 0 and width < len(factor.columns):
                    slots[other] = second
                    wider = append_term(near, factor, width, second)
                    criterion = criterion_of_factor(near, factor, wider, slots)
                    slots[other] = -1
                    if each < 0:
                        reference = criterion
                    else:
                        totals[turn] += (
                            np.exp((reference - criterion) / 2) * alike / (others + alike)
                        )
                weights[each] = totals[turn]
        slots[slot] = old
        if _uniform(state) * totals[0] * _chance(wide, old, new) < totals[1] * _chance(
            wide, new, old
        ):
            slots[slot], partner = new, first_above(weights, _uniform(state) * totals[1])
    slots[other] = partner


@small_kernel
def _width(near: Approximation, slots: Ints) -> int:
    width = 0
    for term in slots:
        if term >= 0:
            width += near.starts[term + 1] - near.starts[term]
    return width


@small_kernel
def _likeness_to(offers: Offers, slots: Ints, term: int) -> float:
    total = 1e-300
    for other in slots:
        if other >= 0 and other != term:
            total += offers.likeness[term, other]
    return total


@small_kernel
def _merge_over_split(offers: Offers, slots: Ints, whole: int, first: int, second: int) -> float:
    """The chance that two of these terms merge into `whole`, over that of the reverse."""
    size = _size(slots)
    merge = _chance(offers, first, whole) / _likeness_to(offers, slots, first)
    merge += _chance(offers, second, whole) / _likeness_to(offers, slots, second)
    merge *= offers.likeness[first, second] / size
    return merge / (2 * _chance(offers, whole, first) * _chance(offers, whole, second) / (size - 1))
