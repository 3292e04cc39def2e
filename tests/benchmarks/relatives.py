"""False findings and power when rows are not independent: python -m benchmarks.relatives [JOBS]"""

import sys
from itertools import product

import numpy as np
from joblib import Parallel, delayed

from kindred import KINDS, SHAPES, VERBS, Design

#: For each count of markers, the null runs of each kind of trait. Half as many have a cause.
RUNS = {50: 100, 500: 72, 5000: 40, 50_000: 20}


def run(shape, markers, kind):
    """Every other run has a map."""
    designs = [Design(shape, markers, kind, mapped) for mapped in (False, True)]
    nulls = [designs[seed % 2].null(seed) for seed in range(RUNS[markers])]
    twins = [designs[seed % 2].twin(seed) for seed in range(RUNS[markers] // 2)]
    print(shape, markers, kind, np.sum(nulls, 0), np.sum(twins, 0).ravel(), file=sys.stderr)
    return nulls, twins


def print_row(label, results):
    nulls, twins = (np.concatenate(part) for part in zip(*results))
    found, by_oracle, by_markers = twins.mean(axis=0).T
    false = (f"{rate:.1%}" for rate in nulls.mean(axis=0))
    kept = [f"{share:.2f}" for share in found / by_oracle]
    kept += [f"{power[VERBS.index('scan')]:.2f}" for power in (found, by_oracle, by_markers)]
    print("|", " | ".join([label, str(len(nulls)), *false, *kept]), "|")


if __name__ == "__main__":
    cells = [(shape, markers, kind) for markers, shape, kind in product(RUNS, SHAPES, KINDS)]
    jobs = int(sys.argv[1]) if len(sys.argv) > 1 else -1
    results = dict(zip(cells, Parallel(jobs)(delayed(run)(*cell) for cell in cells)))
    headings = [f"{what}, `{verb}`" for what in ("False", "Kept") for verb in VERBS]
    headings += ["Power of `scan`", "Of the oracle", "With the markers' kinship"]
    print("| Design | Null runs |", " | ".join(headings), "|\n" + "|---" * 11 + "|")
    for shape, markers in product(SHAPES, RUNS):
        print_row(f"{shape}, {markers:,}", [results[shape, markers, kind] for kind in KINDS])
    for label in (*RUNS, *KINDS):
        print_row(
            f"All, {label:,}" if label in RUNS else f"All, {label}",
            [found for cell, found in results.items() if label in cell],
        )
