"""Prior weights, and penalties that see the terms."""

from dataclasses import dataclass
from itertools import combinations
from math import log

import numpy as np
import pytest

import glmselect as gs
import problems
from glmselect import testing
from glmselect.cli import main
from glmselect.host.registry import registry
from glmselect.plugin import (
    Candidate,
    Size,
    Space,
    TermPenalty,
)
from glmselect.selection import working_set
from glmselect_builtin.heavy_light import HeavyLight
from glmselect_builtin.searches import Deep
from problems import names
from samples import EXAMPLE


@dataclass(frozen=True)
class Weighed(TermPenalty):
    """mBIC with the priors written out."""

    name = "weighed"

    def cost_of(self, terms, space):
        odds = (max(space.mains / 2.2 - 1, 1), max(space.pairs / 2.2 - 1, 1))
        each = (
            t.columns * log(space.n) + 2 * log(odds[len(t.variables) - 1] / t.prior) for t in terms
        )
        return sum(each)


class Reversed(Weighed):
    """Charges more for a favoured term."""

    def cost_of(self, terms, space):
        return super().cost_of([t._replace(prior=1 / t.prior) for t in terms], space)


def test_the_penalty_check_catches_a_reversed_prior():
    with pytest.raises(AssertionError, match="higher prior"):
        testing.check_penalty(Reversed())


@pytest.mark.parametrize("hierarchy", [False, True])
def test_priors_take_twice_their_log_off_a_terms_cost(hierarchy):
    testing.check_penalty(Weighed())
    priors, options = {"c4m3": 20, "c1m4": 0.5}, {"interactions": True, "hierarchy": hierarchy}
    host = gs.select(EXAMPLE, "sick", priors=priors, penalty="mbic", **options)
    plugin = gs.select(EXAMPLE, "sick", priors=priors, penalty=Weighed(), **options)
    assert (host.terms, host.criterion) == (plugin.terms, pytest.approx(plugin.criterion))
    plain, mean = gs.select(EXAMPLE, "sick", penalty="mbic", **options), 1 + 18.5 / host.space.mains
    change = host.with_terms(["c4m3"]).criterion - plain.with_terms(["c4m3"]).criterion
    assert change == pytest.approx(-2 * log(20 / mean))


@pytest.mark.parametrize("penalty", ["mbic", Weighed()])
def test_a_prior_brings_in_a_candidate_that_a_pass_would_not(penalty, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3000))
    y = x[:, 0] + rng.normal(size=400)
    x[:, 1:400] += 0.6 * x[:, :1]  # these lead every pass at the null model
    x[:, 2999] += (0.145 - np.corrcoef(x[:, 2999], y - x[:, 0])[0, 1]) * (y - x[:, 0])
    monkeypatch.setattr(working_set, "SMALL", 0)
    monkeypatch.setattr(working_set, "KEEP", 4)
    assert names(gs.select(x, y, penalty=penalty)) == ["x0"]
    assert names(gs.select(x, y, penalty=penalty, priors={"x2999": 3000})) == ["x0", "x2999"]


def test_of_identical_columns_the_favoured_one_is_the_candidate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 3))
    x[:, 2] = x[:, 0]
    assert names(gs.select(x, x[:, 0] + rng.normal(size=100), priors={"x2": 5})) == ["x2"]


def test_priors_on_the_command_line_and_their_mistakes(tmp_path, capsys):
    (file := tmp_path / "p.csv").write_text("marker,weight\nc4m3,20\nc1m4,0.5\n")
    expected = str(gs.select(EXAMPLE, "sick", priors={"c4m3": 20, "c1m4": 0.5}))
    for priors in ([str(file)], ["c4m3=20", "c1m4=0.5"]):
        assert main(["select", str(EXAMPLE), "--trait", "sick", "--priors", *priors]) == 0
        assert capsys.readouterr().out.strip() == expected
    command = ["select", str(EXAMPLE), "--trait", "sick", "--priors", str(file)]
    assert main([*command, "--output", str(file)]) == 2
    for text, message in (
        ("c4m3,20\nc1m4,0.5\n", "under a header"),
        ("marker,weight\nc4m3,20\nc4m3,2\n", "two priors"),
        ("marker,weight\nc4m3,\nc1m4,2\n", "must be a positive number"),
    ):
        file.write_text(text)
        assert main(command) == 2
        assert message in capsys.readouterr().err
    for priors, message in (
        ({"c4m": 2}, "Did you mean"),
        ({"c4m3": 0}, "positive"),
        ([1], "mapping"),
    ):
        with pytest.raises(gs.InputError, match=message):
            gs.select(EXAMPLE, "sick", priors=priors)


def test_heavy_and_light_pairs_are_counted_as_in_r_qtl():
    def cost(*terms):
        model = [Candidate(tuple(term), 1, (None,) * len(term)) for term in terms]
        return HeavyLight(main=100, heavy=10, light=1).cost_of(model, Space(200, 33, 528))

    lod = 2 * log(10)
    assert cost("a", "b", "ab") == pytest.approx(201 * lod)
    assert cost("a", "b", "c", "ab", "bc") == pytest.approx(311 * lod)
    assert cost("a", "b", "c", "d", "ab", "cd") == pytest.approx(402 * lod)
    assert cost("a", "b", "c", "d", "ab", "cd", "bc") == pytest.approx(421 * lod)
    assert cost("a", "ab") == pytest.approx(110 * lod)


def test_a_light_pair_is_found_where_mbic_misses_it_and_noise_stays_out(monkeypatch):
    mains = {"1@20": 1.0, "2@60": 1.0}
    found = {}
    for size in (0.0, 1.1):
        design = gs.simulate.Backcross(family="gaussian", effects=mains | {"1@20:2@60": size})
        runs = [
            gs.compare(
                design.draw(s).data, "y", interactions=True, penalties=["mbic", "heavy_light"]
            )
            for s in range(60)
        ]
        found[size] = np.mean([[any(":" in n for n in names(x)) for x in r] for r in runs], axis=0)
    assert found[0.0][1] <= 0.15
    assert found[1.1][1] > found[1.1][0] + 0.25
    options = {"interactions": True, "penalty": "heavy_light"}
    for seed in range(4):
        data = design.draw(seed).data
        slow = gs.select(data, "y", search=problems.Unlisted(Deep()), **options)
        assert gs.select(data, "y", **options).terms == slow.terms
    # Among many pairs, a light one counts though no pass would keep it.
    snps = gs.simulate.SNPs(
        n=500, p=400, family="gaussian", standardised=True, linkage=0.0,
        effects={"x5": 0.5, "x300": 0.5, "x5:x300": 0.13},
    )  # fmt: skip
    panels, answers = [snps.draw(seed).data for seed in range(4)], []
    for keep in (10**6, 4):
        monkeypatch.setattr(working_set, "KEEP", keep)
        monkeypatch.setattr(working_set, "SMALL", 500 * keep)
        answers.append([names(gs.select(panel, "y", **options)) for panel in panels])
    assert answers[0] == answers[1]
    assert any("x5:x300" in each for each in answers[1])


def test_a_term_penalty_has_a_cost_for_plain_counts():
    space = Space(200, 33, 528)
    for mains, pairs in combinations(range(3), 2):
        size = Size(mains, pairs, mains + pairs + 2)
        mbic = registry().find("penalty", "mbic")().cost(size, space)
        assert Weighed().cost(size, space) == pytest.approx(mbic)
