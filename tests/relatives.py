"""Traits on the related mice: three loci, and family effects from the other chromosomes."""

from functools import cache

import numpy as np

import glmselect as gs
from samples import shared


@cache
def mice():
    return gs.read(shared("plink/mice.bed"), traits=shared("plink/mice.pheno"))


def standardised(columns):
    x = mice().panel.source.take(columns).astype(float)
    return (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)


def trait(seed, binary):
    """Each locus holds 5% of the variance, and 2,000 SNPs elsewhere hold 35% between them."""
    data, rng = mice(), np.random.default_rng(seed)
    chosen = rng.choice([str(number) for number in range(1, 20)], 3, replace=False)
    loci = np.array([rng.choice(data.map.groups[name]) for name in chosen])
    others = rng.choice(np.flatnonzero(~np.isin(data.map.chromosomes, chosen)), 2000, replace=False)
    family = rng.normal(size=2000) @ standardised(others)
    y = 0.05**0.5 * standardised(loci).sum(axis=0) + 0.35**0.5 * family / family.std()
    y += 0.5**0.5 * rng.normal(size=len(y))
    return y > np.quantile(y, 0.7) if binary else y, loci


def judge(selection, loci):
    """A term is true if it is the first within 5 Mb of a locus. Returns FDR, power and size."""
    genetic_map, index = mice().map, mice().panel.index
    markers = np.array([index[str(term)] for term in selection.terms], int)[:, None]
    near = np.abs(genetic_map.positions[markers] - genetic_map.positions[loci]) <= 5e6
    found = (near & (genetic_map.numbers[markers] == genetic_map.numbers[loci])).any(axis=0).sum()
    return (len(markers) - found) / max(len(markers), 1), found / 3, len(markers)


def replicate(seed, binary):
    y, loci = trait(seed, binary)
    return [judge(gs.select(mice(), y, structure=how, n_jobs=1), loci) for how in ("auto", False)]
