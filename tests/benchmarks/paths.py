"""`shrink` and `infer` beside glmnet and adelie. ADELIE_PYTHON names a Python that has adelie."""

import os

import numpy as np

import glmselect as gs
from benchmarks.timing import best, in_r, outside, panel, report
from designs import binary, chain
from glmselect.host.registry import registry

GLMNET = """
    library(glmnet); y <- get("y"); x <- matrix(get("x"), length(y))
    glmnet.control(fdev = 0, devmax = 1)
    fit <- function() glmnet(x, y, family = "{family}", alpha = {alpha}, lambda = get("lambdas"))
    cv <- function() cv.glmnet(x, y, family = "{family}", alpha = {alpha}, lambda = get("lambdas"))
    path <- fit()
    put(path = timed(fit, 1), cv = if ({cv}) timed(cv, 1) else 0, intercepts = unname(path$a0),
        coefs = t(as.matrix(path$beta)))
"""
ADELIE = """
import json, time, adelie as ad, numpy as np
y = np.fromfile("y")
x = np.fromfile("x").reshape(-1, len(y)).T
x = np.asfortranarray((x - x.mean(0)) / x.std(0))
options = dict(progress_bar=False, early_exit=False, min_ratio=0.01, lmda_path_size=100)
def timed(work):
    started = time.perf_counter(); work(x, ad.glm.{family}(y), **options)
    return time.perf_counter() - started
cv = {cv} and timed(lambda *a, **k: ad.cv_grpnet(*a, n_folds=10, **k))
result = dict(path=min(timed(ad.grpnet) for _ in range(2)), cv=cv)
json.dump(result, open("result.json", "w"))
"""
ALPHAS = {"lasso": 1, "elastic_net": 0.5, "ridge": 0}
THEIR_NAMES = {"bernoulli": "binomial", "poisson": "poisson", "gaussian": "gaussian"}


def objective(x, y, family, alpha, lambdas, intercepts, coefs):
    eta = np.asarray(intercepts)[:, None] + np.asarray(coefs) @ x.T
    loss = -registry().find("family", family)().evaluate(y, eta)[0].mean(axis=1)
    b = np.abs(coefs) * x.std(axis=0)
    return loss + lambdas[: len(b)] * (alpha * b + (1 - alpha) * b * b / 2).sum(axis=1)


def compare(n, p, family, method, cv):
    x, y, _ = panel(n, p, 10, 0.15 if family == "poisson" else 0.5, family)
    options, alpha = {"method": method, "min_ratio": 0.01, "n_jobs": 1}, ALPHAS[method]
    seconds, path = best(lambda: gs.shrink(x, y, cv=None, **options))
    inputs, name = {"x": x, "y": y, "lambdas": path.lambdas}, THEIR_NAMES[family]
    glmnet = in_r(GLMNET.format(family=name, alpha=alpha, cv=int(cv)), **inputs)
    python = os.environ.get("ADELIE_PYTHON") if method == "lasso" else None
    peers = {
        "glmnet": glmnet,
        "adelie": outside(python, ADELIE.format(family=name, cv=cv), **inputs),
    }
    remark = ""
    if glmnet:
        ours = objective(x, y, family, alpha, path.lambdas, path.intercepts, path.coefs)
        theirs = objective(x, y, family, alpha, path.lambdas, glmnet["intercepts"], glmnet["coefs"])
        remark = f"objective at worst {np.max(ours[: len(theirs)] - theirs):+.0e} from glmnet's"
    job = f"`{method}`, {family}, {n:,} x {p:,}"
    report(f"{job}, path", seconds, {k: v.get("path") for k, v in peers.items()}, 2, remark)
    if cv:
        seconds = best(lambda: gs.shrink(x, y, **options), 2, warm=False)[0]
        goal = 20 if method == "ridge" else 3
        report(f"{job}, 10-fold CV", seconds, {k: v.get("cv") for k, v in peers.items()}, goal)


def run():
    for n, p in ((1000, 10_000), (50_000, 200)):
        for family in THEIR_NAMES:
            for method in ALPHAS:
                compare(n, p, family, method, cv=method != "elastic_net" and family == "bernoulli")
    rng = np.random.default_rng(0)
    x = chain(rng, 200, 500)
    y = binary(rng, x[:, 10:100:20].sum(axis=1) * 0.8)
    for method, goal in (("lasso", "1 s"), ("ridge", "0.25 s")):
        seconds = best(lambda: gs.infer(x, y, method=method, n_jobs=1))[0]  # noqa: B023
        report(f"`infer`, {method}, 200 x 500", seconds, {}, goal)
    x, y, _ = panel(1000, 10_000, 10, 0.5)
    seconds = best(lambda: gs.infer(x, y, n_jobs=1), 1, warm=False)[0]
    report("`infer`, lasso, 1,000 x 10,000", seconds, {}, "60 s")
