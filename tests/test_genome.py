"""Genome scale: packed genotypes, the tail of a scan, pairs, relatives and clusters."""

import os
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import glmselect as gs
import relatives
from glmselect.candidates import pairs
from glmselect.paths import store
from glmselect.selection import scans, working_set
from glmselect.sources.dense import ArraySource
from glmselect.sources.packed import PackedSource, pack
from problems import names
from writers import write_plink


@given(
    seed=st.integers(0, 10**6), n=st.integers(2, 70), kind=st.sampled_from(["all", "some", "again"])
)
def test_packed_columns_equal_dense_ones(seed, n, kind):
    rng = np.random.default_rng(seed)
    counts = rng.choice(4, (9, n), p=[0.4, 0.3, 0.2, 0.1])
    counts[1], counts[2], counts[3] = np.where(counts[0] < 3, 2 - counts[0], 3), 1, 3
    rows = {
        "all": np.arange(n),
        "some": rng.permutation(n)[: n // 2 + 1],
        "again": rng.integers(n, size=n),
    }[kind]
    packed = PackedSource(pack(counts), np.arange(9), np.arange(n)).of_rows(rows)
    dense, columns = ArraySource(np.where(counts < 3, counts, np.nan).T[rows]), np.arange(9)
    assert np.array_equal(packed.take(columns), dense.take(columns), equal_nan=True)
    for ours, theirs in zip(packed.summary[1:4], dense.summary[1:4]):
        assert ours == pytest.approx(theirs)
    assert packed.centred(columns) == pytest.approx(dense.centred(columns))
    assert (packed.summary.fingerprint[0] == packed.summary.fingerprint[1]).all()
    vectors, weights = rng.normal(size=(5, len(rows))), rng.random(len(rows))
    for ours, theirs in zip(*(s.multiplier(vectors, weights)(columns) for s in (packed, dense))):
        assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    """Packed and dense forms of 803 x 3,000 linked SNPs, with gaps, a covariate and one pair."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("panel")
    effects = {"x100": 0.7, "x1500": -0.7, "x700:x2900": 0.9}
    scenario = gs.simulate.SNPs(n=803, p=3000, effects=effects, standardised=True, missing=0.02)
    data = scenario.draw(rng).data
    traits = pl.DataFrame(
        {"IID": [f"i{i}" for i in range(803)], "y": data["y"] + 1, "age": rng.normal(size=803)}
    )
    traits = traits.with_columns(pl.when(pl.int_range(803) % 100 != 7).then("y"))
    traits.write_csv(folder / "t", separator="\t", null_value="NA", float_precision=6)
    bed = write_plink(folder / "a", [np.nan_to_num(data.panel.array.T, nan=3).astype(int)])
    packed = gs.read(bed, traits=folder / "t")
    places = {
        "chromosomes": packed.map.chromosomes,
        "positions": packed.map.positions,
        "unit": "bp",
    }
    return packed, gs.Dataset.from_arrays(data.panel.array, **places, traits=packed.table), bed


def test_packed_and_dense_give_the_same_results(panel, monkeypatch):
    packed, dense, _ = panel
    ours, theirs = (gs.select(d, "y", covariates="age", interactions=True) for d in (packed, dense))
    assert names(ours) == names(theirs) == ["x100", "x1500", "x700:x2900"]
    assert ours.criterion == pytest.approx(theirs.criterion)
    assert ours.predict(packed) == pytest.approx(theirs.predict(dense))
    scans = [gs.scan(d, "y", covariates="age", exact=False).table for d in (packed, dense)]
    assert scans[0]["statistic"].to_numpy() == pytest.approx(
        scans[1]["statistic"].to_numpy(), abs=1e-4
    )
    options = {"covariates": "age", "cv": 3, "min_ratio": 0.3, "n_lambdas": 20}
    path = gs.shrink(dense, "y", **options)
    monkeypatch.setattr(store, "MOST_STORED", 0)  # as for a file too large to unpack
    monkeypatch.setattr(working_set, "HUGE", 0)
    assert gs.shrink(packed, "y", **options).predict(packed) == pytest.approx(
        path.predict(dense), abs=1e-3
    )
    assert gs.select(packed, "y", n_jobs=2).criterion == gs.select(packed, "y", n_jobs=1).criterion
    assert names(gs.select(packed, "y")) == ["x100", "x1500"]


def test_a_scan_agrees_with_plink2(tmp_path):
    if not shutil.which("plink2"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("plink2 is not installed")
    rng = np.random.default_rng(0)
    data = gs.simulate.SNPs(n=2000, p=300, effects={"x10": 0.4}).draw(rng).data
    bed, age = write_plink(tmp_path / "a", [data.panel.array.T]), rng.normal(size=2000)
    columns = {"#IID": [f"i{i}" for i in range(2000)], "y": data["y"] + 1, "age": age}
    pl.DataFrame(columns | {"z": data["y"] + age + rng.normal(size=2000)}).write_csv(
        tmp_path / "t", separator="\t"
    )
    command = "plink2 --bfile a --pheno t --pheno-name y z --covar t --covar-name age"
    command += " --glm hide-covar omit-ref no-firth"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    for trait, kind, sizes in (
        ("y", "logistic", pl.col("OR").log()),
        ("z", "linear", pl.col("BETA")),
    ):
        theirs = pl.read_csv(tmp_path / f"plink2.{trait}.glm.{kind}", separator="\t")
        signed = theirs.select(
            sizes * pl.when(pl.col("A1") == "A").then(1).otherwise(-1)
        ).to_series()
        for exact, tolerance in ((True, 1e-4), (False, 0.03)):
            ours = gs.scan(
                gs.read(bed, traits=tmp_path / "t"),
                trait,
                covariates="age",
                statistic="lrt",
                exact=exact,
            ).table
            assert ours["estimate"].to_numpy() == pytest.approx(signed.to_numpy(), abs=tolerance)
            # plink2 gives Wald's test, which is this close to the likelihood ratio.
            assert np.log(ours["p_value"].to_numpy()) == pytest.approx(
                np.log(theirs["P"].to_numpy()), rel=0.03
            )


def test_rare_variants_with_few_cases_keep_their_tail():
    rng = np.random.default_rng(0)
    x, y = (rng.random((2000, 20_000), np.float32) < 0.005).astype(np.int8), np.arange(2000) < 40
    default, score = (gs.scan(x, y, statistic=s).table["p_value"] for s in ("robust", "score"))
    assert (score < 1e-4).sum() > 100  # where 2 are due
    assert (default < 1e-4).sum() <= 6
    exact = gs.scan(x, y, exact=True).table["p_value"]
    assert default.filter(exact < 1e-3).to_numpy() == pytest.approx(
        exact.filter(exact < 1e-3).to_numpy()
    )


@pytest.mark.parametrize("family", ["bernoulli", "gaussian"])
def test_the_tiles_find_the_best_of_all_pairs(monkeypatch, family):
    monkeypatch.setattr(pairs, "TILE", 64)
    monkeypatch.setattr(pairs, "STRIP", 2)
    data = gs.simulate.SNPs(n=500, p=250, family=family, effects={"x3:x4": 1}).draw(0).data
    options = {"pairs": True, "top": 50, "statistic": "lrt"}
    tiled = gs.scan(data, "y", **options).table
    monkeypatch.setattr(scans, "FEW_PAIRS", 10**9)
    assert tiled["term"].to_list() == gs.scan(data, "y", **options).table["term"].to_list()


def test_an_interrupted_scan_resumes(panel, tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "STRIP", 1)
    monkeypatch.setattr(pairs, "ANNOUNCED_SECONDS", 0)
    options, seen = {"pairs": True, "top": 20, "checkpoint": tmp_path / "c"}, []

    def interrupt(stage, done, total):
        seen.append((stage, done))
        if seen[-1] == ("Scanning pairs", 9):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gs.scan(panel[0], "y", progress=interrupt, **options)
    assert any("4,498,500 pairs takes about" in stage for stage, _ in seen)
    seen.clear()
    resumed = gs.scan(panel[0], "y", progress=interrupt, **options)
    assert min(done for stage, done in seen if stage == "Scanning pairs") == 10
    assert resumed.table.equals(gs.scan(panel[0], "y", pairs=True, top=20).table)
    assert gs.scan(panel[0], "age", **options).table.equals(
        gs.scan(panel[0], "age", pairs=True, top=20).table
    )
    with pytest.raises(gs.InputError, match="not a checkpoint"):
        gs.scan(panel[0], "y", pairs=True, checkpoint=panel[2])


def test_a_cluster_gives_the_same_answers_though_a_worker_dies(panel, monkeypatch):
    from distributed import Client, LocalCluster

    monkeypatch.setattr(pairs, "STRIP", 1)
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with LocalCluster(**local, silence_logs=50) as cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())

        def kill(stage, done, total):
            if stage == "Scanning pairs" and done in (3, 12):
                os.kill(victims.pop(), 9)

        spread = gs.scan(panel[0], "y", pairs=True, top=30, client=client, progress=kill)
        assert not victims
        assert spread.table.equals(gs.scan(panel[0], "y", pairs=True, top=30).table)
        cross = gs.simulate.Backcross(effects={"1@20": 1})
        for run in (
            lambda **how: gs.study(cross, replicates=20, **how).table,
            lambda **how: (
                gs.select(
                    cross.draw(0).data, "y", penalty="permutation(permutations=60)", **how
                ).trace
            ),
        ):
            assert run(client=client).equals(run(n_jobs=1))


def test_albino_is_one_locus_with_four_tied_snps():
    (locus,) = gs.select(relatives.mice(), "albino").loci.iter_rows(named=True)
    assert locus["chromosome"] == "7"
    assert {*locus["markers"], *locus["tied"]} == {
        "rs6180537",
        "rs6181499",
        "rs13479389",
        "rs13479390",
    }


def test_hdl_is_on_chromosome_1_and_sex_is_not_on_x():
    selection = gs.select(relatives.mice(), "hdl")
    assert "rs13476237" in names(selection)
    assert set(selection.table["chromosome"]) == {"1"}
    assert "mixed model" in str(selection.notes)


@pytest.mark.parametrize("binary", [False, True])
def test_relatives_give_false_loci_only_without_the_mixed_model(binary):
    (fdr, power, _), (plain_fdr, _, _) = relatives.replicate(0, binary)
    assert fdr == 0 < power
    assert plain_fdr > 0.3


def test_two_ancestries():
    rng, group = np.random.default_rng(0), np.arange(600) % 2
    frequencies = np.clip(rng.uniform(0.2, 0.8, 2000) + rng.normal(0, 0.1, (2, 2000)), 0.02, 0.98)
    x = rng.binomial(2, frequencies[group])
    y = 1.5 * group + 0.6 * x[:, 7] + rng.normal(size=600)
    assert len(gs.select(x, y, structure=False).terms) > 3
    assert names(gs.select(x, y)) == names(gs.select(x / 2, y)) == ["x7"]
    assert names(gs.select(scipy.sparse.csc_array(x), y)) == ["x7"]
    assert names(gs.select(pl.DataFrame(np.c_[rng.normal(size=600), x]), y)) == ["column_8"]
    data = gs.Dataset.from_arrays(x).with_components(2)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    assert abs(
        data["PC1"].to_numpy() @ np.linalg.svd(z, full_matrices=False)[0][:, 0]
    ) == pytest.approx(600**0.5)
    adjusted = gs.select(data, y, covariates=["PC1", "PC2"])
    assert names(adjusted) == ["x7"]
    assert "need no allowance" in str(adjusted.notes)


def families(rng, count, size, snps):
    """Genotypes of clones, `size` to a family, and each row's family."""
    family = np.arange(count * size) // size
    genotypes = rng.binomial(2, rng.uniform(0.2, 0.5, snps), (count, snps)).astype(np.int8)
    return genotypes[family], family


def test_estimates_among_relatives_are_those_of_a_mixed_model():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    x, family = families(rng, 100, 6, 3000)
    y = 1.2 * x[:, 7] + rng.normal(size=100)[family] + rng.normal(size=600)
    selection = gs.select(x, y)
    theirs = sm.MixedLM(y, sm.add_constant(x[:, 7].astype(float)), family).fit()
    assert names(selection) == ["x7"]
    assert selection.table["estimate"][0] == pytest.approx(theirs.fe_params[1], abs=0.02)
    assert selection.table["std_error"][0] == pytest.approx(theirs.bse_fe[1], rel=0.05)
    assert selection.fit.table["std_error"][0] == pytest.approx(theirs.bse_fe[0], rel=0.1)
    assert selection.table["std_error"][0] > 1.5 * gs.fit(x[:, [7]], y).table["std_error"][1]
    assert selection.fit.intervals("profile").equals(selection.fit.intervals("wald"))
    assert selection.predict(x) == pytest.approx(selection.fit.fitted)
    with pytest.raises(gs.InputError, match="allow for relatives"):
        selection.fit.to_statsmodels()


def test_separation_among_relatives_still_allows_for_them():
    rng = np.random.default_rng(0)
    x, family = families(rng, 100, 6, 3000)
    y = rng.logistic(size=600) < x[:, 7] - 1 + 2 * rng.normal(size=100)[family]
    rare = np.isin(np.arange(600), np.flatnonzero(y)[::50])
    data = gs.Dataset.from_arrays(x, traits={"y": y, "rare": 1.0 * rare})
    plain, beside = (gs.select(data, "y", covariates=c).with_terms("x7") for c in ([], ["rare"]))
    assert beside.fit.separated == ("rare",)
    assert beside.fit.table["std_error"].is_finite().all()
    assert beside.table["std_error"][0] == pytest.approx(plain.table["std_error"][0], rel=0.05)


def test_many_small_families():
    rng = np.random.default_rng(0)
    x, family = families(rng, 400, 2, 4000)
    y = rng.normal(size=400)[family] + 0.3 * rng.normal(size=800)
    assert (gs.scan(x, y, structure=False).table["p_value"] < 0.01).mean() > 0.04
    assert 0.005 < (gs.scan(x, y).table["p_value"] < 0.01).mean() < 0.015
    error = gs.select(x, y).with_terms(["x7"]).table["std_error"][0]
    means = gs.fit(x[::2, [7]], y.reshape(-1, 2).mean(axis=1))
    assert error == pytest.approx(means.table["std_error"][1], rel=0.1)


@pytest.mark.parametrize("other", ["female", None])
def test_a_locus_on_x_is_estimated_beside_sex(other):
    import statsmodels.api as sm

    rng, male = np.random.default_rng(0), np.arange(800) % 2
    x = rng.binomial(np.where(np.arange(6) < 3, 2, 2 - male[:, None]), 0.5)
    y = 2.0 * male + 0.8 * x[:, 4] + rng.normal(size=800)
    markers = [f"m{number}" for number in range(6)]
    where = {"chromosomes": [*"111XXX"], "positions": [0, 50, 99] * 2}
    traits = {"y": y, "sex": ["male" if each else other for each in male]}
    data = gs.Dataset.from_arrays(x, names=markers, traits=traits, **where)
    selection, theirs = gs.select(data, "y"), sm.OLS(y, np.c_[np.ones(800), male, x[:, 4]]).fit()
    assert names(selection) == ["m4"]
    assert selection.table["estimate"][0] == pytest.approx(theirs.params[2])
    assert selection.table["std_error"][0] == pytest.approx(theirs.bse[2])
    assert selection.predict(data) == pytest.approx(theirs.fittedvalues)
    assert selection.with_terms(["m1"]).fit.table["term"].to_list() == ["Intercept", "m1"]


def test_a_marker_made_a_factor_keeps_its_place():
    data = gs.simulate.F2(n=300, effects={"2@50[dom]": 2}, family="gaussian").draw(0).data
    selection = gs.select(data, "y", categorical=["2@50"])
    for table in (selection.table, selection.loci):
        assert table["term", "chromosome", "position"].rows() == [("2@50", "2", 50.0)]
