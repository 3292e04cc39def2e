"""Crosses: reading them, filling their gaps, and the X chromosome."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmselect as gs
from glmselect.candidates.columns import Columns
from glmselect.plugin import Cross, GeneticMap
from samples import EXAMPLE, shared


def write(path, traits, markers):
    """An R/qtl file from trait columns and {name: (chromosome, position, calls)}."""
    columns = [[name, "", "", *values] for name, values in traits.items()]
    columns += [[name, chromosome, at, *calls] for name, (chromosome, at, calls) in markers.items()]
    path.write_text("\n".join(",".join(map(str, row)) for row in zip(*columns)))
    return path


def values(data):
    return data.panel.source.take(np.arange(data.panel.source.n_columns))


def test_genotype_probabilities_match_rqtl():
    cross = gs.read(shared("crosses/listeria.csv")).panel
    reference = pl.read_csv(shared("reference/listeria_chr13_genoprob.csv"))
    names = [cross.names[marker] for marker in cross.map.groups["13"]]
    ours = cross.probabilities("13")[
        [names.index(m) for m in reference["marker"]], reference["row"] - 1
    ]
    assert np.abs(ours - reference["AA", "AB", "BB"].to_numpy()).max() < 1e-6


@given(
    calls=st.lists(st.sampled_from([0, 0, 0, 1, 2, 4, 3, 6]), min_size=4, max_size=4),
    gaps=st.lists(st.floats(0.5, 60), min_size=3, max_size=3),
)
def test_filled_values_and_products_match_a_sum_over_all_gametes(calls, gaps):
    positions = np.cumsum([0, *gaps])
    switch = 0.5 * (1 - np.exp(-np.array(gaps) / 50))
    gametes = np.array(list(product([0, 1], repeat=4)))
    chance = np.where(np.diff(gametes) != 0, switch, 1 - switch).prod(axis=1)
    states = (gametes[:, None] + gametes).reshape(-1, 4)
    weight = np.outer(chance, chance).ravel()
    for marker, call in enumerate(calls):
        right, wrong = (1 - 1e-4, 5e-5) if call in (1, 2, 4) else (1 - 5e-5, 1e-4)
        weight = weight * (np.where(call >> states[:, marker] & 1, right, wrong) if call else 1)
    weight /= weight.sum()
    for marker, call in enumerate(calls):  # a full call is taken as it stands
        states[:, marker] = call >> 1 if call in (1, 2, 4) else states[:, marker]
    coded = np.stack([states - 1, (states == 1) - 0.5], axis=2).reshape(-1, 8)

    genetic_map = GeneticMap(np.array(["1"] * 4), positions)
    cross = Cross(
        np.array(calls, np.uint8)[:, None], list("abcd"), genetic_map, "f2", ("A", "H", "B")
    )
    columns = Columns(gs.Dataset(panel=cross), np.arange(8), [])
    assert columns.raw(np.arange(8))[:, 0] == pytest.approx(weight @ coded, abs=1e-9)
    first, second = np.array([(a, b) for a in range(8) for b in range(8) if a // 2 != b // 2]).T
    expected = weight @ (coded[:, first] * coded[:, second])
    assert columns.multiply(first, second)[0][:, 0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("codes", "design", "expected"),
    [
        (["A", "H"], "bc", [-0.5, 0.5]),
        (["B", "H"], "bc", [-0.5, 0.5]),
        (["BB", "BA"], "bc", [-0.5, 0.5]),
        ([1, 2], "bc", [-0.5, 0.5]),
        (["A", "B"], "riself", [-0.5, 0.5]),
        (["B", "D"], "riself", [-0.5, 0.5]),
        (["AA", "BB"], "riself", [-0.5, 0.5]),
        (["A", "H", "B"], "f2", [-1, 0, 1]),
        (["a", "h", "b"], "f2", [-1, 0, 1]),
        (["AA", "Aa", "aa"], "f2", [-1, 0, 1]),
        (["CC", "CB", "BB"], "f2", [-1, 0, 1]),
        (["B6/B6", "B6/D2", "D2/D2"], "f2", [-1, 0, 1]),
        ([1, 2, 3], "f2", [-1, 0, 1]),
        ([0, 1, 2], "f2", [-1, 0, 1]),
    ],
)
def test_codes_and_cross_types(tmp_path, codes, design, expected):
    markers = {f"m{j}": (1, 10 * j, codes * 4) for j in range(3)}
    data = gs.read(write(tmp_path / "cross.csv", {"y": range(len(codes) * 4)}, markers))
    assert data.panel.design == design
    assert values(data)[0].tolist() == expected * 4


def test_a_stray_code_is_named(tmp_path):
    lines = EXAMPLE.read_text().splitlines()
    for code, reason in (("Q", "none of the genotypes"), ("B", "cannot occur in a backcross")):
        changed = [*lines[:9], lines[9][:-1] + code, *lines[10:]]
        (tmp_path / "cross.csv").write_text("\n".join(changed))
        with pytest.raises(gs.InputError, match=f"individual 7 has '{code}' at c4m7.*{reason}"):
            gs.read(tmp_path / "cross.csv")


def test_positions_are_estimated_when_the_file_has_none(tmp_path):
    lines = EXAMPLE.read_text().splitlines()
    (tmp_path / "cross.csv").write_text("\n".join(lines[:2] + lines[3:]))
    data = gs.read(tmp_path / "cross.csv")
    assert data.n_rows == 250
    assert data.map.positions[10] == pytest.approx(100, abs=20)


def test_a_table_that_starts_with_a_missing_value_is_no_cross(tmp_path):
    rows = np.random.default_rng(0).integers(0, 3, (30, 21)).astype(str)
    rows[:2, 0] = ""
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, [[f"v{j}" for j in range(21)], *rows])))
    assert gs.read(tmp_path / "t.csv").table.shape == (30, 21)


def x_cross(tmp_path, trait, seed=0, columns=("sex", "pgm")):
    """An F2 of both sexes and directions, whose trait follows sex, direction and X dose."""
    rng = np.random.default_rng(seed)
    male, pgm = rng.integers(0, 2, (2, 300))
    markers = {f"a{j}": (1, 20 * j, rng.choice(list("AHHB"), 300)) for j in range(4)}
    maternal = rng.integers(0, 2, 300)
    dose = np.where(male, 2 * maternal, maternal + pgm)
    markers["x0"] = "X", 0, np.array(list("AHB"))[dose]
    markers["x1"] = "X", 5, np.where(rng.random(300) < 0.5, "-", markers["x0"][2])
    known = {"sex": np.array(["female", "male"])[male], "pgm": pgm}
    traits = {"y": trait(male, pgm, dose) + rng.normal(size=300)} | {c: known[c] for c in columns}
    return gs.read(write(tmp_path / "x.csv", traits, markers))


@pytest.mark.parametrize("columns", [("sex", "pgm"), ("sex",), ()])
def test_sex_and_direction_do_not_pass_for_an_x_locus(tmp_path, columns):
    for seed in range(5):
        data = x_cross(
            tmp_path, lambda male, pgm, dose: 3 * male + 3 * pgm * (1 - male), seed, columns
        )
        assert "X" not in gs.select(data, "y", penalty="mbic(alpha=0.01)").loci["chromosome"]
        assert (len(columns) < 2) == ("X chromosome was left out" in str(data))


def test_a_real_x_locus_gets_its_effect_per_allele(tmp_path):
    data = x_cross(tmp_path, lambda male, pgm, dose: 2 * male + 1.5 * dose)
    common, by_group = gs.select(data, "y", penalty="guarded_mbic"), gs.select(data, "y")
    assert common.table["chromosome", "estimate"].rows() == [("X", pytest.approx(1.5, abs=0.2))]
    ((chromosome, df, estimate, error),) = by_group.table[
        "chromosome", "df", "estimate", "std_error"
    ].rows()
    assert (chromosome, df, estimate) == ("X", 3, pytest.approx(1.5, abs=2 * error))
    for selection in (common, by_group):
        assert selection.predict(data) == pytest.approx(selection.fit.fitted)


def test_prediction_realigns_swapped_strains_and_refuses_other_codes(tmp_path):
    rng = np.random.default_rng(0)
    dose = rng.binomial(2, 0.5, (3, 150))
    y = dose[0] + 2 * (dose[1] - 1) * (dose[2] - 1) + rng.normal(size=150)

    def read(codes):
        markers = {f"m{j}": (j + 1, 0, np.array(codes)[dose[j]]) for j in range(3)}
        return gs.read(write(tmp_path / "c.csv", {"y": y}, markers))

    selection = gs.select(read(["CC", "CB", "BB"]), "y", interactions=True)
    assert list(map(str, selection.terms)) == ["m0", "m1:m2"]
    swapped = read(["CC", "BC", "BB"])
    assert values(swapped)[0] == pytest.approx(1 - dose[0])
    assert selection.predict(swapped) == pytest.approx(selection.fit.fitted)
    with pytest.raises(gs.InputError, match="CC/CB/BB"):
        selection.predict(read(["A", "H", "B"]))
