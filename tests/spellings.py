"""Seeded studies, written in the many spellings that plink2, qtl2 and R/qtl accept."""

import json
from typing import NamedTuple

import numpy as np
import yaml

from writers import write_plink

CHROMOSOMES = {
    "1": ["1", "chr1", "01", "CHR1"],
    "2": ["2", "Chr02"],
    "X": ["X", "23", "chrX", "x"],
    "MT": ["MT", "26", "M", "chrM"],
}
SEXES = {"male": ["1", "M", "m"], "female": ["2", "F", "f"], None: ["0", "NA", "-9"]}
GAPS = ["-9", "-9.0", "-9.00", "-9e0", "NA", "na", "nan", "NaN"]


class Study(NamedTuple):
    """Each SNP's chromosome and calls, and each column of the individuals."""

    snps: dict
    columns: dict


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def _lines(rng, rows):
    """With one kind of gap between fields, or with any; and with either end of line."""
    gaps = pick(rng, [["\t"], [" "], ["\t", " ", "  ", "\t\t", " \t"]])
    end = pick(rng, ["\n", "\r\n", "\t\n", " \n"])
    return "".join(row[0] + "".join(pick(rng, gaps) + c for c in row[1:]) + end for row in rows)


def _trait(rng, n):
    """Its values, and how they are written."""
    kind, is_missing = pick(rng, ["number", "count", "status", "category"]), rng.random(n) < 0.15
    values = {
        "number": (10 + rng.normal(size=n)).round(3),
        "count": np.arange(n) % 6,
        "status": 1 + np.arange(n) % 2,
        "category": rng.choice(["a", "none", "site_3"], n),
    }[kind].tolist()
    gaps = {"status": [*GAPS, "0", "0.0"], "category": ["NONE"]}.get(kind, GAPS)
    written = [pick(rng, gaps) if gap else str(v) for v, gap in zip(values, is_missing)]
    return [None if gap else v for v, gap in zip(values, is_missing)], written


def plink_study(rng, folder):
    """Writes s.bed, s.bim, s.fam and s.txt."""
    n, p = int(rng.integers(50, 70)), 24
    sexes = [pick(rng, ["male", "female"] * 5 + [None]) for _ in range(n)]
    chromosomes = np.repeat(list(CHROMOSOMES), p // 4).tolist()
    calls = rng.choice(4, (p, n), p=[0.3, 0.4, 0.25, 0.05])
    single = np.outer(np.equal(chromosomes, "X"), np.equal(sexes, "male"))
    calls[single & (calls == 1)] = 2
    write_plink(folder / "s", [calls])
    signs = np.where(rng.random(p) < 0.1, -1, 1)
    distance, more = pick(rng, [(["0"], []), ([], []), (["0.5"], ["more"])])
    variants = [
        [pick(rng, CHROMOSOMES[c]), f"v{j}", *distance, str(signs[j] * (j + 1)), "A", "G", *more]
        for j, c in enumerate(chromosomes)
    ]
    ids = [pick(rng, [f"i{i}", str(1000 + i)]) for i in range(n)]
    families = pick(rng, [ids, ["0"] * n, [f"f{i // 3}" for i in range(n)]])
    own, written = _trait(rng, n)
    people = [
        [families[i], ids[i], "0", "0", pick(rng, SEXES[sexes[i]]), written[i], *more]
        for i in range(n)
    ]
    traits = [_trait(rng, n) for _ in range(rng.integers(1, 4))]
    listed = rng.permutation(n)[: int(n * pick(rng, [0.4, 0.9, 1.0]))].tolist()
    rows = [[families[i], ids[i], *(each[1][i] for each in traits)] for i in listed]
    strangers = range(pick(rng, [0, 2 * n]))
    rows += [["0", f"other{i}", *(each[1][i % n] for each in traits)] for i in strangers]
    start = pick(rng, ["FID", "#FID", None, *(["#IID"] * (families[0] == "0"))])
    names = [f"{'t' if start else 'PHENO'}{number + 1}" for number in range(len(traits))]
    if start == "#IID":
        rows = [[start, *names], *(row[1:] for row in rows)]
    elif start:
        rows = [[start, "IID", *names], *rows]
    for suffix, table in {"bim": variants, "fam": people, "txt": rows}.items():
        (folder / f"s.{suffix}").write_bytes(_lines(rng, table).encode())
    counts = np.where(calls == 3, None, calls).tolist()
    columns = {"IID": ids, "sex": sexes, "phenotype": own}
    for name, (values, _) in zip(names, traits):
        columns[name] = [values[i] if i in listed else None for i in range(n)]
    snps = {f"v{j}": (chromosomes[j], counts[j]) for j in range(p) if signs[j] > 0}
    return Study(snps, columns)


class Pedigree(NamedTuple):
    design: str
    male: np.ndarray
    reciprocal: np.ndarray
    #: Markers x individuals, as qtl2 numbers them: 0 for missing, then AA, AB, BB, not BB, not AA.
    numbers: np.ndarray


POSITIONS = [0.0, 7.5, 21.0, 30.0, 52.25]


def pedigree(rng, design, n=60, partial=True):
    """Two autosomes and X, with gaps and with a few calls on X that cannot be."""
    male = rng.random(n) < 0.5
    reciprocal = (rng.random(n) < 0.4) & (design in ("f2", "risib"))

    def gamete():
        return np.cumsum(rng.random((5, n)) < [[0.5], *[[0.15]] * 4], axis=0) % 2

    autosomes = [1 + gamete() + (design == "f2") * gamete() for _ in range(2)]
    x = 1 + gamete()
    if design in ("bc", "f2"):
        x = np.where(male, 2 * x - 1, x + reciprocal)
        x = np.where(rng.random(x.shape) < 0.01, rng.integers(1, 4, x.shape), x)
    numbers = np.vstack([*autosomes, x])
    if design == "f2":
        is_partial = rng.random(numbers.shape) < 0.1
        is_partial[10:] &= partial
        either = np.where(numbers == 2, rng.integers(4, 6, numbers.shape), 4 + (numbers == 3))
        numbers = np.where(is_partial, either, numbers)
    return Pedigree(design, male, reciprocal, numbers * (rng.random(numbers.shape) > 0.2))


def qtl2_cross(rng, folder):
    """Writes a control file and its tables. Returns that file, and the pedigree."""
    cross = pedigree(rng, pick(rng, ["f2", "f2", "bc", "risib", "riself", "dh"]))
    is_inbred, n = cross.design not in ("bc", "f2"), len(cross.male)
    codes = pick(
        rng,
        [list("AHBDC"), ["NN", "NA", "AA", "p", "q"], ["BB", "BY", "YY", "p", "q"], list("01234")],
    )
    gap, separator = pick(rng, ["-", "?", "U"]), pick(rng, [",", ";", "\t"])
    ids = [pick(rng, [f"m{i}", f"#{i}", f"{i:03}"]) for i in range(n)]
    x = pick(rng, ["X", "20", "XXI"])
    chromosomes = np.repeat([pick(rng, ["1", "chr1"]), "2" if x == "X" else "X", x], 5)
    sexes = pick(rng, [("f", "m"), ("FALSE", "TRUE"), ("2", "1"), ("0.0", "1.0")])
    directions = pick(rng, [("AxB", "BxA"), ("01", "02"), ("1", "0")])
    entries = {"crosstype": cross.design, "sep": separator, "na.strings": [gap], "x_chr": x}
    entries |= {name: f"{name}.csv" for name in ("geno", "gmap", "pheno", "covar")}
    if is_inbred or codes[0] != "A":
        entries["genotypes"] = dict(zip(codes[: 2 if is_inbred else 5], range(1, 6)))
    words = pick(rng, [("female", "male"), ("Fem", "Mal"), ("F", "M")])
    entries["sex"] = {"covar": "s", **dict(zip(sexes, words))}
    if cross.design in ("f2", "risib"):
        numbers = pick(rng, [(0, 1), (0.0, 1.0)])
        entries["cross_info"] = {"covar": "d", **dict(zip(directions, numbers))}
    entries["geno_transposed"] = bool(rng.integers(2))
    cells = np.array([gap, *codes])[cross.numbers.T].tolist()
    geno = [["mouse", *(f"k{j}" for j in range(15))], *([ids[i], *cells[i]] for i in range(n))]
    order = rng.permutation(n).tolist()
    covar = [
        [ids[i], sexes[int(cross.male[i])], directions[int(cross.reciprocal[i])], "7"]
        for i in order
    ]
    tables = {
        "geno": zip(*geno) if entries["geno_transposed"] else geno,
        "gmap": [["marker", "chr", "pos"]]
        + [[f"k{j}", chromosomes[j], str(POSITIONS[j % 5])] for j in range(15)],
        "pheno": [["mouse", "y"], *([ids[i], str(i)] for i in order)],
        "covar": [["mouse", "s", "d", pick(rng, ["id", "cage"])], *covar],
    }
    for name, rows in tables.items():
        lines = pick(rng, ["", "#a comment\n# another, longer\n"])
        lines += "".join(separator.join(row) + "\n" for row in rows)
        (folder / f"{name}.csv").write_text(lines)
    control = folder / pick(rng, ["c.yaml", "c.json"])
    control.write_text((yaml.safe_dump if control.suffix == ".yaml" else json.dumps)(entries))
    return control, cross


def rqtl_cross(rng, folder):
    """Writes an R/qtl file. Returns it, its five codes and the pedigree."""
    cross = pedigree(rng, pick(rng, ["f2", "f2", "bc"]), partial=False)
    codes = pick(rng, [list("AHBDC"), ["BB", "BY", "YY", "not YY", "not BB"], list("12345")])
    sexes = pick(rng, [("0", "1"), ("f", "m"), ("Female", "Male"), ("fem", "masc")])
    directions = pick(rng, [("0", "1"), ("0.0", "1.0")])
    prefix = pick(rng, ["", "chr", "Chromosome"])
    chromosomes = [prefix + name for name in ("1", "2", pick(rng, "Xx")) for _ in range(5)]
    cells = np.array([pick(rng, ["-", "NA"]), *codes])[cross.numbers.T].tolist()
    rows = [
        ["y", pick(rng, ["sex", "Sex"]), "pgm", *(f"k{j}" for j in range(15))],
        ["", "", "", *chromosomes],
        ["", "", "", *map(str, POSITIONS * 3)],
    ]
    for i, (male, reciprocal) in enumerate(zip(cross.male, cross.reciprocal)):
        rows.append([str(i), sexes[int(male)], directions[int(reciprocal)], *cells[i]])
    (folder / "cross.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    return folder / "cross.csv", codes, cross
