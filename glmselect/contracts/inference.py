"""Inference: tests and intervals for coefficients."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from glmselect.arrays import Floats, Ints
from glmselect.contracts.component import Component

T = TypeVar("T")
R = TypeVar("R")


class Estimates(NamedTuple):
    """One value for each tested column, per standard deviation of that column. NaN if unknown."""

    estimate: Floats
    std_error: Floats
    statistic: Floats
    p_value: Floats
    conf_low: Floats
    conf_high: Floats
    #: Rows whose products are the estimates' covariances, up to each row's scale. Only the
    #: Westfall-Young adjustment needs them.
    influence: Floats | None = None


class Pilot(NamedTuple):
    """The weighted least-squares problem at a first fit: residuals = columns' errors + noise."""

    #: The strong terms on the lasso's path, refitted without shrinkage. The rest are 0.
    coef: Floats
    #: Columns x rows, times the root of each row's weight over the mean weight, and with the base
    #: columns projected out.
    columns: Floats
    #: Pearson's residuals, over the root of the mean weight.
    residuals: Floats
    #: Given rows z, the standard error of each z . residuals, and its degrees of freedom. It
    #: allows for dispersion, and for rows that are noisier than the rest.
    errors: Callable[[Floats], tuple[Floats, Floats]]
    #: How many independent rows the columns are worth. Replicates of a line add none.
    rows: float
    #: Given the tested columns' Wald statistics, how many times larger the likelihood makes them.
    sharpness: Callable[[Floats], Floats]


class Evidence(Protocol):
    """The data, and the fits that a method may start from."""

    @property
    def tested(self) -> Ints:
        """The columns to test."""

    @property
    def level(self) -> float:
        """The intervals' confidence."""

    def pilot(self) -> Pilot: ...

    def full_fit(self, profile: bool) -> Estimates:
        """Every column at once by maximum likelihood, as `fit` gives it."""

    def in_threads(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """`work` on each item, in order, with progress and cancelling."""


@dataclass(frozen=True)
class Inference(Component, ABC):
    """A way to test each variable given all the others."""

    kind = "inference"

    @abstractmethod
    def estimate(self, evidence: Evidence) -> Estimates:
        """The host puts these in the columns' own units, and adjusts the p-values."""
