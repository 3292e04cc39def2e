"""Terms of several columns, such as factors and their pairs."""

import numpy as np
import pytest

import glmselect as gs
import problems
from glmselect_builtin.searches import Deep
from problems import names


def factors(rng, n, count, levels):
    return {
        f"f{j}": np.char.add("l", rng.integers(levels, size=n).astype(str)) for j in range(count)
    }


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_deep_does_not_enumerate_wide_models(family):
    rng = np.random.default_rng(0)
    table = factors(rng, 1500, 4, 12)
    y = rng.poisson(np.exp(1.0 * (table["f0"] < "l4")))
    selection = gs.select(table, y, interactions=True, family=family)
    objective = selection.report.objective
    assert names(selection) == ["f0"]
    assert max(map(objective.width, objective.working_set.fitter._known)) < 200
    assert len(objective.visited) < 30


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_wide_blocks_are_shortlisted_and_swapped_like_narrow_ones(family):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        latent = rng.normal(size=(300, 1)) + rng.normal(size=(300, 25))
        cuts = [[0.0], [-1.0, 1.0], [-1.0, 0.0, 1.0]]
        table = {f"f{j}": np.digitize(latent[:, j], cuts[j % 3]).astype(str) for j in range(25)}
        y = latent[:, :3] @ [1.0, 1.0, -0.7] + rng.logistic(size=300)
        y = y > 0 if family == "bernoulli" else y
        options = {"penalty": "bic", "statistic": "lrt", "categorical": list(table)}
        quick = gs.select(table, y, **options)
        slow = gs.select(table, y, search=problems.Unlisted(Deep()), **options)
        assert quick.terms == slow.terms
        assert len(quick.report.objective.visited) < len(slow.report.objective.visited) / 4


def test_a_pass_gives_a_block_its_joint_score_test():
    data = gs.simulate.F2(effects={"1@20": 0.4}).draw(0).data
    quick, exact = (gs.scan(data, "y", statistic="score", exact=e).table for e in (False, True))
    assert quick["statistic"].to_numpy() == pytest.approx(exact["statistic"].to_numpy())
