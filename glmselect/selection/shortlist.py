"""Finding the best of many moves while fitting few of them.

A score test gives each move an expected criterion, and a lower bound that it is unlikely to beat.
Moves are fitted in order of their bounds, until no bound that is left beats what has been found.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.search import TIE
from glmselect.selection.criteria import Criteria
from glmselect.terms import Model

#: A fit may gain more than its score test by this share, as the other coefficients move too,
LEAST_EXCESS = 0.05
#: and by this much more for each unit that it shifts a row's eta.
EXCESS = 0.3
#: The most times its score test that a fit is taken to gain.
MOST_EXCESS = 2.5
#: The most times its test by ranks that a fit under a redescending family is taken to gain.
RIVAL_EXCESS = 1.3
AT_ONCE = 32


def excess_ratio(shifts: Floats) -> Floats:
    """How many times its score test a move may gain, given how far it shifts any row's eta.

    The score test takes the likelihood to be quadratic, which holds less well the further it goes.
    """
    return np.minimum(1 + LEAST_EXCESS + EXCESS * shifts, MOST_EXCESS)


class Wanted(NamedTuple):
    """The `best` few moves and all within `margin` of them, if their criteria are `below` this."""

    best: int = 1
    margin: float = 0.0
    below: float = np.inf

    def limit(self, ranked: list[float] | Floats) -> float:
        """The criterion that a move must reach, if the best moves have these."""
        if len(ranked) < self.best:
            return self.below
        return min(self.below, ranked[self.best - 1] + self.margin)


def fit_shortlist(
    criteria: Criteria,
    expected: Floats,
    bounds: Floats,
    move: Callable[[int], Model],
    near: Model,
    wanted: Wanted,
) -> list[Model]:
    """The wanted models, best first. `move` makes the model at a place in the arrays."""
    rank = min(wanted.best, len(expected)) - 1
    limit = wanted.limit(np.partition(expected, rank) if rank > 0 else [expected.min()])
    found: list[tuple[float, Model]] = []
    while len(places := (bounds < limit + TIE).nonzero()[0]):
        if len(places) > AT_ONCE:
            places = places[np.argpartition(bounds[places], AT_ONCE)[:AT_ONCE]]
        models = [move(place) for place in places.tolist()]
        found = sorted([*found, *zip(criteria.of_all(models, near), models)])
        limit = wanted.limit([value for value, _ in found[: wanted.best]])
        bounds[places] = np.inf
    kept = [model for value, model in found if value < wanted.below and value <= limit]
    return list(dict.fromkeys(kept))
