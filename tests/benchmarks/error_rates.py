"""How often noise is selected, on every null data set: python -m benchmarks.error_rates"""

import sys

from joblib import Parallel, delayed

import nulls


def row(name, replicates):
    draw = (nulls.SIMULATED | nulls.REAL)[name]
    plain = nulls.share_selecting(
        draw, replicates // 5, statistic="lrt", search="forward", max_terms=1
    )
    return f"| {name} | {plain:.2f} | {nulls.share_selecting(draw, replicates):.3f} |"


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    names = [*nulls.SIMULATED, *(nulls.REAL if nulls.SHARED.exists() else ())]
    print("| Null data | `lrt` | Default |\n|---|---|---|")
    for line in Parallel(-1, return_as="generator")(delayed(row)(name, count) for name in names):
        print(line)
