"""Class labels from any model of a binary response, and how good they are."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints
from glmselect.errors import InputError, counted
from glmselect.host.loading import as_dataset
from glmselect.models.response import Response
from glmselect.numerics.ranking import area_under_curve, roc_curve
from glmselect.results.display import Result, Section


@dataclass(eq=False, repr=False)
class Assessment(Result):
    """Predicted probabilities against what happened."""

    levels: tuple[str, ...]
    observed: Floats
    probability: Floats
    threshold: float
    notes: tuple[str, ...] = field(default=())

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        cells = 2 * (self.probability > self.threshold) + self.observed.astype(int)
        return np.bincount(cells, minlength=4).reshape(2, 2)

    @property
    def confusion(self) -> pl.DataFrame:
        """The classification table: a row for each predicted class, a column for each observed."""
        columns = {f"observed {level}": self._counts[:, at] for at, level in enumerate(self.levels)}
        return pl.DataFrame({"predicted": self.levels, **columns})

    table = confusion

    @property
    def accuracy(self) -> float:
        return float(np.trace(self._counts) / self._counts.sum())

    def _recall(self, level: int) -> float:
        total = self._counts[:, level].sum()
        return float(self._counts[level, level] / total) if total else np.nan

    @property
    def sensitivity(self) -> float:
        return self._recall(1)

    @property
    def specificity(self) -> float:
        return self._recall(0)

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return area_under_curve(self.observed, self.probability)

    @property
    def brier(self) -> float:
        return float(np.mean((self.observed - self.probability) ** 2))

    @property
    def roc(self) -> pl.DataFrame:
        names = ("threshold", "false_positive_rate", "sensitivity")
        return pl.DataFrame(dict(zip(names, roc_curve(self.observed, self.probability))))

    def calibration(self, groups: int = 10) -> pl.DataFrame:
        """Mean prediction and observed rate, in groups of rising risk. Ties stay together."""
        edges = np.quantile(self.probability, np.linspace(0, 1, groups + 1)[1:-1])
        group = np.searchsorted(edges, self.probability)
        frame = pl.DataFrame(
            {"group": group, "predicted": self.probability, "observed": self.observed}
        )
        means = frame.group_by("group").agg(pl.len().alias("n"), pl.all().mean())
        return means.sort("group").drop("group")

    def sections(self) -> Iterator[Section]:
        rows = counted(len(self.observed), "row")
        yield f"{rows}, classed as {self.levels[1]} above {self.threshold:g}"
        yield self.confusion
        yield (
            f"Accuracy {self.accuracy:.3f}, sensitivity {self.sensitivity:.3f}, specificity "
            f"{self.specificity:.3f}, ROC area {self.auc:.3f}, Brier score {self.brier:.4f}"
        )
        yield "Calibration:"
        yield self.calibration()


class Predictive(Result):
    """A result that predicts. Further options of each method go to `predict`."""

    @property
    @abstractmethod
    def response(self) -> Response: ...

    @abstractmethod
    def linear_predictor(self, data: Any, *, offset: Any = None) -> tuple[Floats, Floats]:
        """Eta for each row of new data, and the family's own parameters that go with it."""

    def predict(self, data: Any, **options: Any) -> Floats:
        """The mean of the response for each row of new data, and NaN where a value is missing.

        For ordered levels it is the mean level, and for Cox's model the hazard relative to the
        average row. The options are `offset` and, for a path, `at`.
        """
        return self.response.mean(*self.linear_predictor(data, **options))

    def probabilities(self, data: Any, **options: Any) -> Floats:
        """Rows x `response.levels`, for a binary or ordered response."""
        if not self.response.levels:
            raise InputError(f"Only levels have probabilities, and this is {self.response}.")
        return self.response.probabilities(*self.linear_predictor(data, **options))

    def _levels(self, threshold: float) -> tuple[str, ...]:
        if not self.response.is_binary:
            raise InputError(f"These measures need a binary response, and this is {self.response}.")
        if not 0 <= threshold <= 1:
            raise InputError(f"The threshold is a probability, so {threshold!r} is out of range.")
        return self.response.levels

    def classify(self, data: Any, threshold: float = 0.5, **options: Any) -> NDArray[Any]:
        """Each row's label: the event if its probability is above the threshold. None if NaN.

        Of ordered levels, it is the likeliest.
        """
        if self.response.family.ordered:
            chances = self.probabilities(data, **options)
            return self._labels(chances.argmax(axis=1), np.isnan(chances[:, 0]))
        return self.labels(self.predict(data, **options), threshold)

    def labels(self, probability: Floats, threshold: float = 0.5) -> NDArray[Any]:
        """The label for each of these predictions."""
        self._levels(threshold)
        return self._labels((probability > threshold).astype(int), np.isnan(probability))

    def _labels(self, places: Ints, unknown: Flags) -> NDArray[Any]:
        labels = np.array(self.response.labels)[places]
        return np.where(unknown, np.array(None), labels.astype(object)) if unknown.any() else labels

    def assess(
        self, data: Any, response: Any = None, threshold: float = 0.5, **options: Any
    ) -> Assessment:
        """The classification table, ROC curve and calibration on data whose response is known."""
        levels, test = self._levels(threshold), as_dataset(data)
        if response is None and self.response.name not in test.names:
            raise InputError(
                f"The data has no column {self.response.name!r}. Pass the response too."
            )
        series = test.vector(
            self.response.name if response is None else response, self.response.name
        )
        observed, probability = self.response.encode(series), self.predict(test, **options)
        known = ~np.isnan(observed + probability)
        if not known.any():
            raise InputError("No row has both a response and a prediction.")
        notes = []
        if not known.all():
            notes.append(f"Left out {counted(int((~known).sum()), 'row')} with missing values.")
        return Assessment(levels, observed[known], probability[known], threshold, tuple(notes))

    def confusion(
        self, data: Any, response: Any = None, threshold: float = 0.5, **options: Any
    ) -> pl.DataFrame:
        """The classification table: a row for each predicted class, a column for each observed."""
        return self.assess(data, response, threshold, **options).confusion
