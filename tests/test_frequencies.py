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
        gs.fit(table, "y", frequencies="seen")


def test_means_are_weighted_by_their_numbers():
    rng = np.random.default_rng(0)
    x, n = rng.normal(size=30), rng.integers(1, 20, 30)
    y = x + rng.normal(size=30) / np.sqrt(n)
    fit = gs.fit({"x": x, "n": n, "y": y}, "y ~ x", weights="n")
    assert fit.table["std_error"].to_numpy() == pytest.approx(
        sm.WLS(y, sm.add_constant(x), n).fit().bse
    )
