"""The score tests of blocks of several columns."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.jit import kernel


def joint_gains(scores: Floats, variances: Floats, squares: Floats, aliased: float) -> Floats:
    """U'V^-1 U for each block. A column with under `aliased` of its `squares` left is skipped."""
    floors = aliased * np.einsum("bii->bi", squares)
    return _joint_gains(np.array(scores, order="C"), np.array(variances, order="C"), floors)


@kernel
def _joint_gains(scores: Floats, variances: Floats, floors: Floats) -> Floats:
    """Cholesky's method, in place: each column is tested given those before it."""
    gains = np.zeros(len(scores))
    for block in range(len(scores)):
        u, v = scores[block], variances[block]
        for j in range(len(u)):
            for i in range(j + 1):
                left = v[j, i]
                for m in range(i):
                    left -= v[j, m] * v[i, m]
                if i < j:
                    v[j, i] = left * v[i, i]
                    u[j] -= v[j, i] * u[i]
                else:
                    v[j, j] = 1 / np.sqrt(left) if left > floors[block, j] else 0.0
            u[j] *= v[j, j]
            gains[block] += u[j] * u[j]
    return gains
