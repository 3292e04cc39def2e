"""The null model: the response with its family and covariates, before any candidate is added.

Every verb tests, fits and estimates through this interface. Here the rows are independent, and
`MixedModel` answers the same questions for rows that are not.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.scores import ScoreVectors
from glmselect.candidates.store import TermStore
from glmselect.contracts.statistic import Fits, Measure, Statistic
from glmselect.models.estimation import Estimation, estimate
from glmselect.models.outcome import Outcome
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import Basis, inverse_root, whiten
from glmselect.terms import Effect


class Sex(NamedTuple):
    """Sex as a factor, where the tests allow for it though it is no covariate."""

    effect: Effect
    columns: Floats
    #: What stands in for each column where sex is unknown.
    fills: Floats


@dataclass(frozen=True, eq=False)
class NullModel:
    outcome: Outcome
    #: Columns x rows, in their own units.
    covariates: Floats
    #: The basis of the constant, if there is one, and the covariates.
    basis: Basis
    #: The response on that basis, and on anything more that the tests allow for.
    data: Regression
    #: The statistic by which candidates are judged, if they are.
    statistic: Statistic | None = None
    sex: Sex | None = None
    remarks: tuple[str, ...] = ()

    @staticmethod
    def of(
        outcome: Outcome,
        covariates: Floats,
        intercept: bool = True,
        filled_share: Floats | None = None,
    ) -> "NullModel":
        basis = whiten(covariates, intercept or not outcome.response.family.has_intercept)
        data = outcome.regression(basis.columns, filled_share=filled_share)
        return NullModel(outcome, covariates, basis, data)

    @cached_property
    def regression(self) -> Regression:
        """What the candidates are added to, when models are compared."""
        return self.data if self.statistic is None else self.statistic.regression(self.data)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.regression.notes, *self.remarks)

    @property
    def on_own_scale(self) -> bool:
        """Whether the coefficients in `regression` are effects on the scale of the link."""
        return self.regression.family is self.data.family

    @property
    def has_unit_dispersion(self) -> bool:
        """Whether each row's variance follows from its mean, so that there is none to estimate."""
        return self.outcome.response.family.binary and not self.outcome.has_relative_weights

    @property
    def inflation(self) -> float:
        """The factor by which tests of `regression` are too large, and variances too small."""
        return 1.0

    @property
    def estimator(self) -> object:
        """Equal for two null models of one problem if they would give the same estimates."""
        return self.sex is None

    def with_remark(self, remark: str) -> Self:
        return replace(self, remarks=(*self.remarks, remark))

    def calibrated(self, measure: Measure) -> Measure:
        return measure.over(self.inflation)

    def term_store(self, plain: TermStore) -> TermStore:
        """The store of columns for `regression`, given one of the plain columns."""
        return plain

    def working_weights(self, state: State) -> Floats:
        """The weights by which a fit's scores become standardised residuals."""
        return state.weight

    def decorrelate(self, rows: Floats) -> Floats:
        """Do to columns what makes the standardised residuals beside them independent."""
        return rows

    @property
    def shared_effects(self) -> Floats | None:
        """Each row's predicted random effects, on the scale of the link."""
        return None

    def degrees_of_freedom(self, columns: Floats) -> Floats:
        """What estimating the random effects leaves to the test of each decorrelated column."""
        return np.full(len(columns), np.inf)

    def effective_rows(self, columns: Floats) -> float:
        """How many independent rows these decorrelated columns are worth."""
        return columns.shape[1]

    def independent_residuals(self, pearson: Floats) -> Floats:
        return pearson

    def score_vectors(self, state: State, columns: Floats) -> ScoreVectors:
        """How to test plain columns at a fit of `regression`, beyond its `columns`."""
        weighted = columns * state.weight
        explaining = inverse_root(weighted @ columns.T) @ weighted
        return ScoreVectors(np.vstack([state.score, explaining]), state.weight)

    def shuffled(self, order: Ints) -> Self:
        """The null model with its rows in another order, so that no candidate affects them."""
        outcome, base = self.outcome.shuffled(order), self.data.base.take(order, axis=1)
        return replace(self, data=outcome.regression(base, filled_share=self.data.filled_share))

    def as_tested(self) -> Self:
        """The null model whose covariates are all that the tests allow for."""
        base = self.regression.base
        if len(base) == len(self.basis.columns):
            return self
        wider = NullModel.of(self.outcome, base[1:])
        return replace(self, covariates=wider.covariates, basis=wider.basis)

    def warm_start(self, fits: Fits) -> Floats | None:
        """The linear predictor from which to estimate a model that has been fitted, if it helps."""
        return fits.eta[0] if self.on_own_scale else None

    def estimate(
        self, columns: Floats | None = None, eta: Floats | None = None, firth: bool = False
    ) -> Estimation:
        """The estimates of the covariates and any further `columns`, starting near `eta`."""
        outcome, basis, every = self.outcome, self.basis, self.covariates
        if columns is not None:
            every = np.concatenate([every, columns])
            basis = whiten(every)
        guess = None if eta is None else basis.columns @ (eta - outcome.offset) / len(eta)
        plain = outcome.regression(basis.columns, guess=guess)
        return estimate(outcome, every, basis, plain, firth)
