"""Relatives and sex are allowed for in every verb, whoever wrote the statistic."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest

import glmselect as gs
from glmselect.plugin import (
    Measure,
    Statistic,
)
from problems import names
from test_genome import families


@dataclass(frozen=True)
class Plain(Statistic):
    """The likelihood ratio, by an author who has not heard of relatives."""

    name = "plain"

    def measure(self, models):
        data = models.regression
        return Measure(lambda d: data.family.likelihood_ratio(d, data.base_fit.loglik, len(data.y)))


@pytest.mark.parametrize("effect", [0.0, 1.2])
def test_the_mixed_model_holds_in_every_verb_that_tests(effect):
    rng = np.random.default_rng(0)
    x, family = families(rng, 80, 5, 1200)
    y = effect * x[:, 7] + rng.normal(size=80)[family] + 0.7 * rng.normal(size=400)
    truth = ["x7"] if effect else []
    assert len(gs.select(x, y, statistic=Plain(), structure=False).terms) > 3
    assert names(gs.select(x, y, statistic=Plain())) == truth
    assert names(gs.select(x, y, penalty="permutation(permutations=100)")) == truth
    assert names(gs.shrink(x, y, penalty="mbic", min_ratio=0.2)) == truth
    tests = gs.infer(x, y).table
    assert tests.filter(pl.col("p_adjusted") < 0.05)["term"].to_list() == truth
    assert (gs.scan(x, y).table["p_adjusted"][7] < 0.05) == bool(effect)
    # A scan is marginal, so markers that resemble the locus are null only beside it.
    assert gs.scan(x, y, covariates=truth).table["p_adjusted"].min() > 0.05
    time = np.exp(-y)
    assert names(gs.select(x, time, status=time < 4)) == truth
    selection = gs.select(x, np.digitize(y, np.quantile(y, [0.3, 0.6])), family="ordinal")
    assert names(selection) == truth
    assert selection.fit.converged


def test_a_third_partys_statistic_allows_for_sex():
    rng, male = np.random.default_rng(0), np.arange(600) % 2
    x = rng.binomial(2 - male[:, None], 0.5, (600, 4))
    traits = {"y": 2.0 * male + rng.normal(size=600), "sex": male}
    data = gs.Dataset.from_arrays(x, traits=traits, chromosomes=[*"XXXX"], positions=range(4))
    assert gs.select(data, "y", statistic="lrt").terms
    assert not gs.select(data, "y", statistic=Plain()).terms
    assert gs.infer(data, "y").table["p_adjusted"].min() > 0.05
