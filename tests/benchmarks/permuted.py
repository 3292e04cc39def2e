"""False findings when real responses are permuted: python -m benchmarks.permuted [RUNS [JOBS]]

Every table and trait gets `RUNS` permutations. By default that is 200.
"""

import sys
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

import glmselect as gs
from samples import SHARED

TRAITS = 200
TABLES = {
    "birthwt": ("low", {}),
    "birthwt_grams": ("bwt", {}),
    "quine": ("Days", {}),
    "wages": ("wage", {}),
    "articles": ("articles", {}),
    "flchain": ("death", {"exclude": "chapter"}),
}


def rate(data, y, runs, first=0, **options):
    known, hits = np.flatnonzero(y.is_not_null().to_numpy()), 0
    for seed in range(first, first + runs):
        order = np.arange(len(y))
        order[known] = np.random.default_rng([3, seed, len(known)]).permutation(known)
        hits += bool(gs.select(data, y.gather(order), n_jobs=1, **options).terms)
    return hits / runs


def bxd():
    """The cross, and evenly spaced traits among those of 15 strains and three values or more."""
    data = gs.read(SHARED / "crosses/bxd.zip", missing="H")
    usable = [n for n, y in data.traits.items() if y.dtype.is_numeric() and y.count() >= 15]
    usable = [name for name in usable if data[name].drop_nulls().n_unique() > 2]
    traits = [data[usable[at]] for at in np.linspace(0, len(usable) - 1, TRAITS).astype(int)]
    return replace(data, table=data.table[:, :1]), traits


if __name__ == "__main__":
    runs, jobs = (int(each) for each in [*sys.argv[1:], *["200", "-1"][len(sys.argv) - 1 :]])
    for name, (response, options) in TABLES.items():
        data = gs.read(SHARED / f"tables/{name}.csv")
        options = {"exclude": [response, options.get("exclude", response)]}
        print(f"{name}: {rate(data, data[response].alias('y'), 200, **options):.3f}", flush=True)
    cross, traits = bxd()
    rates = np.array(Parallel(jobs)(delayed(rate)(cross, y, runs) for y in traits))
    print(f"BXD: mean {rates.mean():.3f}, worst {rates.max():.3f}", flush=True)
    if runs < 200:  # the worst of few runs is mostly chance, so those traits get new permutations
        worst = [traits[at] for at in np.argsort(-rates)[:8]]
        again = Parallel(jobs)(delayed(rate)(cross, y, 200, runs) for y in worst)
        print("The eight worst, in 200 more runs:", dict(zip((y.name for y in worst), again)))
