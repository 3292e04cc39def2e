"""The hidden Markov model of the genotypes along one chromosome."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints

ERROR_RATE = 1e-4
#: Each call of two states, with the parents swapped.
SWAPPED = np.array([0, 2, 1, 3])


class Chain:
    """Genotype probabilities, given all the calls on the chromosome, for every individual.

    A call is a bit mask of the genotypes that it allows, and 0 if it is missing. `calls` is
    markers x individuals, and `switches` holds the recombination fraction of each interval.

    On the X of sib-mated lines, two thirds come from the first cross's mother. `reciprocal` then
    says whose mother was of the second parent.
    """

    def __init__(
        self, calls: NDArray[Any], switches: Floats, states: int, reciprocal: Flags | None = None
    ) -> None:
        prior = np.array((0.25, 0.5, 0.25) if states == 3 else (0.5, 0.5))
        if reciprocal is not None:
            prior, calls = np.array([2, 1]) / 3, np.where(reciprocal, SWAPPED[calls], calls)
        # Markers at one position may still disagree, so no interval rules recombination out.
        self._transitions = _transitions(np.maximum(switches, 1e-14), prior)
        self._filtered = _emissions(states)[calls]
        self._predicted = np.empty_like(self._filtered)
        self._predicted[0] = prior
        for marker, belief in enumerate(self._filtered):
            if marker:
                self._predicted[marker] = self._filtered[marker - 1] @ self._transitions[marker - 1]
            belief *= self._predicted[marker]
            belief /= belief @ np.ones((states, 1))
        self._smoothed = smoothed = self._filtered.copy()
        for marker in reversed(range(len(calls) - 1)):
            smoothed[marker] = self._step_back(marker, smoothed[marker + 1])
        #: Markers x individuals x genotypes.
        self.probabilities = smoothed
        if reciprocal is not None:
            self.probabilities = np.where(reciprocal[:, None], smoothed[..., ::-1], smoothed)

    def _step_back(self, marker: int, mass: Floats) -> Floats:
        """Carry mass over the next marker's genotypes back to this marker's."""
        return self._filtered[marker] * (
            (mass / self._predicted[marker + 1]) @ self._transitions[marker].T
        )

    def covariance(self, first: Ints, first_scores: Floats, last: int, scores: Floats) -> Floats:
        """Each individual's covariance between a score at marker `last` and at earlier markers."""
        at_last = self._smoothed[last]  # swapping two states at both markers changes no covariance
        mass = at_last * (scores - (at_last @ scores)[:, None])
        result = np.empty((len(first), len(mass)))
        for marker in reversed(range(first.min(), last)):
            mass = self._step_back(marker, mass)
            here = first == marker
            result[here] = first_scores[here] @ mass.T
        return result


def _transitions(r: Floats, prior: Floats) -> Floats:
    if len(prior) == 2:
        away, back = r / (2 * prior[:, None])
        return np.array([[1 - away, away], [back, 1 - back]]).transpose(2, 0, 1)
    s = 1 - r
    rows = [[s * s, 2 * r * s, r * r], [r * s, s * s + r * r, r * s], [r * r, 2 * r * s, s * s]]
    return np.array(rows).transpose(2, 0, 1)


def _emissions(states: int) -> Floats:
    """The chance of each call (a row) from each true genotype (a column)."""
    allowed = (np.arange(1 << states)[:, None] >> np.arange(states)) & 1
    count = allowed.sum(axis=1, keepdims=True)
    right = 1 - ERROR_RATE * (states - count) / (states - 1)
    wrong = ERROR_RATE * count / (states - 1)
    return np.where(count == 0, 1.0, np.where(allowed, right, wrong))
