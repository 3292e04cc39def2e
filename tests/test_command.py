"""The command line, and the ways of installing it."""

import re
import shutil
import subprocess
import sys

import pytest

from glmselect.cli import main
from samples import EXAMPLE, ROOT, shared


@pytest.fixture
def command(capsys):
    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    return run


def test_select_finds_the_examples_genes(command):
    output = command("select", EXAMPLE, "--trait", "sick", "--interactions")
    assert "3 terms" in output
    assert all(f"  {term} " in output for term in ("c1m4", "c3m6", "c1m4:c4m3"))


def test_select_on_hyper(command):
    output = command("select", shared("crosses/hyper.csv"), "--trait", "bp")
    assert re.search(r"D4Mit164 +4 ", output)
    assert "D1Mit" in output


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["read", EXAMPLE], "36 markers on 4 chromosomes, backcross"),
        (["read", EXAMPLE, "--cross", "dh"], "doubled haploids"),
        (["scan", EXAMPLE, "--trait", "weight", "--top", "1"], "c3m6"),
        (["scan", EXAMPLE, "--trait", "sick", "--pairs", "--top", "1"], "c1m4:c4m3"),
        (
            ["compare", EXAMPLE, "--trait", "tumours", "--penalties", "bic", "ebic(gamma=0.5)"],
            "ebic(gamma=0.5)",
        ),
        (["study", "f2", "--effects", "1@25=1", "--replicates", "3"], "Power for each effect"),
        (["study", EXAMPLE, "--effects", "c1m1=2", "--replicates", "3"], "c1m1"),
        (["study", "slides", "--replicates", "2"], "family poisson"),
        (["plugins"], "mains=2.2"),
        (["fit", EXAMPLE, "sick ~ c1m4 + weight"], "Log-likelihood"),
        (["shrink", EXAMPLE, "--trait", "weight", "--rule", "1se"], "c3m6"),
        (["shrink", EXAMPLE, "--trait", "sick", "--cv", "none", "--lambdas", "9"], "is empty"),
        (["infer", EXAMPLE, "--trait", "weight", "--test", "c1m4"], "  c1m4 "),
        (["read", EXAMPLE, "--chromosomes", "1", "2", "--min-maf", "0.1"], "20 markers on 2"),
        (["select", EXAMPLE, "--trait", "sick", "--components", "2"], "Selection for sick"),
    ],
)
def test_verbs(command, arguments, expected):
    assert expected in command(*arguments)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["select", "absent.csv", "--trait", "y"], "No such file"),
        (["select", EXAMPLE, "--trait", "sik"], "Did you mean 'sick'"),
        (["select", EXAMPLE, "--trait", "weight", "--family", "poisson"], "in row 1"),
        (["study", "snps", "--spacing", "5"], "does not apply"),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(capsys, arguments, expected):
    assert main(list(map(str, arguments))) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert expected in line


def test_importing_loads_nothing_heavy():
    code = "import sys, glmselect; print({'numpy', 'polars', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_outside_the_checkout(tmp_path, source):
    pip, target = [sys.executable, "-m", "pip", "-q"], tmp_path / "site"
    options = ["--no-deps", "--no-build-isolation"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *options, "-w", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("*.whl")
    elif shutil.which("git") and (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    subprocess.run([*pip, "install", *options, "--target", target, package], check=True)
    code = (
        f"import sys; sys.path.insert(0, {str(target)!r}); import glmselect.cli, glmselect_builtin;"
        "print(glmselect.__file__, glmselect_builtin.__file__); glmselect.cli.main(sys.argv[1:])"
    )
    example = target / "glmselect" / "examples" / "backcross.csv"
    arguments = [sys.executable, "-c", code, "select", example, "--trait", "sick"]
    output = subprocess.check_output(arguments, cwd=tmp_path, text=True)
    assert str(ROOT) not in output
    assert "c1m4" in output
    assert (target / "bin" / "glmselect").exists() or (target / "Scripts").exists()
