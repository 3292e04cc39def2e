"""Binomial responses under links other than the logit."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize

import glmselect as gs
from problems import names


@pytest.mark.parametrize("link", ["Probit", "CLogLog"])
def test_events_out_of_trials_under_any_link(link):
    rng, family = np.random.default_rng(0), sm.families.Binomial(getattr(sm.families.links, link)())
    x, trials = rng.normal(size=(80, 2)), rng.integers(1, 20, 80)
    events = rng.binomial(trials, family.fitted(0.6 * x[:, 0] - 0.5))
    fit = gs.fit(x, events, trials=trials, family=family)
    theirs = sm.GLM(np.c_[events, trials - events], sm.add_constant(x), family).fit(tol=1e-12)
    assert fit.table["estimate", "std_error"].to_numpy() == pytest.approx(
        np.c_[theirs.params, theirs.bse], abs=1e-6
    )
    assert fit.loglik == pytest.approx(theirs.llf)
    assert names(gs.select(x, events, trials=trials, family=family)) == ["x0"]


@pytest.mark.parametrize(("n", "slope"), [(30, 2.4), (300, 2.4), (3000, 2.4), (300, 1.0)])
def test_a_log_binomial_fit_whose_risk_reaches_one(n, slope):
    rng = np.random.default_rng(n)
    x = rng.uniform(size=(n, 2))
    y, design = rng.random(n) < np.exp(slope * x[:, 0] - 2), sm.add_constant(x)
    fit = gs.fit(x, y, family=sm.families.Binomial(sm.families.links.Log()))

    def loss(coef):
        eta = design @ coef
        return -np.where(y, eta, np.log1p(-np.exp(np.minimum(eta, -1e-12)))).mean()

    inside = {"type": "ineq", "fun": lambda coef: -design @ coef}
    best = optimize.minimize(loss, [-1, 0, 0], constraints=inside, method="SLSQP", tol=1e-14)
    assert fit.coef == pytest.approx(best.x, abs=1e-4)
    assert (fit.converged, fit.separated) == (True, ())
    assert ("on the boundary" in str(fit.notes)) == (slope > 2)
    assert fit.table["p_value"][2] > 0.05
