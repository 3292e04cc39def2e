"""Debiased tests: their formulas, their error rates and their adjustments."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

import glmselect as gs
from designs import DESIGNS, binary, chain, replicate
from glmselect.inference.multiplicity import benjamini_hochberg, holm, westfall_young


@pytest.mark.parametrize("name", DESIGNS)
def test_error_rates(name):
    """All 500 replicates are in benchmarks.inference. These bounds allow for having only 25."""
    rows = np.mean([replicate(name, "lasso", seed) for seed in range(25)], axis=0)
    rejected, familywise, _, coverage = rows
    assert 0.02 < rejected <= 0.06
    assert familywise <= 0.2
    assert coverage >= 0.83


@pytest.mark.parametrize("method", ["lasso", "ridge(strength=1e-9)", "wald"])
def test_on_tall_data_it_is_least_squares(method):
    rng = np.random.default_rng(0)
    x = chain(rng, 5000, 8) * np.arange(1, 9)
    y = x[:, 2] + rng.normal(size=5000)
    table, expected = gs.infer(x, y, method=method).table, sm.OLS(y, sm.add_constant(x)).fit()
    assert table["estimate"].to_numpy() == pytest.approx(expected.params[1:], abs=1e-7)
    assert table["std_error"].to_numpy() == pytest.approx(expected.bse[1:], rel=0.05)


def test_ridge_projection_follows_its_formula():
    rng = np.random.default_rng(1)
    (n, p), x = (40, 90), chain(rng, 40, 90)
    x = (x - x.mean(0)) / x.std(0)
    y = 3 * x[:, 7] + rng.normal(size=n)
    first = sm.OLS(y, sm.add_constant(x[:, 7])).fit()
    a, projection = np.linalg.solve(x.T @ x + np.eye(p), x.T), np.linalg.pinv(x) @ x
    own = np.diag(a @ x)
    estimate = np.eye(p)[7] * first.params[1] + a @ first.resid / own
    noise = np.maximum(first.scale * (a**2).sum(1), a**2 @ first.resid**2 * n / (n - 2))
    leak = np.abs(projection - np.diag(np.diag(projection))).max(1) / np.diag(projection)
    slack = leak * first.scale**0.5 * (np.log(p) / n) ** 0.45
    table = gs.infer(x, y, method=f"ridge(strength={1 / n})").table
    assert table["estimate"].to_numpy() == pytest.approx(estimate)
    expected = np.maximum(np.abs(estimate) - slack, 0) * own / np.sqrt(noise)
    assert table["statistic"].abs().to_numpy() == pytest.approx(expected, abs=0.03)


def test_profile_equals_the_fit():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 3))
    y = binary(rng, x[:, 0])
    ours, theirs = gs.infer(x, y, method="profile").table, gs.fit(x, y, intervals="profile").table
    assert ours[:, 1:7].to_numpy() == pytest.approx(theirs[1:, 1:].to_numpy(), abs=1e-6)


def test_covariates_subsets_units_and_copies():
    rng = np.random.default_rng(0)
    x, age = chain(rng, 150, 200), rng.normal(size=150)
    x[:, 3] += 2 * age
    y = binary(rng, 2 * age + 1.5 * x[:, 9])
    table = pl.DataFrame(x, [f"v{j}" for j in range(200)]).with_columns(age=age, y=y)
    whole = gs.infer(table, "y", covariates=["age"]).table
    assert whole.filter(pl.col("p_adjusted") < 0.05)["term"].to_list() == ["v9"]
    scaled = table.with_columns(pl.col("v9") * 1e6)
    some = gs.infer(scaled, "y", covariates=["age"], test=["v9", "v3"]).table
    assert some["p_value"].to_numpy() == pytest.approx(
        whole["p_value"][[3, 9]].to_numpy(), rel=1e-3
    )
    assert some["p_adjusted"][1] == pytest.approx(2 * some["p_value"][1])
    copied = gs.infer(table.with_columns(twin=pl.col("v9"), flat=1), "y", covariates=["age"])
    assert copied.table.filter(pl.col("p_value").is_null())["term"].to_list() == [
        "v9",
        "twin",
        "flat",
    ]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_adjustments_match_statsmodels(values):
    p = np.array(values)
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])
    assert benjamini_hochberg(p) == pytest.approx(multipletests(p, method="fdr_bh")[1])


def test_westfall_young_runs_from_sidak_to_no_adjustment():
    p, rng = np.array([0.3, 0.01, 0.04, 0.6]), np.random.default_rng(0)
    sidak = multipletests(p, method="holm-sidak")[1]
    assert westfall_young(p, np.eye(4), rng) == pytest.approx(sidak, abs=0.015)
    assert westfall_young(p, np.ones((4, 2)), rng) == pytest.approx(p, abs=0.015)
    x = chain(rng, 100, 50)
    y = x[:, 0] * 0.4 + rng.normal(size=100)
    sharp, plain = (gs.infer(x, y, adjust=how).table for how in ("westfall_young", "holm"))
    assert sharp["p_adjusted"].is_between(plain["p_value"], plain["p_adjusted"]).all()
    assert sharp["p_adjusted"].sum() < plain["p_adjusted"].sum()


@pytest.mark.parametrize("method", ["lasso", "ridge", "wald"])
def test_a_sum_and_its_parts_are_not_tested(method):
    x = np.random.default_rng(0).normal(size=(120, 6))
    x[:, 2] = x[:, 0] + x[:, 1]
    table = gs.infer(x[:, :5], x[:, 2] + x[:, 5], method=method).table
    assert table["p_value"].is_null().to_list() == [True, True, True, False, False]


def test_a_column_that_nearly_separates_few_rows_is_found():
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(40, 50))
        row = gs.infer(x, rng.logistic(4 * x[:, 0]) > 0).table.row(0, named=True)
        found += row["p_adjusted"] < 0.05
        assert (row["conf_low"] > 0) == (row["p_value"] < 0.05)
    assert found >= 16
