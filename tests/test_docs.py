"""The manual's examples run, page by page, beside files with the names that it uses."""

import json
import re
import shlex
import shutil
import sys
from types import ModuleType

import numpy as np
import polars as pl
import pytest

import glmselect as gs
from glmselect.cli import main
from glmselect.host.registry import registry
from samples import EXAMPLE, ROOT
from writers import write_plink

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    page.name: re.findall(r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.S)
    for page in PAGES
}
#: Programs that follow an earlier release's manual must keep working. Never rewrite these.
RELEASED = json.loads((ROOT / "tests" / "saved" / "1" / "manual.json").read_text("utf-8"))
EXAMPLES |= {
    f"0.1.0-{page}": blocks
    for page, blocks in RELEASED.items()
    if list(map(tuple, blocks)) != EXAMPLES.get(page)  # the same examples need not run twice
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry(), "entries", list(registry().entries))
    monkeypatch.setattr(registry(), "_names", {})
    shutil.copy(EXAMPLE, "cross.csv")
    rng, data = (
        np.random.default_rng(0),
        gs.simulate.SNPs(n=300, p=200, effects={"x9": 1.5}).draw(0).data,
    )
    write_plink(tmp_path / "snps", [data.panel.array.T])
    columns = {
        "IID": [f"i{i}" for i in range(300)],
        "sick": data["y"],
        "age": rng.normal(50, 9, 300),
    }
    pl.DataFrame(columns).write_csv("snps.pheno", separator="\t")
    balance, student = rng.uniform(0, 2500, 400), rng.choice(["Yes", "No"], 400)
    default = np.where(rng.logistic(size=400) < balance / 300 - 6, "Yes", "No")
    pl.DataFrame({"default": default, "balance": balance, "student": student}).write_csv(
        "cards.csv"
    )
    patients = {
        "days": rng.exponential(300, 200).round(),
        "outcome": rng.choice(["died", "moved", "alive"], 200),
        "age": rng.normal(60, 9, 200),
        "stage": rng.choice(["I", "II", "III"], 200),
    }
    pl.DataFrame(patients).write_csv("patients.csv")


@pytest.mark.parametrize("page", [name for name, blocks in EXAMPLES.items() if blocks])
def test_the_examples_run(page, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    for language, code in EXAMPLES[page]:
        if language == "python":
            exec(compile(code, page, "exec"), vars(module))
        for line in code.splitlines():
            if language == "sh" and line.startswith("glmselect "):
                short = ["--replicates", "2"] * line.startswith("glmselect study")
                assert main([*shlex.split(line, comments=True)[1:], *short]) == 0, line


def test_every_built_in_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    names = [entry.component.name for entry in registry().entries if entry.plugin == "builtin"]
    assert [name for name in names if f"`{name}" not in manual] == []
