"""The quadratic model of a penalised fit: a Gram matrix that may be a few steps old."""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.coordinates import descend
from glmselect.numerics.linear import inverse_root, mirrored
from glmselect.numerics.tiles import inner_products

CHUNK_CELLS = 1 << 18
SWEEPS = 60  # of coordinate descent, after which a Newton step on the active set is cheaper


class Quadratic:
    """Z'WZ for a growing set of columns, less what the unpenalised base columns explain."""

    def __init__(self, base: Floats, weight: Floats, dtype: np.dtype[np.floating]) -> None:
        self.total = float(weight.sum())
        self.weight, self._base = weight / self.total, base
        self._root = inverse_root((base * self.weight) @ base.T)
        self._explained = np.empty((len(base), 0))
        self._gram, self.size = np.empty((0, 0), dtype), 0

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
        block, explained = np.zeros((size - old, size)), np.zeros((len(self._base), size - old))
        step, own = max(1024, CHUNK_CELLS // size // 16 * 16), np.zeros((size - old,) * 2)
        for start in range(0, len(self.weight), step):
            part = slice(start, start + step)
            root = np.sqrt(self.weight[part]).astype(rows.dtype)
            new = rows[slots[old:], part]
            new *= root
            inner_products(new, new, np.arange(len(new)), own, True)
            explained += (self._base[:, part] * root).astype(rows.dtype) @ new.T
        block[:, old:] = mirrored(own)
        if old:
            inner_products(
                rows[slots[old:]] * self.weight.astype(rows.dtype), rows, slots[:old], block, False
            )
        self._explained = np.hstack([self._explained, self._root @ explained])
        block -= self._explained[:, old:].T @ self._explained
        # Rounding must not make a column that the base explains look like a bargain.
        places = np.arange(size - old), np.arange(old, size)
        block[places] += 10 * np.finfo(rows.dtype).eps * np.square(self._explained[:, old:]).sum(0)
        self._gram[old:size, :size], self._gram[:old, old:size] = block, block[:, :old].T
        self.size = size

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
        active = np.flatnonzero(coef)
        rows, b = self._gram[active, : self.size].astype(np.float64), coef[active]
        pull = gradient[active] - slopes[active] * np.sign(b) - ridges[active] * b
        hessian = rows[:, active] + np.diag(ridges[active])
        jitter = 100 * np.finfo(self._gram.dtype).eps * np.eye(len(b))
        change = np.linalg.solve(hessian + jitter, pull)
        crossing = (change * b < 0) & (slopes[active] > 0)
        # Either all stop when the first reaches zero, or each stops there on its own.
        stopped = change * np.min(-b[crossing] / change[crossing], initial=1.0)
        options = [
            np.where(crossing & (abs(c) > abs(b)), -b, c) for c in (change, change / 4, stopped)
        ]
        falls = [float(each @ (pull - 0.5 * hessian @ each)) for each in options]
        fall, change = max(falls), options[int(np.argmax(falls))]
        if not fall > 0:
            return 0.0
        coef[active] += change
        gradient -= change @ rows
        return fall
