"""The error rates and power of `infer`: python -m benchmarks.inference [REPLICATES] [METHOD...]"""

import sys

import numpy as np
from joblib import Parallel, delayed

from designs import DESIGNS, replicate

if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print("| Design | Method | Nulls rejected | Family-wise error | Power | Coverage |")
    print("|---|---|---|---|---|---|")
    for name in DESIGNS:
        for method in sys.argv[2:] or ["lasso", "ridge"]:
            rows = Parallel(-1)(delayed(replicate)(name, method, seed) for seed in range(count))
            means = " | ".join(f"{mean:.3f}" for mean in np.mean(rows, axis=0))
            print(f"| {name} | {method} | {means} |", flush=True)
