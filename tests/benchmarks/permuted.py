"""False findings when real responses are permuted: python -m benchmarks.permuted [RUNS]"""

import sys
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

import glmselect as gs
from samples import SHARED

TRAITS = 200
#: Each table's response, and the columns that are no predictors of it.
TABLES = {
    "articles": ("articles", []),
    "birthwt": ("low", []),
    "birthwt_grams": ("bwt", []),
    "default": ("default", []),
    "flchain": ("death", ["chapter"]),
    "housing": ("Freq", []),
    "pbc": ("time", []),
    "pbcseq": ("bili", []),
    "quine": ("Days", []),
    "titanic": ("Freq", []),
    "wages": ("wage", []),
}


def rate(data, y, runs, **options):
    """The share of permutations in which anything is selected."""
    known = np.flatnonzero(y.is_not_null().to_numpy())
    data, y = data.take(known), y.gather(known)
    orders = (np.random.default_rng([3, seed, len(y)]).permutation(len(y)) for seed in range(runs))
    return np.mean([bool(gs.select(data, y.gather(o), n_jobs=1, **options).terms) for o in orders])


def table_rate(name, runs):
    response, others = TABLES[name]
    data = gs.read(SHARED / f"tables/{name}.csv")
    options = {"exclude": [response, *others]}
    return rate(data, data[response].alias("y"), runs, **options)


def bxd():
    """The cross, and evenly spaced traits among those of 15 strains and three values or more."""
    data = gs.read(SHARED / "crosses/bxd.zip", missing="H")
    usable = [n for n, y in data.traits.items() if y.dtype.is_numeric() and y.count() >= 15]
    usable = [name for name in usable if data[name].drop_nulls().n_unique() > 2]
    traits = [data[usable[at]] for at in np.linspace(0, len(usable) - 1, TRAITS).astype(int)]
    return replace(data, table=data.table[:, :1]), traits


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for name, share in zip(TABLES, Parallel(-1)(delayed(table_rate)(t, runs) for t in TABLES)):
        print(f"{name}: {share:.3f}", flush=True)
    cross, traits = bxd()
    rates = np.array(Parallel(-1)(delayed(rate)(cross, y, runs) for y in traits))
    worst = {traits[at].name: rates.item(at) for at in np.argsort(-rates)[:5]}
    print(f"BXD: mean {rates.mean():.3f}, and the worst traits {worst}")
