"""Censored, ordered and zero-inflated responses, against R, statsmodels and brute force."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import glmselect as gs
import problems
import responses
from glmselect.cli import main
from glmselect.plots import KINDS
from glmselect_builtin.families import Cox
from glmselect_builtin.searches import Forward
from samples import shared

FAMILIES = ["cox", "ordinal", "zero_inflated_poisson", "zero_inflated_negative_binomial"]
REFERENCES = {
    "pbc: coxph": ("time ~ age + edema + log(bili) + albumin", {"status": "status", "event": 2}),
    "housing: polr": (
        "Sat ~ Infl + Type + Cont",
        {"levels": ["Low", "Medium", "High"], "weights": "Freq"},
    ),
    "articles: zeroinfl poisson": ("articles ~ gender + kids + mentor", {"family": FAMILIES[2]}),
    "articles: zeroinfl negbin": ("articles ~ gender + kids + mentor", {"family": FAMILIES[3]}),
}


def simulated(family, seed=0, n=300, p=20):
    scenario = gs.simulate.SNPs(
        n=n, p=p, family=family, effects={"x3": 0.6, "x12": -0.5}, standardised=True, intercept=0.7
    )
    data = scenario.draw(seed).data
    return data, {"family": family} | ({"status": "status"} if family == "cox" else {})


def survival(seed, n=120, tied=True):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 3))
    time = rng.exponential(np.exp(-0.6 * x[:, 0]))
    return x, np.ceil(5 * time) if tied else time, rng.random(n) < 0.7


@pytest.mark.parametrize("model", REFERENCES)
def test_the_reference_fits_from_r(model):
    expected = pl.read_csv(shared("reference/more_models.csv"), null_values="NA")
    expected = expected.filter(pl.col("model").str.starts_with(model))
    formula, options = REFERENCES[model]
    fit = gs.fit(shared(f"tables/{model.partition(':')[0]}.csv"), formula, **options)
    table = fit.table.filter(pl.col("term") != "theta")
    assert fit.loglik == pytest.approx(expected["loglik"][0], abs=1e-4)
    if "negbin" in model:  # R gives -17.8, with an error of 1,054
        assert "zero_logit is on its boundary" in str(fit.notes)
        assert table["std_error"][-1] is None
        table, expected = table[:-1], expected[:-1]
    for column in ("estimate", "std_error"):
        assert table[column].to_list() == pytest.approx(
            expected[column].to_list(), rel=1e-4, abs=1e-6
        )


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
    weighted = gs.fit(x + 1e5, time**3, status=status, weights=weights)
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
    scan = gs.scan({"exposed": exposed}, y, family="ordinal")
    assert scan.table["statistic"][0] == pytest.approx(5.925, abs=1e-3)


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


def test_completely_separated_levels_get_a_finite_slope():
    x = np.arange(30.0)
    fit = gs.fit({"x": x}, x // 10, family="ordinal")
    assert fit.converged
    assert fit.separated == ("x",)
    assert 0 < fit.table["conf_low"][0] < fit.coef[0] < 10


def few_events(columns, seed):
    rng = np.random.default_rng([seed, 14])
    x = responses.COLUMNS[columns](rng)[0]
    return x, *responses.few_events(rng, np.zeros(len(x)))


def test_a_risk_set_that_underflows_is_no_perfect_fit():
    y = np.c_[np.arange(4.0), np.ones(4)]
    assert Cox().evaluate(y, np.array([[0, 0, 0, -720.0]]))[0].sum() == -np.inf
    x, time, options = few_events("rare SNPs", 40)
    assert gs.infer(x, time, **options).table["p_adjusted"].min() > 0.05


@pytest.mark.parametrize(("columns", "seed"), [("log-normal columns", 11), ("rare SNPs", 7)])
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


@pytest.mark.parametrize("response", responses.RESPONSES)
def test_noise_is_seldom_selected_and_its_twin_is_found(response):
    """All the replicates are in benchmarks.families. This is their bound, at p = 0.01."""
    false = sum(responses.replicate("select", response, "cross", seed) for seed in range(40))
    assert false <= stats.binom.ppf(0.99, 40, 0.08)
    twins = [responses.replicate("select", response, "rare SNPs", s, 0.6) for s in range(5)]
    assert all(twins)


@pytest.mark.parametrize("family", FAMILIES)
def test_shortlists_choose_what_fitting_every_candidate_would(family):
    for seed in range(6):
        data, options = simulated(family, seed, n=100)
        options |= {"penalty": "aic", "max_terms": 5}
        quick = gs.select(data, "y", search="forward", **options)
        slow = gs.select(data, "y", search=problems.Unlisted(Forward()), **options)
        assert quick.terms == slow.terms


@pytest.mark.parametrize("family", FAMILIES)
def test_every_verb_finds_the_effects(family, tmp_path):
    data, options = simulated(family, n=600)
    selection, fit = gs.select(data, "y", **options), gs.fit(data, "y ~ x3 + x12", **options)
    assert list(map(str, selection.terms)) == ["x3", "x12"]
    assert selection.predict(data) == pytest.approx(fit.predict(data), rel=1e-6)
    assert fit.fitted == pytest.approx(fit.predict(data))
    assert np.isfinite([fit.residuals(kind) for kind in ("deviance", "pearson", "response")]).all()
    small = gs.fit(data, "y ~ x3", **options)
    assert small.test(fit).statistic == pytest.approx(2 * (fit.loglik - small.loglik))
    wider = gs.fit(data, "y ~ x3 + x12 + x0 + x1 + x2", **options)  # the tests agree near the null
    tests = [fit.test(wider, method).statistic for method in ("lrt", "score", "wald")]
    assert tests == pytest.approx([tests[0]] * 3, rel=0.2)
    ends = [fit.intervals(method)[:, 2:].to_numpy() for method in ("profile", "wald")]
    assert ends[0] == pytest.approx(ends[1], rel=0.1)

    scan, tests = gs.scan(data, "y", **options), gs.infer(data, "y", **options)
    whole = gs.fit(data, "y", **options)
    walds = whole.table.filter(pl.col("term").str.starts_with("x"))["statistic"].to_numpy()
    assert tests.table["statistic"].to_numpy() == pytest.approx(walds, rel=0.1, abs=0.3)
    assert (tests.table["p_adjusted"].gather([3, 12]) < 0.05).all()
    exact, quick = (gs.scan(data, "y", statistic="lrt", exact=e, **options) for e in (True, False))
    null = gs.fit(data, "y ~ 1", **options)
    assert exact.table["statistic"][3] == pytest.approx(2 * (small.loglik - null.loglik), abs=1e-3)
    for term, ours, lrt in zip(*quick.table["term", "statistic"], exact.table["statistic"]):
        # What may be significant is fitted, and the rest may get a score test.
        score = null.test(gs.fit(data, f"y ~ {term}", **options), "score").statistic
        fitted = ours == pytest.approx(lrt, abs=1e-3)
        # For Cox's model a pass takes the rows as independent, which understates the test.
        least = (0.9 if family == "cox" else 0.95) * score - 0.01
        assert fitted or (lrt < 10.83 and least < ours < 1.05 * score + 0.01)

    path = gs.shrink(data, "y", cv=3, n_lambdas=25, min_ratio=1e-6, **options)
    assert {"x3", "x12"} <= set(map(str, path.at("1se").terms))
    assert 0 < path.nearest < 24
    assert path.predict(data, at=path.lambdas[-1]) == pytest.approx(whole.predict(data), rel=2e-3)

    for result in (selection, fit, path, scan, tests):
        result.save(tmp_path / "r.json")
        for copy in (gs.load(tmp_path / "r.json"), pickle.loads(pickle.dumps(result))):
            assert str(copy) == str(result)
            if hasattr(result, "predict"):
                assert copy.predict(data) == pytest.approx(result.predict(data))
        for kind in KINDS[type(result)].keys() - {"roc", "interactions"}:
            assert result.plot(kind).axes[0].has_data()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_study_finds_a_large_effect(family):
    design = gs.simulate.Backcross(family=family, effects={"1@20": 1.5}, intercept=1)
    table = gs.study(design, replicates=3, new_individuals=20).table
    assert table["power"][0] == 1
    assert table["mse"][0] < 3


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


def test_a_level_of_one_row_does_not_stop_cross_validation():
    data, options = simulated("ordinal")
    y = data["y"].to_numpy().copy()
    y[0] = 9
    assert gs.shrink(data, y, n_lambdas=10, **options).curve["deviance"].is_finite().all()


@pytest.mark.parametrize(
    ("no", "yes"),
    [(0, 1), (1, 2), (False, True), ("alive", "dead"), ("censored", "failure"), ("no", "Yes")],
)
def test_a_status_in_any_spelling(no, yes):
    x, time, status = survival(6)
    fit = gs.fit(x, time, status=np.where(status, yes, no))
    assert fit.coef == pytest.approx(gs.fit(x, time, status=status).coef)
    assert f"The event is status = {yes} ({status.sum()} of 120)" in fit.notes[0]


def test_the_command_and_the_explorers(tmp_path, capsys):
    x, time, status = survival(7, n=300)
    grade = np.array(["low", "mid", "high"])[np.digitize(x[:, 1] + x[:, 2], [-1, 1])]
    end = np.where(status, "relapse", np.where(x[:, 2] > 0, "lost", "well"))
    frame = pl.DataFrame({"time": time, "end": end, "grade": grade, "a": x[:, 0], "b": x[:, 1]})
    frame.write_csv(file := str(tmp_path / "t.csv"))
    cox = gs.select(file, "time", status="end", event="relapse")
    ordinal = gs.select(file, "grade", levels=["low", "mid", "high"], exclude=["end"])
    assert (str(cox.terms[0]), str(ordinal.terms[0])) == ("a", "b")
    for result, options in (
        (cox, "--trait time --status end --event relapse"),
        (ordinal, "--trait grade --levels low mid high --exclude end"),
    ):
        assert main(["select", file, *options.split(), "--save", str(tmp_path / "m.json")]) == 0
        assert capsys.readouterr().out.strip() == str(result)
    assert main(["predict", str(tmp_path / "m.json"), file]) == 0
    assert ",high\n" in capsys.readouterr().out

    app = gs.explore(file, "time")
    app.result  # noqa: B018 (the menus are filled once the file is read)
    app.controls["event"].value, app.controls["status"].value = "relapse", "end"
    assert str(app.result) == str(cox)
    app = gs.explore(file, "grade", levels=["low", "mid", "high"], exclude=["end"])
    exec(app.code, names := {})
    assert str(app.result) == str(names["result"]) == str(ordinal)
    app = gs.explore_shrinkage(file, "time", status="end", event="relapse")
    for place, (title, page) in enumerate(app.pages.items()):
        app.tabs.selected_index = place
        assert "a" in map(str, app.result.terms)
        assert ("alert" in page.value) == (title == "Classes")


X, TIME, STATUS = survival(0, n=30)
MISTAKES = {
    "needs the option `status`": {"family": "cox"},
    "takes no `status`": {"family": "poisson", "status": STATUS},
    "has the values 0, 1, 2. Say which": {"status": np.arange(30) % 3},
    "has the one value 0. Say which": {"status": np.zeros(30)},
    "has the values Progressed, Stable. Say": {"status": np.where(STATUS, "Progressed", "Stable")},
    "'censored' has the values False, True. Say": {"status": pl.Series("censored", STATUS)},
    "is -1 with 'status' at .* in row 1.*not negative": {"status": STATUS, "y": np.arange(30) - 1},
    "should be numeric, but row 30 holds '5\\+'": {
        "status": STATUS,
        "y": [*map(str, range(29)), "5+"],
    },
    "has 2 columns": {"y": np.c_[TIME, STATUS]},
    "takes 2 columns \\(time, status\\), but the response has 3": {"y": X, "family": "cox"},
    "llr needs a response of one column": {"status": STATUS, "statistic": "llr"},
    "not in `levels`: c": {"y": list("abc") * 10, "levels": ["a", "b"]},
    "`levels` is for an ordered": {"levels": [1, 2], "family": "poisson"},
    "list them from the lowest in the option `levels`": {"y": list("abc") * 10},
    "is 0.5 in row 2.*whole numbers": {"y": np.arange(30) / 2, "family": FAMILIES[2]},
    "is -1 in row 1.*none negative": {"y": np.arange(30) - 1, "family": FAMILIES[3]},
    "`trials` goes with a binomial": {"trials": np.full(30, 99), "family": FAMILIES[2]},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_response_that_does_not_suit_is_refused(message):
    options = dict(MISTAKES[message])
    with pytest.raises(gs.InputError, match=message):
        gs.select(X, options.pop("y", TIME), **options)


def test_a_measurement_is_no_ordered_response_and_surv_points_to_status():
    x = np.random.default_rng(0).normal(size=(80, 2))
    with pytest.raises(gs.InputError, match="takes up to 50 levels"):
        gs.fit(x, x[:, 0] ** 2, family="ordinal")
    with pytest.raises(gs.InputError, match="option `status`"):
        gs.fit({"t": TIME, "d": STATUS, "x": X[:, 0]}, "Surv(t, d) ~ x")
