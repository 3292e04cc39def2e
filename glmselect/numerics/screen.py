"""Score tests of every column of a design at one fit: what each move is expected to gain.

With U = z'(y - mu) and V = z'Wz less the part that the model explains, adding column z gains
about U^2 / V of deviance. For least squares that is exact, and so are the swaps. A block of
several columns gains U'V^-1 U.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics import kernels
from glmselect.numerics.blocks import joint_gains
from glmselect.numerics.irls import Design
from glmselect.numerics.jit import kernel
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.sizes import BATCH, spans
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


class WideBlocks(NamedTuple):
    """The blocks of one width above 1."""

    #: Their places among all the blocks.
    places: Ints
    #: Blocks x width: their columns.
    columns: Ints

    def squares(self, design: Design, weight: Floats) -> Floats:
        """Z'WZ for each block."""
        count, width = self.columns.shape
        result = np.empty((count, width, width))
        for span in spans(count, width * len(weight), BATCH):
            z = design.columns(self.columns[span])
            z *= np.sqrt(weight)
            result[span] = z @ z.mT
        return result


class Swaps(NamedTuple):
    """Arrays are leavers x blocks: each of the model's terms, and what could take its place."""

    #: The deviance that each leaver's removal is expected to lose: Wald's test.
    losses: Floats
    #: What each block gains once the leaver has gone.
    gains: Floats
    #: The share of the block's variance that the leaver does not explain.
    distinct: Floats


class Screen:
    """Every block's score test at one model's fit. Blocks begin at the columns `starts`.

    `information` is the model's X'WX, and `products` holds z'Wz, U and X'Wz for every column z.
    `wide` pairs the blocks of each width above 1 with their Z'WZ.
    """

    def __init__(
        self,
        coef: Floats,
        weight: Floats,
        information: Floats,
        products: Floats,
        starts: Ints,
        wide: Sequence[tuple[WideBlocks, Floats]],
    ) -> None:
        self._coef, self._weight, self._starts = coef, weight, starts
        self._root = inverse_root(information)
        self._explained = self._root @ products[2:]
        self._score = products[1]
        gains, self._variance = score_gains(self._score, products[0], self._explained, ALIASED)
        #: Each block's expected gain, and -1 if it adds nothing to the model.
        self.gains = np.where(self._variance < np.inf, gains, -1.0)
        #: Each block's gain by another test, which sees a maximum that the scores do not lead to.
        self.rival_gains: Floats | None = None
        self._wide = []
        if wide:
            self.gains = np.maximum.reduceat(self.gains, starts)
        for blocks, squares in wide:
            explained = self._explained.T[blocks.columns]
            variance = squares - explained @ explained.mT
            self._wide.append((blocks, squares, variance))
            joint = joint_gains(self._score[blocks.columns], variance, squares, ALIASED)
            self.gains[blocks.places] = np.where(self.gains[blocks.places] < 0, -1.0, joint)

    @property
    def separated(self) -> bool:
        """Whether the model fits so many rows perfectly that most have no weight left."""
        weight = self._weight
        return bool(np.count_nonzero(weight < 1e-6 * weight.max()) > len(weight) / 2)

    def shifts(self, largest: Floats) -> Floats:
        """How far one Newton step for each block could move a row, given its columns' extremes."""
        shifts = np.abs(self._score) / self._variance * largest
        return np.maximum.reduceat(shifts, self._starts) if self._wide else shifts

    def one_step(self, column: int) -> Floats:
        """The coefficients after one Newton step, with this column added last."""
        coef = np.empty(len(self._coef) + 1)
        coef[-1] = added = self._score.item(column) / self._variance.item(column)
        coef[:-1] = self._coef - added * (self._explained[:, column] @ self._root)
        return coef

    def swaps(self, widths: Sequence[int]) -> Swaps:
        """Each block in place of each of the model's last terms, which have these widths."""
        first, begins = len(self._coef) - sum(widths), np.cumsum(widths) - widths
        leaving, narrow = self._root[:, first:], len(widths) == sum(widths)
        # Each leaver's coefficients are made uncorrelated, and of unit variance.
        whitener: Floats
        if narrow:
            errors = np.sqrt(np.einsum("ij,ij->j", leaving, leaving))
            whitener = np.diag(1 / np.where(errors > 0, errors, np.inf))
        else:
            owner = np.repeat(np.arange(len(widths)), widths)
            whitener = inverse_root(np.where(owner == owner[:, None], leaving.T @ leaving, 0.0))
        wald, overlap = whitener @ self._coef[first:], whitener @ leaving.T @ self._explained
        losses, score, variance = wald * wald, overlap * wald[:, None], overlap * overlap
        if not narrow:
            losses, score, variance = (
                np.add.reduceat(x, begins) for x in (losses, score, variance)
            )
        score += self._score
        variance += self._variance
        with np.errstate(invalid="ignore"):
            gains, distinct = score * score / variance, np.fmin(self._variance / variance, 1.0)
        if self._wide:
            gains = gains[:, self._starts]
            distinct = np.minimum.reduceat(distinct, self._starts, axis=1)
        for blocks, squares, left in self._wide:
            for leaver, own in enumerate(np.split(overlap, begins[1:])):
                shared = own.T[blocks.columns]
                gains[leaver, blocks.places] = joint_gains(
                    score[leaver, blocks.columns], left + shared @ shared.mT, squares, ALIASED
                )
        return Swaps(losses, gains, distinct)
