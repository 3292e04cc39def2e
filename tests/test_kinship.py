"""Kinship: from markers in any form or from the user, in scans, selections and folds."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from scipy import optimize, stats

import glmselect as gs
import kindred
import relatives
from glmselect.cli import main
from glmselect.genetics import families
from kindred import SHAPES, Design, genotypes, on_chromosomes
from problems import names
from samples import shared
from writers import write_plink


def hits(result):
    return result.table.filter(pl.col("p_adjusted") < 0.05)


def sibs(markers, effect=0.0, seed=0, shape="large families", count=None):
    rng = np.random.default_rng(seed)
    x, group = genotypes(rng, shape, markers, count)
    y = effect * x[:, 0] + rng.normal(size=group.max() + 1)[group] + rng.normal(size=len(x))
    return x, y, group


def polygenic(markers=4000, count=100, seed=0):
    rng = np.random.default_rng(seed)
    x, _ = genotypes(rng, "small families", markers, count)
    return x, x @ rng.normal(0, (2.5 / markers) ** 0.5, markers) + rng.normal(size=len(x))


def reml(kinship, x, y):
    """The variances, and the rotation that whitens, by a search in the kinship's eigenbasis."""
    sizes, turn = np.linalg.eigh(kinship / kinship.diagonal().mean())

    def at(log_ratio):
        whitener = turn / np.sqrt(1 + np.exp(log_ratio) * sizes)
        a, free = whitener.T @ x, len(y) - x.shape[1]
        noise = np.linalg.lstsq(a, y @ whitener)[1].item() / free
        volume = np.log1p(np.exp(log_ratio) * sizes).sum() + np.linalg.slogdet(a.T @ a)[1]
        return free * np.log(noise) + volume, noise, whitener

    best = optimize.minimize_scalar(lambda r: at(r)[0], bounds=(-8, 5), method="bounded").x
    _, noise, whitener = at(best)
    return {"kinship": np.exp(best) * noise, "residual": noise}, whitener


def test_a_given_kinship_gives_the_reml_fit():
    x, y = polygenic()
    kinship, design = np.cov(x), np.c_[np.ones(400), x[:, 0]]
    variances, whitener = reml(kinship, design, y)
    fit = gs.fit(x[:, :1], y, kinship=kinship)
    assert fit.variances == pytest.approx(variances, rel=5e-3)
    assert fit.coef == pytest.approx(
        np.linalg.lstsq(whitener.T @ design, y @ whitener)[0], rel=1e-3
    )
    assert fit.heritability == pytest.approx(variances["kinship"] / sum(variances.values()), 5e-3)
    assert f"heritability {fit.heritability:.2f}" in str(fit)


def test_a_scan_leaves_each_chromosome_out():
    rng = np.random.default_rng(0)
    x = rng.binomial(2, 0.4, (300, 400))
    y = x @ rng.normal(0, 0.07, 400) + rng.normal(size=300)
    ours = gs.scan(on_chromosomes(x), y, statistic="lrt", structure=True).table["statistic"]
    z = x - x.mean(axis=0)
    variances, _ = reml(z @ z.T, np.ones((300, 1)), y)
    per_marker = variances["kinship"] / variances["residual"] / np.square(z).sum() * 300
    for first in (0, 200):
        others = np.delete(z, np.s_[first : first + 40], axis=1)
        root = np.linalg.inv(np.linalg.cholesky(np.eye(300) + per_marker * others @ others.T))
        for j in range(first, first + 40, 7):
            designs = (np.ones((300, 1)), np.c_[np.ones(300), x[:, j]])
            without, with_it = (np.linalg.lstsq(root @ a, root @ y)[1].item() for a in designs)
            assert ours[j] == pytest.approx(300 * np.log(without / with_it), rel=0.03, abs=0.03)


@pytest.mark.parametrize("markers", [400, 4000])
def test_a_kinship_that_is_not_held_as_a_matrix_gives_the_same_tests(markers, monkeypatch):
    x, y = polygenic(markers, count=200)
    y += 0.7 * x[:, 0]
    data = on_chromosomes(x)
    held, chosen = gs.scan(data, y).table["statistic"].to_numpy(), gs.select(data, y)
    error = chosen.table["std_error"][0]
    monkeypatch.setattr("glmselect.models.mixed.relatives.MOST_HELD", 500)
    monkeypatch.setattr(families, "MOST_CLUSTERED", 500)
    passes, again = gs.scan(data, y).table["statistic"].to_numpy(), gs.select(data, y)
    assert np.corrcoef(held, passes)[0, 1] > 0.98
    assert passes.mean() == pytest.approx(held.mean(), rel=0.05)
    assert names(again) == names(chosen) == ["x0"]
    assert again.criterion == pytest.approx(chosen.criterion, rel=0.25)
    assert again.table["std_error"][0] == pytest.approx(error, rel=0.05)
    assert again.fit.heritability == pytest.approx(chosen.fit.heritability, abs=0.1)


@pytest.mark.parametrize("effect", [0.0, 0.8])
def test_markers_in_any_form_give_a_kinship(effect, tmp_path):
    x, y, _ = sibs(300, effect)
    rng, truth = np.random.default_rng(0), ["x0"] if effect else []
    filled = np.where(rng.random(x.shape) < 0.02, x.mean(axis=0), x)
    frame = pl.DataFrame(filled, [f"x{j}" for j in range(300)])
    frame.with_columns(y=y).write_csv(tmp_path / "a.csv")
    doses = np.clip(x + rng.normal(0, 0.2, x.shape), 0, 2)
    standardised = (x - x.mean(axis=0)) / x.std(axis=0)
    bed = gs.read(write_plink(tmp_path / "a", [x.T], chromosomes=1)).with_traits(sex=["f"] * 400)
    assert len(gs.select(x, y, structure=False).terms) > 3
    for data in (x, filled, frame, doses, standardised, scipy.sparse.csc_array(x), bed):
        assert names(gs.select(data, y)) == truth
        assert hits(gs.scan(data, y))["term"].to_list() == truth
    assert names(gs.select(tmp_path / "a.csv", "y")) == truth
    assert names(gs.select(x, y, candidates=[f"x{j}" for j in range(10)])) == truth


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("markers", "kind"), [(50, "count"), (200, "binary"), (1100, "continuous")]
)
def test_no_count_of_markers_gives_false_loci_or_loses_the_cause(shape, markers, kind):
    """The rates are measured in benchmarks.relatives. This is their bound, at p = 0.01."""
    design, verbs = Design(shape, markers, kind, mapped=markers > 100), ("select", "scan")
    false = np.sum([design.null(seed, verbs) for seed in range(6)], axis=0)
    assert false.max() <= stats.binom.ppf(0.99, 6, 0.08)
    found, by_oracle, _ = np.sum([design.twin(seed, verbs) for seed in range(6)], axis=0).T
    assert (found >= by_oracle - 3).all()


@pytest.mark.parametrize("count", [8, 30, 100, 400])
def test_ordinary_predictors_are_no_kinship(count):
    rng = np.random.default_rng(count)
    x = rng.normal(size=(300, count)) + rng.normal(size=(300, 1))
    for columns in (1.0 * (x > 0), np.digitize(x, [-0.7, 0.7]), x):
        y = 0.6 * columns[:, :6].sum(axis=1) / columns.std() + rng.normal(size=300)
        assert gs.select(columns, y).terms == gs.select(columns, y, structure=False).terms
    ours, plain = (gs.scan(x, y, structure=how).table for how in ("auto", False))
    assert ours.equals(plain)


@pytest.mark.parametrize("count", [24, 60])
def test_the_items_of_a_scale_are_no_kinship(count):
    rng = np.random.default_rng(0)
    items = np.digitize(rng.normal(size=(300, count)) + 0.9 * rng.normal(size=(300, 1)), [0, 1])
    y = items.sum(axis=1) + rng.normal(0, 4, 300)
    assert gs.scan(items, y).table.equals(gs.scan(items, y, structure=False).table)
    assert not gs.fit(items, y, covariates=["x0"]).variances


def test_people_who_share_haplotypes_are_neither_copies_nor_relatives():
    rng = np.random.default_rng(0)
    haplotypes = rng.random((12, 200)) < 0.4
    x = haplotypes[rng.choice(12, (2, 500), p=0.5 ** np.arange(1, 13) / (1 - 0.5**12))].sum(axis=0)
    y = 0.3 * x[:, x.std(axis=0).argmax()] + rng.normal(size=500)
    assert gs.scan(x, y).table.equals(gs.scan(x, y, structure=False).table)


def test_one_long_chromosome_of_relatives_has_a_kinship():
    mice = relatives.mice().subset(np.arange(1814) % 3 == 0, chromosomes=1)
    alone = gs.Dataset(mice.table, mice.panel)
    assert "mixed model" in str(gs.select(alone, "weight").notes)


def test_a_paths_criterion_finds_the_cause_among_populations():
    x, y, _ = sibs(300, 0.5, seed=1, shape="populations")
    y += 2 * (np.arange(400) < 200)
    assert names(gs.shrink(x, y, penalty="mbic", min_ratio=0.2)) == ["x0"]


@pytest.mark.parametrize("seed", [0, 8, 24, 52])
def test_rare_variants_do_not_explain_a_rare_diseases_families_away(seed):
    rng = np.random.default_rng(seed)
    x, group = genotypes(rng, "small families", 1000, 150)
    x = np.c_[x, kindred.sibs(rng, np.full(1000, 0.008), 150, 4)][:, rng.permutation(2000)]
    y = 1.2 * rng.normal(size=150)[group] + rng.normal(size=600) > 2.5
    assert len(hits(gs.scan(x, y, structure=False))) > len(hits(gs.scan(x, y))) == 0


def test_unrelated_people_need_no_kinship_but_faint_ancestry_does():
    rng, group = np.random.default_rng(0), np.arange(2000) % 2
    for spread, is_needed in ((0.0, False), (0.012, True)):
        x = rng.binomial(2, (0.4 + rng.normal(0, spread, (2, 4000)))[group])
        scan = gs.scan(x, 2.0 * group + rng.normal(size=2000))
        assert ("mixed model" in str(scan.notes)) == is_needed
        assert scan.table["statistic"].mean() == pytest.approx(1, abs=0.08)


def test_a_major_locus_makes_no_hits_on_other_chromosomes():
    found = hits(gs.scan(relatives.mice(), "albino"))
    assert set(found["chromosome"]) == {"7"}
    assert len(found) > 50


def test_a_subset_has_the_tests_of_the_whole_scan():
    mice = relatives.mice().subset(np.arange(1814) % 3 == 0)
    whole, part = gs.scan(mice, "hdl").table, gs.scan(mice.subset(chromosomes=[7]), "hdl").table
    assert part["statistic"].equals(whole.filter(chromosome="7")["statistic"])
    assert not gs.select(relatives.mice().subset(chromosomes=[7]), "hdl").terms


def test_a_single_region_loses_nothing():
    region = gs.read(shared("plink/region.bed"), traits=shared("plink/region.pheno"))
    for trait in ("y1", "y2"):
        assert gs.select(region, trait).terms == gs.select(region, trait, structure=False).terms
    found = set(names(gs.select(region, "y1")))
    assert len(found) == 3
    assert "s653" in found
    assert found & {"s773", "s777"}  # one credible set, in SuSiE


def test_each_signal_in_a_region_has_its_row():
    region = gs.read(shared("plink/region.bed"), traits=shared("plink/region.pheno"))
    assert gs.select(region, "y1").loci.height == 3


def test_a_cross_has_the_peaks_of_qtl2():
    scan = gs.scan(
        shared("crosses/b6btbr.zip"), "log10_insulin_10wk", structure=True, statistic="lrt"
    )
    peaks = dict(scan.table.group_by("chromosome").agg(pl.col("lod").max()).iter_rows())
    theirs = {"2": 5.51, "7": 5.83, "12": 5.50, "19": 5.61}  # with sex, and kinship="loco"
    assert {name: peaks[name] for name in theirs} == pytest.approx(theirs, abs=0.5)


@pytest.mark.parametrize("shape", ["large families", "lines"])
def test_cross_validation_foretells_the_error_in_new_families(shape):
    x, y, _ = sibs(600, shape=shape, count=400)
    n = len(y) // 10
    path, split = (gs.shrink(x[:n], y[:n], structure=how) for how in ("auto", False))
    error = np.mean((y[n:] - path.predict(x[n:])) ** 2)
    assert path.curve["deviance"].min() == pytest.approx(error, rel=0.2)
    assert split.curve["deviance"].min() < 0.8 * np.mean((y[n:] - split.predict(x[n:])) ** 2)


def test_families_in_a_fam_file_are_groups(tmp_path):
    x, y, group = sibs(10)
    bed = write_plink(tmp_path / "a", [x.T])
    lines = (f"f{family} i{row} 0 0 0 {y[row]}\n" for row, family in enumerate(group))
    bed.with_suffix(".fam").write_text("".join(lines))
    assert "FID repeats" in str(gs.scan(bed, "phenotype").notes)


@pytest.fixture(scope="module")
def labelled():
    x, y = polygenic(500, count=15)
    ids = [f"{number}m" for number in range(60)]
    table = pl.DataFrame({"id": ids, "x": x[:, 0], "y": y + 3 * x[:, 1:40].mean(axis=1)})
    return table, pd.DataFrame(np.cov(x), ids, ids)


def test_a_kinship_is_matched_by_id_in_every_form(labelled, tmp_path, capsys):
    table, frame = labelled
    wanted, backwards = gs.fit(table, "y ~ x", kinship=frame.to_numpy()), frame.iloc[::-1, ::-1]
    assert wanted.variances["kinship"] > 0
    backwards.to_csv(tmp_path / "corner.csv")
    backwards.to_csv(tmp_path / "top.tsv", sep="\t", index=False)
    backwards.add_prefix("X").to_csv(tmp_path / "from-r.txt", sep=" ", index_label=False)
    np.savetxt(tmp_path / "gemma.cXX.txt", frame, delimiter="\t")
    np.savetxt(tmp_path / "plink.rel", backwards, "%.6g", "\t")
    (tmp_path / "plink.rel.id").write_text(
        "#FID\tIID\n" + "".join(f"0\t{id}\n" for id in backwards)
    )
    np.save(tmp_path / "array.npy", frame)
    backwards.to_csv(tmp_path / "side.csv", header=False)
    pd.DataFrame(frame.to_numpy()).to_csv(tmp_path / "numbered.csv")
    unnamed = pd.DataFrame(frame.to_numpy(), range(1, 61), [f"V{n}" for n in range(1, 61)])
    unnamed.to_csv(tmp_path / "unnamed-in-r.csv")
    files = [path for path in tmp_path.iterdir() if path.suffix != ".id"]
    frames = [backwards, frame.iloc[::-1], pl.read_csv(tmp_path / "corner.csv")]
    for kinship in (*files, *frames, pl.DataFrame(frame.to_numpy()), scipy.sparse.csr_array(frame)):
        assert gs.fit(table, "y ~ x", kinship=kinship).coef == pytest.approx(wanted.coef, 1e-4)
    assert gs.fit(table[:50], "y ~ x", kinship=frame).n == 50
    table.write_csv(data := tmp_path / "data.csv")
    arguments = ["scan", str(data), "--trait", "y", "--kinship", str(tmp_path / "corner.csv")]
    main(arguments)
    assert "Variances: kinship" in capsys.readouterr().out
    assert main([*arguments, "--output", arguments[-1]])
    assert "would overwrite" in capsys.readouterr().err


def changed(frame, row, column, value):
    frame = frame.copy()
    frame.iloc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda k: changed(k, 1, 2, 5), "not symmetric: it is 5 for 1m and 2m"),
        (lambda k: np.tril(k), "not symmetric"),
        (lambda k: changed(k, 1, 2, np.nan), "1m and 2m is missing"),
        (lambda k: changed(changed(k, 1, 2, 5), 2, 1, 5), "not positive semi-definite"),
        (lambda k: 1 - np.corrcoef(k), "not positive semi-definite"),
        (lambda k: k.iloc[1:, 1:], "lacks 1 of the data's IDs: 0m"),
        (lambda k: k.rename(index={"0m": "zero"}), "other IDs"),
        (lambda k: k.to_numpy()[1:, 1:], "59 rows and no IDs"),
        (lambda k: k.to_numpy()[1:], "must be square"),
        (lambda k: np.eye(60), "same for every pair"),
        (lambda k: [1, 2], "square array"),
    ],
)
def test_a_bad_kinship_is_refused(labelled, spoil, message):
    with pytest.raises(gs.InputError, match=message):
        gs.select(labelled[0], "y", kinship=spoil(labelled[1]))


@pytest.mark.parametrize(("df", "is_plain"), [(8, True), (3, False)])
def test_among_relatives_only_a_clear_departure_changes_the_family(df, is_plain):
    rng = np.random.default_rng(0)
    x, group = genotypes(rng, "small families", 1000, 400)
    y = 0.7 * rng.normal(size=400)[group] + rng.standard_t(df, 1600).clip(-20 / df - 3, 20 / df + 3)
    assert ("(gaussian)" in gs.scan(x, y).title) == is_plain
    assert "(robust_gaussian)" in gs.scan(x, y, structure=False).title


def test_the_mices_weights_get_the_usual_mixed_model():
    mice, options = relatives.mice(), {"covariates": "sex"}
    usual = gs.scan(mice, "weight", statistic="lrt", structure=True, **options).table
    ours = gs.scan(mice, "weight", **options).table
    assert np.corrcoef(ours["p_value"].log(), usual["p_value"].log())[0, 1] > 0.999
