"""Score tests of every column of a design at one fit: what each move is expected to gain.

With U = z'(y - mu) and V = z'Wz less the part that the model explains, adding column z gains
about U^2 / V of deviance. For least squares that is exact, and so are the swaps.
"""

from functools import cached_property

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics import kernels
from glmselect.numerics.irls import Design
from glmselect.numerics.jit import kernel
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.tiles import aligned

#: V is a difference, so it is trusted down to a larger share than a Cholesky pivot is.
ALIASED = 1e-9
BLOCK = 16  # columns at a time, so that they stay in the fastest cache


def column_products(design: Design, weights: Floats, *vectors: Floats) -> Floats:
    """For each column z, a column of results: weights . z^2, then each vector . z."""
    count = 1 + sum(map(len, vectors))
    room = aligned((count + BLOCK, len(weights)), np.float64)
    out = np.empty((count, len(design.factors)))
    np.concatenate([weights[None], *vectors], out=room[:count])
    kernels.column_products(*design, room[:count], room[count:], out)
    return out


@kernel
def score_gains(
    score: Floats, squares: Floats, explained: Floats, aliased: float
) -> tuple[Floats, Floats]:
    """U^2 / V and V, where `explained` holds each column's coordinates in the model's space."""
    gain, variance = np.zeros(len(score)), np.zeros(len(score))
    for row in range(len(explained)):
        for j in range(len(score)):
            variance[j] += explained[row, j] * explained[row, j]
    for j in range(len(score)):
        left = squares[j] - variance[j]
        variance[j] = np.inf if left <= aliased * squares[j] else left
        gain[j] = score[j] * score[j] / variance[j]
    return gain, variance


class Screen:
    """Every column's score test at one model's fit.

    `information` is the model's X'WX, and `products` holds z'Wz, U and X'Wz for every column z.
    """

    def __init__(
        self, design: Design, coef: Floats, weight: Floats, information: Floats, products: Floats
    ) -> None:
        self.design, self.coef, self.weight = design, coef, weight
        self._root = inverse_root(information)
        self._explained = self._root @ products[2:]
        self.score = products[1]
        self.gain, self.variance = score_gains(self.score, products[0], self._explained, ALIASED)

    @property
    def separated(self) -> bool:
        """Whether the model fits so many rows perfectly that most have no weight left."""
        return bool(np.count_nonzero(self.weight < 1e-6 * self.weight.max()) > len(self.weight) / 2)

    def one_step(self, columns: Ints | slice) -> Floats:
        """The coefficients after one Newton step, with each of these columns added last."""
        added = self.score[columns] / self.variance[columns]
        others = self.coef - (self._explained[:, columns] * added).T @ self._root
        return np.concatenate([others, added[:, None]], axis=1)

    def joint_gains(self, groups: Ints) -> Floats:
        """The gain from adding each row of `groups`, several columns at once."""
        gains = np.empty(len(groups))
        step = max(1, (1 << 20) // (groups.shape[1] * len(self.weight)))
        for start in range(0, len(groups), step):
            some = groups[start : start + step]
            z, explained = self.design.columns(some), self._explained.T[some]
            squares = (z * self.weight) @ z.mT
            scale = 1 / np.sqrt(np.maximum(np.einsum("gii->gi", squares), 1e-300))
            variance = (squares - explained @ explained.mT) * scale[:, None] * scale[:, :, None]
            sizes, directions = np.linalg.eigh(variance)
            along = np.einsum("gij,gi->gj", directions, self.score[some] * scale)
            gains[start : start + step] = (along**2 / np.where(sizes > ALIASED, sizes, np.inf)).sum(
                1
            )
        return gains

    @cached_property
    def _errors(self) -> Floats:
        errors = np.sqrt(np.einsum("ij,ij->j", self._root, self._root))
        return np.where(errors > 0, errors, np.inf)

    @cached_property
    def wald(self) -> Floats:
        """The signed root of the deviance that dropping each of the model's columns would lose."""
        return self.coef / self._errors

    def swaps(self, first: int) -> tuple[Floats, Floats]:
        """Each column's gain in place of each of the model's columns from `first` on.

        Also returns the share of the newcomer's variance that the leaver does not explain.
        """
        overlap = (self._root[:, first:] / self._errors[first:]).T @ self._explained
        score = overlap * self.wald[first:, None]
        score += self.score
        variance = overlap * overlap
        variance += self.variance
        with np.errstate(invalid="ignore"):
            return score * score / variance, np.fmin(self.variance / variance, 1.0)
