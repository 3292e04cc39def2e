"""The quadratic model of a penalised fit: a Gram matrix that may be a few steps old."""

from collections.abc import Callable

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.coordinates import combine, descend, project
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import inverse_root, mirrored
from glmselect.numerics.sizes import CACHE, spans
from glmselect.numerics.tiles import inner_products

SWEEPS = 25  # of coordinate descent, after which a Newton step on the active set is cheaper


class Quadratic:
    """Z'WZ for a growing set of columns, less what the unpenalised base columns explain."""

    def __init__(self, regression: Regression, state: State, dtype: np.dtype[np.floating]) -> None:
        self.total = float(state.weight.sum())
        self.weight, self._base = state.weight / self.total, regression.base
        self._root = inverse_root(self._weighted(self._base) @ self._base.T)
        self._explained = np.empty((len(self._base), 0))
        self._gram, self.size = np.empty((0, 0), dtype), 0

    def _weighted(self, columns: Floats) -> Floats:
        return columns * self.weight.astype(columns.dtype)

    def drift(self, weight: Floats) -> float:
        """How far the rows' weights have moved, as a share of them all."""
        return float(np.abs(weight / weight.sum() - self.weight).sum())

    def extend(self, rows: Floats, slots: Ints) -> None:
        """Cover the columns `rows[slots]`, of which the first are covered already."""
        old, size = self.size, len(slots)
        if size > len(self._gram):
            room = np.empty((size + size // 4 + 16,) * 2, self._gram.dtype)
            room[:old, :old] = self._gram[:old, :old]
            self._gram = room
        block, explained = self._products(rows, slots)
        self._explained = np.hstack([self._explained, self._root @ explained])
        block -= self._explained[:, old:].T @ self._explained
        # Rounding must not make a column that the base explains look like a bargain.
        places = np.arange(size - old), np.arange(old, size)
        block[places] += 10 * np.finfo(rows.dtype).eps * np.square(self._explained[:, old:]).sum(0)
        self._gram[old:size, :size], self._gram[:old, old:size] = block, block[:, :old].T
        self.size = size

    def _products(self, rows: Floats, slots: Ints) -> tuple[Floats, Floats]:
        """The new columns' weighted products with all the columns, and the base's with them."""
        old, size = self.size, len(slots)
        block, explained = np.zeros((size - old, size)), np.zeros((len(self._base), size - old))
        step, own = max(1024, CACHE // size // 16 * 16), np.zeros((size - old,) * 2)
        for start in range(0, len(self.weight), step):
            part = slice(start, start + step)
            root = np.sqrt(self.weight[part]).astype(rows.dtype)
            new = rows[slots[old:], part]
            new *= root
            inner_products(new, new, np.arange(len(new)), own, True)
            explained += (self._base[:, part] * root).astype(rows.dtype) @ new.T
        block[:, old:] = mirrored(own)
        if old:
            inner_products(self._weighted(rows[slots[old:]]), rows, slots[:old], block, False)
        return block, explained

    def step(
        self,
        total: float,
        base_gradient: Floats,
        gradient: Floats,
        coef: Floats,
        penalty: tuple[Floats, Floats],
        tolerance: float,
    ) -> tuple[Floats, Floats, Floats, float]:
        """The model's minimum, when the rows' weights add up to `total`.

        Returns the change of the base coefficients, the new `coef`, the gradient that is expected
        there, and the expected fall of the objective.
        """
        along = self._root @ base_gradient / total
        left, new = gradient / total - along @ self._explained, coef.copy()
        slopes, ridges = penalty[0] / total, penalty[1] / total
        fall = 0.5 * along @ along
        for _ in range(50):
            more, done = descend(self._gram, left, new, slopes, ridges, tolerance / total, SWEEPS)
            fall += more
            if done:
                break
            fall += self._newton(left, new, slopes, ridges)
        change = (along - self._explained @ (new - coef)) @ self._root
        return change, new, left * total, float(fall * total)

    def _newton(self, gradient: Floats, coef: Floats, slopes: Floats, ridges: Floats) -> float:
        """Move the non-zero coefficients to their joint minimum, or until one reaches zero."""
        from scipy.linalg import cho_factor, cho_solve

        active = np.flatnonzero(coef)
        b, hessian = coef[active], self._gram.take(active, axis=0).take(active, axis=1)
        pull = gradient[active] - slopes[active] * np.sign(b) - ridges[active] * b
        diagonal = np.diag_indices(len(b))
        hessian[diagonal] += ridges[active].astype(hessian.dtype)
        padded = hessian.copy()
        padded[diagonal] += 100 * np.finfo(hessian.dtype).eps
        try:
            factor = cho_factor(padded.T, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:  # by rounding; coordinate descent goes on alone
            return 0.0
        change = cho_solve(factor, pull.astype(hessian.dtype), check_finite=False).astype(float)
        crossing = (change * b < 0) & (slopes[active] > 0)
        # Either all stop when the first reaches zero, or each stops there on its own.
        stopped = change * np.min(-b[crossing] / change[crossing], initial=1.0)
        options = [
            np.where(crossing & (abs(c) > abs(b)), -b, c) for c in (change, change / 4, stopped)
        ]
        bends, places = np.empty((len(options), len(b))), np.arange(len(b))
        for each, bend in zip(options, bends):
            project(hessian, places, each, bend)
        falls = [float(each @ (pull - 0.5 * bend)) for each, bend in zip(options, bends)]
        fall, change = max(falls), options[int(np.argmax(falls))]
        if not fall > 0:
            return 0.0
        coef[active] += change
        combine(self._gram, active, -change, gradient)
        return fall


class CoupledQuadratic(Quadratic):
    """The same for a coupled likelihood, whose information is not a weight for each row."""

    def __init__(self, regression: Regression, state: State, dtype: np.dtype[np.floating]) -> None:
        self._times: Callable[[Floats], Floats] = regression.information_times(state)
        super().__init__(regression, state, dtype)

    def _weighted(self, columns: Floats) -> Floats:
        return np.divide(self._times(columns), self.total, dtype=columns.dtype)

    def _products(self, rows: Floats, slots: Ints) -> tuple[Floats, Floats]:
        old, new = self.size, slots[self.size :]
        block, own = np.zeros((len(new), len(slots))), np.zeros((len(new), len(new)))
        weighted = np.empty((len(new), rows.shape[1]), rows.dtype)
        for span in spans(len(new), rows.shape[1], CACHE // 4, least=4):
            weighted[span] = self._weighted(rows[new[span]])
        inner_products(weighted, rows, new, own, True)
        inner_products(weighted, rows, slots[:old], block, False)
        block[:, old:] = mirrored(own)
        return block, self._base.astype(rows.dtype) @ weighted.T


def quadratic_at(regression: Regression, state: State, dtype: np.dtype[np.floating]) -> Quadratic:
    family = regression.family
    # A mixture's likelihood need not be concave, so there Fisher's weights are the safer guide.
    exact = family.coupled and not family.has_intercept
    return (CoupledQuadratic if exact else Quadratic)(regression, state, dtype)
