"""Ordered levels, against statsmodels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.miscmodels.ordinal_model import OrderedModel

import glmselect as gs
from test_families import simulated


@given(seed=st.integers(0, 10**6), count=st.integers(2, 7))
@settings(max_examples=10)
def test_ordinal_agrees_with_statsmodels(seed, count):
    rng = np.random.default_rng(seed)
    x = rng.normal(3, 1, size=(250, 2))
    latent = rng.logistic(x[:, 0])
    y = 10 * np.digitize(latent, np.quantile(latent, np.linspace(0, 1, count + 1)[1:-1]))
    fit = gs.fit(x, y, family="ordinal")
    theirs = OrderedModel(y, x, distr="logit").fit(method="newton", disp=0)
    assert fit.coef == pytest.approx(theirs.params[:2], abs=1e-4)
    assert fit.table["std_error"][:3].to_numpy() == pytest.approx(theirs.bse[:3], rel=1e-3)
    assert fit.loglik == pytest.approx(theirs.llf)
    assert fit.probabilities(x) == pytest.approx(theirs.predict(x), abs=1e-4)
    assert fit.predict(x) == pytest.approx(theirs.predict(x) @ np.unique(y), abs=1e-2)
    assert (fit.classify(x) == np.unique(y)[fit.probabilities(x).argmax(axis=1)]).all()


def test_two_ordered_levels_are_logistic_regression_even_under_separation():
    exposed, y = np.repeat([0, 1], [20, 5]), np.repeat([0, 1], [10, 15])
    fit = gs.fit({"exposed": exposed}, y, family="ordinal")
    assert fit.separated == ("exposed",)
    assert 2 < fit.coef[0] < 3
    scan = gs.scan({"exposed": exposed}, y, family="ordinal", statistic="lrt")
    assert scan.table["statistic"][0] == pytest.approx(5.925, abs=1e-3)


def test_completely_separated_levels_get_a_finite_slope():
    x = np.arange(30.0)
    fit = gs.fit({"x": x}, x // 10, family="ordinal")
    assert fit.converged
    assert fit.separated == ("x",)
    assert 0 < fit.table["conf_low"][0] < fit.coef[0] < 10


def test_the_order_of_levels_is_never_guessed():
    rng, names = np.random.default_rng(0), ["mild", "bad", "worst"]
    x = rng.normal(size=(200, 1))
    places = np.digitize(rng.logistic(2 * x[:, 0]), [-1, 1])
    text, expected = np.array(names)[places], gs.fit(x, places, family="ordinal").coef
    for y in (pl.Series(text, dtype=pl.Enum(names)), pd.Series(pd.Categorical(text, names, True))):
        assert gs.fit(x, y, family="ordinal").coef == pytest.approx(expected)
    fit = gs.fit(x, text, levels=["none", *names])
    assert fit.coef == pytest.approx(expected)
    assert list(fit.parameters) == ["mild|bad", "bad|worst"]
    for y in (text, pd.Series(text).astype("category")):
        with pytest.raises(gs.InputError, match=r"order of 'y' is not known.*`levels`"):
            gs.fit(x, y, family="ordinal")


def test_a_level_of_one_row_does_not_stop_cross_validation():
    data, options = simulated("ordinal")
    y = data["y"].to_numpy().copy()
    y[0] = 9
    assert gs.shrink(data, y, n_lambdas=10, **options).curve["deviance"].is_finite().all()
