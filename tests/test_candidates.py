"""Gaps, squares and pairs with covariates: what stands in for a true term does not beat it."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import glmselect as gs
from glmselect.candidates.filling import Filler
from glmselect.sources.dense import ArraySource
from problems import names
from samples import shared
from writers import write_plink


def seeds(count):
    return map(np.random.default_rng, range(count))


def linked_snps(rng, n, count, kept=0.9):
    """Each haplotype copies its previous SNP with this chance."""
    haplotypes = rng.random((count, 2, n)) < 0.4
    for snp in range(1, count):
        copied = rng.random((2, n)) < kept
        haplotypes[snp][copied] = haplotypes[snp - 1][copied]
    return haplotypes.sum(axis=1).T.astype(float)


def found_by(verb, *arguments):
    table = verb(*arguments).table
    return set(
        table["term"] if verb is gs.select else table.filter(pl.col("p_adjusted") < 0.05)["term"]
    )


@pytest.mark.parametrize("verb", [gs.select, gs.infer])
@pytest.mark.parametrize("own_effect", [0.0, 0.4])
def test_a_proxy_is_found_only_if_it_has_an_effect_of_its_own(verb, own_effect):
    proxies = 0
    for rng in seeds(30):
        x = rng.normal(size=(1000, 10))
        x[:, 1] = 0.7 * x[:, 0] + 0.51**0.5 * x[:, 1]
        y = x[:, 0] + own_effect * x[:, 1] + rng.normal(size=1000)
        x[rng.random(1000) < 0.2, 0] = np.nan
        found = found_by(verb, x, y)
        assert "x0" in found
        proxies += "x1" in found
    assert proxies == 30 if own_effect else proxies <= 3


@pytest.mark.parametrize("verb", [gs.select, gs.infer])
@pytest.mark.parametrize("packed", [False, True])
def test_missing_calls_do_not_make_neighbours_causes(verb, packed, tmp_path):
    extra = 0
    for number, rng in enumerate(seeds(20)):
        x = linked_snps(rng, 5000, 30)
        y = 0.8 * x[:, 15] + rng.normal(size=5000)
        x[rng.random(x.shape) < 0.05] = np.nan
        if packed:
            x = write_plink(tmp_path / str(number), [np.nan_to_num(x, nan=3).T.astype(int)])
        extra += len(found_by(verb, x, y)) != 1
    assert extra <= 3


def test_dominance_is_the_square_of_its_snp():
    right = 0
    for rng in seeds(20):
        x = linked_snps(rng, 1500, 30)
        y = 1.0 * (x[:, 15] > 0) + rng.normal(size=1500)
        selection = gs.select(x, y, interactions=True)
        right += names(selection) == ["x15", "x15^2"]
    assert right >= 18
    by_genotype = [y[x[:, 15] == copies].mean() for copies in x[:, 15]]
    assert selection.with_terms(["x15", "x15^2"]).predict(x) == pytest.approx(by_genotype)


def test_an_untyped_cause_makes_no_pair_but_distant_snps_do():
    false = true = 0
    for rng in seeds(30):
        x = linked_snps(rng, 3000, 61)
        y, typed = 0.5 * x[:, 15] + rng.normal(size=3000), np.delete(x, 15, axis=1)
        false += any(":" in name for name in names(gs.select(typed, y, interactions=True)))
        y += 0.4 * (x[:, 2] - 0.8) * (x[:, 59] - 0.8)
        true += "x2:x58" in names(gs.select(typed, y, interactions=True))
    assert false <= 3
    assert true >= 27


def test_correlated_measurements_can_still_interact():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 6)) + rng.normal(size=(2000, 1))
    assert names(gs.select(x, x[:, 0] * x[:, 1] + rng.normal(size=2000), interactions=True)) == [
        "x0:x1"
    ]


def test_wages_curve_in_experience():
    data = gs.read(shared("tables/wages.csv"))
    found = names(gs.select(data, data["wage"].log(), exclude="wage", interactions=True))
    assert "experience:age" not in found
    assert {"experience^2", "age^2"} & set(found)


def test_a_pair_with_a_covariate_is_tested_beyond_the_main_effect():
    scan = gs.scan(shared("crosses/trout.csv"), "tth", interact_with="female")
    assert scan.table.filter(term="ACGACA8:female")["lod"][0] < 5
    selection = gs.select(shared("crosses/trout.csv"), "tth", interact_with="female")
    assert "ACGACA8:female" not in names(selection)


def test_scans_with_a_covariate_match_statsmodels():
    rng = np.random.default_rng(0)
    x, sex = rng.normal(size=300), 1.0 * (rng.random(300) < 0.3)
    y = x * (1 + 0.5 * sex) + rng.normal(size=300)
    fits = [
        sm.OLS(y, np.column_stack([np.ones(300), *columns])).fit().llf
        for columns in ([sex], [sex, x], [sex, x, x * sex])
    ]
    options = {"interact_with": "sex", "statistic": "lrt"}
    for joint, smaller, df in ((False, fits[1], 1), (True, fits[0], 2)):
        table = gs.scan({"x": x, "sex": sex}, y, joint=joint, **options).table
        assert table["df", "statistic"].row(0) == (df, pytest.approx(2 * (fits[2] - smaller)))


def test_separation_gets_firths_estimate_in_scan_and_shrink():
    exposed, y = np.repeat([0, 1], [20, 5]), np.repeat([0, 1], [10, 15])
    scan = gs.scan({"exposed": exposed}, y)
    assert scan.table["estimate"][0] == pytest.approx(2.398, abs=1e-3)
    table = {"exposed": exposed, "x": np.random.default_rng(0).normal(size=25)}
    path = gs.shrink(table, y, covariates="exposed", lambdas=10.0, cv=None)
    assert path.values[0, 1] == pytest.approx(2.398, abs=1e-3)
    for result in (scan, path):
        assert any("Separation" in note and "exposed" in note for note in result.notes)


def test_a_strong_effect_is_not_taken_for_separation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = 1.0 * (rng.logistic(4 * x) > 0)
    scan = gs.scan({"x": x}, y)
    expected = sm.Logit(y, sm.add_constant(x)).fit(disp=False).params[1]
    assert scan.table["estimate"][0] == pytest.approx(expected, rel=1e-4)
    assert "Separation" not in str(scan)


@pytest.mark.parametrize("verb", [gs.select, gs.scan, gs.infer, gs.shrink])
def test_a_redundant_covariate_is_named_once(verb):
    rng = np.random.default_rng(0)
    table = dict(zip("abcy", rng.normal(size=(4, 100))))
    notes = verb(table | {"twice": 2 * table["a"]}, "y", covariates=["a", "twice"]).notes
    assert sum("Aliased" in note and "twice" in note for note in notes) == 1


def test_a_gap_gets_its_conditional_mean_whatever_else_its_row_lacks():
    rng, correlation = np.random.default_rng(0), 0.4 * np.eye(5) + 0.6
    x = rng.multivariate_normal(np.zeros(5), correlation, 40_000)
    x[rng.random(x.shape) < 0.25] = np.nan
    filled = Filler(ArraySource(x)).filled(np.array([0]), x[:, :1].T.copy())[0]
    for row in np.flatnonzero(np.isnan(x[:, 0]))[:200]:
        seen = ~np.isnan(x[row])
        slopes = np.linalg.solve(correlation[np.ix_(seen, seen)], correlation[0, seen])
        assert filled[row] == pytest.approx(slopes @ x[row, seen], abs=0.06)
