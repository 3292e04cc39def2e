"""What it takes to predict from a model, without its training data."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from glmselect.arrays import Floats
from glmselect.data.dataset import Dataset
from glmselect.data.values import as_numbers
from glmselect.errors import InputError
from glmselect.models.estimation import Estimation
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
    #: The family's own parameters, on its own scale.
    parameters: tuple[float, ...] = ()
    #: The columns of the row to which predictions are relative, if they are.
    centres: tuple[float, ...] = ()

    @classmethod
    def of(cls, estimation: Estimation, design: ModelDesign) -> "Predictor":
        return cls(
            estimation.outcome.response,
            design,
            estimation.outcome.offset_name,
            len(estimation.coef) > len(estimation.columns),
            tuple(estimation.own.values.tolist()),
            tuple(estimation.centres.tolist()),
        )

    @property
    def names(self) -> list[str]:
        return ["Intercept", *self.design.names] if self.intercept else self.design.names

    def evaluate(self, data: Dataset, offset: Any = None) -> tuple[Floats, Floats]:
        """The columns, intercept first, and the whole offset."""
        columns, own = self.design.evaluate(data)
        if self.intercept:
            columns = np.vstack([np.ones(data.n_rows), columns])
        if self.centres:
            columns = columns - np.array(self.centres)[:, None]
        return columns, self._offsets(data, offset) + own

    def mean(self, eta: Floats) -> Floats:
        return self.response.mean(eta, np.array(self.parameters))

    def parameter_slopes(self, eta: Floats) -> Floats:
        """Parameters x rows: the change of eta that moves the mean as far as a unit of each."""
        values, step, mean = np.array(self.parameters), 1e-6, self.response.mean
        per_eta = mean(eta + step, values) - mean(eta - step, values)
        moves = step * np.eye(len(values))
        changes = np.array([mean(eta, values + move) - mean(eta, values - move) for move in moves])
        with np.errstate(all="ignore"):
            return np.nan_to_num(changes / per_eta, posinf=0.0, neginf=0.0)

    def _offsets(self, data: Dataset, offset: Any) -> Floats:
        if offset is None and self.offset == "":
            raise InputError(
                "The model has an offset that was given as a vector. Pass `offset` here too."
            )
        offset = self.offset if offset is None else offset
        if offset is None or isinstance(offset, int | float):
            return np.full(data.n_rows, offset or 0.0)
        return as_numbers(data.vector(offset, "offset"))
