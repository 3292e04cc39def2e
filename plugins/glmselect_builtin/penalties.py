"""The information criteria, and thresholds learnt from permutations."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import lgamma, log
from statistics import NormalDist

import numpy as np

from glmselect.plugin import Floats, InputError, Ints, Null, Penalty, Size, Space, option


@dataclass(frozen=True)
class AIC(Penalty):
    """Akaike's criterion: 2 a column. It aims at prediction, and lets in much noise."""

    name = "aic"

    def cost(self, size: Size, space: Space) -> float:
        return 2.0 * size.columns


@dataclass(frozen=True)
class BIC(Penalty):
    """Schwarz's criterion: log n a column. Right for a handful of candidates."""

    name = "bic"

    def cost(self, size: Size, space: Space) -> float:
        return size.columns * log(space.n)


def _rarity(candidates: int, expected: float) -> float:
    """Twice the log prior odds against one term. With few candidates there are none."""
    return 2 * log(max(candidates / expected - 1, 1))


@dataclass(frozen=True)
class _Modified(Penalty):
    mains: float = option(2.2, "The number of main effects expected in advance", above=0)
    pairs: float = option(2.2, "The number of interactions expected in advance", above=0)

    def rarity(self, size: Size, space: Space) -> float:
        mains, pairs = _rarity(space.mains, self.mains), _rarity(space.pairs, self.pairs)
        return size.mains * mains + size.pairs * pairs


@dataclass(frozen=True)
class MBIC(_Modified):
    """Modified BIC: each term also pays for the number of candidates that it was chosen from."""

    name = "mbic"

    alpha: float | None = option(
        None, "Set both expectations so that noise is selected at most this often", above=0, below=1
    )

    def cost(self, size: Size, space: Space) -> float:
        if self.alpha is None:
            return size.columns * log(space.n) + self.rarity(size, space)
        # Bonferroni's bound, with the error rate shared equally between main effects and pairs.
        share = self.alpha / 2 if space.pairs else self.alpha
        mains, pairs = bonferroni(share, space.mains), bonferroni(share, space.pairs)
        return _Thresholds(mains, pairs).cost(size, space)


@dataclass(frozen=True)
class GuardedMBIC(_Modified):
    """Like mbic, but with few rows no term costs less than Bonferroni's threshold."""

    name = "guarded_mbic"

    alpha: float = option(0.05, "How often noise may be selected, at most", above=0, below=1)

    def cost(self, size: Size, space: Space) -> float:
        share, least = self.alpha / 2 if space.pairs else self.alpha, log(space.n)
        mains, pairs = (
            max(least + _rarity(count, expected), bonferroni(share, count))
            for count, expected in ((space.mains, self.mains), (space.pairs, self.pairs))
        )
        return _Thresholds(mains, pairs).cost(size, space) * float(crowding(size.columns, space))


def crowding(columns: Ints | int, space: Space) -> Floats:
    """What multiplies a cost, as each column leaves one row fewer to judge the next by."""
    free = max(space.n - 2.5, 1.0)
    return free / np.maximum(free - (columns - 1) / 2, free / 4)


@lru_cache
def bonferroni(alpha: float, tests: int) -> float:
    """The chi-square that any of so many tests of one degree of freedom passes this often."""
    return NormalDist().inv_cdf(alpha / 2 / max(tests, 1)) ** 2


@dataclass(frozen=True)
class MBIC2(_Modified):
    """Like mbic, but later terms cost less, which controls the false discovery rate."""

    name = "mbic2"

    def cost(self, size: Size, space: Space) -> float:
        return size.columns * log(space.n) + self.rarity(size, space) - _refund(size)


def _refund(size: Size) -> float:
    return 2 * (lgamma(size.mains + 1) + lgamma(size.pairs + 1))


@dataclass(frozen=True)
class MAIC(_Modified):
    """Modified AIC: like mbic, but its strictness does not grow with the sample size."""

    name = "maic"

    mains: float = option(0.5, "The constant for main effects; larger is more liberal", above=0)
    pairs: float = option(0.5, "The constant for interactions; larger is more liberal", above=0)

    def cost(self, size: Size, space: Space) -> float:
        return 2 * size.columns + self.rarity(size, space)


@dataclass(frozen=True)
class MAIC2(MAIC):
    """Like maic, but later terms cost less, which controls the false discovery rate."""

    name = "maic2"

    def cost(self, size: Size, space: Space) -> float:
        return super().cost(size, space) - _refund(size)


@dataclass(frozen=True)
class EBIC(Penalty):
    """Extended BIC: a model also pays for the number of models of its size."""

    name = "ebic"

    gamma: float = option(1.0, "The weight of that payment; 0 gives bic", above=-1e-300)

    def cost(self, size: Size, space: Space) -> float:
        models = _log_choose(space.mains, size.mains) + _log_choose(space.pairs, size.pairs)
        return size.columns * log(space.n) + 2 * self.gamma * models


def _log_choose(n: int, k: int) -> float:
    return sum(log(max(n - i, 1) / (i + 1)) for i in range(k))


@dataclass(frozen=True)
class _Thresholds(Penalty):
    """A term must gain its kind's threshold, and log n for each column after its first."""

    name = "thresholds"

    mains: float = 0.0
    pairs: float = 0.0

    def cost(self, size: Size, space: Space) -> float:
        extra = size.columns - size.mains - size.pairs
        return size.mains * self.mains + size.pairs * self.pairs + extra * log(space.n)


@dataclass(frozen=True)
class Permutation(Penalty):
    """Thresholds that shuffled data passes at a chosen rate. Sharper than mbic on dense maps."""

    name = "permutation"

    alpha: float = option(0.05, "How often noise may be selected", above=0, below=1)
    permutations: int = option(1000, "How many times to shuffle", above=0)
    mains: float | None = option(None, "The threshold of a main effect, if already known")
    pairs: float | None = option(None, "The threshold of an interaction, if already known")

    def calibrated(self, space: Space, null: Null) -> Penalty:
        if self.mains is not None and (self.pairs is not None or not space.pairs):
            return self
        kinds = 2 if space.pairs else 1
        allowed = int(self.alpha * (self.permutations + 1) / kinds)
        if allowed < 1:
            needed = int(np.ceil(kinds / self.alpha))
            raise InputError(f"An alpha of {self.alpha:g} needs at least {needed} permutations.")
        mains, pairs = np.sort(null(self.permutations), axis=0)[-allowed].round(4).tolist()
        return replace(self, mains=mains, pairs=pairs)

    def cost(self, size: Size, space: Space) -> float:
        if self.mains is None:
            raise InputError("The permutation penalty is only available in a selection.")
        return _Thresholds(self.mains, self.pairs or 0.0).cost(size, space)
