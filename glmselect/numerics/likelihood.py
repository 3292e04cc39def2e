"""A likelihood as the arithmetic sees it: a function of the linear predictor, eta.

In an ordinary regression the information about eta is a weight for each row. In a *coupled*
likelihood one row's eta affects the others' scores, through a shared parameter or a risk set, and
the information is a full matrix. It is never formed: it is only multiplied by columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from glmselect.arrays import Floats, Ints

#: Each row's log-likelihood, its derivative in eta, and its weight.
RowTerms = tuple[Floats, Floats, Floats]
#: The step of a central difference, at which truncation and rounding both leave eight digits.
STEP = 1e-4


class Expansion(NamedTuple):
    """A batch of models' likelihoods to second order. Arrays are models x rows."""

    loglik: Floats
    score: Floats
    weight: Floats
    #: From models x columns x rows, to how fast each row's score falls as eta moves along each.
    information: Callable[[Floats], Floats]
    #: Models x anything, which comes back as `warm_start` when eta has moved a little.
    warm_start: Floats | None = None
    #: Minus each row's second derivative, if that differs from its weight and is known.
    curvature: Floats | None = None


class Likelihood(Protocol):
    """What the arithmetic needs of a family."""

    @property
    def quadratic(self) -> bool: ...

    @property
    def rowwise(self) -> bool: ...

    @property
    def coupled(self) -> bool: ...

    @property
    def has_intercept(self) -> bool: ...

    def start(self, y: Floats, weights: Floats) -> float: ...

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms: ...

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion: ...


def eta_steps(weight: Floats) -> Floats:
    """For each model, a step in eta that is small beside the noise of one row."""
    return STEP / np.sqrt(np.maximum(weight.mean(axis=-1, keepdims=True), 1e-4))


def expand_numerically(evaluate: Callable[[Floats], RowTerms], eta: Floats) -> Expansion:
    """The expansion of any likelihood, from differences of its score."""
    loglik, score, weight = evaluate(eta)

    def information(columns: Floats) -> Floats:
        sizes = np.maximum(np.abs(columns).max(axis=2, keepdims=True), 1e-30)
        steps = eta_steps(weight)[:, None] / sizes
        below, above = (
            evaluate((eta[:, None] + sign * steps * columns).reshape(-1, eta.shape[1]))[1]
            for sign in (-1, 1)
        )
        return (below - above).reshape(columns.shape) / (2 * steps)

    return Expansion(loglik, score, weight, information)


@dataclass(frozen=True, eq=False)
class OnRows:
    """A coupled likelihood of some of the rows, as in a fold. The others count for nothing."""

    likelihood: Likelihood
    rows: Ints
    y: Floats
    quadratic = False
    rowwise = False
    coupled = True

    @property
    def has_intercept(self) -> bool:
        return self.likelihood.has_intercept

    def start(self, y: Floats, weights: Floats) -> float:
        return self.likelihood.start(self.y, weights[self.rows])

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        return self.expand(y, eta)[:3]

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        inner = self.likelihood.expand(self.y, eta.take(self.rows, axis=-1), warm_start)

        def on_all_rows(values: Floats) -> Floats:
            result = np.zeros((*values.shape[:-1], len(y)), values.dtype)
            result[..., self.rows] = values
            return result

        def information(columns: Floats) -> Floats:
            return on_all_rows(inner.information(columns.take(self.rows, axis=-1)))

        loglik, score, weight = map(on_all_rows, inner[:3])
        curvature = None if inner.curvature is None else on_all_rows(inner.curvature)
        return Expansion(loglik, score, weight, information, inner.warm_start, curvature)
