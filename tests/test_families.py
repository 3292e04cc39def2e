"""Censored, ordered and zero-inflated responses in every verb, and their reference fits from R."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats

import glmselect as gs
import problems
import responses
from glmselect.cli import main
from glmselect.plots import KINDS
from glmselect_builtin.searches import Forward
from samples import shared

FAMILIES = ["cox", "ordinal", "zero_inflated_poisson", "zero_inflated_negative_binomial"]


REFERENCES = {
    "pbc: coxph": ("time ~ age + edema + log(bili) + albumin", {"status": "status", "event": 2}),
    "housing: polr": (
        "Sat ~ Infl + Type + Cont",
        {"levels": ["Low", "Medium", "High"], "frequencies": "Freq"},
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
    selection = gs.select(data, "y", search="posterior(threshold=0.95)", **options)
    fit = gs.fit(data, "y ~ x3 + x12", **options)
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
