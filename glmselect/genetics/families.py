"""Families: the sets of close relatives that a kinship shows."""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.genetics.kinship import Kinship
from glmselect.job import Job
from glmselect.numerics.jit import kernel

#: Sets of rows are joined while their mean correlation is above this. That of half sibs is 0.25.
CLOSE = 0.2
#: Among many rows, relatives are sought with this many markers, where chance gives about 0.04.
SEARCH_MARKERS = 640
#: The most rows whose correlations are held at once.
MOST_CLUSTERED = 3000
TILE = 1024


def families_in(matrix: Floats, close: float = CLOSE) -> Ints:
    """Each row's family, by average linkage."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    sizes = np.sqrt(np.maximum(matrix.diagonal(), 1e-12 * matrix.diagonal().max() + 1e-300))
    distances = 1 - squareform(matrix / sizes / sizes[:, None], checks=False)
    tree = linkage(np.maximum(distances, 0), "average")
    return fcluster(tree, 1 - close, "distance").astype(np.int64) - 1


def families_among(kinship: Kinship, ancestry: Floats, job: Job) -> Ints:
    """The same without the whole matrix, beyond the orthonormal rows of `ancestry`."""
    z = kinship.thinned(SEARCH_MARKERS).factor()
    ancestry = ancestry.astype(np.float32)
    for block in np.array_split(z, 16):
        block -= block @ ancestry.T @ ancestry
    z /= np.maximum(np.sqrt(np.einsum("ij,ij->j", z, z)), 1e-12)
    labels, close = np.arange(z.shape[1]), max(CLOSE, 5 / np.sqrt(len(z)))
    pending = [(labels.copy(), close)]
    while pending:
        rows, close = pending.pop()
        some = z if len(rows) == len(labels) else z[:, rows]
        if len(rows) > MOST_CLUSTERED and close < 1:  # a large pedigree is cut at closer kin
            pending += [(rows[linked], close + 0.1) for linked in _linked(some, close, job)]
        elif len(rows) > MOST_CLUSTERED or (products := some.T @ some).min() > CLOSE:
            labels[rows] = rows[0]
        else:
            found = families_in(products)
            labels[rows] = rows[np.unique(found, return_index=True)[1]][found]
    return np.unique(labels, return_inverse=True)[1]


def _linked(z: Floats, close: float, job: Job) -> list[Ints]:
    """The sets of two or more rows that chains of close relatives join."""
    n = z.shape[1]
    tiles = [(a, b) for a in range(0, n, TILE) for b in range(a, n, TILE)]

    def close_pairs(tile: tuple[int, int]) -> Ints:
        products = z[:, tile[0] : tile[0] + TILE].T @ z[:, tile[1] : tile[1] + TILE]
        pairs = np.divmod(np.flatnonzero(products > close), products.shape[1])
        return np.array(pairs) + np.array(tile)[:, None]

    parents = np.arange(n)
    for pairs in job.in_threads(close_pairs, tiles, "Finding relatives"):
        _join(parents, pairs)
    while not np.array_equal(parents[parents], parents):
        parents = parents[parents]
    order = np.argsort(parents, kind="stable")
    sets = np.split(order, np.flatnonzero(np.diff(parents[order])) + 1)
    return [rows for rows in sets if len(rows) > 1]


@kernel
def _join(parents: Ints, pairs: Ints) -> None:
    """Union-find, with path halving."""
    for at in range(pairs.shape[1]):
        first, second = pairs[0, at], pairs[1, at]
        while parents[first] != first:
            parents[first] = parents[parents[first]]
            first = parents[first]
        while parents[second] != second:
            parents[second] = parents[parents[second]]
            second = parents[second]
        parents[max(first, second)] = min(first, second)
