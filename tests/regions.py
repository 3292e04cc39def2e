"""Traits with a few causes on real genotypes, and how well credible sets hold them."""

from functools import cache
from typing import NamedTuple

import numpy as np

import glmselect as gs
from samples import SHARED


@cache
def genotypes(name):
    """The region's 574 people, or the related mice at the SNPs of two chromosomes."""
    data = gs.read(SHARED / f"plink/{name}.bed")
    every = data.panel.source.centred(np.arange(len(data.panel.names)))
    if name == "region":
        return data, every, None
    some = data.subset(chromosomes=["18", "19"])
    return some, every[[data.panel.index[snp] for snp in some.panel.names]], every


def draw(kind, seed):
    """The data, a trait of which 1 to 5 causes explain 10% to 40%, and those causes."""
    data, x, genome = genotypes("mice" if kind == "relatives" else "region")
    rng = np.random.default_rng([5, seed])
    causes = rng.choice(np.flatnonzero(x.std(axis=1) > 0), rng.integers(1, 6), replace=False)
    signal, share = rng.normal(size=len(causes)) @ x[causes], rng.uniform(0.1, 0.4)
    noise = rng.normal(size=len(signal))
    if genome is not None:  # the mice are many, so their causes are smaller, beside a polygene
        polygene, share = rng.normal(size=len(genome)) @ genome, share / 2
        noise = (noise + polygene / polygene.std()) / np.sqrt(2)
    signal *= np.sqrt(share / (1 - share)) / signal.std()
    if kind == "binary":
        y = rng.logistic(size=len(signal)) < 2.5 * signal - 1.5
    elif kind == "counts":
        y = rng.negative_binomial(2, 2 / (2 + np.exp(0.5 + 1.2 * signal)))
    else:
        y = signal + noise
    return data, y.astype(float), {data.panel.names[cause] for cause in causes}


class Holding(NamedTuple):
    sets: int
    #: The share of the sets that hold a cause, and the share of the causes that are in a set.
    coverage: float
    power: float
    median_size: float
    mean_size: float


def holding(sets_by_trait, causes_by_trait):
    both = list(zip(sets_by_trait, causes_by_trait))
    covers = [bool(causes.intersection(each)) for sets, causes in both for each in sets]
    found = [any(cause in each for each in sets) for sets, causes in both for cause in causes]
    sizes = [len(each) for sets in sets_by_trait for each in sets]
    return Holding(len(sizes), np.mean(covers), np.mean(found), np.median(sizes), np.mean(sizes))
