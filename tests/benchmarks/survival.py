"""Cox's model: `scan` beside a loop of `coxph`, and `shrink` beside glmnet and adelie."""

import os

import numpy as np

import glmselect as gs
from benchmarks.timing import best, in_r, outside, report
from glmselect_builtin.families import Cox

INPUTS = """
    library(survival); time <- get("time"); status <- get("status")
    x <- matrix(get("x"), length(time)); y <- Surv(time, status)
"""
COXPH = """
    lrt <- function(j) 2 * diff(coxph(y ~ x[, j])$loglik)
    seconds <- system.time(tests <- sapply(1:ncol(x), lrt))
    put(seconds = seconds[["elapsed"]], tests = tests)
"""
GLMNET = """
    library(glmnet); glmnet.control(fdev = 0, devmax = 1)
    seconds <- system.time(cv <- cv.glmnet(x, y, family = "cox", lambda = get("lambdas")))
    put(seconds = seconds[["elapsed"]], coefs = t(as.matrix(cv$glmnet.fit$beta)))
"""
ADELIE = """
import json, time, adelie as ad, numpy as np
stop, status = np.fromfile("time"), np.fromfile("status")
x = np.fromfile("x").reshape(-1, len(stop)).T
x = np.asfortranarray((x - x.mean(0)) / x.std(0))
started = time.perf_counter()
ad.cv_grpnet(x, ad.glm.cox(0 * stop - 1, stop, status), n_folds=10, intercept=False,
             progress_bar=False, early_exit=False, min_ratio={ratio}, lmda_path_size=100)
json.dump(dict(seconds=time.perf_counter() - started), open("result.json", "w"))
"""


def simulate(n, p):
    effects = {f"x{column}": 0.25 for column in range(p // 20, p, p // 10)}
    data = gs.simulate.SNPs(n=n, p=p, effects=effects, standardised=True, family="cox").draw(1).data
    x = np.ascontiguousarray(data.panel.array, float)
    return {"x": x, "time": data["y"].to_numpy(), "status": data["status"].to_numpy()}


def scan(n, p):
    given = simulate(n, p)
    x, time, status = given.values()
    options = {"status": status, "statistic": "lrt", "n_jobs": 1}
    seconds, result = best(lambda: gs.scan(x, time, **options))
    coxph, remark = in_r(INPUTS + COXPH, **given), ""
    if coxph:
        ours, theirs = result.table["statistic"].to_numpy(), np.array(coxph["tests"])
        errors = np.abs(ours - theirs)
        remark = f"LRT within {errors[theirs > 10.83].max():.0e} of coxph's where p < 0.001"
        remark += f", and {errors.max():.2f} elsewhere"
    report(f"Cox `scan`, {n:,} x {p:,}", seconds, {"coxph": coxph.get("seconds")}, 200, remark)
    seconds = best(lambda: gs.scan(x, time, status=status, n_jobs=1))[0]
    report("The same, by the default statistic", seconds, {"coxph": coxph.get("seconds")}, 200)
    seconds = best(lambda: gs.scan(x, time, exact=True, **options), 1)[0]
    report("The same, with `exact=True`", seconds, {"coxph": coxph.get("seconds")})


def objective(x, y, lambdas, coefs):
    loss = -Cox().evaluate(y, np.asarray(coefs) @ x.T)[0].mean(axis=1)
    return loss + lambdas[: len(loss)] * (np.abs(coefs) @ x.std(axis=0))


def lasso(n, p, ratio, patience=None):
    """A peer is stopped after `patience` times as long as ours took."""
    given = simulate(n, p)
    x, time, status = given.values()
    options = {"status": status, "min_ratio": ratio, "n_jobs": 1}
    gs.shrink(x, time, **options | {"min_ratio": 0.3})
    seconds, path = best(lambda: gs.shrink(x, time, **options), 1, warm=False)
    limit = patience and patience * seconds
    glmnet = in_r(INPUTS + GLMNET, limit=limit, lambdas=path.lambdas, **given)
    adelie = outside(os.environ.get("ADELIE_PYTHON"), ADELIE.format(ratio=ratio), limit, **given)
    remark = ""
    if "coefs" in glmnet:
        y = np.column_stack([time, status])
        ours, theirs = (objective(x, y, path.lambdas, b) for b in (path.coefs, glmnet["coefs"]))
        remark = f"objective at worst {np.max(ours[: len(theirs)] - theirs):+.0e} from glmnet's"
    peers = {}
    for name, peer in {"glmnet": glmnet, "adelie": adelie}.items():
        if peer:
            peers[name] = peer["seconds"]
            remark += f"; {name} {'stopped at ' if 'stopped' in peer else ''}{peers[name]:.3g} s"
    report(
        f"Cox `lasso`, {n:,} x {p:,}, to {ratio:.0%}, CV", seconds, peers, 2, remark.lstrip("; ")
    )


def run():
    scan(2000, 10_000)
    lasso(20_000, 200, 0.01)
    lasso(2000, 10_000, 0.2)
    lasso(2000, 10_000, 0.01, patience=2.5)
