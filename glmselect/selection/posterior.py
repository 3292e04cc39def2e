"""How probable the models around the answer are.

A model is weighed by exp(-criterion / 2), unless the search gave weights of its own.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.selection.objective import Objective
from glmselect.selection.selector import Run
from glmselect.terms import Model, without

#: Models whose criterion is this far behind the best hold too little weight to be sought.
MARGIN = 12.0


class Posterior(NamedTuple):
    """Models, the most probable first, and their probabilities."""

    models: list[Model]
    weights: Floats

    @classmethod
    def of(cls, models: list[Model], weights: Floats) -> "Posterior":
        order = np.argsort(-weights, kind="stable")
        return cls([models[place] for place in order.tolist()], weights[order] / weights.sum())

    @classmethod
    def by_criteria(cls, models: list[Model], criteria: list[float]) -> "Posterior":
        return cls.of(models, np.exp((min(criteria) - np.array(criteria)) / 2))

    def inclusion(self) -> dict[int, float]:
        """Each term's probability of being in the model."""
        totals: dict[int, float] = defaultdict(float)
        for model, weight in zip(self.models, self.weights.tolist()):
            for term in model:
                totals[term] = min(totals[term] + weight, 1.0)
        return totals


def posterior_of(run: Run) -> Posterior:
    """Over the search's weighted models, or else all that were fitted and the answer's rivals."""
    if run.weights:
        return Posterior.of(list(run.weights), np.array(list(run.weights.values())))
    objective = run.objective
    for term in objective.removable(run.model):
        rivals(objective, without(run.model, term))
    cut = min(objective.visited.values()) + 2.5 * MARGIN
    close = [model for model, value in objective.visited.items() if value < cut]
    models = list(filter(objective.allows, dict.fromkeys([*close, run.model]))) or [run.model]
    return Posterior.by_criteria(models, objective.criteria(models))


def further_locus_odds(rest: Model) -> float:
    """The penalty's prior was set before any locus was known. A trait that has shown several is
    likely to have another, so each two terms add the first odds once more.
    """
    return 1 + len(rest) / 2


def rivals(objective: Objective, rest: Model) -> tuple[Ints, Floats]:
    """The terms that could join `rest`, with their probabilities. The remainder is for none."""
    alone = objective.criterion(rest) + 2 * np.log(further_locus_odds(rest))
    models = objective.additions(rest, margin=MARGIN, below=alone + MARGIN / 2)
    given_rest = Posterior.by_criteria([rest, *models], [alone, *objective.criteria(models)])
    joined = np.array([model != rest for model in given_rest.models])
    terms = [max(set(model).difference(rest)) for model in given_rest.models if model != rest]
    return np.array(terms, np.int64), given_rest.weights[joined]
