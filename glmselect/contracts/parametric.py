"""A family with parameters of its own, such as a shape, which are estimated in every model."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.family import Family
from glmselect.numerics import nuisance
from glmselect.numerics.likelihood import Expansion, RowTerms
from glmselect.numerics.nuisance import Derivatives, Maximum


class Parameter(NamedTuple):
    """A parameter, on a scale where 0.0001 is a small change: a log or a logit usually serves."""

    name: str
    #: A first guess: one number, or one for each model.
    start: float | Floats
    low: float = -np.inf
    high: float = np.inf
    #: Whether a limit is an ordinary value for it, of which users need not be told.
    may_rest: bool = False


@dataclass(frozen=True)
class ParametricFamily(Family):
    """The host finds the parameters' best values in each model, and errors allow for them."""

    rowwise = False
    #: Whether the parameters' estimates are uncorrelated with the coefficients'. Errors then come
    #: from Fisher's weights, as in any GLM, and the parameters get no rows in a fit's table.
    orthogonal: ClassVar[bool] = False
    #: The response and prior weights that are being fitted, once `for_data` has been called.
    data: ClassVar[tuple[Floats, Floats] | None] = None

    @abstractmethod
    def own_parameters(self, y: Floats, eta: Floats) -> Sequence[Parameter]:
        """The parameters to estimate. `eta` is models x rows, in case it helps the first guess."""

    @abstractmethod
    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        """Each row's log-likelihood, its derivative in eta, and its Fisher weight.

        `parameters` unpacks into a column for each parameter, which broadcasts against `eta`. The
        log-likelihood must hold every term that depends on them or on eta.
        """

    def predict(self, eta: Floats, parameters: Floats) -> Floats:
        """The mean of the response, if it depends on the parameters as well as on eta."""
        return self.mean(eta)

    def report(self, parameters: dict[str, float]) -> dict[str, float]:
        """The parameters as users should see them, such as a shape in place of its log."""
        return parameters

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        """By default, central differences within `limits`. Formulas are several times faster."""

        def evaluate(eta: Floats, values: Floats) -> RowTerms:
            return self.evaluate_at(y, eta, as_columns(values))

        values = parameters[..., 0].T
        return nuisance.differentiate(evaluate, eta, values, limits, self.weights_of(y))

    def for_data(self, y: Floats, weights: Floats) -> Self:
        bound = replace(self)
        object.__setattr__(bound, "data", (y, weights))
        return bound

    def weights_of(self, y: Floats) -> Floats:
        """The prior weights of the rows that are being fitted."""
        return np.ones(len(y)) if self.data is None else self.data[1]

    def maximise(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Maximum:
        """The best parameters at each row of `eta`."""
        own = self.own_parameters(y, eta)
        start = np.empty((len(eta), len(own)))
        for column, parameter in zip(start.T, own):
            column[:] = np.ravel(parameter.start)
        if warm_start is not None:
            start = np.where(np.isfinite(warm_start), warm_start, start)
        limits = limits_of(own)

        def derivatives(eta: Floats, values: Floats) -> Derivatives:
            return self.derivatives(y, eta, as_columns(values), limits)

        with np.errstate(all="ignore"):
            return nuisance.maximise(derivatives, eta, start, limits, self.weights_of(y))

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        return self.maximise(y, eta, warm_start).expansion(self.weights_of(y))

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        if self.rowwise:  # its options have fixed every parameter
            return self.evaluate_at(y, eta, np.empty((0, len(eta), 1)))
        return self.expand(y, eta)[:3]

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        """Twice what each row would gain from an eta of its own, at the fit's parameters."""
        own: Floats = np.empty((0, 1, 1))
        eta = eta[None]
        if self.coupled:
            own = as_columns(self.maximise(y, eta).values)
        fitted, score, weight = self.evaluate_at(y, eta, own)
        best, steps = fitted, np.full(eta.shape, weight.mean() ** -0.5)
        with np.errstate(all="ignore"):
            for _ in range(100):  # each row walks uphill, and halves a step that overshoots
                trial = eta + np.sign(score) * steps
                loglik, slope, _ = self.evaluate_at(y, trial, own)
                better = loglik > best
                eta, score = np.where(better, trial, eta), np.where(better, slope, score)
                best, steps = np.where(better, loglik, best), np.where(better, 1.2, 0.5) * steps
        return 2 * (best - fitted)[0]

    def parameters(self, y: Floats, eta: Floats) -> dict[str, float]:
        if self.rowwise:
            return {}
        names = [each.name for each in self.own_parameters(y, eta[None])]
        return self.report(dict(zip(names, self.maximise(y, eta[None]).values[0].tolist())))


def limits_of(own: Sequence[Parameter]) -> Floats:
    """A row of lower limits, and a row of upper ones."""
    return np.array([[each.low for each in own], [each.high for each in own]])


def as_columns(values: Floats) -> Floats:
    """Models x parameters, in the form that `evaluate_at` takes."""
    return values.T[:, :, None]
