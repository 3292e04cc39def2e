"""Designs on which the p-values of `infer` are judged, and the judging."""

import numpy as np
from scipy.special import expit

import glmselect as gs


def chain(rng, n, p):
    """Normal columns with correlation 0.5^|i-j|."""
    x = rng.standard_normal((n, p))
    for j in range(1, p):
        x[:, j] = 0.5 * x[:, j - 1] + 0.75**0.5 * x[:, j]
    return x


def snps(rng, n, p):
    x = gs.simulate.SNPs(n=n, p=p).genotypes(rng)[0].panel.array.astype(float)
    return (x - x.mean(axis=0)) / x.std(axis=0)


def binary(rng, eta):
    return 1.0 * (rng.random(len(eta)) < expit(eta))


def poisson(rng, eta):
    return rng.poisson(np.exp(eta))


def overdispersed(rng, eta):
    return rng.poisson(rng.gamma(1.5, np.exp(eta) / 1.5))


def heavy_tailed(rng, eta):
    return eta + rng.standard_t(4, len(eta))


#: Columns, n, p, response, intercept, and the size of five effects of alternating sign.
DESIGNS = {
    "Logistic, 200 x 100": (chain, 200, 100, binary, 0.0, 0.8),
    "The same, intercept -2.5": (chain, 200, 100, binary, -2.5, 0.8),
    "Logistic, 200 x 500": (chain, 200, 500, binary, 0.0, 0.8),
    "10% prevalence, 500 x 200": (chain, 500, 200, binary, -2.8, 0.6),
    "Linked SNPs, 400 x 500": (snps, 400, 500, binary, 0.0, 0.6),
    "Poisson, 200 x 300": (chain, 200, 300, poisson, 0.5, 0.25),
    "Overdispersed counts, 200 x 300": (chain, 200, 300, overdispersed, 1.0, 0.35),
    "Overdispersed counts on SNPs, 300 x 300": (snps, 300, 300, overdispersed, 1.0, 0.35),
    "Heavy tails on SNPs, 200 x 300": (snps, 200, 300, heavy_tailed, 0.0, 0.6),
}


def replicate(name, method, seed):
    """Nulls rejected, any false discovery after Holm, effects found, and effects covered."""
    columns, n, p, response, intercept, size = DESIGNS[name]
    rng, truth = np.random.default_rng(seed), np.zeros(p)
    truth[10:100:20] = size * np.array([1, -1, 1, -1, 1])
    x = columns(rng, n, p)
    table = gs.infer(x, response(rng, intercept + x @ truth), method=method, n_jobs=1).table
    raw, adjusted, low, high = table["p_value", "p_adjusted", "conf_low", "conf_high"].to_numpy().T
    real = truth != 0
    return (
        np.mean(raw[~real] < 0.05),
        np.any(adjusted[~real] < 0.05),
        np.mean(adjusted[real] < 0.05),
        np.mean(((low <= truth) & (truth <= high))[real]),
    )
