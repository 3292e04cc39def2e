"""Files as people save them, through the library and the command."""

import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from bed_reader import open_bed

import glmselect as gs
from samples import EXAMPLE, shared
from writers import text, wide_rows, zipped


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


def european(rows):
    return [[c.replace(".", ",") if isinstance(number(c), float) else c for c in r] for r in rows]


SAVED_AS = {
    "windows.csv": lambda rows: text(rows, end="\r\n").encode("utf-8-sig"),
    "european.csv": lambda rows: ("Données\r\n" + text(european(rows), ";", "\r\n")).encode(
        "cp1252"
    ),
    "unicode.txt": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "reversed.csv": lambda rows: text(
        [[*row[rows[1].count("") :], *row[: rows[1].count("")]] for row in rows]
    ).encode(),
    "mac.csv": lambda rows: text(rows, end="\r").encode(),
    "padded.csv": lambda rows: (text([[*r, "", ""] for r in rows], ", ") + ",,\n\n").encode(),
    "quoted.csv": lambda rows: text([[f'"{cell}"' for cell in row] for row in rows]).encode(),
    "packed.csv.gz": lambda rows: gzip.compress(text(rows).encode()),
    "one.zip": lambda rows: zipped(**{"data/a.csv": text(rows), "__MACOSX/._a.csv": "x"}),
    "book.xlsx": lambda rows: workbook([["A title"], *rows], []),
}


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


#: Multi-parent crosses.
NOT_READ = {"DOex.zip", "magic.zip", "recla.zip", "fourway.csv"}


def test_every_shared_file_opens_or_is_refused():
    companions = {"mice.bed": "mice.pheno", "listeria_gen.csv": "listeria_phe.csv"}
    for path in shared("").rglob("*"):
        if path.name in NOT_READ:
            with pytest.raises(gs.InputError):
                gs.read(path)
        elif path.is_file() and path.suffix not in (".md", ".json"):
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


def test_a_qtl2_control_file(control):
    data = gs.read(control)
    assert data.table.rows() == [("007", 1), ("7", 2), ("10E1", 3), ("100", 4)]
    assert data.panel.calls.tolist() == [[1, 2, 2, 1], [1, 2, 0, 2], [1, 2, 0, 2]]
    assert "Left out 1 marker" in str(data)
    control.write_text(control.read_text().replace("risib", "do"))
    with pytest.raises(gs.InputError, match="type 'do'"):
        gs.read(control)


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
    lines = [line.format(i, -9 if i == 5 else i % 4) for i in reversed(range(1, 110))]
    bed.with_name("t").write_text(header + "\n".join(lines))
    data = gs.read(bed, traits=bed.with_name("t"))
    assert data[name].to_list() == [None if i in (0, 5) else i % 4 for i in range(101)]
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


@pytest.mark.parametrize(("word", "encoding"), [("埃铲晦酱", "utf-8"), ("Zürich", "cp1252")])
def test_one_foreign_word_keeps_its_spelling(tmp_path, word, encoding):
    (tmp_path / "t.csv").write_text(f"a,b\n{word},1\n" + "SS,2\n" * 5000, encoding)
    assert gs.read(tmp_path / "t.csv")["a"][0] == word


def test_booleans_row_labels_and_rows_that_look_like_comments(tmp_path):
    (tmp_path / "t.csv").write_text("# a note\nid,b,y\n# 1,TRUE,2\n# a note\n2,false,3\n3,,1\n")
    assert gs.read(tmp_path / "t.csv").table.rows() == [
        ("# 1", True, 2),
        ("2", False, 3),
        ("3", None, 1),
    ]
    pl.DataFrame(
        {"x": [1, 5, 2, 4], "y": [1.5, 2, 3, 4], "__index_level_0__": range(4)}
    ).write_parquet(tmp_path / "p.parquet")
    assert gs.fit(tmp_path / "p.parquet", "y").table["term"].to_list() == ["Intercept", "x"]
