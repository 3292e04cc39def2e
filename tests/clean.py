"""Simulated data with nothing wrong in it, and with real effects. Each has a response y."""

import numpy as np

import glmselect as gs
import kindred
from glmselect.simulate import F2, Backcross, InbredLines, SNPs


def cross(kind, **options):
    options = {"effects": {"1@30": 0.8}, "family": "gaussian", "n": 200} | options
    return lambda rng: kind(**options).draw(rng).data


def snps(**options):
    return lambda rng: SNPs(effects={"x5": 0.5}, **options).draw(rng).data


def siblings(rng):
    x = kindred.sibs(rng, rng.uniform(0.05, 0.5, 2000), 60, 5)
    return kindred.on_chromosomes(x).with_traits(y=rng.normal(size=len(x)))


def table(n, response, wide=0):
    def draw(rng):
        columns = {
            "id": np.arange(n),
            "age": rng.integers(20, 80, n),
            "height": rng.normal(170, 9, n).round(1),
            "income": rng.lognormal(10, 0.7, n).round(),
            "wait": rng.exponential(3, n),
            "children": rng.poisson(1.5, n),
            "grade": rng.integers(1, 6, n),
            "smokes": rng.integers(0, 2, n),
            "town": rng.choice(list("abcd"), n),
            **{f"x{j}": rng.normal(size=n) for j in range(wide)},
        }
        eta = (columns["age"] - 50) / 30 + 0.2 * columns["grade"] - 0.7 * (columns["town"] == "a")
        return columns | {"y": response(rng, eta)}

    return draw


def binary(rng, eta):
    return rng.random(len(eta)) < 1 / (1 + np.exp(-eta))


def normal(rng, eta):
    return rng.normal(eta)


DESIGNS = {
    "Backcross, 3 chromosomes": cross(Backcross),
    "Backcross of 1,000, every 2 cM": cross(Backcross, n=1000, spacing=2, family="bernoulli"),
    "F2, 20 chromosomes, gaps": cross(F2, chromosomes=[80] * 20, missing=0.1),
    "60 inbred lines": cross(InbredLines, n=60, chromosomes=[100] * 5, spacing=5),
    "SNPs with gaps": snps(n=500, p=3000, missing=0.02),
    "Rare SNPs": snps(n=300, p=3000, frequencies=(0.002, 0.1), family="gaussian"),
    "SNPs of siblings": siblings,
    "Table of 40, normal": table(40, normal),
    "Table of 300, binary": table(300, binary),
    "Table of 300, overdispersed counts": table(
        300, lambda rng, eta: rng.poisson(np.exp(eta) * rng.gamma(2, 1, len(eta)))
    ),
    "Table of 5,000, normal": table(5000, normal),
    "Table of 200 x 500, normal": table(200, normal, 500),
}


def kinds_found(design, seed):
    return set(gs.check(DESIGNS[design](np.random.default_rng(seed)), "y").table["kind"])
