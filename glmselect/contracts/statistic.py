"""Statistic: how much a model gains over the base model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol, cast

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.component import Component
from glmselect.contracts.family import Family
from glmselect.numerics.irls import Design, Regression


@dataclass(eq=False)
class Fits:
    """A batch of fitted models. Smaller models are padded with zeros."""

    regression: Regression
    #: Twice the log-likelihood that each model gains over the base model, at a scale of 1.
    drop: Floats
    #: Models x coefficients, those of the base columns first.
    coef: Floats
    design: Design
    indices: Ints
    #: If the rows are whitened, from places in the design to those columns as they were before.
    plain_columns: Callable[[Ints], Floats] | None = None

    @cached_property
    def columns(self) -> Floats:
        """Models x columns x rows: what each model adds to the base."""
        columns = self.design.columns(self.indices)
        columns[self.indices < 0] = 0.0
        return columns

    @cached_property
    def eta(self) -> Floats:
        """Models x rows: the linear predictors."""
        return self.regression.predictors(
            self.design, self.indices, np.ascontiguousarray(self.coef)
        )


class Measure(NamedTuple):
    """A statistic, ready for one data set."""

    #: The statistic as an increasing function of the drop in deviance, for arrays of any shape.
    from_drop: Callable[[Floats], Floats]
    #: The statistic of each fitted model, if it needs more than the drop. Moves are shortlisted
    #: by `from_drop`, so that should be close to this, and not below it.
    from_fits: Callable[[Fits], Floats] | None = None

    def of(self, fits: Fits) -> Floats:
        return self.from_fits(fits) if self.from_fits else self.from_drop(fits.drop)

    def over(self, divisor: float) -> "Measure":
        """The same statistic, divided by this."""
        if divisor == 1:
            return self
        from_fits = (lambda fits: self.of(fits) / divisor) if self.from_fits else None
        return Measure(lambda drop: self.from_drop(drop) / divisor, from_fits)


class Noise(NamedTuple):
    """What a statistic takes the response's noise to be."""

    family: Family
    #: If the rows' variances differ, what multiplies each one's weight.
    precisions: Floats | None = None
    notes: tuple[str, ...] = ()
    #: Whether the plain family would do almost as well. Among relatives it is then kept.
    is_slight: bool = False


class Models(Protocol):
    """The models of one regression."""

    @property
    def regression(self) -> Regression: ...

    @property
    def count(self) -> int:
        """The number of candidate terms."""

    @property
    def observations(self) -> int:
        """The number of rows or, where the response is only repeated within groups, of those."""

    @property
    def groups(self) -> Ints | None:
        """If rows come in groups, such as one patient's visits, each row's finest one, from 0."""

    def some_columns(self, most: int) -> Floats:
        """Up to so many of the candidates' columns, evenly spread among those at hand."""

    def most_correlated(self, values: Floats) -> tuple[str, Floats]:
        """The name and centred column of the main effect that these centred values follow most."""

    def greedy(self) -> Iterator[Fits]:
        """Ever larger models, each adding the term whose score test most exceeds chance."""


@dataclass(frozen=True)
class Statistic(Component, ABC):
    """A statistic names the regression to fit, and turns its fits into numbers."""

    kind = "statistic"
    #: Its regression allows for sex and relatives wherever they matter. Only a statistic that must
    #: equal a textbook's formula sets this to False, and `structure=True` still overrules that.
    allows_for_structure: ClassVar[bool] = True

    def noise(self, models: Models) -> Noise:
        """The noise under which to test, estimate and predict: by default, that of `models`."""
        return Noise(cast(Family, models.regression.family))

    def regression(self, data: Regression) -> Regression:
        """The regression whose fits this statistic judges: by default, the data's own."""
        return data

    @abstractmethod
    def measure(self, models: Models) -> Measure:
        """How to judge the models of that regression. The base model must get 0."""

    def of_wide_term(self, statistic: Floats, df: Floats, data: Regression) -> Floats:
        """A scan's statistics, made ready for the chi-square with each term's `df`."""
        return statistic
