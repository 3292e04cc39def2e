"""Proportional odds: the logit of P(level <= k) is threshold k less eta."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmselect.plugin import (
    Derivatives,
    Family,
    Flags,
    Floats,
    Ints,
    Parameter,
    ParametricFamily,
    RowTerms,
    option,
)
from glmselect_builtin.families.exponential import Bernoulli


@dataclass(frozen=True)
class Ordinal(ParametricFamily):
    """Ordered levels, by proportional odds. A positive effect favours the higher levels."""

    name = "ordinal"
    support = "ordered levels"
    ordered = True
    has_intercept = False

    n_levels: int = option(4, "In simulation, the number of levels", above=1)

    def link(self, mean: Floats) -> Floats:
        return Bernoulli().link(mean)

    def mean(self, eta: Floats) -> Floats:
        return Bernoulli().mean(eta)

    def accepts(self, y: Floats) -> Flags:
        return (y >= 0) & (y == np.floor(y))

    @cached_property
    def _seen(self) -> Floats | None:
        return None if self.data is None else np.unique(self.data[0])

    def _places(self, y: Floats) -> Ints:
        """Each row's level. One that the fitted rows lack, as a fold's may, joins its neighbour."""
        if self._seen is None:
            return y.astype(np.int64)
        return np.minimum(np.searchsorted(self._seen, y), len(self._seen) - 1)

    def own_parameters(self, y: Floats, eta: Floats) -> list[Parameter]:
        weights = self.weights_of(y) / self.weights_of(y).sum()
        below = np.cumsum(np.bincount(self._places(y), weights), dtype=float)[:-1]
        centre = eta @ weights
        # The logistic's variance is pi^2 / 3, to which eta adds its own.
        stretch = np.sqrt(1 + np.square(eta - centre[:, None]) @ weights * 3 / np.pi**2)
        return [
            Parameter(f"{level}|{level + 1}", centre + stretch * logit)
            for level, logit in enumerate(self.link(below))
        ]

    def _tails(
        self, places: Ints, eta: Floats, parameters: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The chances of a lower level and of a higher one, and each level's width in logits."""
        edge = np.full((parameters.shape[1], 1), np.inf)
        thresholds = np.hstack([-edge, *parameters, edge])
        lower = 1 / (1 + np.exp(eta - thresholds.take(places, axis=1)))
        higher = 1 / (1 + np.exp(thresholds.take(places + 1, axis=1) - eta))
        return lower, higher, np.diff(thresholds, axis=1)

    def _terms(self, places: Ints, lower: Floats, higher: Floats, widths: Floats) -> RowTerms:
        # As a product, the chance of the level itself keeps its digits where the level is narrow.
        chance = (1 - lower) * (1 - higher) * -np.expm1(-widths).take(places, axis=1)
        return np.log(chance), lower - higher, lower * (1 - lower) + higher * (1 - higher)

    def evaluate_at(self, y: Floats, eta: Floats, parameters: Floats) -> RowTerms:
        places = self._places(y)
        return self._terms(places, *self._tails(places, eta, parameters))

    def derivatives(
        self, y: Floats, eta: Floats, parameters: Floats, limits: Floats
    ) -> Derivatives:
        places, count = self._places(y), len(parameters)
        lower, higher, widths = self._tails(places, eta, parameters)
        loglik, score, weight = self._terms(places, lower, higher, widths)
        members = places == np.arange(count + 1)[:, None]  # levels x rows
        sums = (members * self.weights_of(y)).T
        # Each threshold is the top of one level and the bottom of the next.
        at_top, at_bottom = higher * (1 - higher), lower * (1 - lower)
        odds = 1 / np.expm1(widths)
        push, stiffness = sums.sum(axis=0) * odds, sums.sum(axis=0) * odds * (1 + odds)
        information, each = np.zeros((len(eta), count, count)), np.arange(count)
        information[:, each, each] = (at_top @ sums + stiffness)[:, :-1]
        information[:, each, each] += (at_bottom @ sums + stiffness)[:, 1:]
        information[:, each[1:], each[:-1]] = -stiffness[:, 1:-1]
        information[:, each[:-1], each[1:]] = -stiffness[:, 1:-1]
        return Derivatives(
            loglik,
            score,
            weight,
            curvature=weight.copy(),
            cross=-(at_top[:, None] * members[:-1] + at_bottom[:, None] * members[1:]),
            gradient=(higher @ sums + push)[:, :-1] - (lower @ sums + push)[:, 1:],
            information=information,
        )

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        return Family.deviances(self, y, eta)  # from a fit that is certain of each level

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        """Levels 0, 1, ..., which are equally common where eta is 0."""
        thresholds = self.link(np.arange(1, self.n_levels) / self.n_levels)
        return np.searchsorted(thresholds, rng.logistic(self.link(mean))).astype(float)
