"""The null model of rows that share a random effect."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.scores import ScoreVectors
from glmselect.candidates.store import TermStore, TransformedStore
from glmselect.contracts.statistic import Fits
from glmselect.models.estimation import Estimation
from glmselect.models.hypotheses import choose_scale
from glmselect.models.null import NullModel
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.mixed import Whitening

MOST_STEPS = 100


def working_weights(data: Regression, state: State) -> Floats:
    """The weights of the least-squares problem in which rows are to be compared with each other.

    In a likelihood of ranks, a row's weight depends on its own response. An early event has next to
    none, and its huge residual would drown all likeness, so there the weights are made even.
    """
    if data.family.has_intercept:
        return state.weight
    return data.weights * (state.weight.sum() / data.weights.sum())


@dataclass(frozen=True, eq=False)
class InflatedModel(NullModel):
    """Rows whose likeness is not modelled, but is known to inflate the tests by a factor."""

    excess: float = field(default=1.0, kw_only=True)

    @property
    def inflation(self) -> float:
        return self.excess

    @property
    def estimator(self) -> object:
        return self

    @property
    def has_unit_dispersion(self) -> bool:
        return False

    def working_weights(self, state: State) -> Floats:
        return working_weights(self.data, state)

    def estimate(
        self, columns: Floats | None = None, eta: Floats | None = None, firth: bool = False
    ) -> Estimation:
        independent = super().estimate(columns, eta, firth)
        dispersion = choose_scale(independent, "auto").dispersion  # a fit multiplies by it again
        return self._solve_equations(independent, self.excess / dispersion)

    def _solve_equations(self, start: Estimation, factor: float) -> Estimation:
        """The generalised estimating equations. For a Gaussian trait, generalised least squares."""
        state, basis, regression = start.state, start.basis.columns, start.maximised or start.plain
        pace, last = 1.0, np.zeros(len(basis))
        for _ in range(MOST_STEPS):
            root = np.sqrt(np.maximum(self.working_weights(state), 1e-300))
            rows = self.decorrelate(np.vstack([basis * root, state.score / root]))
            gram = rows @ rows.T
            inverse = inverse_root(gram[:-1, :-1])
            along = inverse @ gram[-1, :-1]
            if not regression.family.has_intercept:
                along[0] = 0.0  # moving the constant would change nothing
            if along @ along <= 1e-14 * gram[-1, -1]:
                break
            if along @ last < -0.5 * last @ last:  # it is overshooting
                pace /= 2
            state, last = regression.state_at(state.coef + pace * along @ inverse), along
        else:
            state = state._replace(converged=False)
        information = gram[:-1, :-1] / (factor * gram[-1, -1] / start.residual_df)
        return replace(start, maximised=None, state=state, information=information)


@dataclass(frozen=True, eq=False)
class MixedModel(InflatedModel):
    """Models are compared by least squares, on a pilot fit's working data after whitening."""

    whitening: Whitening = field(kw_only=True)
    whitened: Regression = field(kw_only=True)
    #: The model of independent rows from which the pilot started.
    independent: NullModel = field(kw_only=True)

    @cached_property
    def regression(self) -> Regression:
        return self.whitened

    @property
    def on_own_scale(self) -> bool:
        return self.independent.on_own_scale

    def term_store(self, plain: TermStore) -> TermStore:
        return TransformedStore(plain.candidates, self.whitening.apply)

    def decorrelate(self, rows: Floats) -> Floats:
        return self.whitening.decorrelate(rows)

    def score_vectors(self, state: State, columns: Floats) -> ScoreVectors:
        # U is exact. V is that of a typical marker, which saves whitening every one.
        return ScoreVectors(self.whitening.back(state.score[None]), self.whitening.weights)

    def shuffled(self, order: Ints) -> Self:
        """Relatives are not exchangeable, but their whitened residuals are."""
        rows, fit = self.whitened, self.whitened.base_fit
        return replace(self, whitened=replace(rows, y=fit.eta + (rows.y - fit.eta)[order]))

    def as_tested(self) -> Self:
        wider = self.independent.as_tested()
        return replace(self, covariates=wider.covariates, basis=wider.basis)

    def warm_start(self, fits: Fits) -> Floats | None:
        return None
