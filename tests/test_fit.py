"""`fit` against R, statsmodels and published figures."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import glmselect as gs
from glmselect.numerics import irls
from samples import shared

links = sm.families.links


def test_the_lecture_notes_figures():
    table = gs.read(shared("tables/default.csv"))
    balance, student = gs.fit(table, "default ~ balance"), gs.fit(table, "default ~ student")
    assert (round(balance.coef[0], 2), round(balance.coef[1], 4)) == (-10.65, 0.0055)
    assert balance.predict({"balance": [1000]}).round(3).tolist() == [0.006]
    assert (round(student.coef[0], 3), round(student.coef[1], 4)) == (-3.504, 0.4049)
    assert student.predict({"student": ["Yes", "No"]}).round(3).tolist() == [0.043, 0.029]
    assert "event = Yes" in str(student)


@pytest.mark.parametrize("labels", [("No", "Yes"), ("false", "true"), (1, 2), (0, 1)])
def test_any_coding_gives_the_same_slope(labels):
    table = gs.read(shared("tables/default.csv"))
    y = np.array(labels)[(table["default"] == "Yes").to_numpy().astype(int)]
    fit = gs.fit(table.with_traits(default=y), "default ~ balance")
    assert fit.coef[1] == pytest.approx(0.005499, abs=5e-7)
    assert fit.classify({"balance": [0, 3000]}).tolist() == list(labels)


@pytest.mark.parametrize("case", range(7))
def test_the_reference_fits_from_r(case):
    name, expected = list(json.loads(shared("reference/glm.json").read_text()).items())[case]
    file, formula = name.split(": ")
    formula, _, variant = formula.partition(" (")
    options = {"poisson)": {"dispersion": 1}, "negative binomial)": {"family": "negative_binomial"}}
    fit = gs.fit(shared(f"tables/{file}"), formula, **options.get(variant, {}))
    tolerance = 1e-4 if "negative" in variant else 1e-6
    plain = [
        t.replace("C(", "").replace(")[", "[").replace("[T.", "").rstrip("]")
        for t in fit.table["term"]
    ]
    assert plain == ["Intercept", *expected["terms"][1:]]
    for column in ("estimate", "std_error"):
        assert fit.table[column].to_list() == pytest.approx(expected[column], rel=tolerance)
    assert fit.table["p_value"].to_list() == pytest.approx(expected["p_value"], abs=tolerance)
    assert fit.table["p_value"].to_list() == pytest.approx(
        expected["p_value"], rel=1e-3, abs=1e-300
    )
    assert fit.loglik == pytest.approx(expected.get("loglik", fit.loglik), abs=tolerance)


CASES = {
    "bernoulli": (sm.families.Binomial(), lambda rng, mean: 1.0 * (rng.random(len(mean)) < mean)),
    "poisson": (sm.families.Poisson(), lambda rng, mean: rng.poisson(mean)),
    "gaussian": (sm.families.Gaussian(), lambda rng, mean: rng.normal(mean)),
    "negative_binomial(theta=2)": (
        sm.families.NegativeBinomial(alpha=0.5),
        lambda rng, m: rng.poisson(rng.gamma(2, m / 2)),
    ),
    "statsmodels(via=log)": (
        sm.families.Gamma(links.Log()),
        lambda rng, mean: rng.gamma(3, mean / 3),
    ),
    "statsmodels(distribution=binomial, via=cloglog)": (
        sm.families.Binomial(links.CLogLog()),
        lambda rng, mean: 1.0 * (rng.random(len(mean)) < mean),
    ),
}


@pytest.mark.parametrize("family", CASES)
@given(seed=st.integers(0, 10**6), weighted=st.booleans(), shifted=st.booleans())
def test_agreement_with_statsmodels(family, seed, weighted, shifted):
    rng, (theirs, draw) = np.random.default_rng(seed), CASES[family]
    x = rng.normal(size=(200, 3))
    weights, offset = rng.uniform(0.5, 3, 200) ** weighted, rng.normal(0, 0.3, 200) * shifted
    y = draw(rng, theirs.fitted(0.3 * x[:, 0] - 0.3 * x[:, 1] + offset))
    scaled = isinstance(theirs, sm.families.Gaussian | sm.families.Gamma)
    fit = gs.fit(
        x, y, family=family, weights=weights, offset=offset, dispersion="auto" if scaled else 1
    )
    model = sm.GLM(y, sm.add_constant(x), theirs, offset=offset, var_weights=weights)
    expected = model.fit(tol=1e-13, use_t=scaled)
    ours = fit.table.drop("term", "statistic").to_numpy().T
    wanted = np.array([expected.params, expected.bse, expected.pvalues, *expected.conf_int().T])
    assert ours == pytest.approx(wanted, abs=2e-6)
    assert fit.deviance == pytest.approx(expected.deviance)
    for kind in ("deviance", "pearson"):
        assert fit.residuals(kind) == pytest.approx(getattr(expected, f"resid_{kind}"), abs=1e-5)
    if not weighted and "log)" not in family:
        assert fit.loglik == pytest.approx(expected.llf)
        assert fit.aic == pytest.approx(expected.aic + 2 * scaled)  # the variance counts, as in R
        assert fit.bic == pytest.approx(expected.bic_llf + np.log(200) * scaled)
    intervals = expected.get_prediction(sm.add_constant(x), offset=offset).summary_frame()
    predicted = fit.predict_interval(x, offset=offset).to_numpy()
    assert predicted == pytest.approx(intervals.drop(columns="mean_se").to_numpy(), abs=1e-5)
    assert fit.to_statsmodels().bse.to_numpy() == pytest.approx(expected.bse, abs=1e-6)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.normal(size=300), "b": rng.uniform(1, 5, 300), "g": rng.choice(list("uvw"), 300)}
    )
    table["k"] = rng.integers(1, 4, 300)
    table["y"] = 1 * (rng.logistic(size=300) < table.a + (table.g == "w"))
    table["count"] = rng.poisson(table.b * np.exp(0.3 * table.a))
    return table


def test_formulas_match_statsmodels_and_predict_new_rows(table):
    fit = gs.fit(table, "y ~ a * g + np.log(b) + C(k) + I(a**2) + center(b)")
    expected = smf.logit("y ~ a * g + np.log(b) + C(k) + I(a**2) + center(b)", table).fit(disp=0)
    assert sorted(fit.coef) == pytest.approx(sorted(expected.params))
    new = table[:7].assign(a=2.0, k=[1.0, 2, 3, 1, 1, 1, np.nan])
    assert fit.predict(new)[:6] == pytest.approx(expected.predict(new[:6]).to_numpy())
    assert np.isnan(fit.predict(new)[6])


def test_other_ways_to_write_a_model(table):
    expected = gs.fit(table, "y ~ a + b + g")
    assert gs.fit(table, "y ~ .", exclude=["k", "count"]).coef == pytest.approx(expected.coef)
    assert gs.fit(table, "y", covariates=["a", "b", "g"]).coef == pytest.approx(expected.coef)
    assert gs.fit(table, "y ~ 0 + g + a + b").loglik == pytest.approx(expected.loglik)
    assert gs.fit(table, "I(y > 0.5) ~ a + b + g").coef == pytest.approx(expected.coef)
    odd = table.rename(columns={"a": "it's a"})
    assert gs.fit(odd, "y ~ `it's a` + b + g").coef == pytest.approx(expected.coef)
    assert gs.fit(table, "y ~ 1").predict(table[:1]) == pytest.approx(table.y.mean())
    inside, beside = (
        gs.fit(table, "count ~ a + offset(log(b))"),
        gs.fit(table, "count ~ a", offset=np.log(table.b)),
    )
    assert inside.coef == pytest.approx(beside.coef)
    assert inside.predict(table) == pytest.approx(beside.fitted)
    assert inside.ratios["rate_ratio"].to_list() == pytest.approx([np.exp(inside.coef[1])])


@pytest.mark.parametrize(
    "right", ["a - offset(b)", "a - (k + offset(b))", "a + offset(b):a", "a * offset(b)"]
)
def test_an_offset_can_only_be_added(table, right):
    with pytest.raises(gs.InputError, match="only be added"):
        gs.fit(table, f"count ~ {right}")


def test_events_out_of_trials_equal_the_single_trials(table):
    grouped = table.groupby(["g", "k"], as_index=False).agg(events=("y", "sum"), n=("y", "size"))
    fit, single = gs.fit(grouped, "events ~ g + k", trials="n"), gs.fit(table, "y ~ g + k")
    assert fit.table.drop("term").to_numpy() == pytest.approx(single.table.drop("term").to_numpy())
    assert fit.loglik == pytest.approx(
        stats.binom.logpmf(grouped.events, grouped.n, fit.fitted).sum()
    )


def test_nested_tests(table):
    small, large = gs.fit(table, "y ~ a"), gs.fit(table, "y ~ a + g")
    theirs = [
        smf.glm(f, table, family=sm.families.Binomial()).fit(tol=1e-12)
        for f in ("y ~ a", "y ~ a + g")
    ]
    dummies = pd.get_dummies(table.g, dtype=float).to_numpy()[:, 1:]
    expected = {
        "lrt": theirs[0].deviance - theirs[1].deviance,
        "score": theirs[0].score_test(exog_extra=dummies)[0].item(),
        "wald": theirs[1].wald_test(np.eye(4)[1:3], scalar=True).statistic,
    }
    for method, value in expected.items():
        assert large.test(small, method) == pytest.approx((value, 2, stats.chi2.sf(value, 2)))
    anova = sm.stats.anova_lm(smf.ols("b ~ a", table).fit(), smf.ols("b ~ a + g", table).fit())
    assert gs.fit(table, "b ~ a").test(gs.fit(table, "b ~ a + g")).p_value == pytest.approx(
        anova["Pr(>F)"][1]
    )
    with pytest.raises(gs.InputError, match="special case"):
        large.test(gs.fit(table, "y ~ b"))
    with pytest.raises(gs.InputError, match="299 and 300 rows"):
        large.test(gs.fit(table[1:], "y ~ a"))


def test_profile_intervals_are_where_the_deviance_has_risen_enough(table):
    fit = gs.fit(table[:60], "y ~ a + b")
    _, _, low, high = fit.intervals("profile", 0.9).row(1)
    for bound in (low, high):
        held = smf.glm(
            "y ~ b", table[:60], family=sm.families.Binomial(), offset=bound * table.a[:60]
        ).fit()
        assert held.deviance - fit.deviance == pytest.approx(stats.chi2.ppf(0.9, 1), abs=1e-6)
    assert high - fit.coef[1] > fit.coef[1] - low


@pytest.mark.parametrize("factor", [1e9, 1e-9])
def test_rescaling_a_column_changes_no_test(table, factor):
    plain, scaled = (gs.fit(t, "y ~ a * b + g") for t in (table, table.assign(b=table.b * factor)))
    assert scaled.table["statistic", "p_value"].to_numpy() == pytest.approx(
        plain.table["statistic", "p_value"].to_numpy()
    )
    assert scaled.test(gs.fit(table, "y ~ a"), "score") == pytest.approx(
        plain.test(gs.fit(table, "y ~ a"), "score")
    )
    assert not scaled.separated


def test_separation_gets_firths_estimates_and_profile_intervals():
    table = {"exposed": np.repeat([0, 1], [20, 5]), "y": np.repeat([0, 1], [10, 15])}
    fit = gs.fit(table, "y ~ exposed")
    assert fit.separated == ("exposed",)
    assert "Separation" in str(fit)
    assert fit.coef[1] == pytest.approx(np.log(5.5 / 0.5))  # a half added to each cell
    assert fit.test(gs.fit(table, "y ~ 1")).statistic == pytest.approx(5.925, abs=1e-3)
    x = np.c_[np.ones(25), table["exposed"]]

    def penalised(intercept, slope):
        p = 1 / (1 + np.exp(-x @ [intercept, slope]))
        return (
            stats.bernoulli.logpmf(table["y"], p).sum()
            + np.linalg.slogdet(x.T * p * (1 - p) @ x)[1] / 2
        )

    for bound in fit.table["conf_low", "conf_high"].row(1):
        best = optimize.minimize_scalar(lambda a, slope=bound: -penalised(a, slope), (-1, 1)).fun
        assert 2 * (penalised(*fit.coef) + best) == pytest.approx(3.841459, abs=1e-5)


@given(seed=st.integers(0, 10**6))
def test_separation_is_found_exactly_when_a_linear_program_finds_it(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(24, 3)).round(rng.integers(0, 3))
    y = rng.logistic(size=24) < x @ [3, 2, 0]
    signed = np.c_[np.ones(24), x] * np.where(y, 1, -1)[:, None]
    separable = optimize.linprog(-signed.sum(0), -signed, np.zeros(24), bounds=(-1, 1)).fun < -1e-7
    fit = gs.fit(x, y)
    assert (bool(fit.separated), fit.converged) == (separable, True)


def test_a_group_of_zero_counts_is_separation():
    fit = gs.fit({"g": list("aaaabbbb"), "y": [3, 1, 4, 2, 0, 0, 0, 0]}, "y ~ g")
    assert fit.coef == pytest.approx([np.log(10.5 / 4), np.log(0.5 / 10.5)])


def test_dispersion_is_estimated_only_when_it_is_clearly_not_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 1))
    assert np.mean([gs.fit(x, rng.poisson(2, 200)).dispersion != 1 for _ in range(300)]) < 0.03
    for y in (rng.negative_binomial(2, 0.4, 200), rng.binomial(20, 0.8, 200)):
        expected = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit(scale="X2")
        assert gs.fit(x, y).table["std_error"].to_numpy() == pytest.approx(expected.bse)


def test_the_negative_binomial_in_select_estimates_theta_in_every_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 40))
    y = rng.poisson(rng.gamma(1.5, np.exp(1 + 0.6 * x[:, 5]) / 1.5))
    selection = gs.select(x, y, family="negative_binomial", statistic="lrt")
    assert list(map(str, selection.terms)) == ["x5"]
    expected = sm.NegativeBinomial(y, sm.add_constant(x[:, 5])).fit(disp=0, method="newton")
    assert selection.trace["statistic"][1] == pytest.approx(expected.llr, abs=1e-4)
    assert selection.fit.parameters["theta"] == pytest.approx(1 / expected.params[-1])
    assert gs.fit(x[:, :1], rng.binomial(9, 0.5, 300), family="negative_binomial").converged


def test_a_family_from_statsmodels_works_as_it_is(table):
    family = sm.families.Binomial(links.Probit())
    assert gs.fit(table, "y ~ a", family=family).coef == pytest.approx(
        smf.probit("y ~ a", table).fit(disp=0).params
    )
    assert "a" in map(str, gs.select(table, "y", family=family).terms)


def test_aliased_columns_are_named(table):
    fit = gs.fit(table.assign(both=table.a + 2 * table.b, flat=0.1), "y ~ a + b + both + flat")
    assert fit.table["estimate"].to_list()[3:] == [None, None]
    assert "left out: both, flat" in str(fit)
    assert fit.coef[:3] == pytest.approx(gs.fit(table, "y ~ a + b").coef)


def test_a_fit_that_did_not_converge_shows_it(table, monkeypatch):
    monkeypatch.setattr(irls, "MAX_ITERATIONS", 2)
    fit = gs.fit(table, "y ~ a")
    assert not fit.converged
    assert "NOT CONVERGED" in str(fit)
    assert fit.table["std_error", "p_value", "conf_low"].null_count().row(0) == (2, 2, 2)


@pytest.mark.parametrize("model", ["y ~ a + g", "y"])
def test_a_missing_value_is_a_deleted_row(table, model):
    table = table[["y", "a", "g"]]
    gappy = table.assign(a=table.a.mask(table.index < 3), g=table.g.mask(table.index == 3))
    fit = gs.fit(gappy, model)
    assert fit.coef == pytest.approx(gs.fit(table[4:], model).coef)
    assert "Dropped 4 rows" in str(fit)


def test_a_tall_fit_matches_statsmodels():
    rng = np.random.default_rng(0)
    x = rng.normal(1e4, 1, size=(120_000, 3))
    y = rng.logistic(size=len(x)) < x[:, 0] - x[:, 1] - 2
    expected = sm.Logit(y, sm.add_constant(x - 1e4)).fit(disp=0)
    assert gs.fit(x, y).table["estimate", "std_error"][1:].to_numpy() == pytest.approx(
        np.c_[expected.params, expected.bse][1:]
    )


def test_a_tall_fit_settles_a_rare_column_and_finds_its_separation():
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=150_000), np.isin(np.arange(150_000), [1, 2, 3, 4, 6])]
    y = rng.logistic(size=len(x)) < x[:, 0] - 3
    y[[1, 2, 3, 4, 6]] = 1, 1, 1, 1, 0
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=0, tol=1e-12)
    table = gs.fit(x, y).table["estimate", "std_error"].to_numpy()
    assert table == pytest.approx(np.c_[expected.params, expected.bse])
    y[6] = 1
    assert gs.fit(x, y).separated == ("x1",)


def test_a_tall_fit_whose_predictor_is_tiny():
    rng, family = np.random.default_rng(0), sm.families.InverseGaussian()
    x = rng.normal(size=(120_000, 2))
    y = 1000 * rng.wald((1 + 0.15 * x[:, 0]) ** -0.5, 3)
    fit = gs.fit(x, y, family=family)
    assert fit.fitted == pytest.approx(fit.predict(x), rel=1e-4)


@pytest.mark.parametrize("dtype", [">f8", ">i2", "f2", "f4", "u1", "?", np.longdouble])
@pytest.mark.parametrize("order", "CF")
def test_an_array_of_any_type_gives_the_same_estimates(dtype, order):
    rng = np.random.default_rng(0)
    x, y = rng.integers(2, size=(300, 3)), rng.normal(size=300)
    expected, stored = sm.OLS(y, sm.add_constant(x)).fit().params, x.astype(dtype, order)
    assert gs.fit(stored, y).coef == pytest.approx(expected)
    path = gs.shrink(stored, y, lambdas=1e-9, cv=None)
    assert path.coefs[0] == pytest.approx(expected[1:], abs=1e-5)


def test_classification_roc_and_calibration(table):
    fit, test = gs.fit(table[:200], "y ~ g + k"), table[200:]
    p, y = fit.predict(test), test.y.to_numpy()
    assert (
        fit.confusion(test, threshold=0.6).drop("predicted").to_numpy().tolist()
        == pd.crosstab(p > 0.6, y).to_numpy().tolist()
    )
    result = fit.assess(test)
    assert result.auc == pytest.approx(
        stats.mannwhitneyu(p[y == 1], p[y == 0]).statistic / y.sum() / (1 - y).sum()
    )
    assert result.sensitivity == np.mean(p[y == 1] > 0.5)
    calibration = result.calibration(4)
    assert calibration.select(pl.col("predicted", "observed").dot(pl.col("n"))).row(
        0
    ) == pytest.approx((p.sum(), y.sum()))
    assert "ROC area" in str(result)


MISTAKES = {
    "Did you mean 'count'": lambda t: gs.fit(t, "y ~ log(cont)"),
    r"log\(a\) is nan in row 2": lambda t: gs.fit(t, "y ~ log(a)"),
    "cannot be used": lambda t: gs.fit(t, "y ~ a + (b"),
    "needs one response": lambda t: gs.fit(t, "y + k ~ a"),
    "no more events than trials": lambda t: gs.fit(t, "count ~ a", trials="k"),
    "level 'z' in row 1": lambda t: gs.fit(t, "y ~ g").predict(t.assign(g="z")),
    "has not seen.*9": lambda t: gs.fit(t, "y ~ C(k)").predict(t.assign(k=9)),
    "lacks a": lambda t: gs.fit(t, "y ~ a").predict(t[["b"]]),
    "'a' is inf in row 1": lambda t: gs.fit(t.assign(a=np.inf), "y"),
    "31 coefficients for 10 rows": lambda t: gs.fit(np.eye(10, 30), t.a[:10]),
    "need a binary response": lambda t: gs.fit(t, "count ~ a").confusion(t),
    "logit or log link": lambda t: gs.fit(t, "a ~ b").ratios,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(table, message):
    with pytest.raises(gs.InputError, match=message):
        MISTAKES[message](table)
