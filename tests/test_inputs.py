"""Data in memory: every form gives one answer, and every mistake a message that names it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf

import glmselect as gs


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = {name: rng.normal(5, 1, 300) for name in ("a", "b", "c", "age")}
    table["group"] = rng.choice(["low", "mid", "top"], 300)
    eta = (
        table["a"] - 5 + 1.5 * (table["group"] == "top") + 1.2 * (table["b"] - 5) * (table["c"] - 5)
    )
    return table | {"y": 1 * (rng.logistic(size=300) < 1.5 * eta)}


def run(data, response="y", **options):
    return gs.select(data, response, interactions=True, **options)


def same(first, second):
    return (first.terms, first.criterion) == (second.terms, pytest.approx(second.criterion))


def test_frames_and_files_agree(table, tmp_path):
    expected = run(table)
    assert list(map(str, expected.terms)) == ["a", "group", "b:c"]
    assert expected.table["df"].to_list() == [1, 2, 1]
    frame = pd.DataFrame(table)
    frame.to_csv(tmp_path / "t [1].csv")
    for data in (
        pl.DataFrame(table),
        frame,
        frame.convert_dtypes(),
        frame.astype({"group": "category"}),
        tmp_path / "t [1].csv",
    ):
        assert same(run(data), expected)


@pytest.mark.parametrize("convert", [np.asfortranarray, np.int8, np.float32, np.ndarray.tolist])
def test_arrays_of_any_type_agree(convert):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (200, 30))
    y = x[:, 3] + rng.normal(size=200)
    assert same(run(convert(x), y), run(x.astype(float), pd.Series(y)))


def test_the_fit_and_its_predictions_match_statsmodels(table):
    selection = run(table, covariates=["age"])
    new = {
        name: values[:20] + 1 if values.dtype == float else values[:20]
        for name, values in table.items()
    }
    expected = smf.logit("y ~ age + a + group + I(center(b) * center(c))", pd.DataFrame(table)).fit(
        disp=0
    )
    assert selection.predict(new) == pytest.approx(expected.predict(pd.DataFrame(new)).to_numpy())
    assert sorted(selection.fit.coef) == pytest.approx(sorted(expected.params))
    assert sorted(selection.fit.table["std_error"]) == pytest.approx(sorted(expected.bse))


@pytest.mark.parametrize(
    "labels",
    [
        ("No", "Yes"),
        (False, True),
        (1, 2),
        ("control", "case"),
        ("healthy", "affected"),
        (0.0, 1.0),
    ],
)
def test_any_labels_give_the_same_slope(table, labels):
    selection = run(table | {"y": np.array(labels)[table["y"]]})
    assert selection.fit.coef == pytest.approx(run(table).fit.coef)
    assert f"event = {labels[1]}".removesuffix(".0") in str(selection)
    assert run(
        table | {"y": np.array(labels)[table["y"]]}, event=labels[0]
    ).fit.coef == pytest.approx(-selection.fit.coef)


def test_a_missing_trait_or_covariate_is_a_deleted_row(table):
    gappy = table | {
        name: np.where(np.arange(300) % 50 == at, np.nan, table[name])
        for at, name in enumerate(["y", "age"])
    }
    selection = run(gappy, covariates=["age"])
    assert same(
        selection,
        run({k: v[np.arange(300) % 50 > 1] for k, v in table.items()}, covariates=["age"]),
    )
    assert "Dropped 12 rows" in str(selection)


def test_missing_candidates_keep_their_rows(table):
    gappy = table | {
        name: np.where(np.arange(300) % 20 == at, np.nan, table[name])
        for at, name in enumerate("ab")
    }
    selection = run(gappy)
    assert (selection.space.n, selection.terms) == (300, run(table).terms)
    assert "were filled" in str(selection)
    assert selection.predict(gappy) == pytest.approx(selection.fit.fitted)


def test_a_product_of_correlated_columns_is_filled_with_its_own_mean():
    """Multiplying filled values would put 0 where the trait is high, and 0.9 elsewhere."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(600, 1)) + 0.3 * rng.normal(size=(600, 5))
    y = rng.normal(size=600)
    x[y > 0.5] = np.nan
    assert run(x, y, statistic="lrt").terms == ()


def test_identifiers_are_not_candidates(table):
    extra = {"id": np.argsort(np.argsort(table["y"])), "name": [f"mouse {i}" for i in range(300)]}
    assert same(run(table | extra), run(table))


def test_offsets_reach_the_predictions():
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=200), "time": rng.uniform(0, 2, 200)}
    y = rng.poisson(np.exp(0.5 * table["x"] + table["time"]))
    named = gs.select(table, y, offset="time")
    assert named.predict(table | {"time": table["time"] + 1}) == pytest.approx(
        np.e * named.fit.fitted
    )
    unnamed = gs.select({"x": table["x"]}, y, offset=table["time"])
    assert unnamed.predict(table, offset=table["time"]) == pytest.approx(named.fit.fitted)
    with pytest.raises(gs.InputError, match="Pass `offset`"):
        unnamed.predict(table)


def changed(values, row, value):
    values = values.astype(object if isinstance(value, str) else float)
    values[row - 1] = value
    return values.astype(str) if isinstance(value, str) else values


MISTAKES = {
    "'y' is -1 in row 4": lambda t: run(t | {"y": changed(t["y"], 4, -1)}, family="poisson"),
    "'y' is 0.5 in row 4": lambda t: run(t | {"y": changed(t["y"], 4, 0.5)}, family="poisson"),
    "'y' has 3: 0, 1, 7 .7 is in row 4": lambda t: run(
        t | {"y": changed(t["y"], 4, 7)}, family="bernoulli"
    ),
    "'y' is 1 in row 1 and in every other": lambda t: run(t | {"y": np.ones(300, int)}),
    "'y' is inf in row 2": lambda t: run(t | {"y": changed(t["y"], 2, np.inf)}),
    "'b' is -inf in row 9": lambda t: run(t | {"b": changed(t["b"], 9, -np.inf)}),
    "'x1' is inf in row 9": lambda t: run(np.c_[t["a"], changed(t["b"], 9, np.inf)], t["y"]),
    "'b' should be numeric, but row 5 holds '<0.01'": lambda t: run(
        t | {"b": changed(t["b"], 5, "<0.01")}
    ),
    "299 values, but the data has 300 rows": lambda t: run(t, t["y"][1:]),
    "no column named 'Age'. Did you mean 'age'": lambda t: run(t, covariates=["Age"]),
    "'group' has the values low, mid, top": lambda t: run(t, "group"),
    "cannot be negative": lambda t: run(t, weights=t["a"] - 5),
    "cannot be a covariate": lambda t: run(t, covariates="y"),
    "no candidates": lambda t: run({"y": t["y"]}),
    "may not start with": lambda t: run(t | {"^a$": t["a"]}),
    "2-D array": lambda t: run(t["a"], t["y"]),
    "lacks group": lambda t: run(t).predict({name: t[name] for name in "abc"}),
    "level 'new' in row 3": lambda t: run(t).predict(t | {"group": changed(t["group"], 3, "new")}),
    "array of 2 columns": lambda t: run(np.c_[t["a"], t["b"]], t["y"]).predict(np.ones((5, 3))),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(table, message):
    with pytest.raises(gs.InputError, match=message):
        MISTAKES[message](table)


@pytest.mark.parametrize("name", ["<b>x</b>", "$a$", "=1+1", "it's", "a:b", "*"])
def test_odd_names_stay_text(table, name):
    table[name] = table.pop("a")
    selection = run(table)
    assert (name,) in [term.variables for term in selection.terms]
    assert selection.with_terms([name]).terms[0].variables == (name,)
    assert "<b>" not in selection._repr_html_() + gs.scan(table, "y")._repr_html_()
    assert selection.predict(table) == pytest.approx(selection.fit.fitted)


def test_case_is_merged_with_a_note_but_not_in_genotypes(table):
    fit = gs.fit({"y": table["a"], "g": ["AA", "Aa", "aa", "none", "none", "None"] * 50}, "y")
    assert fit.table["term"].to_list() == ["Intercept", "g[Aa]", "g[aa]", "g[none]"]
    assert "In g, 'None' is read as 'none'." in fit.notes


def test_a_formula_that_summarises_a_column_does_not_predict(table):
    with pytest.raises(gs.InputError, match="summarises a column"):
        gs.fit(table, "y ~ I(a - a.mean())").predict(table)
