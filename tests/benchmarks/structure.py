"""False loci among related mice, with and without a mixed model: python -m benchmarks.structure"""

import sys

import numpy as np
from joblib import Parallel, delayed

from relatives import replicate

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    print("| Trait | Analysis | False discovery rate | Loci found | Terms |\n|---|---|---|---|---|")
    for binary in (False, True):
        rows = np.mean(Parallel(-1)(delayed(replicate)(seed, binary) for seed in range(count)), 0)
        for name, (fdr, power, size) in zip(("Default", "`structure=False`"), rows):
            trait = "Binary" if binary else "Continuous"
            print(f"| {trait} | {name} | {fdr:.3f} | {power:.2f} | {size:.1f} |", flush=True)
