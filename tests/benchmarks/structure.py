"""Traits simulated on real genotypes: python -m benchmarks.structure [TRAITS]"""

import sys

import numpy as np
from joblib import Parallel, delayed

from relatives import causes_found_in_a_region, hits_beside_a_major_locus, replicate


def each(work, count, *arguments):
    return np.array(Parallel(-1)(delayed(work)(seed, *arguments) for seed in range(count)))


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 30
    print("| Trait | Analysis | False discovery rate | Loci found | Terms |\n|---|---|---|---|---|")
    for binary in (False, True):
        rows = each(replicate, count, binary).mean(axis=0)
        for name, (fdr, power, size) in zip(("Default", "`structure=False`"), rows):
            trait = "Binary" if binary else "Continuous"
            print(f"| {trait} | {name} | {fdr:.3f} | {power:.2f} | {size:.1f} |", flush=True)
    hits = each(hits_beside_a_major_locus, count)
    print(f"Scans with a hit on another chromosome: {np.count_nonzero(hits)} of {count}")
    ours, plain, causes = each(causes_found_in_a_region, 90).sum(axis=0)
    print(f"Of {causes} causes in one region, {ours} are found, and {plain} with structure=False")
