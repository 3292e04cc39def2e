"""Files as people save them, through the library and the command."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from bed_reader import open_bed
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import glmselect as gs
from glmselect import testing
from glmselect.cli import main
from glmselect.data import files
from glmselect.engine.registry import registry
from samples import EXAMPLE, shared
from writers import write_plink


def rows_of(path):
    return [line.replace('"', "").split(",") for line in path.read_text().splitlines()]


def number(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def workbook(rows, *other_sheets):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        for cells in (rows, *other_sheets):
            sheet = book.add_worksheet()
            for line, row in enumerate(cells):
                sheet.write_row(line + 1, 1, [number(cell) for cell in row])
    return content.getvalue()


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def european(rows):
    return [[c.replace(".", ",") if isinstance(number(c), float) else c for c in r] for r in rows]


SAVED_AS = {
    "windows.csv": lambda rows: text(rows, end="\r\n").encode("utf-8-sig"),
    "european.csv": lambda rows: ("Données\r\n" + text(european(rows), ";", "\r\n")).encode(
        "cp1252"
    ),
    "unicode.txt": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "mac.csv": lambda rows: text(rows, end="\r").encode(),
    "padded.csv": lambda rows: (text([[*r, "", ""] for r in rows], ", ") + ",,\n\n").encode(),
    "quoted.csv": lambda rows: text([[f'"{cell}"' for cell in row] for row in rows]).encode(),
    "packed.csv.gz": lambda rows: gzip.compress(text(rows).encode()),
    "one.zip": lambda rows: zipped(**{"data/a.csv": text(rows), "__MACOSX/._a.csv": "x"}),
    "book.xlsx": lambda rows: workbook([["A title"], *rows], []),
}


@cache
def wide_rows():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (60, 1200))
    y = (2 * x[:, 700] + rng.normal(size=60)).round(3)
    cells = np.where(rng.random(x.shape) < 0.01, "NA", x.astype(str)).tolist()
    header = ["id", "y", *(f"s{j}" for j in range(1200))]
    return [header, *([f"{i:03}m", str(y[i]), *row] for i, row in enumerate(cells))]


@pytest.fixture(params=["cross", "table", "wide table", "wide cross"])
def sample(request):
    snp_rows = wide_rows()
    if request.param == "wide cross":
        places = [
            ["", "", *(str(f(j)) for j in range(1200))]
            for f in (lambda j: 1 + j // 100, lambda j: j % 100 + 0.5)
        ]
        letters = {"0": "A", "1": "H", "2": "B", "NA": "-"}
        return [
            snp_rows[0],
            *places,
            *([*r[:2], *map(letters.get, r[2:])] for r in snp_rows[1:]),
        ], "y"
    if request.param == "table":
        return rows_of(shared("tables/quine.csv")), "Days"
    return (rows_of(EXAMPLE), "weight") if request.param == "cross" else (snp_rows, "y")


@pytest.mark.parametrize("name", SAVED_AS)
def test_saving_a_file_again_changes_no_selection(tmp_path, sample, name):
    rows, trait = sample
    (tmp_path / "clean.csv").write_text(text(rows))
    (tmp_path / name).write_bytes(SAVED_AS[name](rows))
    clean, again = (
        gs.select(tmp_path / each, trait, penalty="mbic2") for each in ("clean.csv", name)
    )
    assert again.terms == clean.terms != ()
    assert again.criterion == pytest.approx(clean.criterion)


def test_a_wide_table_is_packed_and_equals_its_frame(tmp_path):
    snp_rows = wide_rows()
    (path := tmp_path / "snps.csv").write_text(text(snp_rows))
    data, frame = gs.read(path), pl.read_csv(path, null_values="NA")
    assert list(data.traits) == ["id", "y"]
    assert data["s17"].to_list() == frame["s17"].to_list()
    assert gs.select(data, "y").criterion == pytest.approx(gs.select(frame, "y").criterion)
    assert gs.select(data, "y").predict(frame) == pytest.approx(gs.select(frame, "y").predict(data))
    path.write_text(text([*snp_rows[:50], [*snp_rows[50][:-1], "<1"], *snp_rows[51:]]))
    with pytest.raises(gs.InputError, match="'s1199' should be numeric, but row 50 holds '<1'"):
        gs.select(path, "y")
    path.write_text(text([*snp_rows[:50], snp_rows[50][:-1]]))
    with pytest.raises(gs.InputError, match=r"Line 51 .* has 1,201 fields"):
        gs.read(path)


def test_parquet_whitespace_and_sheets(tmp_path):
    frame = pl.DataFrame({"id": ["007", "7", "8"], "x": [1e-12, 2.5, None], "g": ["a b", "c", "c"]})
    frame.write_parquet(tmp_path / "t [1].parquet")
    (tmp_path / "t.txt").write_text(' id  x  g\n007  1e-12 "a b"\n7 2.5\tc\n8  NA  c\n')
    rows = [["x", "g"], ["1e-12", "a b"], ["2.5", "c"], ["", "c"]]
    (tmp_path / "t.xlsx").write_bytes(workbook(rows[::-1], rows))
    assert gs.read(tmp_path / "t [1].parquet").table.equals(frame)
    assert gs.read(tmp_path / "t.txt").table.equals(frame)
    assert gs.read(tmp_path / "t.xlsx", sheet="Sheet2").table.equals(frame.drop("id"))
    with pytest.raises(gs.InputError, match="sheets Sheet1, Sheet2"):
        gs.read(tmp_path / "t.xlsx")


def test_every_shared_file_opens():
    companions = {"mice.bed": "mice.pheno", "listeria_gen.csv": "listeria_phe.csv"}
    for path in shared("").rglob("*"):
        if path.is_file() and path.suffix not in (".md", ".json"):
            traits = path.with_name(companions[path.name]) if path.name in companions else None
            assert gs.read(path, traits=traits).n_rows, path


def test_the_four_layouts_are_one_data_set():
    stem = str(shared("crosses/layouts") / "listeria")
    names = [("", None), ("_rot", None), ("_gen", "_phe"), ("_gen_rot", "_phe_rot")]
    first, *others = (gs.read(f"{stem}{a}.csv", traits=b and f"{stem}{b}.csv") for a, b in names)
    for other in others:
        assert other["T264"].equals(first["T264"])
        assert other.panel.names == first.panel.names
        assert np.array_equal(other.panel.calls, first.panel.calls)
        assert np.array_equal(other.map.positions, first.map.positions)


@pytest.mark.parametrize(
    ("trait", "chromosome", "lod"), [("liver", "16", 7.68), ("spleen", "9", 12.06)]
)
def test_iron_gives_its_known_loci(trait, chromosome, lod):
    data = gs.read(shared("crosses/iron.zip"))
    best = gs.scan(data, trait, top=1).table
    assert best["chromosome"][0] == chromosome
    # The published peak lies between markers, so the best marker falls a little short of it.
    alone = gs.scan(data.subset(chromosomes=[chromosome]), trait, statistic="lrt").table
    assert lod - 2 < alone["lod"].max() <= lod
    assert chromosome in gs.select(data, trait).loci["chromosome"]


@pytest.fixture
def control(tmp_path):
    """Inbred lines in two transposed genotype files, whose individuals are in different orders."""
    (tmp_path / "g1.csv").write_text(
        "# made by hand\nmarker,007,7,10E1,100\na,B,D,D,B\nb,B,D,?,D\n"
    )
    (tmp_path / "g2.csv").write_text("marker,100,7,007\nc,D,D,B\nlost,B,B,B\n")
    (tmp_path / "map.csv").write_text("marker,chr,pos\nb,1,10\na,1,0\nc,2,5\n")
    (tmp_path / "p.csv").write_text("line,y\n100,4\n10E1,3\n7,2\n007,1\n")
    entries = {"crosstype": "risib", "geno": ["g1.csv", "g2.csv"], "geno_transposed": True}
    entries |= {
        "pheno": "p.csv",
        "gmap": "map.csv",
        "genotypes": {"B": 1, "D": 2},
        "na.strings": ["?"],
    }
    (tmp_path / "c.json").write_text(json.dumps(entries, indent="\t"))
    return tmp_path / "c.json"


def test_a_qtl2_control_file(control):
    data = gs.read(control)
    assert data.table.rows() == [("007", 1), ("7", 2), ("10E1", 3), ("100", 4)]
    assert data.panel.calls.tolist() == [[1, 2, 2, 1], [1, 2, 0, 2], [1, 2, 0, 2]]
    assert "Left out 1 marker" in str(data)
    control.write_text(control.read_text().replace("risib", "do"))
    with pytest.raises(gs.InputError, match="type 'do'"):
        gs.read(control)


@pytest.fixture
def bed(tmp_path):
    counts = np.random.default_rng(0).choice(4, (30, 101), p=[0.4, 0.35, 0.2, 0.05])
    return write_plink(tmp_path / "a.b", [counts])


def test_a_bed_equals_bed_readers(bed):
    for path in (bed, shared("plink/mice.bed")):
        data, theirs = gs.read(path), open_bed(path)
        ours = data.panel.source.take(np.arange(len(data.panel.names))).T
        assert np.array_equal(ours, theirs.read(), equal_nan=True)
        assert data.ids.to_list() == theirs.iid.tolist()


@pytest.mark.parametrize(
    ("header", "line", "name"),
    [
        ("FID IID y\n", "0 i{0} {1}", "y"),
        ("#FID\tIID\ty\n", "i{0}\ti{0}\t{1}", "y"),
        ("#IID y\n", "i{0} {1}", "y"),
        ("y,mouse id\n", "{1},i{0}", "y"),
        ("", "0 i{0} {1}", "PHENO1"),
        ("", "i{0} {1}", "PHENO1"),
    ],
)
def test_plink_traits_join_by_id(bed, header, line, name):
    lines = [line.format(i, -9 if i == 5 else i % 3) for i in reversed(range(1, 110))]
    bed.with_name("t").write_text(header + "\n".join(lines))
    data = gs.read(bed, traits=bed.with_name("t"))
    assert data[name].to_list() == [None if i in (0, 5) else i % 3 for i in range(101)]
    assert "matched 100 of 101 individuals by ID. It lacks i0. Its 9 other rows" in str(data)


def test_families_tell_individuals_apart(bed):
    bed.with_suffix(".fam").write_text(
        "".join(f"f{i // 3} {i % 3} 0 0 0 {i % 3}\n" for i in range(101))
    )
    bed.with_name("t").write_text("FID IID y\nf1 0 3.5\nf0 0 1.5\n")
    data = gs.read(bed, traits=bed.with_name("t"))
    assert data["y"][:4].to_list() == [1.5, None, None, 3.5]
    assert data["phenotype"][:3].to_list() == [None, "control", "case"]
    bed.with_suffix(".fam").write_text("".join(f"0 i{i} 0 0 0 {i % 2}\r\n" for i in range(101)))
    assert gs.read(bed)["phenotype"][:3].to_list() == [0, 1, 0]


def test_variants_without_names_of_their_own(bed):
    bim = bed.with_suffix(".bim")
    bim.write_text(
        bim.read_text().replace("\tx0\t", "\t.\t").replace("\tx2\t0\t2001", "\tx1\t0\t1001")
    )
    assert gs.read(bed).panel.names[:4] == ["1:1", "1:1001:A:G:1", "1:1001:A:G:2", "x3"]


def test_ids_are_text(tmp_path):
    (tmp_path / "g.csv").write_text("animal,x\n007,1\n7,2\n10E1,3\n100,4\n")
    (tmp_path / "t.csv").write_text("y,animal\n40,100\n30,10E1\n20,7\n10,007\n")
    assert gs.read(tmp_path / "g.csv", traits=tmp_path / "t.csv")["y"].to_list() == [10, 20, 30, 40]
    data = gs.read(tmp_path / "g.csv", id="animal")
    assert data.join(pd.DataFrame({"id": [100, 7], "z": [4, 2]}))["z"].to_list() == [
        None,
        2,
        None,
        4,
    ]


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
        "plink2 --vcf v.vcf.gz --max-alleles 2 --make-bed --out v": lambda: [
            beside("v.vcf.gz", "")
        ],
        "plink2 --pfile v ": lambda: [beside("v.pgen", "")],
        "plink2 --bgen v.bgen": lambda: [beside("v.bgen", "")],
        "is not a text file": lambda: [beside("picture.png", bytes(range(256)))],
        "holds a.csv, b.csv": lambda: [beside("two.zip", zipped(**{"a.csv": "", "b.csv": ""}))],
        "An exhaustive search would fit .* raise the limit": lambda: [
            *ids(*(f"i{i} {i}" for i in range(101))),
            *("--search", "exhaustive"),
        ],
        "One pass over 435 pairs .* max_hours=": lambda: [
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


def test_a_dataset_from_arrays_and_its_subsets():
    calls = np.array([[0, 0, 2], [1, np.nan, 2], [2, 2, 2], [1, 1, 1]])
    places = {"names": list("abc"), "chromosomes": [1, 1, 2], "positions": [0, 1, 0]}
    data = gs.Dataset.from_arrays(
        calls, **places, traits={"y": [1, 2, 3, 4]}, ids=["007", "7", "8", "9"]
    )
    assert data.subset(chromosomes=[2]).panel.names == ["c"]
    assert data.subset(["8", "007"])["y"].to_list() == [1, 3]
    assert data.subset(pl.col("y") > 2).ids.to_list() == ["8", "9"]
    assert data.with_traits(high=pl.col("y") > 3)["high"].sum() == 1
    cross = gs.Dataset.from_arrays(calls, **places, cross="f2")
    assert cross["b"][1] == pytest.approx(0, abs=1e-3)  # filled from its neighbour
    for each in (data, cross):
        assert each.filter(min_maf=0.13).panel.names == ["a", "b"]
        assert each.filter(min_maf=0.125, max_missing=0.2).panel.names == ["a", "c"]
    with pytest.raises(gs.InputError, match="'a' is 2 in row 3"):
        gs.Dataset.from_arrays(calls, **places, cross="bc")
