"""False findings and power in every design: python -m benchmarks.error_rates [RUNS [WORD ...]]"""

import sys

import numpy as np
from joblib import Parallel, delayed

import nulls

#: Each verb's share of the runs. A twin has half as many.
VERBS = {"select": 1.0, "scan": 0.5, "infer": 0.5}


def row(name, count):
    cells = []
    for verb, share in VERBS.items():
        runs = int(count * share)
        false = np.mean([nulls.finds_noise(verb, name, seed) for seed in range(runs)])
        ours, oracle = np.mean([nulls.finds_effect(verb, name, s) for s in range(runs // 2)], 0)
        cells += [f"{false:.3f}", f"{ours:.2f} / {oracle:.2f}"]
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    count, words = int(sys.argv[1]) if len(sys.argv) > 1 else 400, sys.argv[2:] or [""]
    names = [*nulls.SIMULATED, *(nulls.REAL if nulls.SHARED.exists() else ())]
    names = [name for name in names if any(word in name for word in words)]
    print("| Design |", " | ".join(f"`{verb}`: false | power" for verb in VERBS), "|")
    print("|---" * 7 + "|")
    for line in Parallel(-1, return_as="generator")(delayed(row)(name, count) for name in names):
        print(line, flush=True)
