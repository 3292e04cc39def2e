"""Responses that fall into clusters, where a likelihood with heavy tails would fit only one."""

import numpy as np
import pytest

import glmselect as gs
from problems import names


def seeds(count):
    return map(np.random.default_rng, range(count))


def on_or_off(rng, is_on):
    """Whole numbers at a floor of 4, near 80, or in the thousands."""
    off = np.where(
        rng.random(len(is_on)) < 0.5, rng.integers(4, 7, len(is_on)), rng.poisson(80, len(is_on))
    )
    return np.where(is_on, np.round(rng.lognormal(9, 0.6, len(is_on))), off)


@pytest.mark.parametrize("family", [None, "poisson"])
def test_clusters_make_no_findings_of_their_own(family):
    false = 0
    for rng in seeds(40):
        x, y = rng.binomial(1, 0.5, (160, 100)), on_or_off(rng, rng.random(160) < 0.2)
        false += gs.scan(x, y, family=family).table["p_adjusted"].min() < 0.05
    assert false <= 5


@pytest.mark.parametrize("family", [None, "poisson"])
def test_what_makes_the_clusters_is_found_and_the_strays_bring_few_terms(family):
    for rng in seeds(10):
        x = rng.binomial(1, 0.5, (160, 30))
        y = on_or_off(rng, x[:, 0] != (rng.random(160) < 0.06))
        selection = gs.select(x, y, family=family, interactions=True)
        assert "x0" in names(selection)
        assert 0.5 < selection.predict(x).mean() / y.mean() < 1.5
        assert selection.table["probability"][0] > 0.99
        assert len(selection.terms) <= 2


@pytest.mark.parametrize(("typos", "model"), [(4, "robust_poisson"), (12, "gaussian")])
def test_large_counts_stay_counts_unless_many_are_wild(typos, model):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 5))
    y = rng.poisson(np.exp(4.5 + x[:, 0]))
    y[:typos] = 100_000 + 7919 * np.arange(typos)
    selection = gs.select(x, y, family="poisson")
    assert model in selection.notes[0]
    assert names(selection) == ["x0"]


@pytest.mark.parametrize("rows", [16, 60, 62])
def test_two_clusters_in_few_rows_are_seldom_sorted_by_chance(rows):
    false = 0
    for rng in seeds(60):
        y = 10 * (np.arange(rows) % 2) + rng.normal(size=rows)
        false += bool(gs.select(rng.binomial(1, 0.5, (rows, 1000)), y, structure=False).terms)
    assert false <= 6


@pytest.mark.parametrize("rows", [30, 60, 62])
def test_a_marker_that_sorts_enough_rows_is_found(rows):
    for rng in seeds(5):
        x = rng.binomial(1, 0.5, (rows, 1000))
        assert "x0" in names(gs.select(x, 10 * x[:, 0] + rng.normal(size=rows), structure=False))


def test_groups_count_where_their_noise_grows():
    rng, chick, day = np.random.default_rng(0), np.repeat(np.arange(50), 10), np.tile(range(10), 50)
    weight = 40 + day * rng.normal(9, 3, 50)[chick] + rng.normal(size=500) * (1 + day / 2)
    selection = gs.select({"day": day}, weight, groups=chick, interactions=True)
    assert "mixed model" in str(selection.notes)


@pytest.mark.parametrize("typo", [0, 500])
def test_the_effects_of_groups_are_no_heavy_tail_but_a_typing_error_is(typo):
    rng, rat, day = np.random.default_rng(0), np.repeat(np.arange(16), 11), np.tile(range(11), 16)
    y = 30 * rng.standard_t(2, 16).clip(-4, 4)[rat] * (rat % 3 == 0) + day + rng.normal(size=176)
    clean = gs.fit({"day": day}, y, groups=rat).table.row(1, named=True)
    y[5] += typo
    selection = gs.select({"day": day}, y, groups=rat)
    assert ("almost no say" in str(selection.notes)) == bool(typo)
    assert selection.table["std_error"][0] == pytest.approx(clean["std_error"], rel=0.3)
    assert selection.table["estimate"][0] == pytest.approx(clean["estimate"], abs=0.15)


def test_a_typing_error_does_not_bend_the_scale():
    for rng in seeds(10):
        year = np.arange(30.0)
        y = 5 + year + rng.normal(size=30)
        y[20] *= 10
        selection = gs.select({"year": year}, y)
        assert selection.table["estimate"][0] == pytest.approx(1, abs=0.08)
        assert "in step with" not in str(selection)
        assert "far from its fit in row 21." in str(selection.notes)


def test_a_level_that_is_all_at_the_limit_is_flagged_and_breaks_nothing():
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=200), "kind": rng.choice(list("abc"), 200, p=[0.45, 0.45, 0.1])}
    eta = table["x"] + 2 * (table["kind"] == "b") - 50 * (table["kind"] == "c")
    y = np.maximum(eta + rng.standard_t(4, 200) - 1, 0)
    y[table["kind"] == "c"] = 0
    for result in (gs.select(table, y), gs.infer(table, y)):
        row = result.table.filter(term="x")
        assert row["estimate"][0] == pytest.approx(1, abs=3 * row["std_error"][0])
    assert "predicted perfectly by kind[c]" in str(gs.select(table, y).notes)


def test_an_error_is_never_far_smaller_than_the_gain_allows():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.arange(300) < 3, rng.normal(size=(300, 5))])
    row = gs.select(x, 40 * x[:, 0] + rng.normal(size=300)).table.row(0, named=True)
    assert row["estimate"] == pytest.approx(40, abs=2)
    wald = (row["estimate"] / row["std_error"]) ** 2
    assert wald == pytest.approx(2 * 300 * np.expm1(row["gain"] / 300))
