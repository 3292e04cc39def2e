"""A frequency counts rows, and a weight is only relative, in every verb."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from polars.testing import assert_frame_equal

import glmselect as gs
from samples import shared

VERBS = [gs.fit, gs.select, gs.scan, gs.infer, gs.shrink]


def counted(name="seen"):
    rng = np.random.default_rng(0)
    cells = pl.DataFrame(np.indices((2, 2, 3, 2)).reshape(4, -1).T, ["a", "b", "c", "y"])
    return cells.with_columns(pl.Series(name, rng.poisson(10 + 30 * cells["a"] * cells["y"])))


@pytest.mark.parametrize("verb", VERBS)
def test_frequencies_give_the_expanded_tables_answer(verb):
    table = counted().with_columns(seen=pl.when(pl.int_range(24) > 0).then("seen").otherwise(0))
    expanded = table[np.repeat(np.arange(24), table["seen"])].drop("seen")
    assert_frame_equal(verb(table, "y", frequencies="seen").table, verb(expanded, "y").table)


@pytest.mark.parametrize("verb", [gs.fit, gs.select, gs.scan, gs.infer])
@pytest.mark.parametrize("response", ["y", "level", "measure"])
def test_frequencies_hold_for_factors_pairs_and_other_responses(verb, response):
    table = counted().with_columns(
        level=pl.col("y") + pl.col("b") * pl.col("y"),
        measure=pl.col("y") + pl.int_range(24).sin(),
        seen=pl.col("seen") * (1 + 2 * pl.col("a") * (pl.col("c") == 1) * pl.col("y")),
    )
    table = table["a", "c", response, "seen"]
    options = {"categorical": "c", "family": "ordinal" if response == "level" else None}
    options |= {"interactions": True} if verb is gs.select else {}
    expanded = table[np.repeat(np.arange(24), table["seen"])].drop("seen")
    ours = verb(table, response, frequencies="seen", **options)
    theirs = verb(expanded, response, **options)
    assert ours.table.height
    assert_frame_equal(ours.table, theirs.table, rel_tol=1e-3, abs_tol=1e-6)
    assert ours.notes == theirs.notes


@pytest.mark.parametrize("verb", [gs.fit, gs.select, gs.scan, gs.infer])
def test_a_census_is_not_expanded(verb):
    cells = {"a": [0, 0, 1, 1], "y": [0, 1, 0, 1], "seen": [4e9, 1e9, 3e9, 2e9]}
    row = verb(cells, "y", frequencies="seen").table.filter(term="a")
    assert row["estimate"][0] == pytest.approx(np.log(8 / 3))
    if "std_error" in row.columns:
        assert row["std_error"][0] == pytest.approx(np.sqrt(np.sum(1 / np.array(cells["seen"]))))


def test_a_permutation_shuffles_observations_and_not_cells():
    table, options = counted(), {"penalty": "permutation(permutations=100)"}
    expanded = table[np.repeat(np.arange(24), table["seen"])].drop("seen")
    ours = gs.select(table, "y", frequencies="seen", **options)
    assert ours.settings["penalty"] == gs.select(expanded, "y", **options).settings["penalty"]


def test_frequencies_match_statsmodels():
    table = counted()
    x = sm.add_constant(table["a", "b", "c"].to_numpy())
    theirs = sm.GLM(
        table["y"].to_numpy(), x, sm.families.Binomial(), freq_weights=table["seen"]
    ).fit()
    ours = gs.fit(table, "y ~ .", frequencies="seen")
    assert ours.table["std_error"].to_numpy() == pytest.approx(theirs.bse)
    assert (ours.n, ours.loglik) == (table["seen"].sum(), pytest.approx(theirs.llf))


@pytest.mark.parametrize("verb", VERBS)
def test_counts_are_refused_as_weights(verb):
    with pytest.raises(gs.InputError, match="`frequencies`"):
        verb(counted(), "y", weights="seen")
    with pytest.raises(gs.InputError, match="`frequencies`"):
        verb(shared("tables/titanic.csv"), "Survived", weights="Freq")


@pytest.mark.parametrize("verb", VERBS)
@pytest.mark.parametrize("kind", ["binary", "count", "continuous", "skewed"])
def test_the_size_of_the_weights_changes_nothing(verb, kind):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(300, 4)), rng.integers(1, 5, 300)
    z = x[:, 0] + rng.normal(size=300)
    y = {"binary": z > 0, "count": rng.poisson(np.exp(x[:, 0] / 2)), "skewed": np.exp(z)}.get(
        kind, z
    )
    first, second = (verb(x, y, weights=weights * factor).table for factor in (1, 250.5))
    assert_frame_equal(first, second, rel_tol=1e-3, abs_tol=1e-4)


@pytest.mark.parametrize("value", [-1, 2.5, 1e9])
def test_bad_frequencies_are_refused(value):
    table = counted().with_columns(seen=pl.lit(float(value)))
    with pytest.raises(gs.InputError, match="requencies"):
        gs.fit(table, "c", frequencies="seen")


def test_means_are_weighted_by_their_numbers():
    rng = np.random.default_rng(0)
    x, n = rng.normal(size=30), rng.integers(1, 20, 30)
    y = x + rng.normal(size=30) / np.sqrt(n)
    fit = gs.fit({"x": x, "n": n, "y": y}, "y ~ x", weights="n")
    assert fit.table["std_error"].to_numpy() == pytest.approx(
        sm.WLS(y, sm.add_constant(x), n).fit().bse
    )
