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


def hits_beside_a_major_locus(seed):
    """One SNP holds 30% of the variance. A scan should find nothing on the other chromosomes."""
    data, rng = mice(), np.random.default_rng(seed)
    locus = rng.choice(np.flatnonzero(~data.map.on_x))
    y = 0.3**0.5 * standardised(np.array([locus]))[0] + 0.7**0.5 * rng.normal(size=data.n_rows)
    table = gs.scan(data, y, n_jobs=1).table
    return (
        (table["p_adjusted"] < 0.05) & (table["chromosome"] != data.map.chromosomes[locus])
    ).sum()


def causes_found_in_a_region(seed):
    """One to five causes hold 10% to 40% of the variance. One is found by a term with r^2 > 0.5."""
    region, rng = gs.read(shared("plink/region.bed")), np.random.default_rng(seed)
    z = region.panel.source.centred(np.arange(len(region.panel.names)))
    z /= np.maximum(z.std(axis=1, keepdims=True), 1e-9)
    causes = z[rng.choice(np.flatnonzero(z.any(axis=1)), 1 + seed % 5, replace=False)]
    genetic, share = rng.normal(size=len(causes)) @ causes, rng.uniform(0.1, 0.4)
    y = share**0.5 * genetic / genetic.std() + (1 - share) ** 0.5 * rng.normal(size=z.shape[1])

    def found(structure):
        terms = gs.select(region, y, structure=structure, n_jobs=1).terms
        chosen = z[[region.panel.index[str(term)] for term in terms]]
        return ((chosen @ causes.T / len(y)) ** 2 > 0.5).any(axis=0).sum()

    return found("auto"), found(False), len(causes)
