"""Simulated genotypes, the scoring of findings, and studies."""

import numpy as np
import pytest

import glmselect as gs
from glmselect.simulate.scoring import score, squared_error
from samples import EXAMPLE

#: Power and FDR in the slides' tables: score, llr and lrt, each with bic and then mbic.
SLIDES = {
    "bernoulli": (
        [0.843, 0.427, 0.916, 0.666, 0.928, 0.733],
        [0.202, 0.070, 0.610, 0.088, 0.688, 0.089],
    ),
    "poisson": (
        [0.824, 0.645, 0.848, 0.607, 0.772, 0.541],
        [0.513, 0.109, 0.635, 0.091, 0.472, 0.112],
    ),
}


def haldane(distance):
    return 0.5 * (1 - np.exp(-2 * distance / 100))


@pytest.mark.parametrize(
    ("scenario", "options", "expected"),
    [
        (gs.simulate.Backcross, {}, haldane),
        (gs.simulate.F2, {}, haldane),
        (gs.simulate.InbredLines, {}, lambda d: 2 * haldane(d) / (1 + 2 * haldane(d))),
        (
            gs.simulate.InbredLines,
            {"mating": "sib"},
            lambda d: 4 * haldane(d) / (1 + 6 * haldane(d)),
        ),
    ],
)
def test_recombination_follows_the_map_function(scenario, options, expected):
    positions = np.array([0, 2, 12, 50.0])
    calls = scenario(n=100_000, map={"1": positions, "2": [0]}, **options).draw().data.panel.calls
    recombined = (1 - np.corrcoef(calls >> 1)) / 2
    assert np.diag(recombined, 1) == pytest.approx([*expected(np.diff(positions)), 0.5], abs=0.005)
    if expected is haldane:
        assert recombined[0, 3] == pytest.approx(haldane(50), abs=0.005)


def test_a_gene_between_markers_shows_at_each_by_its_distance():
    scenario = gs.simulate.Backcross(
        n=100_000, map={"1": [0, 40]}, effects={"1@10": 2}, family="gaussian", noise=0.5
    )
    data, mean = scenario.draw()
    slopes = gs.scan(data, "y", statistic="lrt").table["estimate"].to_list()
    assert slopes == pytest.approx([2 * (1 - 2 * haldane(10)), 2 * (1 - 2 * haldane(30))], abs=0.03)
    assert np.std(data["y"].to_numpy() - mean) == pytest.approx(0.5, abs=0.01)


def test_f2_effects_come_back_as_coefficients():
    effects = {"1@0": 0.3, "2@50[dom]": -0.4, "1@50:3@20[dom]": 0.5}
    data = gs.simulate.F2(n=20_000, effects=effects, family="poisson", missing=0.1).draw().data
    assert np.mean(data.panel.calls == 0) == pytest.approx(0.1, abs=0.005)
    selection = gs.select(data, "y", interactions=True, penalty="mbic")
    table = selection.with_terms(list(effects)).table
    assert dict(table["term", "estimate"].rows()) == pytest.approx(effects, abs=0.05)


def test_snps_are_linked_within_blocks_only():
    counts = (
        gs.simulate.SNPs(n=20_000, p=6, block=3, frequencies=(0.5, 0.5)).draw().data.panel.array
    )
    neighbours = np.diag(np.corrcoef(counts.T), 1)
    assert neighbours == pytest.approx(
        np.array([1, 1, 0, 1, 1]) * 2 / np.pi * np.arcsin(0.8), abs=0.02
    )
    assert counts.var(axis=0) == pytest.approx(0.5, abs=0.02)


def test_a_trait_on_real_genotypes():
    scenario = gs.simulate.OnGenotypes(gs.read(EXAMPLE), effects={"c2m3": 1.0}, family="gaussian")
    table = gs.study(scenario, replicates=40, sample_sizes=[30, 250]).table
    assert table["power"][0] < 0.7 < 0.95 < table["power"][1]


A, B, C = ("1", 20.0), ("2", 20.0), ("1", 35.0)


@pytest.mark.parametrize(
    ("findings", "truth", "found", "false"),
    [
        ([(("1", 30.0),)], [(A,)], [True], 0),  # the window's edge counts
        ([(("1", 30.5),)], [(A,)], [False], 1),
        ([(B,)], [(A,)], [False], 1),
        ([(A,), (("1", 10.0),)], [(A,)], [True], 1),  # a repeat is false
        ([(B, A)], [(A, B)], [True], 0),
        ([(A,), (B,)], [(A, B)], [False], 2),  # main effects are not the pair
        ([(C, B)], [(A, B)], [False], 1),
        (
            [(("1", 28.0),), (("1", 12.0),)],
            [(A,), (C,)],
            [True, True],
            0,
        ),  # first come would miss one
    ],
)
def test_scoring(findings, truth, found, false):
    assert score(findings, truth, 10) == (found, false)


def test_measures_of_a_worked_example():
    result = score([(A,), (B,), (A, C)], [(A,), (C,), (A, B), (B, C)], 10)
    assert (result.power, result.fdr, result.mr) == (0.25, pytest.approx(2 / 3), 5)
    assert score([], [(A,)], 10).fdr == 0
    assert squared_error({"a": 1.5, "c": 2.0}, {"a": 2.0, "b": 1.0}) == 0.25 + 1 + 4


def test_a_study_measures_what_select_and_predict_give():
    scenario = gs.simulate.Backcross(n=500, effects={"1@20": 3.0})
    row = gs.study(scenario, replicates=1, seed=5).table.row(0, named=True)
    rng = np.random.default_rng([5, 0])
    training = scenario.draw(rng)
    new = gs.simulate.Backcross(n=1000, effects={"1@20": 3.0}).draw(rng)
    selection = gs.select(training.data, "y")
    assert list(map(str, selection.terms)) == ["1@20"]
    assert row["mse"] == pytest.approx((selection.fit.coef[1] - 3) ** 2)
    assert row["mean_error"] == pytest.approx(np.abs(selection.predict(new.data) - new.mean).mean())
    for name, sample in (("accuracy_train", training), ("accuracy_new", new)):
        assert row[name] == np.mean(
            (selection.predict(sample.data) > 0.5) == sample.data["y"].to_numpy()
        )


@pytest.mark.parametrize("family", SLIDES)
def test_the_slides_tables_are_reproduced(family):
    table = gs.simulate.slides_study(family).table
    assert table["power"].to_list() == pytest.approx(SLIDES[family][0], abs=0.08)
    assert table["fdr"].to_list() == pytest.approx(SLIDES[family][1], abs=0.05)


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_mbic_holds_the_slides_null_rate(family):
    options = {"statistics": ["lrt", "score", "llr"], "searches": ["forward"], "interactions": True}
    table = gs.study(gs.simulate.Backcross(family=family), new_individuals=10, **options).table
    assert table["any"].max() <= 0.08
    assert table["any_se"][0] == pytest.approx(
        np.sqrt(table["any"][0] * (1 - table["any"][0]) / 999)
    )


def test_results_do_not_depend_on_the_number_of_workers():
    one, two = (gs.study(gs.simulate.slides(), replicates=24, n_jobs=n) for n in (1, 2))
    assert one.table.equals(two.table)
    assert one.effects.equals(two.effects)
    assert one.effects["power"].mean() == pytest.approx(one.table["power"][0])


@pytest.mark.parametrize("locus", ["4@20", "1@x", "1@20[dom]", "1@0:2@0:3@0"])
def test_a_wrong_locus_is_refused(locus):
    with pytest.raises(gs.InputError):
        gs.simulate.Backcross(effects={locus: 1})
