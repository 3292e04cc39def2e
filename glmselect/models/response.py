"""What is modelled: the response's name, its family and its labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.contracts.family import Family
from glmselect.contracts.parametric import ParametricFamily, as_columns
from glmselect.data import values
from glmselect.host.registry import registry


@dataclass(frozen=True)
class Response:
    name: str
    family: Family
    #: The values as they stood in the data: the non-event and the event, or the levels in order.
    labels: tuple[Any, ...] = ()
    #: For a censored time, what marks an event, as in "status = 2".
    status: str = ""
    #: The family that was named or assumed, if a statistic has put another in its place.
    declared: Family | None = None

    @property
    def levels(self) -> tuple[str, ...]:
        return tuple(map(values.spell, self.labels))

    @property
    def is_binary(self) -> bool:
        return bool(self.labels) and not self.family.ordered

    @property
    def level_values(self) -> Floats:
        """What each ordered level counts as in a mean: its own number, or else 1, 2, 3, ..."""
        if any(isinstance(label, str) for label in self.labels):
            return np.arange(1.0, len(self.labels) + 1)
        return np.array(self.labels, float)

    @property
    def on_effects(self) -> str:
        return f"Effects are {self.family.scale_of_effects}."

    def as_declared(self) -> "Response":
        return replace(self, family=self.declared or self.family, declared=None)

    def encode(self, series: pl.Series) -> Floats:
        if self.levels:
            return values.level_numbers(series, self.levels)
        return values.as_numbers(series)

    def observed(self, y: Floats) -> Floats:
        """The coded response on the scale of `mean`. Of several columns, the first."""
        if self.family.ordered:
            return self.level_values[y.astype(int)]
        return y if y.ndim == 1 else y[:, 0]

    def events(self, y: Floats) -> Floats:
        """Whether each censored time ended in an event."""
        return y[:, self.family.columns.index("status")]

    def mean(self, eta: Floats, parameters: Floats) -> Floats:
        """The mean at each row's eta, given the family's own parameters."""
        with np.errstate(all="ignore"):
            if self.family.ordered:
                return self.probabilities(eta, parameters) @ self.level_values
            if isinstance(self.family, ParametricFamily):
                return self.family.predict(eta, parameters)
            return self.family.mean(eta)

    def probabilities(self, eta: Floats, parameters: Floats) -> Floats:
        """Rows x levels."""
        family = self.family
        if not (family.ordered and isinstance(family, ParametricFamily)):
            event = self.mean(eta, parameters)
            return np.column_stack([1 - event, event])
        own, count = as_columns(parameters[None]), len(self.labels)
        with np.errstate(all="ignore"):
            logs = [
                family.evaluate_at(np.full(len(eta), float(level)), eta[None], own)[0][0]
                for level in range(count)
            ]
        return np.exp(logs).T

    def __str__(self) -> str:
        if self.status:
            return f"{self.name} ({self.family}, event: {self.status})"
        if self.family.ordered:
            return f"{self.name} ({self.family}, {' < '.join(self.levels)})"
        if self.labels:
            return f"{self.name} ({self.family}, event = {self.levels[1]})"
        return f"{self.name} ({self.family.name if self.declared else self.family})"


def as_family(family: Any) -> Family:
    """A family from a name or an instance, or from a family of statsmodels."""
    if type(family).__module__.startswith("statsmodels."):
        return registry().find(Family.kind, registry().defaults["adapter"]).of(family)
    return registry().resolve(Family, family)


def default_family(role: str) -> Family:
    """The family for a "binary", "count", "continuous", "ordered" or such response."""
    return as_family(registry().defaults[role])
