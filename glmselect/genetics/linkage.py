"""How far columns repeat each other, as linked markers and the items of a scale do."""

import numpy as np

from glmselect.arrays import Floats

#: The squared correlation, beyond three standard errors, from which two columns are linked.
LINKED = 0.1
MOST_ROWS = 2000


def own_shares(columns: Floats, distinct: int) -> Floats:
    """For each column, one over the number that are linked to it, itself included.

    `distinct` is how many of the rows differ, which sets the correlation that chance gives.
    """
    z = np.array(columns[:, :: columns.shape[1] // MOST_ROWS + 1], np.float64)
    z -= z.mean(axis=1, keepdims=True)
    z = (z / (np.linalg.norm(z, axis=1, keepdims=True) + 1e-300)).astype(np.float32)
    is_linked = np.square(z @ z.T) > LINKED + 9 / min(distinct, z.shape[1])
    return 1 / np.maximum(is_linked.sum(axis=1), 1)
