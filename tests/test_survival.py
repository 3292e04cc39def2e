"""Cox's model, against statsmodels and brute force."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import glmselect as gs
import responses
from glmselect_builtin.families import Cox
from samples import shared
from test_families import survival


def test_pbc_selects_the_known_predictors():
    data = gs.read(shared("tables/pbc.csv"))
    selection = gs.select(data, "time", status="status", event=2, penalty="bic")
    assert {"bili", "age", "albumin"} <= set(map(str, selection.terms))
    recoded = gs.select(data, "time", status=data["status"] == 2, penalty="bic")
    assert recoded.terms == selection.terms
    assert "restate the status: status" in str(recoded.notes)


@given(seed=st.integers(0, 10**6), tied=st.booleans())
@settings(max_examples=15)
def test_cox_agrees_with_statsmodels(seed, tied):
    x, time, status = survival(seed, tied=tied)
    offset = 0.3 * x[:, 1] ** 2
    fit = gs.fit(x, time, status=status, offset=offset)
    theirs = sm.PHReg(time, x, status, offset=offset, ties="efron").fit(tol=1e-12)
    assert fit.table["term"].to_list() == ["x0", "x1", "x2"]
    assert fit.coef == pytest.approx(theirs.params, abs=1e-6)
    assert fit.table["std_error"].to_numpy() == pytest.approx(theirs.bse, rel=1e-6)
    assert fit.loglik == pytest.approx(theirs.llf)
    assert fit.predict(x, offset=0) == pytest.approx(np.exp((x - x.mean(axis=0)) @ fit.coef))
    assert fit.ratios["hazard_ratio"].to_numpy() == pytest.approx(np.exp(fit.coef))


def test_weights_in_cox_count_rows_and_the_time_scale_does_not_matter():
    x, time, status = survival(1, tied=False)
    weights = np.where(status, 1, 1 + np.arange(len(time)) % 3)  # repeated events would be ties
    rows = np.repeat(np.arange(len(time)), weights)
    weighted = gs.fit(x + 1e5, time**3, status=status, weights=weights, dispersion=1)
    expanded = gs.fit(x[rows], time[rows], status=status[rows])
    assert weighted.table[:, 1:].to_numpy() == pytest.approx(expanded.table[:, 1:].to_numpy())
    assert weighted.predict(x + 1e5) == pytest.approx(expanded.predict(x))


def test_the_score_statistic_is_the_log_rank_test():
    x, time, status = survival(2, tied=False)
    group = x[:, 0] > 0
    scan = gs.scan({"group": group}, time, status=status, statistic="score")
    assert scan.table["statistic"][0] == pytest.approx(
        sm.duration.survdiff(time, status, group)[0], rel=1e-6
    )


def test_a_group_without_events_gets_firths_estimate():
    x, time, status = survival(3, tied=False)
    spared = 1.0 * (~status & (x[:, 1] > 0))
    fit = gs.fit({"spared": spared}, time, status=status)
    assert fit.separated == ("spared",)

    def penalised(b):
        model = sm.PHReg(time, spared[:, None], status)
        return -model.loglike(np.array([b])) - np.log(-model.hessian(np.array([b])).item()) / 2

    best = optimize.minimize_scalar(penalised, bounds=(-8, 0), options={"xatol": 1e-8})
    assert fit.coef[0] == pytest.approx(best.x, abs=1e-3)


def few_events(columns, seed):
    rng = np.random.default_rng([seed, 14])
    x = responses.COLUMNS[columns](rng)[0]
    return x, *responses.few_events(rng, np.zeros(len(x)))


def test_a_risk_set_that_underflows_is_no_perfect_fit():
    y = np.c_[np.arange(4.0), np.ones(4)]
    assert Cox().evaluate(y, np.array([[0, 0, 0, -720.0]]))[0].sum() == -np.inf
    x, time, options = few_events("rare SNPs", 40)
    assert gs.infer(x, time, **options).table["p_adjusted"].min() > 0.05


@pytest.mark.parametrize(("columns", "seed"), [("log-normal columns", 126), ("rare SNPs", 7)])
def test_with_few_events_infer_claims_no_more_than_the_likelihood_ratio(columns, seed):
    x, time, options = few_events(columns, seed)
    tests, scan = (verb(x, time, **options).table for verb in (gs.infer, gs.scan))
    assert min(tests["p_adjusted"].min(), scan["p_adjusted"].min()) > 0.05
    assert tests["statistic"].max() > 3


def test_a_skewed_predictor_of_survival_lets_no_noise_in():
    extra = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x = np.c_[rng.lognormal(0, 1.2, 500), rng.normal(size=(500, 30))]
        time = rng.exponential(np.exp(-0.7 * np.log(x[:, 0])))
        terms = set(map(str, gs.select(x, time, status=rng.random(500) < 0.6).terms))
        assert "x0" in terms
        extra += len(terms) - 1
    assert extra <= 5


def test_the_cox_lasso_meets_the_conditions_for_a_minimum():
    x, time, status = survival(4, n=60)
    x = np.c_[x, np.random.default_rng(0).normal(size=(60, 80))]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    path = gs.shrink(x, time, status=status, cv=None, n_lambdas=15, min_ratio=0.05)
    model = sm.PHReg(time, x, status, ties="efron")
    for strength, coef in zip(path.lambdas, path.coefs):
        pull = model.score(coef) / 60
        excess = np.where(coef == 0, abs(pull) - strength, abs(pull - strength * np.sign(coef)))
        assert excess.max() < 1e-5


def test_cox_folds_are_judged_by_what_they_add_to_the_partial_likelihood():
    x, time, status = survival(5)
    folds, y = np.arange(len(time)) % 2, np.c_[time, status]
    path, total = gs.shrink(x, y, family=Cox(), cv=folds, lambdas=1e-9), 0.0
    for fold in (0, 1):
        part = sm.PHReg(time[folds != fold], x[folds != fold], status[folds != fold], ties="efron")
        coef = part.fit().params
        total += sm.PHReg(time, x, status, ties="efron").loglike(coef) - part.loglike(coef)
    assert path.curve["deviance"][0] == pytest.approx(-2 * total / len(time), rel=1e-5)


@pytest.mark.parametrize(
    ("no", "yes"),
    [(0, 1), (1, 2), (False, True), ("alive", "dead"), ("censored", "failure"), ("no", "Yes")],
)
def test_a_status_in_any_spelling(no, yes):
    x, time, status = survival(6)
    fit = gs.fit(x, time, status=np.where(status, yes, no))
    assert fit.coef == pytest.approx(gs.fit(x, time, status=status).coef)
    assert f"The event is status = {yes} ({status.sum()} of 120)" in fit.notes[0]
