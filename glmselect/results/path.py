"""The answer to `shrink`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.design import TermDesign
from glmselect.errors import InputError, counted, unknown
from glmselect.host.loading import as_dataset
from glmselect.models.response import Response
from glmselect.numerics.sizes import BATCH, spans
from glmselect.results.classifying import Predictive
from glmselect.results.display import Section
from glmselect.results.predictor import Predictor
from glmselect.terms import Term


@dataclass(eq=False, repr=False)
class Path(Predictive):
    """Coefficients at each lambda, from the largest down. One of the lambdas is `chosen`."""

    #: Its design holds the covariates, and every term that is ever non-zero.
    predictor: Predictor
    lambdas: Floats
    #: Lambdas x the predictor's columns, the intercept first.
    values: Floats
    #: The standard deviation of each of those columns after the intercept.
    scales: Floats
    #: The name of every column of `coefs`, and where the predictor's columns stand among them.
    names: list[str]
    places: Ints
    #: A row for each lambda: its size, and its cross-validated measure or its criterion.
    curve: pl.DataFrame
    #: The lambda that each rule picks: "min" and "1se", or "penalty".
    picks: dict[str, float]
    chosen: float
    n: int
    settings: dict[str, Any]
    notes: tuple[str, ...] = field(default=())
    #: Lambdas x the family's own parameters, on its own scale.
    own_values: Floats = field(default_factory=lambda: np.empty((0, 0)))

    @property
    def response(self) -> Response:
        return self.predictor.response

    @property
    def _design(self) -> TermDesign:
        assert isinstance(self.predictor.design, TermDesign)
        return self.predictor.design

    @property
    def intercepts(self) -> Floats:
        """For a family without one: 0, or what makes the average row the reference."""
        return self.values[:, 0]

    @cached_property
    def coefs(self) -> Floats:
        """Lambdas x variables, in the variables' own units and the data's order: see `names`."""
        coefs = np.zeros((len(self.lambdas), len(self.names)))
        coefs[:, self.places] = self.values[:, 1:]
        return coefs

    @property
    def lambda_min(self) -> float | None:
        """The lambda that predicts best in cross-validation."""
        return self.picks.get("min")

    @property
    def lambda_1se(self) -> float | None:
        """The largest lambda within one standard error of the best."""
        return self.picks.get("1se")

    def at(self, choice: float | str) -> "Path":
        """The same path with another lambda chosen: a number on it, "min" or "1se"."""
        if isinstance(choice, str) and choice not in self.picks:
            raise unknown("rule on this path", choice, self.picks)
        strength = self.picks[choice] if isinstance(choice, str) else float(choice)
        low, high = self.lambdas[-1], self.lambdas[0]
        starts_empty = self.curve["size"][0] == 0
        if not (strength >= low * (1 - 1e-9) and (strength <= high * (1 + 1e-9) or starts_empty)):
            raise InputError(
                f"The path runs from {high:.4g} to {low:.4g}, so it has no fit at {strength:.4g}. "
                "Pass that in `lambdas`."
            )
        return replace(self, chosen=strength)

    @property
    def nearest(self) -> int:
        """The place in `lambdas` that is closest to the chosen lambda."""
        return int(np.abs(np.log(self.lambdas / self.chosen)).argmin())

    def _at_chosen(self, rows: Floats) -> Floats:
        """Between two lambdas the path is taken to be straight."""
        place = np.interp(-self.chosen, -self.lambdas, np.arange(len(self.lambdas)))
        before, share = rows[int(place)], place % 1
        return before + share * (rows[int(place) + 1] - before) if share else before

    @cached_property
    def _coef(self) -> Floats:
        return self._at_chosen(self.values)

    @cached_property
    def _in_use(self) -> list[tuple[Term, slice]]:
        """The penalised terms that are non-zero at the chosen lambda, with their columns."""
        terms, first = self._design.terms, len(self._coef) - len(self._design.fills)
        ends = first + np.cumsum([term.effects[0].width for term in terms], dtype=np.int64)
        used = np.unique(np.searchsorted(ends, first + np.flatnonzero(self._coef[first:]), "right"))
        bounds = [first, *ends.tolist()]
        return [(terms[at], slice(bounds[at], bounds[at + 1])) for at in used.tolist()]

    @property
    def terms(self) -> tuple[Term, ...]:
        """The candidates that are non-zero at the chosen lambda."""
        return tuple(term for term, _ in self._in_use)

    @cached_property
    def table(self) -> pl.DataFrame:
        """The non-zero coefficients at the chosen lambda, the strongest first."""
        sizes = self._coef * np.append(np.nan, self.scales)
        order = [0, *(1 + np.argsort(-np.abs(sizes[1:]), kind="stable"))]
        names = pl.Series("term", ["Intercept", *(self.names[at] for at in self.places.tolist())])
        table = pl.DataFrame({"term": names, "estimate": self._coef, "per_sd": sizes})[order]
        if not self.response.family.has_intercept:
            table = table[1:]
        return table.filter((pl.col("estimate") != 0) | pl.col("per_sd").is_nan()).fill_nan(None)

    def linear_predictor(
        self, data: Any, *, offset: Any = None, at: float | str | None = None
    ) -> tuple[Floats, Floats]:
        if at is not None:
            return self.at(at).linear_predictor(data, offset=offset)
        new, design, coef = as_dataset(data), self._design, self._coef
        base = replace(self.predictor, design=replace(design, terms=(), fills=()))
        columns, eta = base.evaluate(new, offset)
        eta = eta + coef[: len(columns)] @ columns
        fills = np.concatenate([np.zeros(len(columns)), design.fills])
        for batch in spans(len(self._in_use), new.n_rows, 2 * BATCH):
            terms, owned = zip(*self._in_use[batch])
            places = np.array([place for own in owned for place in range(own.start, own.stop)])
            part = TermDesign((), terms, tuple(fills[places]), design.positions)
            eta += coef[places] @ part.evaluate(new)[0]
        return eta, self._at_chosen(self.own_values) if self.own_values.size else np.empty(0)

    def sections(self) -> Iterator[Section]:
        picks = "".join(f"\nlambda_{rule} {value:.4g}" for rule, value in self.picks.items())
        yield (
            f"Path of {self.settings['method']} for {self.response}\n{self.n:,} rows, "
            f"{counted(len(self.names), 'variable')}, {counted(len(self.lambdas), 'lambda')}{picks}"
        )
        if self._in_use:
            yield f"At lambda {self.chosen:.4g}, {counted(len(self._in_use), 'term')}:"
        else:
            yield (
                f"At lambda {self.chosen:.4g} the model is empty: every penalised coefficient is "
                "zero, so no candidate affects the predictions."
            )
        yield self.table
