"""A pass over every pair, in tiles, keeping only the best. It can be spread out and resumed."""

from functools import cached_property
from hashlib import sha256
from statistics import NormalDist

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.checkpoint import Checkpoint
from glmselect.candidates.scores import NO_LEADERS, Leaders
from glmselect.candidates.space import Candidates
from glmselect.job import Job
from glmselect.numerics.jit import kernel
from glmselect.numerics.sizes import KEPT
from glmselect.numerics.tiles import aligned

TILE = 512
STRIP = 16  # tiles in one task
#: V is worked out only for neighbours, and where a pair would lead if V were this share of what
#: two independent columns give.
LEAST_VARIANCE = 0.5
NEIGHBOURS = 40
ANNOUNCED_SECONDS = 30


def leading_pairs(
    candidates: Candidates, score: Floats, weight: Floats, keep: int, job: Job
) -> Leaders:
    """The best pairs by their score tests in single precision. Exact tests come later."""
    tiles = _Tiles(candidates, score, weight, keep)
    if (seconds := candidates.seconds_for_pairs) > ANNOUNCED_SECONDS:
        job.progress.announce(
            f"A pass over {candidates.n_pairs:,} pairs takes about {seconds / 60:,.1f} minutes on "
            "one core. With `checkpoint` it can be resumed."
        )
    with Checkpoint(job.checkpoint, tiles.key) as saved:
        for found in job.on_cluster(tiles.best_of, tiles.tasks[saved.state[0] :]):
            saved.advance(saved.state[1].merged(found, keep))
            job.progress("Scanning pairs", saved.state[0], len(tiles.tasks))
    leaders = saved.state[1]
    terms, first_seen = np.unique(leaders.terms, return_index=True)
    threshold = max(leaders.threshold, tiles.floor)
    return Leaders(terms, leaders.gains[first_seen] * tiles.noise, threshold * tiles.noise)


class _Tiles:
    """Scores and columns are scaled so that an unrelated pair has U ~ N(0, 1) and V near 1."""

    def __init__(self, candidates: Candidates, score: Floats, weight: Floats, keep: int) -> None:
        self._candidates, self._keep, columns = candidates, keep, candidates.columns
        self._effect_of = columns.owners
        mains, partners = (
            np.flatnonzero(np.isin(self._effect_of, effects))
            for effects in (candidates.mains, candidates.partners)
        )
        self._tiles = [
            c[at : at + TILE] for c in (mains, partners) for at in range(0, len(c), TILE)
        ]
        own, count = -(-len(mains) // TILE), len(self._tiles)
        self.tasks = [
            (first, range(start, min(start + STRIP, count)))
            for first in range(own)
            for start in range(first if candidates.interactions else own, count, STRIP)
        ]
        size = float(np.linalg.norm(score)) or 1.0
        self.noise = size**2 / weight.sum()
        self._score = (score / size).astype(np.float32)
        self._weight = (weight / weight.sum()).astype(np.float32)
        # Several times `keep` are expected above this, so nothing below it need be looked at.
        self.floor = NormalDist().inv_cdf(min(2 * keep / candidates.n_pairs, 0.5)) ** 2
        self._kept: dict[int, Floats] = {}

    @cached_property
    def key(self) -> str:
        """What identifies this pass, so that a checkpoint of another is never taken for it."""
        summary, shape = (
            self._candidates.columns.summary,
            (self._keep, self._candidates.n_pairs, TILE, STRIP),
        )
        parts = (self._score, self._weight, summary.mean, summary.fingerprint, *self._tiles, shape)
        return sha256(
            b"".join(np.round(np.asarray(x, float), 5).tobytes() for x in parts)
        ).hexdigest()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_kept": {}}

    def _columns(self, tile: int) -> Floats:
        if (z := self._kept.get(tile)) is None:
            columns, chosen = self._candidates.columns, self._tiles[tile]
            spread = np.maximum(columns.summary.spread[chosen, None], 1e-300)
            z = aligned((len(chosen), columns.n_rows))
            np.divide(columns.centred(chosen, by_means=True), spread, out=z)
            z /= np.sqrt(np.maximum(np.square(z) @ self._weight, 1e-30))[:, None]
            if len(self._effect_of) * columns.n_rows <= KEPT:
                self._kept[tile] = z
        return z

    def best_of(self, task: tuple[int, range]) -> Leaders:
        candidates, (first, seconds), leaders = self._candidates, task, NO_LEADERS
        u = self._columns(first)
        scored = np.multiply(u, self._score, out=aligned(u.shape))
        for second in seconds:
            v = u if second == first else self._columns(second)
            gains = scored @ v.T
            _test(gains, u, v, self._weight, (second - first) * TILE, self.floor)
            i, j = np.divmod(np.flatnonzero(gains > self.floor), len(v))
            a, b = self._effect_of[self._tiles[first][i]], self._effect_of[self._tiles[second][j]]
            allowed = candidates.can_pair(a, b)
            found = Leaders(candidates.pair(a, b)[allowed], gains[i, j][allowed].astype(float))
            leaders = leaders.merged(found, self._keep)
        return leaders


@kernel
def _test(scores: Floats, u: Floats, v: Floats, weight: Floats, gap: int, floor: float) -> None:
    """Turn each U into U^2 / V, or 0 if that cannot reach `floor`. `v` starts `gap` after `u`."""
    for i in range(len(u)):
        x, row = u[i], scores[i]
        for j in range(len(v)):
            apart, square = gap + j - i, row[j] * row[j]
            row[j] = 0.0
            if apart >= 0 and square > floor * (0.1 if apart <= NEIGHBOURS else LEAST_VARIANCE):
                z, mean, second = v[j], np.float32(0), np.float32(0)
                for m in range(len(x)):
                    product = x[m] * z[m]
                    mean += weight[m] * product
                    second += weight[m] * product * product
                row[j] = square / max(second - 0.9999 * mean * mean, 1e-6)
