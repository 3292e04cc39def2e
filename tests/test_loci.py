"""Loci: one answer in every table, with its place, its effects and its credible set."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import glmselect as gs
import regions
from benchmarks.accuracy import replicate
from glmselect.genetics.loci import Loci
from problems import names
from samples import shared

BETWEEN = {"1@25": 1.0, "1@25[dom]": 1.0, "2@65": -0.8, "1@25:3@45": 1.2}


@pytest.fixture(scope="module")
def intercross():
    return gs.simulate.F2(n=400, family="gaussian", spacing=20, effects=BETWEEN).draw(2).data


def test_a_pseudomarker_holds_the_expected_genotype():
    cross = gs.simulate.Backcross(chromosomes=[20], spacing=20).draw().data.panel
    loci = Loci.of(cross, 5.0)
    assert list(loci.names) == ["1@0", "1@0+5cM", "1@0+10cM", "1@20-5cM", "1@20"]
    left, right = cross.calls == 2
    near, far = (0.5 * -np.expm1(-distance / 50) for distance in (5, 15))
    second = np.where(left, 1 - near, near) * np.where(right, 1 - far, far)
    first = np.where(left, near, 1 - near) * np.where(right, far, 1 - far)
    expected = second / (first + second) - 0.5
    assert loci.source.take(np.array([1]))[0] == pytest.approx(expected, abs=1e-3)


def test_every_view_describes_the_same_findings(intercross, tmp_path):
    selection = gs.select(intercross, "y", interactions=True)
    assert names(selection) == selection.table["term"].to_list() == selection.loci["term"].to_list()
    assert selection.loci["markers"].to_list() == [list(t.variables) for t in selection.terms]
    assert selection.loci["position"].to_list() == pytest.approx([25, 65, 25], abs=5)
    assert selection.loci["position"][0] == selection.loci["position"][2]
    assert selection.table["df"].to_list() == [2, 2, 4]
    selection.export(tmp_path / "loci.csv")
    assert pl.read_csv(tmp_path / "loci.csv")["term"].to_list() == names(selection)
    labels = {text.get_text() for text in selection.plot().axes[0].texts}
    assert labels == set(names(selection))
    selection.save(tmp_path / "saved.json")
    loaded = gs.load(tmp_path / "saved.json")
    assert loaded.loci.equals(selection.loci)
    assert loaded.predict(intercross) == pytest.approx(selection.fit.estimation.fitted)
    assert names(selection.with_terms(["2@60[dom]"])) == ["2@60"]
    assert selection.with_terms(names(selection)).criterion == selection.criterion


def test_a_rows_figures_are_those_of_least_squares(intercross):
    selection = gs.select(intercross, "y", statistic="lrt")
    grid, y = Loci.of(intercross.panel, 5.0), intercross["y"].to_numpy()
    blocks = [
        grid.source.take(np.flatnonzero(grid.owner == grid.index[n])) for n in names(selection)
    ]

    def fitted(some):
        x = np.vstack([np.ones(len(y)), *some]).T
        coef, (rss,), *_ = np.linalg.lstsq(x, y)
        return coef, rss, np.sqrt(np.diag(np.linalg.inv(x.T @ x)) * rss / (len(y) - len(coef)))

    (coef, rss, errors), row = fitted(blocks), selection.loci.row(0, named=True)
    assert [row["estimate"], row["dominance"]] == pytest.approx(coef[1:3])
    assert [row["std_error"], row["dominance_error"]] == pytest.approx(errors[1:3])
    assert row["lod"] == pytest.approx(len(y) / 2 * np.log10(fitted(blocks[1:])[1] / rss))
    assert row["explained"] == pytest.approx((fitted(blocks[1:])[1] - rss) / fitted([])[1])


def test_a_locus_between_markers_predicts_with_the_strains_swapped(intercross):
    selection, cross = gs.select(intercross, "y", interactions=True), intercross.panel
    swapped = replace(
        cross, calls=(4 // cross.calls).astype(np.uint8), genotypes=cross.genotypes[::-1]
    )
    assert any(effect.offset for term in selection.terms for effect in term.effects)
    assert selection.predict(replace(intercross, panel=swapped)) == pytest.approx(
        selection.predict(intercross)
    )


def test_loci_lie_only_between_markers_that_are_candidates(intercross):
    chosen = gs.select(intercross, "y", candidates=["1@20", "1@40", "2@60"])
    assert chosen.profile["position"].to_list() == [20, 25, 30, 35, 40, 60]
    around = gs.select(intercross, "y", exclude="1@20").profile.filter(chromosome="1")
    assert around["position"].to_list()[:5] == [0, 5, 10, 35, 40]
    assert gs.select(intercross, "y", penalty="bayes(step=0)").space.mains == 18


def test_a_recessive_locus_is_found_as_often_as_by_a_scan():
    effects = {"2@50": 0.265, "2@50[dom]": -0.265}  # 5% of the variance
    scenario, counts = gs.simulate.F2(n=400, family="gaussian", effects=effects), np.zeros(2)
    for seed in range(40):
        data = scenario.draw(seed).data
        scan = gs.scan(data, "y").table.filter(pl.col("p_adjusted") < 0.05)
        counts += ["2" in found["chromosome"] for found in (gs.select(data, "y").loci, scan)]
    assert counts[0] >= counts[1] - 1 > 25


def test_x_is_tested_as_in_r_qtl():
    data = gs.read(shared("../cases/crosses/pgm01.csv"))
    by_scanone = [2.630, 2.206, 3.312, 4.509, 5.058, 1.110, 0.877]
    table = gs.scan(data, "y", statistic="lrt").table.filter(chromosome="X")
    assert table["lod"].to_list() == pytest.approx(by_scanone, abs=0.005)
    assert set(table["df"]) == {3}


def test_a_locus_on_x_that_acts_in_one_sex_is_found_and_predicts():
    data = gs.read(shared("crosses/iron.zip"))
    cross, rng = data.panel, np.random.default_rng(0)
    state = cross.probabilities("X")[0, :, 1]
    selection = gs.select(data, 2 * state * ~cross.male + rng.normal(size=data.n_rows))
    assert selection.loci["chromosome"].to_list() == ["X"]
    fitted, males = selection.fit.estimation.fitted, np.flatnonzero(cross.male)
    assert selection.predict(data.take(males)) == pytest.approx(fitted[males])
    assert np.ptp(fitted[males]) < 0.5 < 1.5 < np.ptp(fitted[~cross.male])


def test_b6btbrs_recessive_insulin_locus_with_its_place_in_mb():
    loci = gs.select(shared("crosses/b6btbr.zip"), "log10_insulin_10wk", covariates="Sex").loci
    assert {"2", "7", "12", "19"} <= set(loci["chromosome"])
    row = loci.filter(chromosome="19").row(0, named=True)
    assert row["interval_mb"][0] < row["mb"] < row["interval_mb"][1] < 62
    assert abs(row["dominance"]) > 0.6 * abs(row["estimate"])


@pytest.mark.parametrize("scale", [1, 1e6])
def test_a_physical_map_is_read_in_mb_and_its_gaps_are_counted(control, scale):
    (control.parent / "mb.csv").write_text(f"marker,chr,pos\na,1,{3 * scale}\nb,1,inf\n")
    control.write_text(json.dumps(json.loads(control.read_text()) | {"pmap": "mb.csv"}))
    data = gs.read(control)
    assert data.map.megabases == pytest.approx([3, np.nan, np.nan], nan_ok=True)
    assert "third column of mb.csv for 2 markers" in str(data.notes)


def test_hypers_published_pair_is_listed():
    selection = gs.select(shared("crosses/hyper.csv"), "bp", interactions=True)
    listed = [*selection.loci.rows(named=True), *selection.near_misses.rows(named=True)]
    assert ("6", "15") in [(row["chromosome"], row["chromosome2"]) for row in listed]


@pytest.mark.parametrize(
    ("trait", "causes"), [("y1", ["s403", "s653", "s773"]), ("y2", ["s614", "s795"])]
)
def test_the_regions_causes_are_each_in_a_set_of_their_own(trait, causes):
    data = gs.read(shared("plink/region.bed"), traits=shared("plink/region.pheno"))
    sets = gs.select(data, trait).loci["members"].to_list()
    holders = [[place for place, each in enumerate(sets) if cause in each] for cause in causes]
    assert sorted(map(len, holders)) == [1] * len(causes)
    assert len({place for (place,) in holders}) == len(causes)


def test_the_albino_set_has_all_four_tied_snps():
    loci = gs.select(
        gs.read(shared("plink/mice.bed"), traits=shared("plink/mice.pheno")), "albino"
    ).loci
    row = loci.sort("lod").row(-1, named=True)
    assert {"rs6180537", "rs6181499", "rs13479389", "rs13479390"} <= set(row["members"])
    assert row["interval"][0] < row["interval"][1]


def test_credible_sets_cover_their_causes():
    """SuSiE's sets hold 0.55 of these causes. More traits are in benchmarks.credible_sets."""
    shared("plink")
    samples = [regions.draw("normal", seed) for seed in range(40)]
    sets = [gs.select(data, y).loci["members"].to_list() for data, y, _ in samples]
    held = regions.holding(sets, [causes for *_, causes in samples])
    assert held.coverage > 0.88
    assert held.power > 0.5
    assert held.median_size <= 4


def test_stated_probabilities_are_about_as_often_right():
    """Each band is in benchmarks.accuracy. Here the likely and the unlikely are pooled."""
    said = [each for seed in range(60) for each in replicate("Random, Gaussian", seed)[1]]
    stated, right = np.array(said).T
    for band in (stated > 0.5, stated <= 0.5):
        assert right[band].mean() == pytest.approx(stated[band].mean(), abs=0.05)
