"""The defaults: they hold their error rate, find what is known, and report it honestly."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import glmselect as gs
import nulls
from problems import names
from samples import shared


@pytest.mark.parametrize("name", [*nulls.SIMULATED, *nulls.REAL])
def test_noise_is_seldom_selected(name):
    """More replicates are in benchmarks.error_rates. This is their bound, at p = 0.05."""
    if name in nulls.REAL:
        shared("crosses")
    false = sum(nulls.finds_noise("select", name, seed) for seed in range(40))
    if false > 3:  # over 8%, so as many runs again decide
        false += sum(nulls.finds_noise("select", name, seed) for seed in range(40, 80))
    assert false <= stats.binom.ppf(0.95, 80, 0.08)


@pytest.mark.parametrize("name", nulls.DESIGNS)
def test_every_null_designs_twin_is_found(name):
    """Power beside the oracle is in benchmarks.error_rates. Here the effect is twice as large."""
    if name in nulls.REAL:
        shared("crosses")
    design, found = nulls.DESIGNS[name], 0
    for seed in range(10):
        rng = np.random.default_rng([8, seed])
        data, y, options, near, _ = design.draw(rng, 2 * nulls.effect_of(name))
        found += bool(nulls.findings("scan", design, data, y, options)[0] & near.keys())
    assert found >= (5 if "15 rows" in name else 8)


def test_the_plain_likelihood_ratio_fails_where_the_default_holds():
    draw = "Negative binomial, mean 16, variance 208"
    assert nulls.share_selecting(draw, 20, statistic="lrt", max_terms=1) > 0.9


def test_a_real_effect_does_not_let_overdispersed_noise_in():
    scenario, extra = gs.simulate.Backcross(family="poisson", effects={"1@50": 1.5}, intercept=2), 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        data, mean = scenario.draw(rng)
        found = gs.select(data, rng.negative_binomial(2, 2 / (2 + mean)), interactions=True).terms
        assert any(term.variables in (("1@40",), ("1@50",), ("1@60",)) for term in found)
        extra += len(found) > 1
    assert extra <= 12


def test_a_rare_variant_with_a_large_effect_is_found():
    rng = np.random.default_rng(0)
    x = rng.binomial(2, 0.01, (1000, 500))
    assert names(gs.select(x, 3 * x[:, 9] + rng.normal(size=1000))) == ["x9"]


def test_hyper():
    selection = gs.select(shared("crosses/hyper.csv"), "bp")
    assert selection.loci["chromosome"].to_list() == ["1", "4"]
    assert selection.loci["markers"][1].to_list() == ["D4Mit164"]
    assert "D4Mit164" in names(selection)
    scan = gs.scan(shared("crosses/hyper.csv"), "bp", statistic="lrt", top=1).table
    assert (scan["term"][0], scan["statistic"][0]) == ("D4Mit164", pytest.approx(37.3, abs=0.05))


@pytest.mark.parametrize("interactions", [False, True])
def test_listeria(interactions):
    selection = gs.select(shared("crosses/listeria.csv"), "survived", interactions=interactions)
    assert {"5", "13"} <= set(selection.loci["chromosome"]) <= {"5", "6", "13"}


def test_listeria_single_marker_lods():
    scan = gs.scan(shared("crosses/listeria.csv"), "survived", statistic="lrt").table
    rows = {term: rest for term, *rest in scan["term", "df", "lod"].rows()}
    assert rows["D5M357"] == [2, pytest.approx(5.76, abs=0.01)]
    assert rows["D13M147"] == [2, pytest.approx(3.66, abs=0.01)]


def test_ovar_is_underdispersed_so_only_the_default_finds_its_loci():
    selection = gs.select(shared("crosses/ovar.csv"), "on1")
    assert selection.loci["chromosome"].to_list() == ["2", "3"]
    assert ("cpo",) in [term.variables for term in selection.terms]
    assert gs.select(shared("crosses/ovar.csv"), "on1", statistic="lrt").terms == ()


def test_birthwt_gets_the_best_of_all_subsets():
    options = {"statistic": "lrt", "penalty": "bic", "categorical": ["race"]}
    selection = gs.select(shared("tables/birthwt.csv"), "low", **options)
    assert names(selection) == ["lwt", "ht"]
    assert -2 * selection.fit.loglik + 3 * np.log(189) == pytest.approx(236.867, abs=1e-3)
    assert names(gs.select(shared("tables/birthwt.csv"), "low", search="forward", **options)) == [
        "ptl"
    ]


def test_quine_against_noise():
    days, rng = gs.read(shared("tables/quine.csv"))["Days"], np.random.default_rng(0)
    assert (
        np.mean([not gs.select(rng.normal(size=(146, 100)), days).terms for _ in range(80)]) >= 0.9
    )


def test_the_defaults_beat_the_slides():
    table = gs.study(gs.simulate.slides(), replicates=60, n_jobs=1).table
    assert table["mr"][0] < 0.95 + 2 * table["mr_se"][0]
    assert table["fdr"][0] < 0.1


def test_support_intervals_cover_a_gene_between_markers():
    scenario = gs.simulate.Backcross(family="gaussian", effects={"2@43": 0.8}, spacing=5)
    loci = pl.concat([gs.select(scenario.draw(seed).data, "y").loci for seed in range(150)])
    intervals = np.array(loci.filter(chromosome="2")["interval"].to_list())
    assert np.mean((intervals[:, 0] <= 43) & (intervals[:, 1] >= 43)) > 0.92
    assert np.median(intervals[:, 1] - intervals[:, 0]) <= 35


def test_inclusion_probabilities_match_a_full_enumeration():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(80, 3))
    y = 0.35 * x[:, 0] + 0.2 * x[:, 1] + rng.normal(size=80)
    subsets = [[j for j in range(3) if mask >> j & 1] for mask in range(8)]
    rss = [np.linalg.lstsq(np.c_[np.ones(80), x[:, s]], y)[1][0] for s in subsets]
    weights = np.exp(
        -40 * np.log(np.array(rss) / rss[0]) - np.log(80) / 2 * np.array(list(map(len, subsets)))
    )
    weights /= weights.sum()
    selection = gs.select(x, y, statistic="lrt", penalty="bic")
    for term, probability in selection.inclusion.rows():
        assert probability == pytest.approx(
            sum(w for w, s in zip(weights, subsets) if int(term[1]) in s)
        )
    assert selection.runners_up["probability"].to_list() == pytest.approx(sorted(weights)[-2::-1])
    miss = selection.near_misses.row(0, named=True)
    larger = selection.with_terms([*selection.terms, miss["term"]])
    assert larger.criterion - selection.criterion == pytest.approx(miss["shortfall"])


def test_an_empty_selection_says_so():
    data = gs.simulate.Backcross().draw(1).data
    selection = gs.select(data, "y")
    assert (selection.terms, selection.criterion, selection.loci.height) == ((), 0, 0)
    assert "Nothing was selected" in str(selection)
    assert selection.predict(data) == pytest.approx(data["y"].mean())


def test_no_p_values_after_selection():
    fit = gs.select(gs.simulate.slides().draw().data, "y").fit
    assert fit.table["p_value"].null_count() == fit.table.height
    assert "chosen on the same data" in str(fit)


def test_separation_is_named_and_gets_firths_estimate():
    exposed, y = np.repeat([0, 1], [20, 5]), np.repeat([0, 1], [10, 15])
    selection = gs.select({"exposed": exposed}, y, statistic="lrt")
    assert selection.trace["statistic"][1] == pytest.approx(5.925, abs=1e-3)
    assert selection.table["estimate"][0] == pytest.approx(2.398, abs=1e-3)
    assert any("Separation" in note and "exposed" in note for note in selection.notes)


def test_constant_and_duplicated_markers_change_nothing():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (200, 40))
    y = x[:, 3] + rng.normal(size=200)
    more = np.c_[x, np.ones(200), x[:, 3], 2 - x[:, 3]]
    assert gs.select(more, y).terms == gs.select(x, y).terms
    assert gs.select(more, y).table["members"].to_list() == [["x3", "x41", "x42"]]
    plain, padded = (gs.select(each, y, penalty="guarded_mbic") for each in (x, more))
    assert (padded.terms, padded.criterion) == (plain.terms, pytest.approx(plain.criterion))
    assert padded.table["tied"].to_list() == [["x41", "x42"]]
