"""Random intercepts: `fit` against lme4, statsmodels and brute force, and groups in every verb."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

import glmselect as gs
from glmselect.cli import main
from glmselect.numerics.covariance import Dense, Factored, covariance_of
from glmselect.numerics.whitening import Whitening, indicators
from problems import names
from samples import shared


def reference(model):
    table = pl.read_csv(shared("reference/more_models.csv"), null_values="NA")
    return table.filter(pl.col("model").str.starts_with(f"pbcseq: {model}("))


def visits(seed=0, people=40, size=5, spread=1.0):
    rng = np.random.default_rng(seed)
    id = np.arange(people * size) // size
    between, within = rng.normal(size=people)[id], rng.normal(size=len(id))
    eta = 0.5 * within + spread * rng.normal(size=people)[id]
    columns = {"y": eta + rng.normal(size=len(id)), "sick": rng.logistic(size=len(id)) < eta}
    columns |= {"count": rng.poisson(np.exp(eta / 2)), "between": between, "within": within}
    return pl.DataFrame({"id": id, **columns})


@pytest.mark.parametrize("groups", ["id", None])
def test_a_gaussian_fit_is_lme4s(groups):
    fit = gs.fit(shared("tables/pbcseq.csv"), "log(bili) ~ age + sex + albumin", groups=groups)
    theirs = reference("lmer")
    for name in ("estimate", "std_error"):
        assert fit.table[name].to_list() == pytest.approx(theirs[name][:4].to_list(), rel=1e-5)
    variances = dict(zip(["id", "residual"], theirs["estimate"][4:]))
    assert fit.variances == pytest.approx(variances, rel=1e-5)
    assert fit.loglik == pytest.approx(theirs["loglik"][0], abs=1e-6)
    assert "Variances: id 0.8495, residual 0.2572" in str(fit)
    assert ("id repeats" in str(fit.notes)) == (groups is None)


def test_a_binary_fit_is_lme4s():
    fit = gs.fit(shared("tables/pbcseq.csv"), "hepato ~ age + sex + albumin", groups="id")
    theirs = reference("glmer")
    for name in ("estimate", "std_error"):
        assert fit.table[name].to_list() == pytest.approx(theirs[name][:4].to_list(), rel=2e-3)
    assert fit.variances == pytest.approx({"id": theirs["estimate"][4]}, rel=1e-3)
    assert fit.loglik == pytest.approx(theirs["loglik"][0], abs=1e-3)


@given(seed=st.integers(0, 10**6), held=st.booleans())
def test_a_covariance_is_what_its_matrix_says(seed, held):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(6, 40))
    labels = (np.unique(rng.integers(k, size=n), return_inverse=True)[1] for k in (3, n // 2))
    effects = [Factored("g", indicators(each)) for each in labels]
    effects.append(Factored("thin", rng.normal(size=(2, n))))
    effects += [Dense("k", np.cov(rng.normal(size=(n, 9))))] * held
    root, ratios = rng.uniform(0.5, 2, n), rng.choice([0, 0.3, 20], len(effects))
    parts = [effect.dense * np.outer(root, root) for effect in effects]
    matrix = np.eye(n) + np.tensordot(ratios, parts, 1)
    ours, inverse = (
        covariance_of([e.scaled(root) for e in effects], ratios, n),
        np.linalg.inv(matrix),
    )
    assert ours.log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-9)
    assert ours.solve(np.eye(n)) == pytest.approx(inverse, abs=1e-9)
    assert ours.traces() == pytest.approx([np.vdot(inverse, part) for part in parts], rel=1e-3)
    whitening = Whitening(np.ones(n), ours.whitening_steps())
    assert whitening.back(whitening.apply(np.eye(n))) == pytest.approx(inverse, abs=1e-8)


def test_crossed_groups_are_statsmodels():
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(12, size=200), rng.integers(9, size=200), rng.normal(size=200)
    y = x + rng.normal(size=12)[a] + 0.6 * rng.normal(size=9)[b] + rng.normal(size=200)
    table = pl.DataFrame({"y": y, "x": x, "a": a, "b": b, "all": np.ones(200)})
    parts = {"a": "0 + C(a)", "b": "0 + C(b)"}
    model = sm.MixedLM.from_formula(
        "y ~ x", pd.DataFrame(table.to_dict()), "0", parts, groups="all"
    )
    theirs = model.fit(method="bfgs", gtol=1e-9)
    for groups in (["a", "b"], [table["a"], table["b"]], table["a", "b"]):
        ours = gs.fit(table, "y ~ x", groups=groups)
        assert ours.coef == pytest.approx(theirs.fe_params.to_numpy(), abs=1e-5)
        assert [*ours.variances.values()] == pytest.approx([*theirs.vcomp, theirs.scale], rel=1e-3)
        assert ours.loglik == pytest.approx(theirs.llf, abs=1e-6)


def test_few_groups_get_the_t_test_of_their_means():
    table = visits(people=6, size=30)
    ours = gs.fit(table, "y ~ between").table.row(1, named=True)
    means = table.group_by("id").mean()
    theirs = stats.linregress(means["between"], means["y"])
    assert (ours["std_error"], ours["p_value"]) == pytest.approx(
        (theirs.stderr, theirs.pvalue), 1e-4
    )
    assert gs.fit(table, "y ~ between").test(gs.fit(table, "y ~ 1")).p_value == pytest.approx(
        theirs.pvalue, rel=1e-4
    )


def test_scan_and_infer_give_few_groups_the_t_test_too():
    table = visits(people=8, size=30).select(
        "id", "between", "within", y=pl.col("y") + 3 * pl.col("between")
    )
    wanted = np.log(gs.fit(table, "y ~ between + within").table["p_value"][1])
    assert wanted < -5
    for verb in (gs.scan, gs.infer):
        assert np.log(verb(table, "y").table["p_value"][0]) == pytest.approx(wanted, rel=0.15)


def test_noise_is_seldom_selected_among_few_groups():
    found = 0
    for seed in range(60):
        rng, id = np.random.default_rng(seed), np.arange(160) // 20
        x, y = rng.normal(size=(8, 3))[id], rng.normal(size=8)[id] + rng.normal(size=160)
        found += bool(gs.select(x, y, groups=id).terms)
    assert found <= 6


def test_the_intercepts_error_allows_for_a_shared_environment():
    table = visits()
    means = table.group_by("id").mean()["y"]
    error = gs.fit(table.drop("id"), "y ~ 1", groups=table["id"]).table["std_error"][0]
    assert error == pytest.approx(means.std() / 40**0.5)


def test_counts_have_the_integrated_likelihoods_maximum():
    table = visits(people=15)
    fit = gs.fit(table, "count ~ within", dispersion=1)

    def loglik(intercept, slope, spread):
        def density(z, rows):
            means = np.exp(intercept + slope * rows[:, 1] + spread * z)
            logs = rows[:, 0] * np.log(means) - means - special.gammaln(rows[:, 0] + 1)
            return np.exp(logs.sum() - z**2 / 2) / (2 * np.pi) ** 0.5

        people = table["count", "within"].to_numpy().reshape(15, 5, 2)
        return sum(np.log(integrate.quad(density, -8, 8, rows, epsabs=0)[0]) for rows in people)

    ours = np.array([*fit.coef, fit.variances["id"] ** 0.5])
    assert fit.loglik == pytest.approx(loglik(*ours), abs=1e-6)
    assert optimize.approx_fprime(ours, lambda x: loglik(*x), 1e-6) == pytest.approx(0, abs=0.01)


def test_laplaces_approximation_is_that_of_dense_algebra():
    table = visits(people=20).with_columns(day=pl.int_range(100) % 5)
    table = table.with_columns(count=pl.col("count") * (1 + pl.col("day") % 3))
    fit = gs.fit(table, "count ~ within", groups=["id", "day"], dispersion=1)
    y, x = table["count"].to_numpy(), table["within"].to_numpy()

    def loglik(values):
        z = np.hstack([values[2] * np.eye(20)[table["id"]], values[3] * np.eye(5)[table["day"]]])
        u = np.zeros(25)
        for _ in range(40):
            means = np.exp(values[0] + values[1] * x + z @ u)
            curvature = np.eye(25) + z.T * means @ z
            u += np.linalg.solve(curvature, (y - means) @ z - u)
        return stats.poisson.logpmf(y, means).sum() - (u @ u + np.linalg.slogdet(curvature)[1]) / 2

    best = optimize.minimize(lambda values: -loglik(values), [0.5, 0, 0.5, 0.5])
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-4)
    assert [*fit.coef, *fit.variances.values()] == pytest.approx(best.x ** [1, 1, 2, 2], abs=2e-3)


def test_counts_that_vary_more_than_their_groups_explain_get_wider_errors():
    table = visits(people=100)
    noisy = table.with_columns(count=pl.col("count") * 4)
    plain, wide = (gs.fit(each, "count ~ within") for each in (table, noisy))
    assert plain.dispersion == 1
    assert wide.table["std_error"][1] == pytest.approx(plain.table["std_error"][1], rel=0.1)


def test_a_selections_binary_estimates_are_those_of_estimating_equations():
    table = visits(people=150, spread=1.5)
    ours = gs.select(table, "sick", candidates=["within"]).fit
    x, alike = sm.add_constant(table["within"].to_numpy()), sm.cov_struct.Exchangeable()
    model = sm.GEE(
        1.0 * table["sick"].to_numpy(),
        x,
        table["id"].to_numpy(),
        None,
        sm.families.Binomial(),
        alike,
    )
    theirs = model.fit(cov_type="naive", scale="X2")
    assert ours.coef == pytest.approx(theirs.params, abs=0.01)
    assert ours.table["std_error"].to_list() == pytest.approx(theirs.bse, rel=0.03)


@pytest.mark.parametrize("options", [{"status": np.arange(300) % 7 > 0}, {"family": "ordinal"}])
def test_other_families_allow_for_groups(options):
    table = visits(people=60, spread=2).with_columns(
        level=(pl.col("y") / 2).round().clip(-1, 1) + 2
    )
    ours, plain = (
        gs.fit(table, "level ~ between + within", structure=how, **options)
        for how in ("auto", False)
    )
    assert ours.converged
    assert ours.table["std_error"][0] > 1.2 * plain.table["std_error"][0]
    assert "Log-likelihood" not in str(ours)


@pytest.mark.parametrize("options", [{"status": np.ones(400, bool)}, {"family": "ordinal"}])
def test_groups_that_explain_little_leave_a_strong_effects_error(options):
    table = visits(people=80, spread=0).with_columns(pl.col("y") + 2 * pl.col("within"))
    if "family" in options:
        table = table.with_columns((pl.col("y") / 2).round().clip(-2, 2))
    ours = gs.fit(table, "exp(y) ~ within", groups="id", **options).table["std_error"]
    plain = gs.fit(table, "exp(y) ~ within", structure=False, **options).table["std_error"]
    assert ours.to_list() == pytest.approx(plain.to_list(), rel=0.1)


def test_thresholds_are_as_uncertain_as_the_groups_make_them():
    fits = [
        gs.fit(table.with_columns(pl.col("y").round().clip(-1, 1)), "y ~ within", family="ordinal")
        for table in (visits(seed, people=20, size=15) for seed in range(40))
    ]
    estimates, errors = np.array([fit.table["estimate", "std_error"].row(1) for fit in fits]).T
    assert errors.mean() == pytest.approx(estimates.std(), rel=0.25)


def test_a_few_repeated_rows_that_agree_leave_a_binary_fit_near_the_plain_one():
    table = visits(people=600, size=1)
    again = table[:50].with_columns(pl.col("within") + 0.3, pl.col("sick") ^ (pl.col("id") < 2))
    table = pl.concat([table, again])
    ours, plain = (gs.fit(table, "sick ~ within", structure=how) for how in ("auto", False))
    assert ours.converged
    assert ours.coef == pytest.approx(plain.coef, abs=0.15)


def test_nested_groups_and_an_effect_for_each_row():
    table = visits().with_columns(
        ward=pl.col("id") // 4, bed=pl.col("id") % 4, row=pl.int_range(200)
    )
    nested = gs.fit(table.drop("id"), "y ~ within", groups=["ward", "ward:bed"])
    assert nested.loglik == pytest.approx(gs.fit(table, "y ~ within", groups=["ward", "id"]).loglik)
    assert gs.fit(table.drop("id"), "count ~ within", groups="row").variances["row"] > 0.1


@pytest.mark.parametrize(("people", "is_id"), [(10, False), (11, True)])
def test_a_subject_with_many_values_is_an_id(people, is_id):
    table = visits(people=people).rename({"id": "Subject"})["Subject", "y", "within"]
    fit = gs.fit(table, "y")
    assert ("Subject" in fit.variances) == is_id == ("Subject" not in fit.table["term"])


def test_noise_that_is_constant_within_patients_is_not_selected():
    table = pl.read_csv(shared("tables/pbcseq.csv"), null_values="NA")
    found = []
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(size=(313, 10))[table["id"]]
        data = table.select("id", "albumin", y=pl.col("bili").log()).hstack(pl.DataFrame(noise))
        found.append(names(gs.select(data, "y")))
    assert sum(terms != ["albumin"] for terms in found) <= 2
    assert len(gs.select(data, "y", structure=False).terms) > 1


def test_a_response_that_is_copied_within_groups_counts_once():
    table = visits().with_columns(pl.col("y").mean().over("id"))
    means = table.group_by("id").mean().drop("id")
    ours, theirs = (gs.fit(each, "y ~ between + within") for each in (table, means))
    for name in ("estimate", "std_error", "p_value"):
        assert ours.table[name].to_list() == pytest.approx(theirs.table[name].to_list(), rel=1e-5)
    options = {"candidates": ["between", "within"]}
    ours, theirs = (gs.scan(each, "y", **options).table["statistic"] for each in (table, means))
    assert ours.to_list() == pytest.approx(theirs.to_list(), rel=0.15)


@pytest.mark.parametrize(("repeats", "grouped"), [(9, False), (12, True)])
def test_a_few_repeats_change_nothing_either_way(repeats, grouped):
    table = visits(people=1000, size=1)
    table = pl.concat([table, table[:repeats].with_columns(pl.col("y") + pl.col("between"))])
    ours, plain = (gs.fit(table, "y ~ within", structure=how) for how in ("auto", False))
    assert bool(ours.variances) == grouped
    assert ours.table["std_error"][1] == pytest.approx(plain.table["std_error"][1], rel=0.05)


def test_rows_that_agree_by_chance_are_no_group():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(500, 6))
    cross = gs.simulate.Backcross(effects={"1@20": 1}).draw(0).data
    for result in (gs.select(x, x.sum(axis=1) + rng.normal(size=500)), gs.select(cross, "y")):
        assert "are copies" not in str(result.notes)


def test_duplicated_rows_give_the_tests_of_the_originals():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(150, 8))
    y = 0.4 * x[:, 0] + rng.normal(size=150)
    once, thrice = gs.scan(x, y), gs.scan(np.tile(x, (3, 1)), np.tile(y, 3))
    assert thrice.table["statistic"].to_list() == pytest.approx(
        once.table["statistic"].to_list(), rel=0.1
    )


def test_folds_keep_groups_together():
    table = visits(people=60).select("id", "y")
    noise = np.random.default_rng(0).normal(size=(60, 100))[table["id"]]
    table = table.hstack(pl.DataFrame(noise + np.random.default_rng(1).normal(0, 0.1, noise.shape)))
    kept, split = (
        gs.shrink(table, "y", structure=how).curve["deviance"].min() for how in ("auto", False)
    )
    assert kept > 0.9 * table["y"].var()
    assert split < 0.85 * kept
    few = gs.shrink(table.drop("id"), "y", groups=table["id"] % 3)
    assert few.settings["folds"] == 3


def test_results_do_not_depend_on_the_order_of_rows():
    table = visits().drop("sick", "count")
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    assert gs.select(table, "y").criterion == pytest.approx(gs.select(shuffled, "y").criterion)


def test_a_mixed_result_is_saved_and_pickled(tmp_path):
    fit = gs.fit(visits(), "sick ~ within")
    fit.save(tmp_path / "fit.json")
    assert gs.load(tmp_path / "fit.json").variances == fit.variances
    assert str(gs.load(tmp_path / "fit.json")) == str(fit)
    selection = gs.select(visits().drop("sick", "count"), "y")
    assert pickle.loads(pickle.dumps(selection)).table.equals(selection.table)


def test_the_command_takes_groups(tmp_path, capsys):
    visits().rename({"id": "cage"}).write_csv(tmp_path / "a.csv")
    main(["fit", str(tmp_path / "a.csv"), "y ~ within", "--groups", "cage"])
    assert "Variances: cage" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": "within"}, "200 levels in 200 rows"),
        ({"groups": np.ones(200)}, "1 level in"),
        ({"groups": "cage"}, "cage"),
        ({"groups": ["id", "id"]}, "names of `groups`"),
        ({"groups": np.arange(5)}, "5 values"),
        ({"dispersion": 2}, "cannot be fixed"),
        ({"structure": "yes"}, "structure must be"),
    ],
)
def test_bad_groups_are_refused(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit(visits(), "y ~ between", **options)


@pytest.mark.parametrize(
    ("formula", "message"), [("y ~ C(id)", "its own mean"), ("y ~ (1 | id)", "option `groups`")]
)
def test_groups_in_a_formula_are_refused(formula, message):
    with pytest.raises(gs.InputError, match=message):
        gs.fit(visits(), formula, groups="id")
