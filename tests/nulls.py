"""Data sets in which no candidate affects the response, each awkward in its own way.

Each function takes a random generator and returns the arguments of `select`.
"""

from dataclasses import replace
from functools import cache

import numpy as np

import glmselect as gs
from samples import SHARED


def cross(rng, n=200, design=gs.simulate.Backcross, **options):
    return design(n=n, **options).draw(rng).data


def on_cross(trait, **options):
    return lambda rng: (
        cross(rng, **options),
        trait(rng, options.get("n", 200)),
        {"interactions": True},
    )


def negative_binomial(mean, variance):
    return lambda rng, n: rng.negative_binomial(mean**2 / (variance - mean), mean / variance, n)


def typed_only(data, typed):
    """Everyone is typed at one marker in five, and only `typed` at the rest."""
    calls = data.panel.calls.copy()
    calls[np.ix_(np.arange(len(calls)) % 5 != 2, ~typed)] = 0
    return replace(data, panel=replace(data.panel, calls=calls))


def extremes_typed(trait):
    def draw(rng):
        y = trait(rng, 200)
        rank = np.argsort(np.argsort(y + rng.random(200) * 1e-6))
        return typed_only(cross(rng), (rank < 37) | (rank >= 163)), y, {"interactions": True}

    return draw


def cases_typed(prevalence, controls):
    def draw(rng):
        y = rng.random(200) < prevalence
        return typed_only(cross(rng), y | (rng.random(200) < controls)), y, {"interactions": True}

    return draw


def rare_snps(trait):
    return lambda rng: (rng.binomial(2, 0.01, (1000, 500)).astype(np.int8), trait(rng, 1000), {})


def on_columns(columns, trait):
    return lambda rng: (x := columns(rng), trait(rng, len(x)), {})


def wild_counts(rng, n):
    return rng.poisson(rng.lognormal(1, 1.5, n))


def uneven_noise(rng):
    x = rng.standard_normal((300, 50))
    return x, rng.standard_normal(300) * np.exp(0.6 * x[:, 0]), {"interactions": True}


def with_strong_covariate(rng):
    data, age = cross(rng), rng.standard_normal(200)
    mean = np.exp(1 + 0.8 * age)
    y = rng.negative_binomial(2, 2 / (2 + mean))
    return data.with_traits(age=age), y, {"interactions": True, "covariates": ["age"]}


def sampling_weights(rng):
    y = rng.random(200) < 0.5
    return cross(rng), y, {"interactions": True, "weights": np.where(y, 1.0, 10.0)}


@cache
def real(name):
    return gs.read(SHARED / name)


def hyper_permuted(interactions):
    def draw(rng):
        data = real("crosses/hyper.csv")
        y, typed = data["bp"].to_numpy().copy(), (data.panel.calls > 0).mean(axis=0) > 0.5
        for group in (typed, ~typed):
            y[group] = rng.permutation(y[group])
        return data, y, {"interactions": interactions}

    return draw


def listeria_permuted(rng):
    data = real("crosses/listeria.csv")
    return data, rng.permutation(data["survived"].to_numpy()), {"interactions": True}


SIMULATED = {
    "Bernoulli(0.5)": on_cross(lambda rng, n: rng.random(n) < 0.5),
    "Poisson(1)": on_cross(lambda rng, n: rng.poisson(1, n)),
    "Negative binomial, mean 1, variance 2": on_cross(negative_binomial(1, 2)),
    "Negative binomial, mean 16, variance 208": on_cross(negative_binomial(16, 208)),
    "Poisson(4) with 40% extra zeros": on_cross(
        lambda rng, n: rng.poisson(4, n) * (rng.random(n) > 0.4)
    ),
    "Poisson(6), most markers typed only in the extreme 37%": extremes_typed(
        lambda rng, n: rng.poisson(6, n)
    ),
    "500 rare SNPs, n = 1,000, counts of mean 3 and variance 9": rare_snps(negative_binomial(3, 9)),
    "Binary (20%), all cases but a fifth of controls typed": cases_typed(0.2, 0.2),
    "Binary (30%), all cases but 70% of controls typed": cases_typed(0.3, 0.7),
    "Binary (10%), all cases but a tenth of controls typed": cases_typed(0.1, 0.1),
    "Normal": on_cross(lambda rng, n: rng.standard_normal(n)),
    "Log-normal": on_cross(lambda rng, n: rng.lognormal(0, 1, n)),
    "Student's t, 2 df": on_cross(lambda rng, n: rng.standard_t(2, n)),
    "Log-normal, most markers typed only in the extremes": extremes_typed(
        lambda rng, n: rng.lognormal(0, 1, n)
    ),
    "500 rare SNPs, log-normal trait": rare_snps(lambda rng, n: rng.lognormal(0, 1, n)),
    "500 rare SNPs, binary trait (5%)": rare_snps(lambda rng, n: rng.random(n) < 0.05),
    "Bernoulli(0.1)": on_cross(lambda rng, n: rng.random(n) < 0.1),
    "Binomial(20, 0.8) as a count": on_cross(lambda rng, n: rng.binomial(20, 0.8, n)),
    "F2 with 30% of calls missing, binary": on_cross(
        lambda rng, n: rng.random(n) < 0.4, design=gs.simulate.F2, missing=0.3
    ),
    "100 normal columns, counts with a log-normal mean": on_columns(
        lambda rng: rng.normal(size=(150, 100)), wild_counts
    ),
    "100 log-normal columns, the same counts": on_columns(
        lambda rng: rng.lognormal(size=(150, 100)), wild_counts
    ),
    "500 SNPs of frequency 0.05, the same counts": on_columns(
        lambda rng: rng.binomial(2, 0.05, (150, 500)), wild_counts
    ),
    "Noise that grows with a candidate": uneven_noise,
    "Overdispersed counts with a strong covariate": with_strong_covariate,
    "Binary with sampling weights of 1 and 10": sampling_weights,
}
REAL = {
    "hyper, trait permuted within typed and untyped mice": hyper_permuted(False),
    "The same, with pairs": hyper_permuted(True),
    "listeria, survival permuted, with pairs": listeria_permuted,
}


def share_selecting(draw, replicates, **settings):
    """How often `select` finds anything."""
    hits = 0
    for replicate in range(replicates):
        data, y, options = draw(np.random.default_rng([7, replicate]))
        hits += bool(gs.select(data, y, **options, **settings).terms)
    return hits / replicates
