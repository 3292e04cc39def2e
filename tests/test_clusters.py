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
        assert len(selection.terms) <= 2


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
