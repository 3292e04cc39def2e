"""`check` finds each error that is put into clean data, and little in the clean data itself."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clean
import glmselect as gs
from glmselect.checks import duplicates
from glmselect.cli import main
from glmselect.simulate import F2
from samples import shared
from writers import write_plink


def found(data, *response, **options):
    return gs.check(data, *response, **options).table["kind", "subject"].rows()


def subjects(check, kind):
    return check.only(kind).table["subject"].to_list()


@pytest.mark.parametrize("design", clean.DESIGNS)
def test_clean_data_seldom_has_a_finding(design):
    assert sum(bool(clean.kinds_found(design, seed)) for seed in range(20)) <= 2


def test_the_known_errors_of_real_crosses():
    pairs = subjects(gs.check(shared("crosses/duplicates.csv")), "duplicate")
    assert pairs == ["row 5 and row 138", "row 12 and row 55"]
    distorted = subjects(gs.check(shared("crosses/distorted.csv")), "distortion")
    assert {"c4m7", "c6m9", "c7m3", "c11m3", "c18m5"} < set(distorted)
    assert len(distorted) >= 14
    misplaced = subjects(gs.check(shared("crosses/misordered.csv")), "map")
    assert {"c1m3 and c1m4", "c7m4", "c12m2", "c15m5"} < set(misplaced)
    assert ("limit", "T264") in found(shared("crosses/listeria.csv"), "T264")
    assert ("leak", "chapter") in found(shared("tables/flchain.csv"), "death")


@pytest.fixture
def cross():
    scenario = F2(n=200, chromosomes=[100] * 12, family="gaussian", effects={"2@40": 1.0})
    return scenario.draw(0).data


def with_calls(data, calls):
    return replace(data, panel=replace(data.panel, calls=calls))


def test_each_error_in_a_cross_is_found_and_filtered(cross):
    rng, calls = np.random.default_rng(0), cross.panel.calls.copy()
    assert not found(cross)
    calls[:, 7] = calls[:, 3]
    calls[[20, 70], 7] = 0, 7 - calls[70, 7] & 5
    calls[:, 9] = rng.choice([1, 2, 2, 4], len(calls))
    calls[60:, 11] = 0
    calls[5] = np.array([0, 4, 2, 0, 1])[calls[5]]
    calls[30, 100:] = 0
    damaged = with_calls(cross, calls)
    assert found(damaged) == [
        ("duplicate", "row 4 and row 8"),
        ("map", "1@50"),
        ("crossovers", "row 10"),
        ("missing", "3@80"),
        ("missing", "row 12"),
    ]
    kept = damaged.filter(findings=gs.check(damaged))
    assert (kept.n_rows, len(kept.panel.names)) == (197, 130)
    assert not found(kept)
    assert damaged.filter(findings=gs.check(damaged).only("duplicate")).n_rows == 199
    with pytest.raises(gs.InputError, match="this same data"):
        kept.filter(findings=gs.check(damaged))


@pytest.mark.parametrize(("lost", "is_distorted"), [(0.0, False), (1.0, True)])
def test_distortion_allows_for_partial_calls(cross, lost, is_distorted):
    calls = cross.panel.calls.copy()
    calls[0, :120] = np.where(calls[0, :120] == 1, 1, 6)
    calls[0, (calls[0] == 1) & (np.arange(200) < 180 * lost)] = 0
    assert (("distortion", "1@0") in found(with_calls(cross, calls))) == is_distorted


def test_a_marker_of_another_chromosome_puts_no_locus_on_the_wrong_one(cross):
    calls = cross.panel.calls.copy()
    calls[[15, 60]] = calls[60] * 0, calls[15]
    damaged = with_calls(cross, calls)
    assert "It follows 2@" in gs.check(damaged).only("map").table["message"][0]
    assert gs.scan(damaged, "y", top=1).table["term", "chromosome"].row(0) == ("6@50", "un1")
    assert "6" not in gs.select(damaged, "y").loci["chromosome"]
    assert gs.scan(gs.Dataset.as_it_stands(damaged), "y", top=1).table["chromosome"][0] == "6"
    assert cross.as_analysed is cross


@pytest.mark.parametrize("all_pairs", [3000, 100])
def test_each_error_in_snps_is_found(tmp_path, monkeypatch, all_pairs):
    monkeypatch.setattr(duplicates, "ALL_PAIRS", all_pairs)
    rng = np.random.default_rng(0)
    counts = rng.binomial(2, rng.uniform(0.2, 0.5, (1200, 1)), (1200, 400))
    single = np.arange(400) % 2 == 0
    single[[0, 1]] = False, True
    counts[1000:, single] = 2 * rng.binomial(1, 0.4, (200, 200))
    counts[:1000, 301] = np.where(rng.random(1000) < 0.01, 1, counts[:1000, 20])
    counts[7, counts[7] == 1] = 0
    counts[8, 100:] = 3
    bed = write_plink(tmp_path / "s", [counts], chromosomes=6)
    bim = bed.with_suffix(".bim")
    bim.write_text(bim.read_text().replace("\n6\t", "\nX\t"))
    assert found(bed) == [
        ("duplicate", "row 21 (i20) and row 302 (i301)"),
        ("sex", "row 1 (i0)"),
        ("sex", "row 2 (i1)"),
        ("hardy_weinberg", "x7"),
        ("missing", "x8"),
    ]


def test_inbred_lines_and_one_region_are_no_errors():
    rng = np.random.default_rng(0)
    lines = 2 * rng.binomial(1, 0.4, (150, 600))
    options = {"chromosomes": np.arange(600) // 60, "positions": range(600), "unit": "bp"}
    check = gs.check(gs.Dataset.from_arrays(lines, **options))
    assert (check.table.height, "inbred" in str(check.notes)) == (0, True)
    assert not subjects(gs.check(shared("plink/region.bed")), "duplicate")


def changed(values, rows, new):
    values = np.array(values, float)
    values[rows] = new
    return values


ERRORS = {
    ("repeated_id", "id"): lambda t: {"id": t["id"] % 295},
    ("missing_code", "age"): lambda t: {"age": changed(t["age"], [3], -99)},
    ("missing_code", "grade"): lambda t: {"grade": changed(t["grade"], [3], 99)},
    ("text", "wait"): lambda t: {"wait": ["<0.01", *map(str, t["wait"][1:])]},
    ("category", "site"): lambda t: {"site": t["id"] % 4},
    ("missing_code", "height"): lambda t: {"height": changed(t["height"], [3, 4], 0)},
    ("leak", "again"): lambda t: {"again": changed(t["y"], range(20), t["wait"][:20] / 5)},
    ("category", "grade"): lambda t: {"y": t["y"] + 1.5 * (t["grade"] % 2)},
    ("leak", "bill"): lambda t: {"bill": t["y"] * 3 + 0.01 * t["wait"]},
    ("outlier", "height"): lambda t: {"height": changed(t["height"], [5], 1.72)},
    ("outlier", "y"): lambda t: {"y": changed(t["y"] + t["age"], [t["age"].argmin()], 70)},
    ("limit", "height"): lambda t: {"height": np.minimum(t["height"], 180)},
    ("curvature", "age"): lambda t: {"y": t["y"] + np.square((t["age"] - 50) / 25)},
}


@pytest.mark.parametrize("error", ERRORS)
def test_each_error_in_a_table_is_found(error):
    table = clean.table(300, clean.normal)(np.random.default_rng(0))
    assert found(table | ERRORS[error](table), "y") == [error]


@given(
    st.lists(
        st.tuples(*[st.sampled_from([None, 0.0, 1.0, 2.5, -999.0, 99.0, 1e300, np.inf])] * 3),
        min_size=1,
        max_size=60,
    )
)
def test_any_table_is_checked_or_refused(rows):
    table = pl.DataFrame(rows, dict.fromkeys("yab", pl.Float64), orient="row")
    assert str(gs.check(table))
    try:
        assert gs.check(table, "y").table.columns == ["kind", "subject", "message"]
    except gs.InputError as error:
        assert "'y'" in str(error) or "row" in str(error)


def test_the_command_saves_plots_and_drops(tmp_path, capsys):
    file = str(shared("crosses/duplicates.csv"))
    outputs = [f"--{key}={tmp_path / name}" for key, name in [("save", "c"), ("plot", "c.png")]]
    assert main(["check", file, *outputs]) == 0
    assert capsys.readouterr().out.strip() == str(loaded := gs.load(tmp_path / "c"))
    assert [ax.get_title("left") for ax in loaded.plot().axes] == ["Pairs of individuals"]
    assert main(["read", file, "--drop", "duplicate"]) == 0
    assert "Dropped 2 individuals and 0 markers" in capsys.readouterr().out
