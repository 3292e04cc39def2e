"""Simulated traits whose genes lie anywhere: a new set of genes for each replicate."""

import numpy as np

from glmselect.simulate import F2, Backcross, InbredLines, slides

FIVE = [100] * 5


def genes(rng, size, count=None, pairs=None, chromosomes=FIVE):
    """Main effects over 30 cM apart, and pairs across chromosomes that often share their loci."""

    def anywhere():
        chromosome = rng.integers(len(chromosomes))
        return chromosome + 1, round(rng.uniform(0, chromosomes[chromosome]), 2)

    def sized():
        return size * rng.uniform(0.6, 1.4) * rng.choice([-1, 1])

    mains, count = [], count or rng.integers(1, 7)
    while len(mains) < count:
        chromosome, at = anywhere()
        if all(other != chromosome or abs(there - at) > 30 for other, there in mains):
            mains.append((chromosome, at))
    effects = {(locus,): sized() for locus in mains}
    wanted = count + (rng.integers(4) if pairs is None else pairs)
    while len(effects) < wanted:
        a, b = (mains[rng.integers(count)] if rng.random() < 0.6 else anywhere() for _ in "ab")
        if a[0] != b[0]:
            effects[tuple(sorted([a, b]))] = 2 * sized()
    return {":".join(f"{c}@{at:g}" for c, at in loci): b for loci, b in effects.items()}


def random_backcross(size, **options):
    return lambda rng: Backcross(n=250, chromosomes=FIVE, effects=genes(rng, size), **options)


def intercross(rng):
    """Each locus is additive, dominant or recessive."""
    effects = genes(rng, 0.4, pairs=0)
    effects |= {f"{locus}[dom]": b * rng.integers(-1, 2) for locus, b in effects.items()}
    return F2(n=250, chromosomes=FIVE, family="gaussian", effects=effects, missing=0.05)


def lines(rng):
    effects = genes(rng, 0.8)
    return InbredLines(n=120, chromosomes=FIVE, spacing=5, family="gaussian", effects=effects)


def dense(rng):
    effects = genes(rng, 0.6, pairs=0)
    return Backcross(n=250, chromosomes=FIVE, spacing=0.5, family="gaussian", effects=effects)


def many_small(rng):
    lengths = [100] * 20
    effects = genes(rng, 0.3, 30, 0, lengths)
    return Backcross(n=1000, chromosomes=lengths, family="gaussian", effects=effects)


#: For each design, what makes a replicate's scenario, and whether pairs are sought.
DESIGNS = {
    "The slides', binary": (lambda rng: slides(), True),
    "The slides', counts": (lambda rng: slides("poisson"), True),
    "Random, binary": (random_backcross(1.6), True),
    "Random, Gaussian": (random_backcross(0.6, family="gaussian"), True),
    "Random, overdispersed counts": (
        random_backcross(0.55, family="negative_binomial(theta=2)", intercept=0.7),
        True,
    ),
    "F2 of any dominance": (intercross, False),
    "120 inbred lines": (lines, True),
    "A marker every 0.5 cM": (dense, False),
    "30 small loci, n = 1,000": (many_small, False),
}


def draw(name, seed):
    """One replicate's data, and the places of its true effects."""
    rng = np.random.default_rng([3, seed])
    scenario = DESIGNS[name][0](rng)
    truth = dict.fromkeys(tuple(gene.place for gene in genes) for genes in scenario.truth)
    return scenario.draw(rng).data, list(truth)
