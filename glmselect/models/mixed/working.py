"""The least-squares problem that matches a fit, in which the variances are estimated."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.genetics.kinship import Kinship
from glmselect.models.mixed.dependence import Shared
from glmselect.models.mixed.groups import Grouping
from glmselect.models.mixed.relatives import KINSHIP
from glmselect.numerics.covariance import Covariance, RandomEffect, covariance_of
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.reml import LinearMixedFit, reml
from glmselect.numerics.whitening import Averaging, Whitening

#: Variances whose next step would gain less deviance than this change no test noticeably.
FOR_TESTS = 0.05


def working_weights(data: Regression, state: State) -> Floats:
    """The weights of the least-squares problem in which rows are to be compared with each other.

    In a likelihood of ranks, a row's weight depends on its own response. An early event has next to
    none, and its huge residual would drown all likeness, so there the weights are made even.
    """
    if data.family.has_intercept:
        return np.maximum(state.weight, 1e-8 * state.weight.mean())
    return data.weights * (state.weight.sum() / data.weights.sum())


class Effects(NamedTuple):
    """The random effects of a model."""

    random: Sequence[RandomEffect]
    #: The groups within which the response never varies. Each is then one observation.
    units: Grouping | None = None
    #: A kinship that is too large to be among them.
    unheld: Kinship | None = None

    @classmethod
    def of(cls, groupings: Sequence[Grouping], data: Regression) -> "Effects":
        constant = [g for g in groupings if g.has_many_repeats and g.count > len(data.base) + 2]
        constant = [grouping for grouping in constant if grouping.is_constant(data.y)]
        units = min(constant, key=lambda grouping: grouping.count, default=None)
        if units is not None:  # a grouping within those has nothing left to explain
            numbers = units.labels.astype(float)
            groupings = [grouping for grouping in groupings if not grouping.is_constant(numbers)]
        return cls([grouping.effect for grouping in groupings], units)

    @property
    def has_kinship(self) -> bool:
        return bool(self.unheld) or any(effect.name == KINSHIP for effect in self.random)

    def and_then(self, more: Sequence[RandomEffect]) -> "Effects":
        return self._replace(random=[*self.random, *more])

    def with_relatives(self, shared: Shared) -> "Effects":
        relatives, effects = shared.relatives, self.and_then(shared.of_relatives)
        if relatives and relatives.markers and not relatives.is_held:
            return effects._replace(unheld=relatives.markers.kinship)
        return effects


class Working:
    """Rows are multiplied by the roots of their weights, so that their noise is even."""

    def __init__(self, data: Regression, state: State, effects: Effects) -> None:
        self.data, self.effects, weight = data, effects, working_weights(data, state)
        self.root, self.mean_weight = np.sqrt(weight), float(weight.mean())
        self.averaging = None if effects.units is None else Averaging(effects.units.labels)
        self.count = len(weight) if effects.units is None else effects.units.count
        #: The response and the base columns, before they are standardised.
        self.response, self.base = state.eta - data.offset + state.score / weight, data.base
        self.y = self.standardise(self.response)
        #: What a random effect is multiplied by in each row.
        self.loadings = self.standardise(np.ones(len(weight))) / np.sqrt(self.mean_weight)

    def standardise(self, rows: Floats) -> Floats:
        return self.averaging(rows * self.root) if self.averaging else rows * self.root

    def unstandardise(self, rows: Floats) -> Floats:
        return rows / (self.loadings * np.sqrt(self.mean_weight))

    def covariance(self, ratios: Floats | None = None) -> Covariance:
        scaled = [effect.scaled(self.loadings) for effect in self.effects.random]
        if ratios is None:
            ratios = np.full(len(scaled), 0.5 / max(len(scaled), 1))
        return covariance_of(scaled, ratios, len(self.y))

    def fit(
        self, start: Covariance, columns: Floats | None = None, tolerance: float = FOR_TESTS
    ) -> LinearMixedFit:
        """The variances beside the base columns and any more."""
        every = self.base if columns is None else np.vstack([self.base, columns])
        return reml(start, self.y, self.standardise(every), self.count, tolerance)

    def fit_without_effects(self, columns: Floats) -> LinearMixedFit:
        return self.fit(covariance_of([], np.empty(0), len(self.y)), columns)

    def whitening(self, fit: LinearMixedFit) -> Whitening:
        steps = fit.covariance.whitening_steps()
        averaging = (self.averaging,) if self.averaging else ()
        return Whitening(self.root / np.sqrt(fit.noise), (*averaging, *steps))

    def variances(self, ratios: dict[str, float], noise: float) -> dict[str, float]:
        """On the scale of the link."""
        unit = noise / self.mean_weight
        return {name: float(ratio * unit) for name, ratio in ratios.items()} | {"residual": unit}


def named_ratios(fit: LinearMixedFit) -> dict[str, float]:
    return {effect.name: ratio for effect, ratio in zip(fit.covariance.effects, fit.ratios)}
