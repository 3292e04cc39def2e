"""`check` on clean data, and its time beside a scan's: python -m benchmarks.checking [RUNS]"""

import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

import clean
import glmselect as gs
from benchmarks.timing import spell
from glmselect.simulate import F2
from writers import write_plink


def bed(n, p, rng, folder):
    blocks = (
        rng.binomial(2, rng.uniform(0.05, 0.5, (1000, 1)), (1000, n)) for _ in range(p // 1000)
    )
    path, y = write_plink(Path(folder, f"{n}-{p}"), blocks), rng.normal(size=n)
    return lambda: (gs.read(path), y)


def array(n, p, rng):
    x, y = rng.normal(size=(n, p)), rng.normal(size=n)
    return lambda: (x, y)


def drawn(draw):
    return lambda: (draw(np.random.default_rng(0)), "y")


def seconds(verb, fresh):
    """The least of three, each on data about which nothing has been worked out yet."""
    times = []
    for _ in range(3):
        data, started = fresh(), perf_counter()
        verb(*data)
        times.append(perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    runs, rng = int(sys.argv[1]) if len(sys.argv) > 1 else 300, np.random.default_rng(0)
    print("| Data | Runs with a finding | `check` | Scans in that time |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        large = {
            "F2 of 1,000 x 10,000": drawn(
                clean.cross(F2, n=1000, chromosomes=[100] * 20, spacing=0.2)
            ),
            ".bed of 2,000 x 50,000": bed(2000, 50_000, rng, folder),
            ".bed of 50,000 x 5,000": bed(50_000, 5000, rng, folder),
            "Array of 1,000 x 10,000": array(1000, 10_000, rng),
            "Array of 500,000 x 20": array(500_000, 20, rng),
        }
        for name, fresh in ({n: drawn(d) for n, d in clean.DESIGNS.items()} | large).items():
            found = list(map(partial(clean.kinds_found, name), range(runs * (name not in large))))
            kinds = Counter(kind for each in found for kind in each)
            rate = f"{np.mean(list(map(bool, found))):.1%} {dict(kinds) or ''}" if found else ""
            ours, scan = seconds(gs.check, fresh), seconds(gs.scan, fresh)
            print(f"| {name} | {rate} | {spell(ours)} | {ours / scan:.1f} |", flush=True)
