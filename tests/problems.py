"""Seeded random problems, and an objective that fits every candidate instead of shortlisting."""

from dataclasses import dataclass

import numpy as np

import glmselect as gs
from glmselect.plugin import TIE, Search


def random_problem(seed):
    """Arguments of `select`: correlated, rare, separated and factor columns all occur."""
    rng = np.random.default_rng([11, seed])
    n, pairs = int(rng.choice([60, 120, 300])), bool(rng.random() < 0.5)
    p, rho = int(rng.integers(6, 13) if pairs else rng.integers(10, 60)), rng.choice([0, 0.6, 0.95])
    x = rng.standard_normal((n, p))
    for j in range(1, p):
        x[:, j] = rho * x[:, j - 1] + np.sqrt(1 - rho**2) * x[:, j]
    if rng.random() < 0.5:
        x = (x > rng.uniform(0, 1.5, p)).astype(float)
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 0.2)
    eta = (
        z[:, rng.choice(p, 3, replace=False)] @ rng.normal(0, 1, 3)
        + pairs * 0.6 * z[:, 0] * z[:, -1]
    )
    family = str(rng.choice(["bernoulli", "bernoulli", "poisson", "gaussian"]))
    if family == "bernoulli":  # the larger scale often separates the classes
        y = rng.logistic(size=n) < rng.choice([0.7, 1.5, 4]) * eta - rng.uniform(0, 1.5)
    elif family == "poisson":
        y = rng.poisson(np.exp(np.clip(0.5 * eta, -4, 3)))
    else:
        y = eta + rng.standard_normal(n)
    table = {f"x{j}": x[:, j] for j in range(p)}
    if rng.random() < 0.25:
        table["group"] = np.array(list("abc"))[
            np.digitize(z[:, 1] + rng.standard_normal(n), [-0.5, 0.5])
        ]
    options = {
        "family": family,
        "interactions": pairs,
        "statistic": str(rng.choice(["lrt", "lrt", "robust", "score", "llr"])),
        "penalty": str(rng.choice(["bic", "mbic"])),
        "max_terms": 8,
    }
    return table, y, options, str(rng.choice(["forward", "stepwise", "deep"]))


class FitEverything:
    def __init__(self, objective):
        self.objective = objective

    def __getattr__(self, name):
        return getattr(self.objective, name)

    def _best(self, rests, model):
        terms = [term for term in self.candidates() if term not in model]
        models = [tuple(sorted((*rest, term))) for rest in rests for term in terms]
        models = [other for other in models if self.allows(other)]
        return min(zip(self.criteria(models, model), models), default=(np.inf, None))

    def best_addition(self, model):
        return self._best([model], model)[1]

    def best_swap(self, model):
        value, best = self._best([model[:i] + model[i + 1 :] for i in range(len(model))], model)
        return best if value < self.criterion(model) - TIE else None


@dataclass(frozen=True)
class Unlisted(Search):
    """Another search, run without shortlists."""

    search: object

    def explore(self, objective):
        return self.search.explore(FitEverything(objective))


def agrees(seed):
    """Whether shortlisting changes nothing. Under complete separation many models tie."""
    from glmselect.host.registry import registry

    table, y, options, search = random_problem(seed)
    quick = gs.select(table, y, **options, search=search)
    slow = gs.select(table, y, **options, search=Unlisted(registry().resolve(Search, search)))
    return quick.terms == slow.terms or abs(quick.criterion - slow.criterion) < 1e-3


def names(result):
    return [str(term) for term in result.terms]
