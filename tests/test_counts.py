"""Overdispersed and zero-inflated counts, against statsmodels."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import glmselect as gs
import responses
from samples import shared
from test_families import FAMILIES, simulated


def test_infer_with_the_negative_binomial():
    quine = shared("tables/quine.csv")
    table = gs.infer(quine, "Days", family="negative_binomial").table
    fit = gs.fit(quine, "Days", family="negative_binomial")
    assert fit.parameters["theta"] == pytest.approx(1.275, abs=1e-3)
    assert table["estimate"].to_numpy() == pytest.approx(fit.coef[1:], abs=0.03)
    assert table.filter(pl.col("p_adjusted") < 0.05)["term"].to_list() == ["Eth[N]"]


@pytest.mark.parametrize("family", ["negative_binomial", *FAMILIES[2:]])
def test_a_group_with_no_counts_gets_a_finite_estimate(family):
    rng = np.random.default_rng(0)
    group = np.repeat(list("abc"), 20)
    y = rng.negative_binomial(3, 0.4, 60) * (rng.random(60) < 0.8) * (group != "c")
    fit, plain = (gs.fit({"group": group}, y, family=f) for f in (family, "poisson"))
    assert fit.converged
    assert fit.separated == plain.separated != ()
    assert fit.coef[2] == pytest.approx(plain.coef[2], abs=0.5)
    assert fit.table["conf_high"][2] < 0


def test_the_negative_binomials_score_test_and_deviances_agree_with_statsmodels():
    data = simulated("negative_binomial")[0]
    small, large = (gs.fit(data, f, family="negative_binomial") for f in ("y ~ x3", "y ~ x3 + x12"))
    y, x3, x12 = (data[name].to_numpy().astype(float) for name in ("y", "x3", "x12"))
    family = sm.families.NegativeBinomial(alpha=1 / small.parameters["theta"])
    theirs = sm.GLM(y, sm.add_constant(x3), family).fit(tol=1e-12)
    score = theirs.score_test(x12[:, None], observed=False)[0].item()
    assert small.test(large, "score").statistic == pytest.approx(score, rel=1e-4)
    assert small.residuals("deviance") == pytest.approx(theirs.resid_deviance, abs=1e-4)


@pytest.mark.parametrize("theta", [None, 1.0])
def test_a_zero_inflated_poisson_fit_says_when_counts_are_overdispersed(theta):
    rng = np.random.default_rng(0)
    y, options = responses.counts("poisson", 0.3, theta)(rng, x := rng.normal(size=500))
    assert ("errors are too small" in str(gs.fit({"x": x}, y, **options).notes)) == bool(theta)


@pytest.mark.parametrize("family", FAMILIES[2:])
@pytest.mark.parametrize("seed", range(3))
def test_zero_inflated_fits_agree_with_statsmodels(family, seed):
    data, options = simulated(family, seed, n=800)
    x, y = np.c_[data["x3"], data["x12"]], data["y"].to_numpy()
    fit = gs.fit(x, y, **options)
    kind = sm.ZeroInflatedPoisson if family == FAMILIES[2] else sm.ZeroInflatedNegativeBinomialP
    model = kind(y, sm.add_constant(x))
    start = model.fit(disp=0, maxiter=500, gtol=1e-9, skip_hessian=True).params
    errors = np.sqrt(np.diag(np.linalg.inv(-sm.tools.numdiff.approx_hess(start, model.loglike))))
    assert fit.loglik == pytest.approx(model.loglike(start), abs=1e-6)
    ours = fit.table["estimate", "std_error"].to_numpy()[[-1, 0, 1, 2]]
    assert ours == pytest.approx(np.c_[start, errors][:4], rel=1e-3, abs=1e-4)
    assert fit.predict(x) == pytest.approx(model.predict(start), rel=1e-3)


def test_an_interval_for_the_mean_allows_for_the_share_of_zeros():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        x = rng.normal(size=(200, 1))
        y = rng.poisson(np.exp(2 + 0.2 * x[:, 0])) * (rng.random(200) < 0.6)
        _, low, high = gs.fit(x, y, family=FAMILIES[2]).predict_interval(np.zeros((1, 1))).row(0)
        covered.append(low < 0.6 * np.exp(2) < high)
    assert 0.9 < np.mean(covered) < 0.99
