"""Kinship: how alike individuals' markers are. It is Z'Z, for scaled markers Z."""

from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.errors import InputError
from glmselect.job import Job
from glmselect.numerics.sizes import BATCH, spans
from glmselect.sources.base import ColumnSource

#: More markers than this add little to a kinship.
MOST_MARKERS = 250_000
SPARE = 20  # further directions, which make the wanted ones converge
BLOCKS_IN_A_TASK = 32
STAGE = "Measuring relatedness"


def evenly(count: int, most: int) -> Ints:
    """Up to `most` places, spread over so many."""
    return np.linspace(0, count - 1, min(most, count)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Kinship:
    source: ColumnSource
    #: Columns of the source, and what each is multiplied by once it is centred.
    markers: Ints
    scales: Floats

    @classmethod
    def of(cls, source: ColumnSource, markers: Ints, common_units: bool) -> "Kinship":
        """With a mean diagonal of 1. Markers in common units keep their own variances."""
        spread = source.summary.spread[markers]
        if not spread.any():
            raise InputError("No marker varies, so nothing can be learnt of relatedness.")
        # The rarest tell of a few rows only.
        usual = np.quantile(spread[spread > 0], 0.9)
        kept = np.flatnonzero(spread > (0.1 * usual if common_units else 0))
        kept = kept[evenly(len(kept), MOST_MARKERS)]
        spread = spread[kept]
        scales = 1 / (np.maximum(spread, 1.5 * usual) if common_units else spread)
        return cls(source, markers[kept], scales).normalised()

    def __len__(self) -> int:
        return len(self.markers)

    def normalised(self) -> "Kinship":
        total = np.linalg.norm(self.scales * self.source.summary.spread[self.markers])
        return replace(self, scales=self.scales * np.sqrt(self.source.n_rows) / total)

    def part(self, places: Ints | slice) -> "Kinship":
        """What these markers add to the whole."""
        return Kinship(self.source, self.markers[places], self.scales[places])

    def thinned(self, most: int) -> "Kinship":
        return self.part(evenly(len(self), most)).normalised()

    def factor(self) -> Floats:
        """Z, in single precision."""
        return self.source.from_layout(self.source.in_layout(self.markers, self.scales))

    def matrix(self, job: Job) -> Floats:
        from scipy.linalg.blas import ssyrk

        n = self.source.n_rows
        upper = np.zeros((n, n), np.float32, order="F")
        for span in spans(len(self), n, BATCH):
            upper = ssyrk(1.0, self.part(span).factor().T, 1.0, upper, overwrite_c=True)
            job.progress(STAGE, span.stop, len(self))
        return np.add(upper.T, np.triu(upper, 1), dtype=np.float64, order="C")

    def times(
        self, rows: Floats, job: Job, weights: Floats | None = None, stage: str = STAGE
    ) -> Floats:
        """`rows` times the kinship, in one pass. `weights` holds one for each row and marker."""
        source = self.source
        blocks = list(spans(len(self), source.n_rows, BATCH // 4, least=48))
        laid_out = source.to_layout(rows)

        def image(first: int) -> Floats:
            total = np.zeros_like(laid_out)
            for span in blocks[first : first + BLOCKS_IN_A_TASK]:
                z = source.in_layout(self.markers[span], self.scales[span])
                products = (z @ laid_out.T).T
                total += (products if weights is None else products * weights[:, span]) @ z
            return total

        total = np.zeros(laid_out.shape)
        for part in job.in_threads(image, range(0, len(blocks), BLOCKS_IN_A_TASK), stage):
            total += part
        return source.from_layout(total)

    def components(self, count: int, rounds: int, job: Job) -> tuple[Floats, Floats]:
        """The largest eigenvalues, and their eigenvectors as rows, by subspace iteration."""
        # Starting from the markers' side makes the answer independent of the order of the rows.
        image = self.thinned(min(count + SPARE, self.source.n_rows)).factor()
        basis = image
        for _ in range(rounds + 1):
            basis = np.linalg.qr(image.T.astype(np.float64))[0].T
            image = self.times(basis, job)
        sizes, turn = np.linalg.eigh(image @ basis.T)
        vectors = turn.T[::-1][:count] @ basis
        return sizes[::-1][:count], vectors * np.sign(np.sum(vectors**3, axis=1))[:, None]
