"""`select`, `study` and `fit`, beside R/qtl, abess, glum and statsmodels."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

import glmselect as gs
from benchmarks.timing import best, in_r, panel, report

#: Makes an R/qtl backcross with the slides' map from genotypes coded 1 and 2.
CROSS = """
    library(qtl); map <- sim.map(rep(100, 3), 11, eq.spacing = TRUE, include.x = FALSE)
    as_cross <- function(g, y) {
        cross <- sim.cross(map, n.ind = length(y), type = "bc")
        for (c in 1:3) cross$geno[[c]]$data[] <- g[, 11 * (c - 1) + 1:11]
        cross$pheno[, 1] <- y
        calc.genoprob(cross)
    }
    search <- function(cross, penalties, ...) stepwiseqtl(cross, model = "binary", method = "hk",
        max.qtl = 10, penalties = penalties, verbose = FALSE, ...)
"""
STEPWISE = """
    cross <- as_cross(matrix(get("g"), 200), get("y"))
    put(seconds = timed(function() search(cross, c(2, 3, 1.3), scan.pairs = TRUE), 1))
"""


def cross():
    """Our times vary much more from one replicate to the next, so they are taken on more."""
    samples = [gs.simulate.slides().draw(seed).data for seed in range(20)]
    theirs = [in_r(CROSS + STEPWISE, g=data.panel.calls.T, y=data["y"]) for data in samples[:3]]
    peers = {"R/qtl": np.mean([each.get("seconds", 0) for each in theirs])}
    for penalty, goal in (("bayes", 100), ("mbic", "1,000")):
        work = (partial(gs.select, d, "y", interactions=True, penalty=penalty) for d in samples)
        seconds = np.mean([best(each, 1)[0] for each in work])
        report(f"`select` with pairs, the slides' cross, `{penalty}`", seconds, peers, goal)


def against_abess(n, p, family, size):
    x, y, true = panel(n, p, 10, size, family)
    seconds, selection = best(lambda: gs.select(x, y, n_jobs=1), 5)
    found, peers = {"ours": [int(str(term)[1:]) for term in selection.terms]}, {}
    if find_spec("abess"):
        import abess

        kind = {"bernoulli": "Logistic", "poisson": "Poisson", "gaussian": "Linear"}[family]
        model = getattr(abess, f"{kind}Regression")(support_size=range(21), ic_type="ebic")
        peers["abess"] = best(lambda: model.fit(x, y), 2)[0]
        found["abess"] = np.flatnonzero(model.coef_)
    scores = (
        f"{who} {len(set(true) & set(chosen))} of {len(chosen)}" for who, chosen in found.items()
    )
    report(
        f"`select`, {family}, {n:,} x {p:,}", seconds, peers, 4, f"true terms: {', '.join(scores)}"
    )


def fits():
    rng = np.random.default_rng(0)
    for n, p, repeats in ((1_000_000, 20, 3), (200, 5, 300)):
        x = rng.normal(size=(n, p))
        y = 1.0 * (rng.logistic(size=n) < x[:, :3].sum(axis=1) / 2)
        work = {"statsmodels": lambda x=x, y=y: sm.Logit(y, sm.add_constant(x)).fit(disp=0).bse}
        if find_spec("glum"):
            from glum import GeneralizedLinearRegressor

            work["glum"] = lambda x=x, y=y: GeneralizedLinearRegressor(family="binomial").fit(x, y)
        peers = {name: best(each, repeats)[0] for name, each in work.items()}
        seconds = best(lambda x=x, y=y: gs.fit(x, y).table, repeats)[0]
        report(f"`fit` with errors, {n:,} x {p}", seconds, peers, 2 if n > 200 else 1)


def run():
    with threadpool_limits(1):
        cross()
        against_abess(1000, 10_000, "bernoulli", 0.5)
        against_abess(1500, 7000, "gaussian", 0.25)
        against_abess(800, 15_000, "poisson", 0.2)
        against_abess(20_000, 600, "bernoulli", 0.1)
        fits()
