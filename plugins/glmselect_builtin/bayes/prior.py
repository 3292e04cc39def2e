"""The default penalty: a prior that learns how many effects there are, and how large."""

from dataclasses import dataclass
from functools import lru_cache
from math import lgamma, log

import numpy as np

from glmselect.plugin import Floats, Ints, Prior, Size, Space, option
from glmselect_builtin.penalties import bonferroni, crowding

#: A real column's expected statistic is inverse gamma, with this shape and scale.
SHAPE, SCALE = 2.0, 45.0
#: The odds on each further term, before the data.
FURTHER = 0.8


@dataclass(frozen=True)
class Bayes(Prior):
    """A prior that learns the number and size of effects, and favours pairs among known loci."""

    name = "bayes"

    alpha: float = option(0.05, "About how often pure noise gives a finding", above=0, below=1)

    def cost(self, size: Size, space: Space) -> float:
        if not size.columns:
            return 0.0
        # A lone main effect needs Bonferroni's threshold, and the prior of the rest follows.
        cost = _of_first(self.alpha, space) + _rarity(size, space) - _rarity(Size(1, 0, 1), space)
        return cost * float(crowding(size.columns, space))

    def evidence(self, statistic: Floats, columns: Ints, space: Space) -> Floats:
        """The test-based Bayes factor, for normal effects that share an unknown variance."""
        shape = SHAPE + columns / 2
        # Below its mean under noise, a statistic would call for a negative variance.
        half = np.maximum(statistic, columns) / 2
        log_gammas = _log_gammas(1 << int(columns.max()).bit_length())[columns]
        occam = shape * np.log(SCALE + half) - log_gammas - SHAPE * log(SCALE)
        return statistic - 2 * occam * crowding(columns, space)

    def pair_costs(self, counts: tuple[int, int, int]) -> tuple[float, float, float]:
        """Equal shares go to all pairs, to those that lack one main effect, and to those that lack
        none. A kind that has no pairs gets no share.
        """
        shares = 1 + (counts[0] > 0) + (counts[1] > 0)
        odds = [1 + (sum(counts) / count if count else 0.0) for count in counts[:2]]
        none, one, both = (-2 * log(each / shares) for each in (*odds, 1.0))
        return none, one, both


@lru_cache
def _log_gammas(count: int) -> Floats:
    return np.array([lgamma(SHAPE + columns / 2) - lgamma(SHAPE) for columns in range(count)])


@lru_cache
def _of_first(alpha: float, space: Space) -> float:
    needed = bonferroni(alpha / 2 if space.pairs else alpha, space.mains)
    return float(Bayes().evidence(np.array(needed), np.array(1), space))


def _rarity(size: Size, space: Space) -> float:
    """Minus twice the log prior of one model of this size, but for a constant.

    The number of main effects is geometric. That of pairs is negative binomial, and grows slowly
    with it. So each term that is found makes another of its kind likelier.
    """
    mains, pairs = size.mains, size.pairs
    log_prior = mains * log(FURTHER / max(space.mains, 1)) + lgamma(mains + 1)
    if pairs:
        expected = 1 + log(1 + mains)
        log_prior += (
            pairs * log(FURTHER / space.pairs) + lgamma(expected + pairs) - lgamma(expected)
        )
    return -2 * log_prior
