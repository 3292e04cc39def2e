"""Null designs for the censored, ordered and zero-inflated families, each with a real twin."""

import numpy as np

import glmselect as gs


def cross(rng):
    data = gs.simulate.Backcross().draw(rng).data
    return data, 2 * data["2@50"].to_numpy(), {"2@40", "2@50", "2@60"}


def of_columns(x):
    return x, (x[:, 0] - x[:, 0].mean()) / x[:, 0].std(), {"x0"}


def rare_snps(rng):
    x = rng.binomial(2, 0.01, (600, 200)).astype(float)
    x[:, 0] = rng.binomial(2, 0.1, 600)
    return of_columns(x)


def skewed_columns(rng):
    return of_columns(rng.lognormal(size=(200, 100)))


def survival(rng, eta, censoring=2.0):
    time, end = (
        rng.weibull(1.5, len(eta)) * np.exp(-eta / 1.5),
        rng.exponential(censoring, len(eta)),
    )
    return np.minimum(time, end), {"status": time <= end}


def few_events(rng, eta):
    return survival(rng, eta, censoring=0.3)


def tied_times(rng, eta):
    time, options = survival(rng, eta)
    return np.ceil(3 * time), options


def levels(*cuts):
    return lambda rng, eta: (np.digitize(rng.logistic(1.5 * eta), cuts), {"family": "ordinal"})


def counts(family, zeros, theta=None):
    def draw(rng, eta):
        mean = np.exp(1 + 0.7 * np.minimum(eta, 3))
        mean = mean if theta is None else rng.gamma(theta, mean / theta)
        y = rng.poisson(mean) * (rng.random(len(eta)) >= zeros)
        return y, {"family": f"zero_inflated_{family}"}

    return draw


COLUMNS = {"cross": cross, "rare SNPs": rare_snps, "log-normal columns": skewed_columns}
RESPONSES = {
    "`cox`": survival,
    "`cox`, 15% events": few_events,
    "`cox`, about six distinct times": tied_times,
    "`ordinal`, four levels": levels(-1, 0, 1),
    "`ordinal`, 85% in one level": levels(1.75, 3),
    "`zero_inflated_poisson`": counts("poisson", 0.3),
    "The same on overdispersed counts": counts("poisson", 0.3, 2),
    "`zero_inflated_negative_binomial`": counts("negative_binomial", 0.3, 2),
    "The same on Poisson counts": counts("negative_binomial", 0.0),
}
EFFECT = 0.6


def findings(verb, data, y, options):
    if verb == "select":
        pairs = isinstance(data, gs.Dataset)
        return set(map(str, gs.select(data, y, interactions=pairs, n_jobs=1, **options).terms))
    table = getattr(gs, verb)(data, y, n_jobs=1, **options).table
    return set(table.filter(table["p_adjusted"] < 0.05)["term"])


def replicate(verb, response, columns, seed, effect=0.0):
    """Without an effect, whether anything is found. With one, whether it is."""
    rng = np.random.default_rng([seed, 14])
    data, cause, near = COLUMNS[columns](rng)
    found = findings(verb, data, *RESPONSES[response](rng, effect * cause))
    return bool(found & near) if effect else bool(found)
