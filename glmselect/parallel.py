"""Independent replicates, spread over processes when there are enough to repay starting them."""

from collections.abc import Callable, Sequence
from time import monotonic

import numpy as np

from glmselect.arrays import Floats
from glmselect.progress import Progress

WORTH_SPREADING = 3.0  # seconds of work
CHUNK_SECONDS = 0.25


def in_processes(
    work: Callable[[int, Sequence[int]], Floats],
    seed: int,
    count: int,
    n_jobs: int | None,
    progress: Progress,
    stage: str,
) -> Floats:
    """`work(seed, numbers)` for the numbers below `count`, joined in order."""
    results, done, seconds = [], 0, 0.0
    while done < min(count, 2):  # the first loads compiled code, so the second shows the pace
        started = monotonic()
        results.append(work(seed, [done]))
        done, seconds = done + 1, max(monotonic() - started, 1e-6)
    size = max(1, min(int(CHUNK_SECONDS / seconds), count // 8))
    chunks = [range(start, min(start + size, count)) for start in range(done, count, size)]
    if n_jobs == 1 or (n_jobs is None and seconds * (count - done) < WORTH_SPREADING):
        outputs = (work(seed, chunk) for chunk in chunks)
    else:
        from joblib import Parallel, delayed

        outputs = Parallel(n_jobs or -1, return_as="generator")(
            delayed(work)(seed, c) for c in chunks
        )
    for output in outputs:
        results.append(output)
        done += len(output)
        progress(stage, done, count)
    return np.concatenate(results)
