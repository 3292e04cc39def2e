"""Inputs that could give wrong numbers without a word. Each is read rightly, or refused."""

import json
import os
import subprocess
import sys
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.model_selection import KFold, ShuffleSplit

import glmselect as gs
from glmselect.cli import main
from glmselect.data import files
from glmselect.estimators import ShrinkRegressor
from samples import EXAMPLE, shared
from test_crosses import write
from writers import write_plink


def case(name):
    return shared("").parent / "cases" / name


def calls(data):
    return data.panel.source.take(np.arange(data.panel.source.n_columns))


def estimates(fit):
    return fit.table["estimate"].to_list()


@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("m9_00", {"y": 180}),
        ("none", {"site": 150}),
        ("cc", {"cc": 190}),
        ("part", {"PHENO1": 90}),
        ("mixed", {"y": 200}),
        ("mixed2", {"y": 200}),
    ],
)
def test_trait_files_have_the_values_that_plink2_counts(name, known):
    data = gs.read(case("plink/a.bed"), traits=case(f"plink/{name}.txt"))
    assert {trait: data[trait].count() for trait in known} == known
    assert "PHENO2" not in data.traits


def test_zero_one_two_is_a_status_unless_it_is_said_to_be_a_number(bed):
    lines = "FID IID d y\n" + "".join(f"0 i{i} {i % 3} {i * 7 % 11}\n" for i in range(101))
    for name in ("t.txt", "t.cov"):
        bed.with_name(name).write_text(lines)
    read = partial(gs.read, bed, traits=bed.with_name("t.txt"))
    assert "The event is d = 2 (33 of 67)" in str(gs.scan(read(), "d").notes)
    with pytest.raises(gs.InputError, match="numeric='d'"):
        gs.scan(read(), "y", covariates="d")
    for data in (read(numeric="d"), read(traits=bed.with_name("t.cov"))):
        assert gs.fit(data, "y ~ d").n == 101


@pytest.mark.parametrize(
    ("x", "y", "last", "sex_linked"),
    [(30, 31, 29, {"30", "31"}), (23, 24, 22, {"X", "Y"}), ("Z", "W", 23, {"Z", "W"})],
)
def test_sex_chromosomes_are_known_from_the_calls(tmp_path, x, y, last, sex_linked):
    rng, male = np.random.default_rng(0), np.arange(200) % 2 == 0
    counts, single = rng.binomial(2, 0.4, (12, 200)), ~male if x == "Z" else male
    counts[8:10, single] = 2 * rng.binomial(1, 0.4, (2, 100))
    counts[10:] = 2 * single * rng.binomial(1, 0.8, (2, 200))
    bed, names = write_plink(tmp_path / "s", [counts]), np.repeat([1, 1, last, last, x, y], 2)
    lines = (f"{name} x{j} 0 {j + 1} A G\n" for j, name in enumerate(names))
    bed.with_suffix(".bim").write_text("".join(lines))
    data, noise = gs.read(bed), rng.normal(size=200)
    built = gs.Dataset.from_arrays(counts.T, chromosomes=names, positions=range(12), unit="bp")
    assert set(data.map.chromosomes[data.map.on_sex_chromosome]) == sex_linked
    for each in (data, built.with_traits(sex=data["sex"])):
        assert gs.scan(each, 2 * male + noise).table["p_adjusted"].min() > 0.05
        assert gs.scan(each, 2 * male + counts[8] + noise, top=1).table["term"][0] == "x8"


def test_the_cattle_files():
    data = gs.read(case("plink/cow19.bed"), traits=case("plink/sx.txt"))
    assert gs.scan(data, "y").table["p_adjusted"].min() > 0.05
    assert not gs.read(case("plink/cow23.bed")).map.on_sex_chromosome.any()
    assert list(gs.read(case("plink/chr.bed")).map.groups) == ["1", "0", "X"]
    assert gs.read(case("plink/chr.bed")).subset(chromosomes=["chr1", 23]).map.on_x.sum() == 4


def test_a_raw_table_is_read_as_its_bed(bed):
    data = gs.read(bed)
    status = [[1, 2, 2, -9][i % 4] for i in range(101)]
    rows = [["FID IID PAT MAT SEX PHENOTYPE", *(f"x{j}_A" for j in range(30))]]
    for i, row in enumerate(calls(data).T):
        rows.append([f"0 i{i} 0 0 1 {status[i]}", *(f"{c:g}".replace("nan", "NA") for c in row)])
    bed.with_name("a.raw").write_text("\n".join(map(" ".join, rows)))
    raw = gs.read(bed.with_name("a.raw"))
    assert raw["phenotype"][:4].to_list() == ["control", "case", "case", None]
    assert np.array_equal(calls(raw), calls(data), equal_nan=True)
    model = gs.fit(raw, "phenotype", covariates=["x1", "x2"])
    assert model.predict(data) == pytest.approx(model.predict(raw), nan_ok=True)


def test_a_bed_that_changes_is_refused(bed):
    y = np.arange(101.0)
    for content in (bed.read_bytes()[:3] + bed.read_bytes()[:2:-1], b""):
        data = gs.read(bed)
        gs.scan(data, y)
        bed.write_bytes(content)
        os.utime(bed, (0, len(content)))
        with pytest.raises(gs.InputError, match="changed or gone since it was read"):
            gs.select(data, y)


@pytest.mark.parametrize(
    "name",
    [
        "pgmtext.csv",
        "pgm10.csv",
        "pgm12.csv",
        "chromosomeX.csv",
        "f2.zip",
        "floatcodes.zip",
        "dir01.zip",
        "hashid.zip",
        "nocodes.zip",
        "sexfem.zip",
        "sexTF.zip",
        "idcovar.zip",
    ],
)
def test_a_cross_is_the_same_however_it_is_coded(name):
    plain, data = gs.read(case("crosses/pgm01.csv")), gs.read(case(f"crosses/{name}"))
    assert np.array_equal(data.panel.calls, plain.panel.calls)
    assert data.panel.reciprocal.tolist() == plain.panel.reciprocal.tolist()
    assert list(data.map.groups) == ["1", "X"]


def test_other_shared_crosses():
    assert "BB = -1 (3,898), BY = +0 (7,753), YY = +1 (3,825)" in str(
        gs.read(case("crosses/by.csv"))
    )
    twice, other = (gs.read(case(f"crosses/{name}.zip")).map for name in ("twox", "xauto2"))
    assert (list(twice.groups), twice.on_x.sum()) == (["1", "X1", "X2"], 7)
    assert set(other.chromosomes[other.on_x]) == {"XXI"}
    lines = gs.read(shared("crosses/bxd.zip"))
    assert (lines.n_rows, len(lines.traits)) == (198, 5807)
    assert "gives no meaning: H (" in str(lines)


def intercross(tmp_path, codes, chances, **options):
    rng = np.random.default_rng(0)
    markers = {f"m{j}": (j, 0, rng.choice(codes, 100, p=chances)) for j in range(1, 11)}
    return gs.read(write(tmp_path / "c.csv", {"y": range(100)}, markers), **options)


@pytest.mark.parametrize(
    ("codes", "chances", "options"),
    [
        ("1 2 3 4", [0.25] * 4, {}),
        ("AA AB BB", [0.25, 0.5, 0.25], {"genotypes": "AA,BB,AB"}),
        ("AA AB BB", [0.25, 0.5, 0.25], {"genotypes": "AA,BB,AB", "cross": "f2"}),
        ("1 3 2", [0.25, 0.5, 0.25], {}),
        ("A H B", [0.375, 0.25, 0.375], {}),
        ("A H B", [0.25, 0.5, 0.25], {"cross": "riself"}),
        ("A H", [0.75, 0.25], {}),
    ],
)
def test_counts_that_do_not_fit_the_cross_are_refused(tmp_path, codes, chances, options):
    with pytest.raises(gs.InputError, match="does not fit the cross type"):
        intercross(tmp_path, codes.split(), chances, **options)


def test_codes_and_types_that_are_stated_are_believed(tmp_path):
    read = partial(intercross, tmp_path, chances=[0.25, 0.5, 0.25])
    plain = read(list("AHB")).panel.calls
    for codes, meanings in [
        (["1", "3", "2"], {1: "AA", 2: "BB", 3: "AB"}),
        (["p", "q", "r"], "r=3, p=1, q=2"),
        (["NN", "NA", "AA"], ["NN", "NA", "AA"]),
    ]:
        assert np.array_equal(read(codes, genotypes=meanings).panel.calls, plain)
    with pytest.raises(gs.InputError, match="NA could be a genotype"):
        read(["NN", "NA", "AA"])
    assert "does not fit" in str(read(list("AHB"), chances=[0.375, 0.25, 0.375], cross="f2"))
    assert "does not fit" in str(read(list("AHB"), chances=[1 / 3] * 3))
    assert "does not fit" not in str(read(list("AHB"), chances=[0.29, 0.42, 0.29]))


def test_calls_that_contradict_sex_are_counted_and_named(tmp_path):
    traits = {"id": [f"m{i}" for i in range(40)], "sex": ["m", "f"] * 19 + ["m", ""]}
    x = list("AABH") * 10
    x[0], x[3] = "H", "B"
    markers = {"a": (1, 0, list("AHHB") * 10), "x": ("X", 0, x), "z": ("X", 9, x)}
    notes = str(gs.read(write(tmp_path / "c.csv", traits | {"pgm": [0] * 40}, markers)).notes)
    assert "4 calls on X that contradict sex or cross direction, in m0 (2), m3 (2)" in notes
    assert "2 calls on X for want of a sex, in m39 (2)" in notes


def test_a_map_of_other_markers_gives_examples_from_both(control):
    control.with_name("map.csv").write_text("marker,chr,pos\nrs1,1,10\nrs2,1,0\n")
    with pytest.raises(gs.InputError, match=r"g1.csv has a, b, c .* map.csv has rs1, rs2"):
        gs.read(control)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"k": rng.integers(1, 200, 80), "age": rng.uniform(20, 70, 80).round()})
    return frame.assign(y=0.1 * frame["age"] + rng.normal(size=80))


def test_the_maize_traits():
    fit = gs.fit(shared("variants/maize_traits.txt"), "dpoll ~ EarHT")
    assert estimates(fit)[1] == pytest.approx(0.175, abs=5e-4)


@pytest.mark.parametrize(
    ("column", "codes"),
    [
        ("age", [-99]),
        ("k", [-9, -9, -8, -8]),
        ("age", [998, 999]),
        ("age", [-1, -1, -2]),
        ("age", [-9, -9, -1, -1]),
        ("y", [-999.9]),
    ],
)
def test_codes_for_missing_values_are_missing_values(table, column, codes):
    coded, clean = table.copy(), table.copy()
    coded.loc[: len(codes) - 1, column], clean.loc[: len(codes) - 1, column] = codes, np.nan
    for verb in (gs.fit, gs.select, gs.scan, gs.infer, gs.shrink):
        assert verb(coded, "y").table.equals(verb(clean, "y").table)
    assert f"{column} ({min(codes)} in " in str(gs.fit(coded, "y").notes)
    assert gs.fit(coded[["k", "age"]].to_numpy(), coded["y"]).n == 80 - len(codes)
    assert gs.fit(coded[["k", "age"]], coded["y"].to_numpy()).n == 80 - len(codes)
    assert gs.fit(gs.Dataset.as_it_stands(coded), "y").n == 80


@pytest.mark.parametrize(
    "values",
    [
        range(-99, 61, 2),
        [-9, *range(79)],
        [-1, -1, *range(78)],
        [-1, 1, 2, 3, 3] * 16,
        [999, 999, *range(400, 790, 5)],
        [999, 999, 29] + [19] * 77,
    ],
)
def test_real_values_that_look_like_codes_are_kept(table, values):
    fit = gs.fit(table.assign(age=list(values)), "y")
    assert fit.n == 80
    assert np.isfinite(fit.predict({"k": [1], "age": [-99]})).all()


@pytest.mark.parametrize(
    ("formula", "cure"),
    [
        ("y ~ I(age^2)", r"with \*\*"),
        ("y ~ age + age**2", r"I\(x\*\*2\)"),
        ("y ~ k + (age)^2", r"I\(x\*\*2\)"),
        ("y ~ log(age)**2", r"I\(x\*\*2\)"),
        ("y ~ factor(k)", r"C\(x\)"),
    ],
)
def test_formulas_that_would_mislead_are_refused(table, formula, cure):
    with pytest.raises(gs.InputError, match=cure):
        gs.fit(table, formula)


def test_formulas_are_evaluated_in_floating_point(table):
    k, table["my ^ col"] = table["k"].astype(float), table["age"]
    table["a"], table["b"] = k % 2 == 0, k > 90
    for term, values in {
        "I(k**10)": k**10,
        "I(2**k)": 2**k,
        "I(k**-1)": 1 / k,
        'Q("my ^ col")': table["age"],
        "I(a & b)": 1.0 * (table["a"] & table["b"]),
    }.items():
        fit = gs.fit(table, f"y ~ {term}")
        expected = sm.OLS(table["y"], sm.add_constant(values / values.max())).fit().fittedvalues
        assert fit.predict(table) == pytest.approx(expected)
        assert fit.predict(table[:1]) == pytest.approx(expected[:1])
    assert len(estimates(gs.fit(table, "y ~ (k + age)**2"))) == 4
    assert gs.fit(table.assign(k=k % 3), "y ~ C(k)").table["term"][1] == "C(k)[T.1]"


@pytest.mark.parametrize(("age", "is_named"), [(450.0, True), (80.0, False)])
def test_a_row_whose_predictor_moves_an_estimate_is_named(table, age, is_named):
    table.loc[6, "age"] = age
    assert (
        "of row 7 lie far out, and move the estimate of age" in str(gs.fit(table, "y"))
    ) == is_named


@pytest.mark.parametrize(("changed", "terms"), [(8, ["age"]), (24, ["again"])])
def test_a_column_that_mostly_equals_the_response_is_a_leak(table, changed, terms):
    again = table["y"] + 0.1 * (np.arange(80) < changed)
    assert gs.select(table.assign(again=again), "y").table["term"].to_list() == terms


def test_a_pandas_index_in_another_order_is_refused(table):
    x, y, older = table[["k", "age"]], table["y"], table[table["age"] > 30]
    for data, response in [(x, y.sort_values()), (x[::-1], y), (dict(x) | {"y": y[::-1]}, "y")]:
        with pytest.raises(gs.InputError, match="not in the order of the data's rows"):
            gs.fit(data, response)
    with pytest.raises(gs.InputError, match="'weights' is not in the order"):
        gs.select(table, "y", weights=pd.Series(np.linspace(1, 2, 80))[::-1])
    renumbered = gs.fit(older[["k", "age"]], older["y"].reset_index(drop=True))
    assert estimates(renumbered) == estimates(gs.fit(older, "y"))


def test_accents_dates_and_classes(table):
    towns = [unicodedata.normalize(form, "Zürich") for form in ("NFC", "NFD")] + ["Bern"] * 2
    table["town"], table["class"] = towns * 20, ["<=20", ">40", "21-40", ">40"] * 20
    table["day"] = [f"{1 + i % 28:02}.01.2020" for i in range(80)]
    assert "hold dates or times: day" in str(gs.select(table, "y").notes)
    assert len(estimates(gs.fit(table, "y", covariates=["town", "class"]))) == 4


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_late_accent_is_read(tmp_path, monkeypatch, encoding, mark):
    monkeypatch.setattr(files, "SAMPLE", 4096)
    text = "town,y\n" + "Bern,12\n" * 2000 + "Zürich,3\n"
    (tmp_path / "t.csv").write_bytes((mark * (encoding != "cp1252") + text).encode(encoding))
    assert gs.read(tmp_path / "t.csv")["town"][-1] == "Zürich"


def stranded(tmp_path, name, frequency, alleles, seed):
    counts = np.random.default_rng(seed).binomial(2, [[frequency], [0.3], [0.6]], (3, 300))
    bed = write_plink(tmp_path / name, [counts])
    lines = (f"1 x{j} 0 {j + 1} {a} {b}\n" for j, (a, b) in enumerate(alleles.split()))
    bed.with_suffix(".bim").write_text("".join(lines))
    return gs.read(bed).with_traits(y=counts[0] + np.random.default_rng(9).normal(size=300))


@pytest.mark.parametrize("verb", [gs.select, gs.shrink, partial(gs.fit, covariates="x0")])
@pytest.mark.parametrize(
    ("frequency", "alleles", "cause"), [(0.5, "TA TC GT", "strand"), (0.2, "TA AG CA", "frequency")]
)
def test_the_other_strand_is_caught(tmp_path, verb, frequency, alleles, cause):
    options = {} if isinstance(verb, partial) else {"candidates": "x0"}
    verb(stranded(tmp_path, "a", frequency, "AT AG CA", 0), "y", **options).save(tmp_path / "m")
    model = gs.load(tmp_path / "m")
    with pytest.raises(gs.InputError, match=f"'x0' .* new data .*{cause}.*Put both"):
        model.predict(stranded(tmp_path, "b", frequency, alleles, 1))
    swapped = stranded(tmp_path, "c", 1 - frequency, "TA AG CA", 1)
    assert np.corrcoef(model.predict(swapped), calls(swapped)[0])[0, 1] == pytest.approx(-1)
    assert len(model.predict(swapped.take([0]))) == 1


def test_options_as_other_libraries_define_them(table):
    x, y = table[["k", "age"]], table["y"]
    family = sm.families.Gaussian(sm.families.links.Power(0.5), check_link=False)
    expected = sm.GLM(y, sm.add_constant(x), family).fit(tol=1e-12).params
    assert estimates(gs.fit(table, "y", family=family)) == pytest.approx(list(expected), rel=1e-4)
    options = {"n_jobs": -2, "random_state": np.random.RandomState(0)}
    by_labels = gs.shrink(x, y, cv=np.repeat([0, 1, 2], [27, 27, 26]))
    assert ShrinkRegressor(cv=KFold(3), **options).fit(x, y).predict(x) == pytest.approx(
        by_labels.predict(x)
    )
    with pytest.raises(gs.InputError, match="each row once"):
        ShrinkRegressor(cv=ShuffleSplit(3)).fit(x, y)


@pytest.mark.parametrize("name", ["p.csv", "g2.csv", "map.csv", "about.csv", "link.csv"])
def test_no_output_replaces_an_input(control, capsys, name):
    control.write_text(json.dumps(json.loads(control.read_text()) | {"phenocovar": "about.csv"}))
    control.with_name("about.csv").write_text("id,unit\ny,g\n")
    control.with_name("link.csv").hardlink_to(control.with_name("p.csv"))
    before = control.with_name(name).read_bytes()
    assert (
        main(["scan", str(control), "--trait", "y", "--output", str(control.with_name(name))]) == 2
    )
    assert "would overwrite" in capsys.readouterr().err
    assert control.with_name(name).read_bytes() == before


def test_any_stdout_works_or_gets_one_line(tmp_path):
    (tmp_path / "t.csv").write_text("id,y,体重\n甲,1.5,2\n乙,2.5,3\n丙,2,5\n丁,4,6\n", "utf-8")
    gs.fit(tmp_path / "t.csv", "y").save(tmp_path / "m")
    run = partial(
        subprocess.run,
        [sys.executable, "-m", "glmselect", "predict", tmp_path / "m", tmp_path / "t.csv"],
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "甲" in run(stdout=subprocess.PIPE, check=True).stdout.decode()
    if Path("/dev/full").exists():
        with Path("/dev/full").open("w") as full:
            assert (
                run(stdout=full).stderr
                == b"error: Cannot write the output: No space left on device.\n"
            )


def test_a_damaged_result_gets_one_line(tmp_path, capsys):
    gs.select(EXAMPLE, "weight").save(tmp_path / "m")
    saved, rng = (tmp_path / "m").read_text(), np.random.default_rng(0)
    outcomes = set()
    for _ in range(60):
        document = json.loads(saved)
        holder, key = document, "result"
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9:
            holder = holder[key]
            keys = list(holder) if isinstance(holder, dict) else range(len(holder))
            key = keys[rng.integers(len(keys))]
        holder[key] = [None, "x", -1, []][rng.integers(4)]
        (tmp_path / "m").write_text(json.dumps(document))
        outcomes.add(main(["predict", str(tmp_path / "m"), str(EXAMPLE)]))
        assert len(capsys.readouterr().err.splitlines()) <= 1
    assert outcomes == {0, 2}
