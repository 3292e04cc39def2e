"""What it takes to predict from a model, without its training data."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from glmselect.arrays import Floats
from glmselect.data.dataset import Dataset
from glmselect.data.values import as_numbers
from glmselect.errors import InputError
from glmselect.models.response import Response


class ModelDesign(Protocol):
    """How a data set becomes a model's columns."""

    @property
    def names(self) -> list[str]: ...

    @property
    def variables(self) -> list[str]: ...

    def evaluate(self, data: Dataset) -> tuple[Floats, Floats | float]:
        """Columns x rows, and any offset that the design itself holds."""


@dataclass(frozen=True)
class Predictor:
    response: Response
    design: ModelDesign
    #: The offset's column, "" if it was given as a vector, or None if there is no offset.
    offset: str | None
    intercept: bool = True

    @property
    def names(self) -> list[str]:
        return ["Intercept"] * self.intercept + self.design.names

    def evaluate(self, data: Dataset, offset: Any = None) -> tuple[Floats, Floats]:
        """The columns, intercept first, and the whole offset."""
        columns, own = self.design.evaluate(data)
        columns = np.vstack([np.ones(data.n_rows), columns]) if self.intercept else columns
        return columns, self._offsets(data, offset) + own

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(invalid="ignore", over="ignore"):
            return self.response.family.mean(eta)

    def _offsets(self, data: Dataset, offset: Any) -> Floats:
        if offset is None and self.offset == "":
            raise InputError(
                "The model has an offset that was given as a vector. Pass `offset` here too."
            )
        offset = self.offset if offset is None else offset
        if offset is None or isinstance(offset, int | float):
            return np.full(data.n_rows, offset or 0.0)
        return as_numbers(data.vector(offset, "offset"))
