"""VCF, BCF, PGEN, BGEN and HapMap, beside plink2; and summary statistics."""

import gzip
import shutil
import subprocess
import sys

import bgen
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_ndtr

import glmselect as gs
from glmselect import testing
from glmselect.cli import main
from glmselect.host.registry import registry
from glmselect.job import Job
from glmselect.sources import spool
from glmselect.sources.dense import ArraySource
from samples import shared

N, P = 400, 120
FORMATS = ["s.pgen", "s.vcf", "z.vcf.gz", "s.bcf", "s.bgen"]
HEADER = (
    "##fileformat=VCFv4.2\n"
    + "".join(f"##contig=<ID={name}>\n" for name in "12X")
    + '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n'
    '##FORMAT=<ID=GP,Number=G,Type=Float,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
)


def write_vcf(path, ids, lines):
    """Each line has the chromosome, position, name, REF, ALT, FORMAT and the calls."""
    rows = ("\t".join([*cells[:5], ".", ".", ".", *cells[5:]]) for cells in map(str.split, lines))
    path.write_text(HEADER + "\t".join(ids) + "\n" + "".join(row + "\n" for row in rows))
    return path


def values(data):
    return data.panel.source.take(np.arange(len(data.panel.names)))


def plink2(folder, options):
    if not shutil.which("plink2"):
        pytest.skip("plink2 is not installed")
    subprocess.run(["plink2", *options.split()], cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder with one study of doses in every format, and its traits."""
    folder, rng = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, (P, 1)), (P, N))
    doses = (calls + rng.normal(0, 0.15, calls.shape)).clip(0, 2).round(3)
    lines = [
        f"{1 + j // 60} {1000 + 10 * j} rs{j} A G DS {' '.join(map(str, doses[j]))}"
        for j in range(P)
    ]
    write_vcf(folder / "source.vcf", [f"i{i}" for i in range(N)], lines)
    age = rng.normal(size=N)
    eta = 0.9 * doses[7] - 0.9 * doses[90] + 0.5 * age
    traits = {"#IID": [f"i{i}" for i in range(N)], "y": eta + rng.normal(size=N), "age": age}
    traits["sick"] = 1 + (eta > rng.logistic(size=N))
    pl.DataFrame(traits).write_csv(folder / "t.txt", separator="\t")
    plink2(folder, "--vcf source.vcf dosage=DS --make-pgen --out s")
    for options in (
        "vcf vcf-dosage=DS-force --out s",
        "vcf bgz vcf-dosage=DS --out z",
        "bcf vcf-dosage=DS-force --out s",
        "bgen-1.2 ref-first --out s",
        "bgen-1.3 --out swapped",
        "vcf vcf-dosage=DS --chr 1 --out chr1",
        "vcf vcf-dosage=DS --chr 2 --out chr2",
    ):
        plink2(folder, f"--pfile s --export {options}")
    return folder


def read(study, name, **options):
    return gs.read(study / name, traits=study / "t.txt", **options)


@pytest.mark.parametrize("name", [*FORMATS, "chr*.vcf"])
def test_every_format_gives_the_same_scan(study, name):
    expected, table = (gs.scan(read(study, each), "y").table for each in ("source.vcf", name))
    labels = ["term", "chromosome", "position", "allele", "other_allele", "n"]
    assert table[labels].equals(expected[labels])
    assert table["position"].dtype == pl.Int64
    for column in ("estimate", "std_error", "frequency"):
        assert table[column].to_numpy() == pytest.approx(expected[column].to_numpy(), abs=1e-4)


@pytest.mark.parametrize(("trait", "kind"), [("y", "linear"), ("sick", "logistic")])
@pytest.mark.parametrize(("statistic", "tolerance"), [("lrt", 1e-3), (None, 5e-3)])
def test_estimates_and_errors_are_plink2s(study, trait, kind, statistic, tolerance):
    options = f"--pheno t.txt --pheno-name {trait} --covar t.txt --covar-name age"
    plink2(
        study, f"--pfile s {options} --glm hide-covar omit-ref no-firth cols=+beta,+a1freq --out g"
    )
    theirs = pl.read_csv(study / f"g.{trait}.glm.{kind}", separator="\t")
    ours = gs.scan(read(study, "s.pgen"), trait, covariates="age", statistic=statistic).table
    assert ours["allele"].equals(theirs["A1"], check_names=False)
    assert ours["frequency"].to_numpy() == pytest.approx(theirs["A1_FREQ"].to_numpy(), abs=1e-5)
    assert ours["estimate"].to_numpy() == pytest.approx(theirs["BETA"].to_numpy(), abs=1e-3)
    assert ours["std_error"].to_numpy() == pytest.approx(theirs["SE"].to_numpy(), rel=tolerance)


@pytest.mark.parametrize("exact", [True, False])
def test_errors_allow_for_overdispersion_as_the_tests_do(exact):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(500, 400)), rng.negative_binomial(1, 0.2, 500)
    table = gs.scan(x, y, exact=exact).table
    assert table["std_error"].mean() == pytest.approx(table["estimate"].std(), rel=0.12)
    plain = gs.scan(x[:, :1], y, statistic="lrt").table["std_error"][0]
    fit = sm.GLM(y, sm.add_constant(x[:, 0]), sm.families.Poisson()).fit()
    assert plain == pytest.approx(fit.bse[1], rel=1e-3)


@pytest.mark.parametrize("verb", [gs.select, gs.shrink])
def test_a_model_predicts_from_another_format(study, verb):
    model, swapped = verb(read(study, "s.vcf"), "y"), read(study, "swapped.bgen")
    assert swapped.panel.alleles.row(0) == ("G", "A")
    assert model.predict(swapped) == pytest.approx(model.predict(read(study, "s.pgen")), abs=1e-3)


def test_doses_work_in_every_verb_as_an_array_does(study):
    data = read(study, "s.pgen").subset(pl.col("age") > -1)
    names, y, x = data.panel.names, data["y"].to_numpy(), values(data).T.astype(float)
    array = gs.Dataset.from_arrays(x, names=names)
    loci = gs.select(data, y, interactions=True, structure=True).loci
    assert loci["term", "allele"].rows() == [("rs7", "G"), ("rs90", "G")]
    for verb, options in ((gs.scan, {"pairs": True, "top": 20}), (gs.infer, {}), (gs.shrink, {})):
        ours, theirs = (verb(each, y, structure=False, **options).table for each in (data, array))
        assert ours["term"].equals(theirs["term"])
        assert ours["estimate"].to_numpy() == pytest.approx(theirs["estimate"].to_numpy(), abs=1e-3)
    assert not gs.check(data, "y").table.height


@given(st.integers(1, 40), st.integers(0, 12), st.booleans(), st.integers(0, 1000))
def test_a_spool_holds_what_it_is_given(n, whole, is_subset, seed):
    rng = np.random.default_rng(seed)
    doses = np.float32(rng.integers(0, 129, (12, n)) / 64)
    doses[:whole] = doses[:whole].round()
    doses[rng.random(doses.shape) < 0.2] = np.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "CACHE", 3 * n)
        gathered = spool.Spool(n)
        assert [gathered.add(part) for part in np.split(doses, [1, 2, 7])] == [None] * 4
        source, rows = gathered.finished(), rng.integers(n, size=7) if is_subset else np.arange(n)
        gathered.close()
    source, plain = source.of_rows(rows) if is_subset else source, ArraySource(doses[:, rows].T)
    every, vectors = np.arange(12), rng.random((3, len(rows)))
    assert source.stored.nbytes <= 12 * (2 * n if whole < 12 else 2 + n // 4)
    assert np.array_equal(source.take(every), plain.take(every), equal_nan=True)
    assert source.summarise(Job()).spread == pytest.approx(plain.summary.spread)
    for ours, theirs in zip(*(s.multiplier(vectors, vectors[0])(every) for s in (source, plain))):
        assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("name", FORMATS)
def test_a_region_or_a_list(study, name):
    whole = read(study, name)
    (study / "list").write_text("rs3\nrs70\nrs999\n")
    part = read(study, name, region=["chr1:1,020-1,040", "2:2190-9999"])
    assert part.panel.names == ["rs2", "rs3", "rs4", "rs119"]
    assert np.array_equal(values(part), values(whole.subset(region="1:1020-1040 2:2190-9999")))
    listed = read(study, name, variants=study / "list")
    assert np.array_equal(values(listed), values(whole.subset(variants=["rs3", "rs70"])))
    assert "1 variant could not be read: rs999" in str(listed)
    with pytest.raises(gs.InputError, match="no usable variant among those"):
        read(study, name, region="7")


def test_an_index_spares_the_rest_of_the_file(tmp_path):
    with bgen.BgenWriter(tmp_path / "a.bgen", 2, samples=["a", "b"]) as writer:
        for j in range(50):
            writer.add_variant("", f"rs{j}", "01", j + 1, ["A", "C"], np.eye(3)[[j % 3, 1]])
    content = (tmp_path / "a.bgen").read_bytes()
    at = content.index(b"rs40")
    (tmp_path / "a.bgen").write_bytes(content[: at - 4] + b"\xff" * 12 + content[at + 8 :])
    (tmp_path / "a.bgen.bgi").touch()
    assert values(gs.read(tmp_path / "a.bgen", region="1:2-3")).tolist() == [[1, 1], [2, 1]]
    with pytest.raises(gs.InputError, match="truncated or damaged"):
        gs.read(tmp_path / "a.bgen")


def test_odd_calls_are_handled_or_counted(tmp_path):
    lines = [
        "1 1 phased A G GT 0|1 1|1 0/0 ./.",
        "1 2 many A G,T GT 0/1 1/2 0/0 2/2",
        "1 3 half A G GT ./1 0/1 0/0 .",
        "1 4 triple A G GT 0/1/1 0/1 0/0 0/0",
        "1 5 chances A G GT:GP 0/0:0.5,0.5,0 1/1:0,0,1 0/1:0,1,0 0/1:.",
        "1 6 phred A G GT:GP 0/0:0,20,40 1/1:40,20,0 0/1:9,0,9 0/1:9,0,9",
        "1 7 . AT A GT:DS 0/0:0.25 1/1 ./.:0.5 ./.:.",
        "X 8 single A G GT 1 0 0/1 .",
        "X 9 likely A G GT:GP .:0.75,0.25 1:0,1 0/1:0,0.5,0.5 ./.:.",
        "X 9 dosed A G GT:DS 1:0.75 .:0.5 0/1:1.25 1/1:2",
    ]
    data, gap = gs.read(write_vcf(tmp_path / "a.vcf", "abcd", lines)), np.nan
    expected = {
        "phased": [1, 2, 0, gap],
        "half": [gap, 1, 0, gap],
        "chances": [0.5, 2, 1, 1],
        "phred": [0, 2, 1, 1],
        "1:7": [0.25, 2, 0.5, gap],
        "single": [2, 0, 1, gap],
        "likely": [0.5, 2, 1.5, gap],
        "dosed": [1.5, 1, 1.25, 2],
    }
    assert data.panel.names == list(expected)
    assert np.array_equal(values(data), list(expected.values()), equal_nan=True)
    for note in (
        "two alleles: many",
        "call: triple",
        "in 1 variant: half",
        "variants: single, likely, dosed",
    ):
        assert note in str(data)


@pytest.mark.parametrize(
    ("end", "is_whole"), [("", True), ("\n", True), ("\n1\t9\tz\tA\tG\t.\t.\t.\n", False)]
)
def test_the_end_of_a_typed_vcf(tmp_path, end, is_whole):
    path = write_vcf(tmp_path / "a.vcf", "ab", ["1 1 x A G GT 0/0 0/1"])
    path.write_text(path.read_text().rstrip() + end)
    if is_whole:
        assert values(gs.read(path)).tolist() == [[0, 1]]
    else:
        with pytest.raises(gs.InputError, match="1:9 has no calls"):
            gs.read(path)


def test_a_faulty_first_line_without_contigs_is_refused(tmp_path):
    path = write_vcf(tmp_path / "a.vcf", "ab", ["1 7 x A G GT 0/ 0/1"])
    path.write_text(path.read_text().replace("##contig", "##unused"))
    with pytest.raises(gs.InputError, match=r"GT data.* at 1:7"):
        gs.read(path)


def test_the_files_of_a_study_must_hold_the_same_samples(tmp_path):
    first = write_vcf(tmp_path / "1.vcf", "abc", ["1 1 x A G GT 0/0 0/1 1/1"])
    other = write_vcf(tmp_path / "2.vcf", "cab", ["2 1 z A G GT 0/0 0/1 1/1"])
    assert values(gs.read([first, other])).tolist() == [[0, 1, 2], [1, 2, 0]]
    write_vcf(other, "abd", ["2 1 z A G GT 0/0 0/1 1/1"])
    with pytest.raises(gs.InputError, match=r"different samples: 1.vcf has c, which 2.vcf lacks"):
        gs.read([first, other])
    with pytest.raises(gs.InputError, match="dose outside 0 to 2"):
        gs.read(write_vcf(other, "abc", ["2 1 z A G DS 0 1 3"]))


def test_unnamed_variants_go_by_their_place(tmp_path):
    calls = " ".join(["0/0", "0/1", "1/1", "0/0"] * 5)
    ids, y = [f"i{i}" for i in range(20)], np.arange(20.0) % 4

    def read(line, **options):
        lines = [f"{line} GT {calls}", f"1 9 . A G GT {calls}"]
        return gs.read(write_vcf(tmp_path / "a.vcf", ids, lines), **options)

    model = gs.fit(read("chr2 5 . C CT", variants=["2:5"]), y)
    assert model.predict(read("2 5 . C CT")) == pytest.approx(model.fitted)
    with pytest.raises(gs.InputError, match="by the alleles C/CT, but the new data has CT/C"):
        model.predict(read("2 5 . CT C"))


@pytest.mark.parametrize("cases", [0, 1])
def test_filled_calls_do_not_hide_separation(cases):
    x = np.where(np.arange(400) % 5 == 4, np.nan, np.arange(400) < 5)
    y = (np.arange(400) % 3 == 0) & (np.arange(400) > 4) | (np.arange(400) < cases)
    scan = gs.scan({"x": x}, y)
    assert ("Firth's" in str(scan.notes)) == (not cases)
    assert -2 < scan.table["estimate"][0] < 0


def test_beds_join_too(bed):
    for suffix in (".bed", ".bim", ".fam"):
        shutil.copy(bed.with_suffix(suffix), bed.with_name(f"b{suffix}"))
    bed.with_name("b.bim").write_text(bed.with_suffix(".bim").read_text().replace("x", "z"))
    both = gs.read([bed, bed.with_name("b.bed")])
    assert np.array_equal(values(both), np.tile(values(gs.read(bed)), (2, 1)), equal_nan=True)
    assert gs.read(bed, region="2", variants=["x1", "x20"]).panel.names == ["x20"]


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_file_is_refused(study, tmp_path, name):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    content = (study / name).read_bytes()
    for length in (0, 10, len(content) // 3, len(content) - 28, len(content) - 2):
        (tmp_path / name).write_bytes(content[:length])
        with pytest.raises(gs.InputError, match=f"{name}"):
            gs.read(tmp_path / name)


@pytest.mark.parametrize("name", FORMATS)
def test_the_readers_conform(study, name):
    kind = next((each for each in ("pgen", "bgen") if each in name), "vcf")
    testing.check_reader(registry().find("reader", kind)(), study / name)


def test_a_missing_library_gives_its_install_command(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "cyvcf2", None)
    with pytest.raises(gs.InputError, match=r"pip install 'glmselect\[vcf\]'"):
        gs.read(study / "s.vcf")


def test_hapmap_in_either_coding(tmp_path):
    header = (
        "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c d"
    )
    rows = [("x", "C/A", "AA CA CC NN"), ("z", "NA", "G R A N"), ("i", "+/-", "+ 0 - N")]
    rows += [("d", "A/T", "AA -- TT AN"), ("m", "A/C/G", "AA CC GG AA")]
    lines = [f"{name} {listed} 1 5 + NA NA NA NA NA NA {calls}" for name, listed, calls in rows]
    (tmp_path / "a.hmp.txt").write_text("\n".join([header, *lines]).replace(" ", "\t"))
    data, gap = gs.read(tmp_path / "a.hmp.txt"), np.nan
    assert data.panel.alleles.rows() == [("C", "A"), ("A", "G"), ("+", "-"), ("A", "T"), ("A", "C")]
    expected = [[2, 1, 0, gap], [2, 1, 0, gap], [0, 1, 2, gap], [0, gap, 2, gap], [0, 2, gap, 0]]
    assert np.array_equal(values(data), expected, equal_nan=True)
    assert "alleles are missing, in 1 variant: m" in str(data)
    testing.check_reader(registry().find("reader", "hapmap")(), tmp_path / "a.hmp.txt")


def test_real_files_go_to_loci_in_one_command(tmp_path, capsys):
    maize, traits = shared("variants/maize.hmp.txt.gz"), shared("variants/maize_traits.txt")
    assert "281 rows\n  3,093 SNPs" in str(gs.read(maize))
    assert main(["select", str(maize), "--traits", str(traits), "--trait", "dpoll"]) == 0
    assert "dpoll" in capsys.readouterr().out
    lactase = gs.read(shared("variants/LCT.vcf.gz"))
    y = lactase["rs4988235"] + np.random.default_rng(0).normal(size=lactase.n_rows)
    pl.DataFrame({"IID": lactase.ids, "y": y}).write_csv(tmp_path / "t.csv")
    options = ["--traits", tmp_path / "t.csv", "--trait", "y", "--save", tmp_path / "m"]
    assert main(list(map(str, ["select", shared("variants/LCT.vcf.gz"), *options]))) == 0
    (members,) = gs.load(tmp_path / "m").loci["members"]
    assert "rs4988235" in members


def test_summary_statistics_keep_a_tiny_p_value(tmp_path):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, [[0.4], [0.3], [0.0]], (3, 3000))
    lines = [
        f"{where} A G DS {' '.join(map(str, row))}"
        for where, row in zip(["X 5 rs1", "2 9 other", "2 7 rs3"], calls)
    ]
    vcf = write_vcf(tmp_path / "a.vcf", ids := [f"i{i}" for i in range(3000)], lines)
    traits = pl.DataFrame({"IID": ids, "y": 2 * calls[0] + rng.normal(size=3000)})
    traits.write_csv(tmp_path / "t.csv")
    options = ["--traits", tmp_path / "t.csv", "--trait", "y", "--output", tmp_path / "y.tsv.gz"]
    assert main(list(map(str, ["scan", vcf, *options, "--output-format", "gwas-ssf"]))) == 0
    text = gzip.decompress((tmp_path / "y.tsv.gz").read_bytes()).decode()
    header, weak, strong = (line.split("\t") for line in text.splitlines())
    assert header[:8] == [
        *("chromosome", "base_pair_location", "effect_allele", "other_allele", "beta"),
        *("standard_error", "effect_allele_frequency", "p_value"),
    ]
    assert (weak[:4], weak[8], strong[:2]) == (["2", "9", "G", "A"], "#NA", ["23", "5"])
    row = gs.scan(gs.read(vcf, traits=tmp_path / "t.csv"), "y").table.row(0, named=True)
    expected = -(log_ndtr(-np.sqrt(row["statistic"])) + np.log(2)) / np.log(10)
    mantissa, exponent = map(float, strong[7].split("e"))
    assert (row["p_value"], row["neg_log10_p"]) == (0, pytest.approx(expected))
    assert -np.log10(mantissa) - exponent == pytest.approx(expected)
    with pytest.raises(gs.InputError, match="scan of single SNPs"):
        gs.export(gs.scan(gs.example(), "weight"), tmp_path / "z.tsv", format="gwas-ssf")
