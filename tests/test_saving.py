"""Saved results: they come back whole, predict without their data, and run no code."""

import io
import json
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import glmselect as gs
from glmselect.cli import main
from samples import EXAMPLE
from writers import write_plink

SAVED = Path(__file__).parent / "saved"


def table():
    rng = np.random.default_rng(0)
    a, b, k = rng.normal(size=200), rng.uniform(1, 4, 200), rng.integers(1, 4, 200)
    y = np.where(rng.logistic(size=200) < 2 * a + (k == 2), "Yes", "No")
    count = rng.poisson(rng.gamma(2, b * np.exp(a / 2)))
    return pl.DataFrame(
        {"a": a, "b": b, "=g": np.array(list("uvw"))[k - 1], "k": k, "y": y, "count": count}
    )


FORMULA = "y ~ a * `=g` + np.log(b) + bs(a, df=4) + center(b):C(k, contr.sum) + poly(b, 2)"
RESULTS = {
    "cross": lambda: gs.select(EXAMPLE, "sick", interactions=True),
    "empty": lambda: gs.select(table(), "b", candidates=["k"]),
    "selection": lambda: gs.select(table(), "y", covariates=["=g"], interactions=True),
    "formula": lambda: gs.fit(table(), FORMULA),
    "counts": lambda: gs.fit(
        table(), "count ~ 0 + a + offset(np.log(b))", family="negative_binomial"
    ),
    "lasso": lambda: gs.shrink(table(), "y", covariates=["b"], n_lambdas=8),
    "ridge": lambda: gs.shrink(EXAMPLE, "weight", method="ridge", cv=None, n_lambdas=3),
    "tests": lambda: gs.infer(table(), "count"),
    "scan": lambda: gs.scan(EXAMPLE, "weight", pairs=True, top=5),
    "comparison": lambda: gs.compare(table(), "y", penalties=["bic", "aic"]),
    "study": lambda: gs.study(gs.simulate.F2(effects={"1@20": 1}), replicates=2),
    "assessment": lambda: gs.fit(table(), "y ~ a").assess(table()[:20]),
}
VERSION_1 = list(RESULTS)
RESULTS |= {
    "cox": lambda: gs.fit(table(), "b ~ a * `=g`", status="y"),
    "cox-lasso": lambda: gs.shrink(table(), "count", status="y", n_lambdas=8),
    "cox-scan": lambda: gs.scan(table(), "count", status="y"),
    "ordinal": lambda: gs.select(table(), "=g", levels=list("vuw"), candidates=["a", "b", "y"]),
    "zero-inflated": lambda: gs.fit(table(), "count ~ a", family="zero_inflated_negative_binomial"),
    "groups": lambda: gs.fit(table(), "b ~ a", groups=np.arange(200) // 5),
    "priors": lambda: gs.select(table(), "count", family="zero_inflated_poisson", priors={"b": 5}),
}


def new_data(name):
    return gs.read(EXAMPLE) if name in ("cross", "ridge") else table()[:7]


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_comes_back_whole(tmp_path, name):
    result = RESULTS[name]()
    result.save(tmp_path / "r.json")
    loaded = gs.load(tmp_path / "r.json")
    assert str(loaded) == str(result)
    assert loaded.table.equals(result.table)
    assert getattr(loaded, "settings", None) == getattr(result, "settings", None)
    if hasattr(result, "predict"):
        assert loaded.predict(new_data(name)) == pytest.approx(result.predict(new_data(name)))
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == (tmp_path / "r.json").read_text()
    assert json.loads((tmp_path / "r.json").read_text())["plugins"]["builtin"] == gs.__version__


@pytest.mark.parametrize(
    ("version", "name"), [*(("1", name) for name in VERSION_1), *(("2", name) for name in RESULTS)]
)
def test_files_of_every_version_still_open(version, name):
    """Never write these files again: they stand for what users have saved."""
    loaded, expected = (
        gs.load(SAVED / version / f"{name}.json"),
        json.loads((SAVED / version / "expected.json").read_text())[name],
    )
    assert loaded.table.height == expected["rows"]
    if "predictions" in expected:
        assert loaded.predict(new_data(name))[:7] == pytest.approx(expected["predictions"])


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "r.json").write_text("precious")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(gs.InputError, match="No space left"):
        RESULTS["empty"]().save(path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("r.json", "precious")
    ]


@pytest.mark.parametrize(
    "code",
    [
        "open({path}, 'w')",
        "np.save({path}, b)",
        "b.to_csv({path})",
        "I('`' + open({path}, 'w').name + '`')",
    ],
)
def test_a_saved_formula_runs_no_code(tmp_path, code):
    gs.fit(table(), "y ~ np.log(b)").save(path := tmp_path / "r.json")
    path.write_text(
        path.read_text().replace("np.log(b)", code.format(path=repr(str(tmp_path / "x.npy"))))
    )
    with pytest.raises(gs.InputError, match="only arithmetic"):
        gs.load(path).predict(table())
    assert not (tmp_path / "x.npy").exists()


@given(
    where=st.floats(0, 1),
    length=st.integers(1, 30),
    scrap=st.sampled_from(["", "0", '"', "[]", "null"]),
)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_damaged_file_raises_only_input_error(tmp_path, where, length, scrap):
    content = (SAVED / "1" / "selection.json").read_text()
    at = int(where * len(content))
    (tmp_path / "r.json").write_text(content[:at] + scrap + content[at + length :])
    try:
        assert str(gs.load(tmp_path / "r.json"))
    except gs.InputError as error:
        assert str(error)


def test_a_later_version_is_refused(tmp_path):
    (tmp_path / "r.json").write_text('{"format": "glmselect", "version": 99}')
    with pytest.raises(gs.InputError, match="Upgrade"):
        gs.load(tmp_path / "r.json")


def test_exported_text_stays_text(tmp_path):
    frame = pl.DataFrame(
        {"=a": ["=1+1", "-2+3", "@x", "-", "-1.5"], "b": [-1.0] * 5, "c": [["=u", "v"]] * 5}
    )
    gs.export(frame, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines[:2] == ["'=a,b,c", "'=1+1,-1.0,'=u; v"]
    assert [line.split(",")[0] for line in lines[2:]] == ["'-2+3", "'@x", "-", "-1.5"]
    gs.export(frame, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(frame)


@pytest.mark.parametrize("verb", [["select", "--interactions"], ["shrink", "--cv", "3"]])
def test_the_command_predicts_by_name_and_by_allele(tmp_path, capsys, verb):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 3, (12, 300))
    y = rng.logistic(size=300) < 2 * (counts[3] - 1) + 2 * (counts[5] - 1) * (counts[9] - 1)
    (tmp_path / "t").write_text("IID y\n" + "".join(f"i{i} {int(v)}\n" for i, v in enumerate(y)))
    bed, model = write_plink(tmp_path / "a", [counts]), str(tmp_path / "m.json")
    assert (
        main([*verb, str(bed), "--traits", str(tmp_path / "t"), "--trait", "y", "--save", model])
        == 0
    )
    expected = gs.load(model).predict(bed)
    assert np.mean((expected > 0.5) == y) > 0.7
    swapped = write_plink(tmp_path / "b", [2 - counts[::-1]], alleles=("G", "A"))
    bim = swapped.with_suffix(".bim")
    bim.write_text("".join(reversed(bim.read_text().splitlines(keepends=True))))
    capsys.readouterr()
    assert main(["predict", model, str(swapped)]) == 0
    printed = pl.read_csv(io.StringIO(capsys.readouterr().out))
    assert printed.columns == ["IID", "prediction", "class"]
    assert printed["prediction"].to_numpy() == pytest.approx(expected)
    assert printed["class"].to_list() == (expected > 0.5).tolist()
    assert (
        main(["predict", model, str(write_plink(tmp_path / "c", [counts], alleles=("T", "C")))])
        == 2
    )
    assert "by the alleles G/A, but the new data has C/T" in capsys.readouterr().err
    assert main(["predict", model, str(write_plink(tmp_path / "d", [counts[:3]]))]) == 2
    assert "lacks" in capsys.readouterr().err


def test_the_command_never_overwrites_its_input(tmp_path, capsys):
    table().write_csv(path := tmp_path / "t.csv")
    assert main(["fit", str(path), "y ~ a", "--output", str(path)]) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert main(["fit", str(path), "y ~ a", "--output", str(tmp_path / "o.csv")]) == 0
    assert pl.read_csv(tmp_path / "o.csv")["term"].to_list() == ["Intercept", "a"]


@pytest.mark.parametrize("formula", ["y ~ x0 * x1", "y ~ C(x0)"])
def test_a_formula_realigns_swapped_alleles(tmp_path, formula):
    counts = np.random.default_rng(0).integers(0, 3, (2, 50))
    data = gs.read(write_plink(tmp_path / "a", [counts])).with_traits(
        y=counts[0] + np.sin(np.arange(50))
    )
    (fit := gs.fit(data, formula)).save(tmp_path / "m.json")
    swapped = write_plink(tmp_path / "b", [2 - counts], alleles=("G", "A"))
    assert gs.load(tmp_path / "m.json").predict(swapped) == pytest.approx(fit.fitted)
