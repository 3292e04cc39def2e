"""Error rates and power of the further families: python -m benchmarks.families [REPLICATES]"""

import sys

import numpy as np
from joblib import Parallel, delayed

from responses import COLUMNS, EFFECT, RESPONSES, replicate


def share(verb, response, runs, effect=0.0):
    """The share of runs with a finding. The kinds of candidates take turns."""
    kinds = list(COLUMNS)
    found = [replicate(verb, response, kinds[s % len(kinds)], s, effect) for s in range(runs)]
    return np.mean(found)


def row(response, count):
    cells = []
    for verb, runs in (("select", count), ("scan", count // 2), ("infer", count // 10)):
        false, power = share(verb, response, runs), share(verb, response, runs // 5, EFFECT)
        cells.append(f"{false:.3f} ({power:.2f})")
    return f"| {response} | {' | '.join(cells)} |"


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    print("| Response | `select` | `scan` | `infer` |\n|---|---|---|---|")
    rows = (delayed(row)(response, count) for response in RESPONSES)
    for line in Parallel(-1, return_as="generator")(rows):
        print(line, flush=True)
