"""Searches that weigh their models, and what the objective offers them."""

from dataclasses import dataclass
from math import exp

import numpy as np
import pytest

import glmselect as gs
from glmselect import testing
from glmselect.plugin import (
    Search,
    Weighted,
)
from samples import EXAMPLE


@dataclass(frozen=True)
class Gibbs(Search):
    """Redraws one term at a time."""

    name = "gibbs"

    def explore(self, objective):
        rng, terms, model = objective.random(), objective.candidates(), ()
        for term in rng.choice(terms, 6000).tolist():
            other = tuple(sorted({*model} ^ {term}))
            if objective.allows(other):
                change = objective.criterion(other) - objective.criterion(model)
                model = other if rng.random() < 1 / (1 + exp(min(change / 2, 50))) else model
            yield Weighted(model, 1)


def test_a_samplers_weights_give_the_probabilities():
    testing.check_search(Gibbs(), posterior=True)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 5)) + rng.normal(size=(100, 1))
    y = 0.3 * x[:, 0] + 0.2 * x[:, 1] + rng.normal(size=100)
    exact = gs.select(x, y, search="exhaustive")
    drawn, again, other = (gs.select(x, y, search=Gibbs(), seed=seed) for seed in (0, 0, 1))
    assert drawn.terms == exact.terms
    assert dict(drawn.inclusion.rows()) == pytest.approx(dict(exact.inclusion.rows()), abs=0.06)
    assert drawn.inclusion.equals(again.inclusion)
    assert not drawn.inclusion.equals(other.inclusion)
    assert drawn.trace.height < 10


def test_estimated_additions_are_exact_for_least_squares():
    objective = gs.select(EXAMPLE, "weight", statistic="lrt").report.objective
    terms, expected = objective.estimate_additions((3,))
    assert 3 not in terms
    assert expected == pytest.approx(objective.criteria([tuple(sorted((3, t))) for t in terms]))
