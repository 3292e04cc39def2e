"""Which term is offered in place of another, and whether an offer is accepted."""

from typing import NamedTuple

import numpy as np

from glmselect.plugin import (
    Approximation,
    Floats,
    Ints,
    first_above,
    kernel,
    small_kernel,
)


class Offers(NamedTuple):
    #: For each term, and last for an empty slot: the running sum of each term's chance to follow.
    cumulative: Floats
    #: The terms' squared correlations.
    likeness: Floats
    #: The term of any two variables, or -1. The last row has the main effects.
    term_of: Ints


def likeness_of(near: Approximation) -> Floats:
    firsts = near.starts[:-1]
    return np.square(near.gram if len(firsts) == len(near.gram) else near.gram[firsts][:, firsts])


def terms_by_variables(near: Approximation) -> Ints:
    """It is empty if there are no pairs, as it is then not needed."""
    first, second = near.variables.T
    if first.max(initial=-1) < 0:
        return np.full((0, 0), -1)
    count, places = int(near.variables.max()) + 1, np.arange(len(first))
    term_of = np.full((count + 1, count), -1)
    term_of[first, second] = places
    term_of[second[first >= 0], first[first >= 0]] = places[first >= 0]
    return term_of


def cumulative_chances(likeness: Floats, odds: Floats) -> Floats:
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
def uniform(state: Ints) -> float:
    """Marsaglia's xorshift, scrambled by a product. numpy's generators slow compiling down."""
    x = state[0]
    x ^= x >> np.uint64(12)
    x ^= x << np.uint64(25)
    x ^= x >> np.uint64(27)
    state[0] = x
    return float((x * np.uint64(2685821657736338717)) >> np.uint64(11)) / 2.0**53


@small_kernel
def offer(offers: Offers, state: Ints, term: int) -> int:
    return first_above(offers.cumulative[term], uniform(state))


@small_kernel
def chance(offers: Offers, term: int, offered: int) -> float:
    return offers.cumulative[term, offered] - (
        offers.cumulative[term, offered - 1] if offered else 0
    )


@small_kernel
def accepts(state: Ints, rise: float, ratio: float) -> bool:
    """Metropolis and Hastings's rule. `ratio` is the chance of the move back, over this one's."""
    return rise < 60 and uniform(state) < np.exp(-rise / 2) * ratio
