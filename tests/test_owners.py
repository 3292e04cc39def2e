"""Files in every spelling mean what they were written to mean, and what their own program reads.

The comparisons run where plink2, or R with qtl and qtl2, is installed.
"""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

import glmselect as gs
import spellings

SEEDS = range(int(os.environ.get("SPELLINGS", "40")))
NUMBERS = {"control": 1, "case": 2}


def as_read(folder):
    data = gs.read(folder / "s.bed", traits=folder / "s.txt")
    calls = data.panel.source.take(np.arange(len(data.panel.names)))
    counts = np.where(np.isnan(calls), None, calls).tolist()
    columns = {
        name: [NUMBERS.get(value, value) for value in column]
        for name, column in data.traits.items()
        if name != "FID"
    }
    snps = dict(zip(data.panel.names, zip(data.map.chromosomes.tolist(), counts)))
    return spellings.Study(snps, columns)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plink_study_means_what_was_written(tmp_path, seed):
    study = spellings.plink_study(np.random.default_rng(seed), tmp_path)
    assert as_read(tmp_path) == study


def plink2(folder, suffix, options):
    command = ["plink2", "--bfile", "s", "--out", "o", *options.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    header, *rows = (line.split("\t") for line in (folder / suffix).read_text().splitlines())
    return {name.lstrip("#"): list(map(_value, cells)) for name, cells in zip(header, zip(*rows))}


def _value(cell):
    if cell in ("NA", "NONE"):
        return None
    return float(cell) if cell.replace(".", "").isdigit() else cell


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_plink_study_means_what_plink2_reads(tmp_path, seed):
    spellings.plink_study(np.random.default_rng(seed), tmp_path)
    ours = as_read(tmp_path)
    table = plink2(tmp_path, "o.traw", "--export Av")
    people = plink2(tmp_path, "o.psam", "--make-just-psam")
    traits = plink2(tmp_path, "o.psam", "--make-just-psam --no-psam-pheno --pheno s.txt")
    # plink2 counts the other allele.
    counts = [[None if c is None else 2 - c for c in row] for row in zip(*[*table.values()][6:])]
    chromosomes = [name if isinstance(name, str) else f"{name:g}" for name in table["CHR"]]
    assert ours.snps == dict(zip(table["SNP"], zip(chromosomes, counts)))
    assert list(map(_value, ours.columns.pop("IID"))) == people["IID"]
    assert ours.columns.pop("sex") == [{1: "male", 2: "female"}.get(s) for s in people["SEX"]]
    assert ours.columns.pop("phenotype") == people["PHENO1"]
    assert ours.columns == {k: v for k, v in traits.items() if k not in ("FID", "IID", "SEX")}


def expected_calls(cross):
    """Masks of the states that each call allows, worked out one call at a time."""
    allows = {1: "A", 2: "H", 3: "B", 4: "AH", 5: "HB"}
    calls = np.zeros(cross.numbers.shape, int)
    for (marker, row), number in np.ndenumerate(cross.numbers):
        states = "AHB" if cross.design == "f2" else "AH"
        if marker >= 10 and cross.design in ("bc", "f2"):
            states = "AB" if cross.male[row] else "HB" if cross.reciprocal[row] else "AH"
        possible = [state in allows.get(number, "") for state in states]
        calls[marker, row] = 0 if all(possible) else sum(p << n for n, p in enumerate(possible))
    return calls


@pytest.mark.parametrize("seed", SEEDS)
def test_a_cross_means_what_was_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for path, *_, cross in (
        spellings.qtl2_cross(rng, tmp_path),
        spellings.rqtl_cross(rng, tmp_path),
    ):
        data = gs.read(path)
        assert data.panel.design == cross.design
        assert data["y"].to_list() == list(range(60))
        assert data.map.on_x.tolist() == [False] * 10 + [True] * 5
        assert data.panel.male.tolist() == cross.male.tolist()
        assert np.array_equal(data.panel.calls, expected_calls(cross))


PROBABILITIES = """
for (case in jsonlite::fromJSON("cases.json", simplifyVector = FALSE)) {
    found <- suppressWarnings(if (is.null(case$codes)) {
        p <- qtl2::calc_genoprob(qtl2::read_cross2(case$path), error_prob = 1e-4)
        lapply(p, aperm, c(3, 1, 2))
    } else {
        capture.output(cross <- qtl::read.cross("csv", file = case$path,
            genotypes = unlist(case$codes), crosstype = case$design))
        chromosomes <- qtl::calc.genoprob(cross, error.prob = 1e-4)$geno
        lapply(chromosomes, function(each) aperm(each$prob, c(2, 1, 3)))
    })
    jsonlite::write_json(found, paste0(case$path, ".out"), digits = NA)
}
"""


def has_r_packages():
    command = ["Rscript", "-e", "library(qtl); library(qtl2); library(jsonlite)"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


def test_genotype_probabilities_are_those_of_qtl2_and_rqtl(tmp_path):
    if not has_r_packages():
        pytest.skip("R with qtl and qtl2 is not installed")
    cases = []
    for seed in SEEDS:
        rng, folder = np.random.default_rng(seed), tmp_path / str(seed)
        folder.mkdir()
        cases.append({"path": str(spellings.qtl2_cross(rng, folder)[0])})
        path, codes, cross = spellings.rqtl_cross(rng, folder)
        cases.append({"path": str(path), "codes": codes, "design": cross.design})
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    (tmp_path / "p.R").write_text(PROBABILITIES)
    subprocess.run(["Rscript", "p.R"], cwd=tmp_path, check=True)
    for case in cases:
        cross = gs.read(case["path"]).panel
        theirs = json.loads((tmp_path / (case["path"] + ".out")).read_text())
        assert list(theirs) == list(cross.map.groups)
        for chromosome, expected in theirs.items():
            ours, expected = cross.probabilities(chromosome), np.array(expected)
            if expected.shape != ours.shape:  # qtl2 has two states for each sex and direction
                expected = expected.reshape(*ours.shape[:2], -1, 2).sum(axis=2)
            elif "codes" in case and chromosome == "X":  # R/qtl puts the homozygote first
                is_reversed = cross.design == "f2" and cross.reciprocal & ~cross.male
                expected = np.where(np.reshape(is_reversed, (-1, 1)), expected[..., ::-1], expected)
            assert ours == pytest.approx(expected, abs=1e-3), (case, chromosome)
