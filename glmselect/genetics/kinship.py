"""The main directions in which individuals' genomes differ: ancestry first, then families."""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.errors import InputError
from glmselect.job import Job
from glmselect.numerics.sizes import BATCH
from glmselect.sources.base import ColumnSource

MOST_MARKERS = 20_000
SPARE = 20  # further directions, which make the wanted ones converge


def common_markers(source: ColumnSource, most: int = MOST_MARKERS) -> Ints:
    """Markers spread evenly along the source, without the rarest, which tell of a few rows only."""
    variance = source.summary.spread**2 / source.n_rows
    common = np.flatnonzero(variance > 0.02 * variance.mean())
    if not len(common):
        raise InputError("No marker varies, so nothing can be learnt of relatedness.")
    return common[np.linspace(0, len(common) - 1, min(most, len(common))).astype(int)]


def standardised(source: ColumnSource, markers: Ints) -> Floats:
    scales = np.sqrt(source.n_rows) / source.summary.spread[markers, None]
    return (source.centred(markers) * scales).astype(np.float32)


def components(source: ColumnSource, count: int, rounds: int, job: Job) -> tuple[Floats, Floats]:
    """The kinship matrix's largest eigenvalues, and its eigenvectors as rows.

    They are found by subspace iteration, so that the matrix itself is never formed.
    """
    markers, n = common_markers(source), source.n_rows
    blocks = np.array_split(markers, -(-len(markers) * n // (2 * BATCH)))
    width = min(count + SPARE, n, len(markers))
    # Starting from the markers' side makes the answer independent of the order of the rows.
    start = np.random.default_rng(0).standard_normal((len(blocks[0]), width), np.float32)
    basis = np.empty((0, n), np.float32)

    def image_of(place: int) -> Floats:
        z = standardised(source, blocks[place])
        return (basis @ z.T if len(basis) else np.roll(start, place, 1)[: len(z)].T) @ z

    image = basis
    for _ in range(rounds + 1):
        basis = np.linalg.qr(image.T)[0].T if len(image) else basis
        image = np.zeros((width, n), np.float32)
        for part in job.in_threads(image_of, range(len(blocks)), "Measuring relatedness"):
            image += part
    sizes, turn = np.linalg.eigh((image @ basis.T).astype(np.float64) / len(markers))
    vectors = turn.T[::-1][:count] @ basis
    return sizes[::-1][:count], vectors * np.sign(np.sum(vectors**3, axis=1))[:, None]
