"""Error rates and power of the further families: python -m benchmarks.families [REPLICATES]"""

import sys

import numpy as np
from joblib import Parallel, delayed

from responses import COLUMNS, EFFECT, RESPONSES, replicate

VERBS = ("select", "scan", "infer")


def row(response, columns, count):
    cells = []
    for verb in VERBS:
        runs = count if verb == "select" else count // 2
        false = np.mean([replicate(verb, response, columns, seed) for seed in range(runs)])
        seeds = range(count // 10)
        power = np.mean([replicate(verb, response, columns, seed, EFFECT) for seed in seeds])
        cells.append(f"{false:.3f}, {power:.2f}")
    return f"| {response} | {columns} | {' | '.join(cells)} |"


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    print("| Response | Candidates | `select` | `scan` | `infer` |\n|---|---|---|---|---|")
    rows = (delayed(row)(response, columns, count) for response in RESPONSES for columns in COLUMNS)
    for line in Parallel(-1, return_as="generator")(rows):
        print(line, flush=True)
