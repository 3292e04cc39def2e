"""Files that cannot be read: each gets one line that names the cause, and nothing crashes."""

import gzip
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import glmselect as gs
from glmselect import testing
from glmselect.cli import main
from glmselect.data import files
from glmselect.host.registry import registry
from samples import EXAMPLE
from writers import text, wide_rows, zipped


def refusals(bed):
    def beside(name, content):
        bed.with_name(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return bed.with_name(name)

    def truncated():
        return [beside(bed.name, bed.read_bytes()[:-1])]

    def ids(*lines):
        return [bed, "--traits", beside("t", "\n".join(["IID y", *lines]))]

    def table(content, *options):
        return [beside("t.csv", content), *options]

    counts = "y,x\n1,1\n2,0\n{},3\n0,2\n"
    return {
        "No IDs match: a.b.fam has i0, i1, i2 and 98 more, and t has m1, m2": lambda: ids(
            "m1 0", "m2 1"
        ),
        "IDs repeat in t: i1. .* a.b.fam has i0": lambda: ids("i1 0", "i1 1"),
        "has the ID 'i2' and t has 'I2'": lambda: ids("i1 0", "I2 1"),
        "It is truncated": truncated,
        "Line 3 of t.csv has 1 field": lambda: table("y,x\n1,2\n3\n4,5\n"),
        "'y' is -1 in row 3": lambda: table(counts.format(-1), "--family", "poisson"),
        "'y' is 0.5 in row 3": lambda: table(counts.format(0.5), "--family", "poisson"),
        "'y' is inf in row 3": lambda: table(counts.format("inf")),
        "'y' is 1 in row 1 and in every other": lambda: table("y,x\n1,2\n1,3\n1,4\n"),
        "could be a decimal or a whole number": lambda: table("y;x\n1,234;2\n2,345;3\n"),
        "plink2 --pedmap v --make-bed --out v": lambda: [beside("v.ped", "")],
        "v.vcf.gz is truncated or damaged": lambda: [beside("v.vcf.gz", "")],
        "Cannot read .*v.psam": lambda: [beside("v.pgen", "")],
        "v.bgen is truncated or damaged": lambda: [beside("v.bgen", "")],
        "is not a text file": lambda: [beside("picture.png", bytes(range(256)))],
        "holds a.csv, b.csv": lambda: [beside("two.zip", zipped(**{"a.csv": "", "b.csv": ""}))],
        "An exhaustive search would fit .* raise the limit": lambda: [
            *ids(*(f"i{i} {i}" for i in range(101))),
            *("--search", "exhaustive"),
        ],
        "One pass over 465 pairs .* max_hours=": lambda: [
            *ids(*(f"i{i} {i}" for i in range(101))),
            *("--interactions", "--max-hours", "0"),
        ],
    }


@pytest.mark.parametrize("message", refusals(None))
def test_a_refusal_is_one_line_that_names_its_cause(bed, capsys, message):
    assert main(["select", *map(str, refusals(bed)[message]()), "--trait", "y"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    with pytest.raises(gs.InputError, match=message):
        raise gs.InputError(line)


def test_limits_are_refusals(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100_000)
    content = "a,b\n" + "1,2\n" * 50_000
    for name, packed in [
        ("b.zip", zipped(a=content)),
        ("b.csv.gz", gzip.compress(content.encode())),
    ]:
        (tmp_path / name).write_bytes(packed)
        with pytest.raises(gs.InputError, match="limit"):
            gs.read(tmp_path / name)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_an_endless_line_is_refused_in_little_memory(tmp_path):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"1," * 5_000_000) * 400)
    code = (
        "import sys; from glmselect.cli import main; main(sys.argv[1:]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "read", tmp_path / "bomb.csv.gz"], capture_output=True
    )
    assert b"over the limit" in done.stderr
    assert int(done.stdout) < 500_000


def test_the_readers_conform(bed, control, tmp_path):
    (tmp_path / "t.csv").write_text("id,y,g\n1,2.5,a\n2,3,b\n3,NA,a\n")
    for name, path in {
        "table": tmp_path / "t.csv",
        "rqtl": EXAMPLE,
        "plink": bed,
        "qtl2": control,
    }.items():
        testing.check_reader(registry().find("reader", name)(), path)


SCRAPS = [
    *'",;\t\n\r -.#:[]{}AHBDXx019é\0',
    "NA",
    "\n\n",
    "1e999",
    "id",
    "sex",
    "pgm",
    "^a$",
    "not CC",
]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.lists(st.sampled_from(SCRAPS), max_size=3)),
    min_size=1,
    max_size=4,
)
SMALL_CROSS = (
    "id,y,sex,pgm,a,b,c\n,,,,1,1,X\n,,,,0,5.5,2\n1,2,f,0,A,H,A\n2,3,m,1,B,-,B\n3,1,f,1,H,C,H\n"
)


@pytest.mark.parametrize(
    "target",
    ["t.csv", "x.csv", "w.csv", "c.json", "g1.csv", "map.csv", "p.csv", "a.b.bim", "a.b.fam", "t"],
)
@given(edits=EDITS)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_damaged_files_raise_only_input_error(bed, control, target, edits):
    folder = bed.parent
    made = {
        "t.csv": "id,y,g\n1,2.5,a\n2,3,b\n3,NA,a\n",
        "x.csv": SMALL_CROSS,
        "w.csv": text(wide_rows()[:5]),
    }
    for name, content in (made | {"t": "FID IID y\n0 i1 2\n0 i2 -9\n"}).items():
        (folder / name).write_text(content)
    original = damaged = (folder / target).read_text()
    for where, length, scraps in edits:
        at = int(where * len(damaged))
        damaged = damaged[:at] + "".join(scraps) + damaged[at + length :]
    (folder / target).write_text(damaged, "utf-8")
    try:
        if target in made:
            assert str(gs.read(folder / target))
        else:
            assert str(gs.read(bed, traits=folder / "t") if target[0] in "at" else gs.read(control))
    except gs.InputError as error:
        assert str(error)
    finally:
        (folder / target).write_text(original)
