"""Generalised least squares, when rows share a random effect of low rank."""

from dataclasses import dataclass

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.linear import inverse_root


@dataclass(frozen=True, eq=False)
class Whitening:
    """The linear map under which related rows become independent, each of variance 1."""

    #: The root of each row's weight, over the noise's standard deviation.
    root: Floats
    #: Orthonormal rows, and the share of a vector's part along each that is taken away.
    directions: Floats
    damping: Floats
    #: The share of a typical candidate's sum of squares that is left.
    share: float = 1.0

    def decorrelate(self, rows: Floats) -> Floats:
        return rows - (rows @ self.directions.T * self.damping) @ self.directions

    def apply(self, rows: Floats) -> Floats:
        return self.decorrelate(rows * self.root)

    def back(self, rows: Floats) -> Floats:
        """The transpose: `back(v) . x` is `v . apply(x)`, so passes need not whiten."""
        return self.decorrelate(rows) * self.root

    @property
    def weights(self) -> Floats:
        """With these, `weights . x^2` is about the sum of squares of `apply(x)`."""
        return self.share * self.root**2


class RandomEffect:
    """Rows of variance 1 / `weight`, plus an effect whose covariance is a multiple of F'F."""

    def __init__(self, factor: Floats, weight: Floats) -> None:
        self.root = np.sqrt(weight)
        weighted = factor * self.root
        sizes, turn = np.linalg.eigh(weighted @ weighted.T)
        kept = sizes > 1e-9 * sizes[-1]
        self.sizes = sizes[kept]
        self.directions = (turn[:, kept] / np.sqrt(self.sizes)).T @ weighted

    def fit(self, y: Floats, columns: Floats, scaled: bool) -> tuple[Whitening, float]:
        """The whitening at the best variances by REML, and the likelihood ratio against no effect.

        Unless `scaled`, the noise's own variance is known to be 1.
        """
        rows = np.vstack([columns, y]) * self.root
        along, gram, free = rows @ self.directions.T, rows @ rows.T, len(y) - len(columns)
        ratios = np.append(0, np.geomspace(1e-3, 30, 60)) * len(y) / self.sizes.sum()
        deviances, noises = [], []
        for ratio in ratios:
            grown = 1 + ratio * self.sizes
            roots = np.diag(inverse_root(gram - (along * (1 - 1 / grown)) @ along.T))
            left = max(roots[-1], 1e-150) ** -2
            volume = np.log(grown).sum() - 2 * np.log(roots[:-1][roots[:-1] > 0]).sum()
            deviances.append(volume + (free * np.log(left) if scaled else left))
            noises.append(left / free if scaled else 1.0)
        best = int(np.argmin(deviances))
        damping = 1 - (1 + ratios[best] * self.sizes) ** -0.5
        whitening = Whitening(self.root / np.sqrt(noises[best]), self.directions, damping)
        return whitening, float(deviances[0] - deviances[best])
