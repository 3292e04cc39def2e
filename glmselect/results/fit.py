"""A fitted regression."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.engine.estimation import Estimation
from glmselect.engine.loading import as_dataset
from glmselect.errors import listing
from glmselect.results.display import Result, Section
from glmselect.results.predictor import Predictor

AFTER_SELECTION = (
    "These terms were chosen on the same data, so their effects tend to be too large and their "
    "intervals too narrow. P-values would be too small, and are not given."
)


@dataclass(eq=False, repr=False)
class Fit(Result):
    """One model's estimates. `table` has a row for each coefficient, the intercept first."""

    predictor: Predictor
    coef: Floats
    covariance: Floats
    loglik: float
    n: int
    dispersion: float
    #: The degrees of freedom of t tests, or None if the dispersion is known.
    df: int | None
    converged: bool
    separated: tuple[str, ...]
    selected: bool
    remarks: tuple[str, ...]
    estimation: Estimation | None = field(default=None)

    @classmethod
    def of(cls, estimation: Estimation, predictor: Predictor, selected: bool = False) -> "Fit":
        outcome, names = estimation.outcome, np.array(predictor.names)
        family, notes = outcome.response.family, []
        dispersion, df = 1.0, None
        if family.has_scale or (not family.binary and _clearly_dispersed(estimation)):
            dispersion, df = estimation.pearson, estimation.residual_df
            if not family.has_scale:
                notes.append(
                    f"The variance is {dispersion:.3g} times what the {family.name} family "
                    "implies. Errors and intervals allow for that."
                )
        separated = tuple(names[estimation.separated].tolist())
        if separated:
            culprits = [name for name in separated if name != "Intercept"] or separated
            notes.append(
                f"Separation: some rows are predicted perfectly by {listing(culprits)}, so maximum "
                "likelihood is infinite. These are Firth's estimates, with profile intervals."
            )
        if not estimation.basis.kept.all():
            aliased = listing(names[~estimation.basis.kept])
            notes.append(f"Aliased with the columns before them, and left out: {aliased}.")
        return cls(
            predictor,
            estimation.coef,
            estimation.covariance * dispersion,
            family.log_likelihood(outcome.y, estimation.plain.base_fit.eta, outcome.weights),
            len(outcome.y),
            dispersion,
            df,
            estimation.reported.base_fit.converged,
            separated,
            selected,
            tuple(notes),
            estimation,
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.remarks, *[AFTER_SELECTION] * self.selected)

    @cached_property
    def table(self) -> pl.DataFrame:
        from scipy.special import ndtri, stdtr, stdtrit

        error = np.where(np.isnan(self.coef), np.nan, np.sqrt(np.diag(self.covariance)))
        statistic = self.coef / error
        quantile = ndtri(0.975) if self.df is None else stdtrit(self.df, 0.975)
        low, high = self.coef - quantile * error, self.coef + quantile * error
        if self.separated and self.estimation:
            for place in np.flatnonzero(~np.isnan(self.coef)).tolist():
                loss = quantile**2 * self.dispersion
                low[place], high[place] = self.estimation.profile_interval(place, loss)
        p_value = 2 * stdtr(self.df or np.inf, -np.abs(statistic))
        columns = {
            "term": self.predictor.names,
            "estimate": self.coef,
            "std_error": error,
            "statistic": statistic,
            "p_value": p_value * (np.nan if self.selected else 1),
            "conf_low": low,
            "conf_high": high,
        }
        return pl.DataFrame(columns, nan_to_null=True)

    @property
    def fitted(self) -> Floats:
        """The mean of the response in each row that was used."""
        assert self.estimation
        return self.predictor.response.family.mean(self.estimation.reported.base_fit.eta)

    def predict(self, data: Any, *, offset: Any = None) -> Floats:
        """The mean of the response for each row of new data."""
        new, predictor = as_dataset(data), self.predictor
        eta = np.nan_to_num(self.coef) @ predictor.columns(new) + predictor.offsets(new, offset)
        with np.errstate(invalid="ignore"):
            return predictor.response.family.mean(eta)

    def sections(self) -> Iterator[Section]:
        yield f"Fit of {self.predictor.response}: {self.n:,} rows, log-likelihood {self.loglik:.2f}"
        yield self.table


def _clearly_dispersed(estimation: Estimation) -> bool:
    """Whether Pearson's statistic is too far from its degrees of freedom for chance."""
    if not estimation.residual_df:
        return False
    weight = estimation.plain.base_fit.weight
    spread = np.sqrt(np.sum(2 + 1 / np.maximum(weight, 0.05))) / estimation.residual_df
    return bool(abs(np.log(max(estimation.pearson, 1e-300))) > max(2.5 * spread, 0.05))
