"""The moves of the chain. A model is a row of slots, each holding a term's place or -1.

In a sweep the model's terms are dealt into the slots, and each slot in turn is offered another
term, or none. Between sweeps come moves of several terms, which one at a time would be too
unlikely: a locus shifts in all its terms, a pair comes or goes with its main effects, a term splits
in two, two merge, or two are swapped.
"""

import numpy as np

from glmselect.plugin import (
    Approximation,
    Factor,
    Floats,
    Ints,
    append_term,
    criterion_of_factor,
    criterion_of_model,
    drop_first_column,
    first_above,
    kernel,
    small_kernel,
)
from glmselect_builtin.bayes.offers import (
    Offers,
    accepts,
    chance,
    offer,
    uniform,
)

#: The chance that the offer to a full slot is to empty it.
TO_EMPTY = 0.3
#: The splits or merges that are tried between sweeps, the shifts, and the moves of a pair with
#: its main effects.
SPLITS, SHIFTS, PAIRINGS = 2, 12, 3
#: The likeness that two terms must have to be swapped together.
PARTNERS = 0.04


@small_kernel
def redraw_slots(
    near: Approximation, offers: Offers, factor: Factor, state: Ints, slots: Ints
) -> float:
    """Each slot's term leaves the factor at its front, and what takes its place joins the end."""
    for slot in range(1, len(slots)):
        other = int(uniform(state) * (slot + 1))
        slots[slot], slots[other] = slots[other], slots[slot]
    criterion, size = criterion_of_model(near, factor, slots), size_of(slots)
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
        offered = -1 if term >= 0 and uniform(state) < TO_EMPTY else offer(offers, state, term)
        if offered < 0 or _slot_of(slots, offered) < 0:
            if offered < 0:
                ratio = chance(offers, -1, term) * vacant / TO_EMPTY
            elif term < 0:
                ratio = TO_EMPTY / (chance(offers, -1, offered) * vacant)
            else:
                ratio = chance(offers, offered, term) / chance(offers, term, offered)
            slots[slot] = offered
            wider = width if offered < 0 else append_term(near, factor, width, offered)
            proposed = criterion_of_factor(near, factor, wider, slots)
            if accepts(state, proposed - criterion, ratio):
                term, criterion = offered, proposed
            slots[slot] = term
        if term >= 0:
            width, size = append_term(near, factor, width, term), size + 1
    return criterion


@small_kernel
def move_together(
    near: Approximation,
    offers: Offers,
    factor: Factor,
    state: Ints,
    slots: Ints,
    trial: Ints,
    criterion: float,
) -> float:
    """`criterion` is the model's, or NaN if that is not known yet."""
    moves = SPLITS + (SHIFTS + PAIRINGS) * (len(offers.term_of) > 0)
    for _ in range(moves):
        for slot in range(len(slots)):
            trial[slot] = slots[slot]
        kind = uniform(state) * moves
        if kind >= SPLITS + SHIFTS + PAIRINGS / 2:
            ratio = _add_with_parents(near, offers, state, trial)
        elif not size_of(slots):
            ratio = 0.0
        elif kind >= SPLITS + SHIFTS:
            ratio = _remove_with_parents(near, offers, state, trial)
        elif kind >= SPLITS:
            ratio = _shift(near, offers, state, trial)
        elif kind < SPLITS / 2:
            ratio = _split(offers, state, trial)
        else:
            ratio = _merge(offers, state, trial)
        if ratio > 0:
            if np.isnan(criterion):
                criterion = criterion_of_model(near, factor, slots)
            proposed = criterion_of_model(near, factor, trial)
            if accepts(state, proposed - criterion, ratio):
                criterion = proposed
                for slot in range(len(slots)):
                    slots[slot] = trial[slot]
    return criterion


@small_kernel
def _shift(near: Approximation, offers: Offers, state: Ints, slots: Ints) -> float:
    """Move a main effect together with its pairs. Like the moves below, it changes `slots`, and
    returns the ratio for `accepts`, which is 0 if the move cannot be made.
    """
    main = slots[_any_full_slot(state, slots)]
    offered = offer(offers, state, main)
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
    return chance(offers, offered, main) / chance(offers, main, offered) if moved > 1 else 0.0


@small_kernel
def _add_with_parents(near: Approximation, offers: Offers, state: Ints, slots: Ints) -> float:
    """Add a pair and the main effects that it lacks, if it lacks any."""
    pair, size = offer(offers, state, -1), size_of(slots)
    if near.variables[pair, 0] < 0 or _slot_of(slots, pair) >= 0 or size + 2 > len(slots):
        return 0.0
    slots[_slot_of(slots, -1)] = pair
    for parent in near.parents[pair]:
        if parent >= 0:
            main, empty = offers.term_of[-1, parent], _slot_of(slots, -1)
            if main < 0 or (_slot_of(slots, main) < 0 and empty < 0):
                return 0.0
            if _slot_of(slots, main) < 0:
                slots[empty] = main
    larger = size_of(slots)
    return 1 / (3 * larger * chance(offers, -1, pair)) if larger > size + 1 else 0.0


@small_kernel
def _remove_with_parents(near: Approximation, offers: Offers, state: Ints, slots: Ints) -> float:
    """Remove a pair that has its main effects, with the first of them, the second or both."""
    slot, size, leaving = _any_full_slot(state, slots), size_of(slots), 1 + int(3 * uniform(state))
    pair = slots[slot]
    if near.variables[pair, 0] < 0:
        return 0.0
    slots[slot] = -1
    for side in range(2):
        parent, leaves = near.parents[pair, side], leaving >> side & 1
        if parent >= 0:
            main = offers.term_of[-1, parent]
            if main < 0 or _slot_of(slots, main) < 0:
                return 0.0
            if leaves:
                slots[_slot_of(slots, main)] = -1
        elif leaves:
            return 0.0
    return 3 * size * chance(offers, -1, pair)


@small_kernel
def _split(offers: Offers, state: Ints, slots: Ints) -> float:
    slot, empty = _any_full_slot(state, slots), _slot_of(slots, -1)
    whole = slots[slot]
    first, second = offer(offers, state, whole), offer(offers, state, whole)
    if empty < 0 or first == second or max(_slot_of(slots, first), _slot_of(slots, second)) >= 0:
        return 0.0
    slots[slot], slots[empty] = first, second
    return _merge_over_split(offers, slots, whole, first, second)


@small_kernel
def _merge(offers: Offers, state: Ints, slots: Ints) -> float:
    slot = _any_full_slot(state, slots)
    other, whole = _slot_like(offers, state, slots, slot), offer(offers, state, slots[slot])
    if other < 0 or _slot_of(slots, whole) >= 0:
        return 0.0
    ratio = 1 / _merge_over_split(offers, slots, whole, slots[slot], slots[other])
    slots[slot], slots[other] = whole, -1
    return ratio


@small_kernel
def _merge_over_split(offers: Offers, slots: Ints, whole: int, first: int, second: int) -> float:
    """The chance that two of these terms merge into `whole`, over that of the reverse."""
    size = size_of(slots)
    merge = chance(offers, first, whole) / _likeness_to(offers, slots, first)
    merge += chance(offers, second, whole) / _likeness_to(offers, slots, second)
    merge *= offers.likeness[first, second] / size
    return merge / (2 * chance(offers, whole, first) * chance(offers, whole, second) / (size - 1))


@kernel
def swap_two(
    near: Approximation, wide: Offers, factor: Factor, state: Ints, slots: Ints, weights: Floats
) -> None:
    """Swap a term, and draw its correlated partner afresh from all the terms that could be one.

    Two SNPs can together mark the same haplotype as two others, though no one marks another.
    """
    slot = _any_full_slot(state, slots)
    other, old = _slot_like(wide, state, slots, slot), slots[slot]
    new, partner = offer(wide, state, old), slots[other]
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
        if uniform(state) * totals[0] * chance(wide, old, new) < totals[1] * chance(wide, new, old):
            slots[slot], partner = new, first_above(weights, uniform(state) * totals[1])
    slots[other] = partner


@small_kernel
def _slot_of(slots: Ints, term: int) -> int:
    for slot in range(len(slots)):
        if slots[slot] == term:
            return slot
    return -1


@small_kernel
def size_of(slots: Ints) -> int:
    size = 0
    for term in slots:
        size += term >= 0
    return size


@small_kernel
def _any_full_slot(state: Ints, slots: Ints) -> int:
    while True:
        slot = int(uniform(state) * len(slots))
        if slots[slot] >= 0:
            return slot


@small_kernel
def _slot_like(offers: Offers, state: Ints, slots: Ints, slot: int) -> int:
    """Another full slot, drawn by its term's likeness to this one's, or -1."""
    left = uniform(state) * _likeness_to(offers, slots, slots[slot])
    for other in range(len(slots)):
        if other != slot and slots[other] >= 0:
            left -= offers.likeness[slots[slot], slots[other]]
            if left < 0:
                return other
    return -1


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
