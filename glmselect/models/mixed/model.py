"""The null model of rows that share random effects."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.scores import ScoreVectors
from glmselect.candidates.store import TermStore, TransformedStore
from glmselect.contracts.statistic import Fits, Measure
from glmselect.genetics.kinship import evenly
from glmselect.job import Job
from glmselect.models.estimation import Estimation
from glmselect.models.mixed.estimates import marginal_estimates
from glmselect.models.mixed.pilot import LINKED, Pilot
from glmselect.models.mixed.polygenic import StandIn
from glmselect.models.mixed.tails import within_likelihood
from glmselect.models.mixed.working import Effects, working_weights
from glmselect.models.null import NullModel
from glmselect.models.response import default_family
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import whiten
from glmselect.numerics.whitening import Whitening

#: Candidates that are whitened, to learn what that does to a typical one.
TYPICAL = 16
#: Past this many degrees of freedom, a t test matters only for what is significant anyway.
FEW_GROUPS = 120
MEDIAN_CHI_SQUARE = 0.455


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedModel(NullModel):
    """Models are compared by least squares, on a pilot fit's working data after whitening."""

    #: The model of independent rows from which the pilot started.
    independent: NullModel
    effects: Effects
    ratios: Floats
    whitening: Whitening
    whitened: Regression
    #: With these, `weights . z^2` is about a candidate's sum of squares after whitening.
    typical_weights: Floats
    #: The factor by which the whitened response's own noise understates a candidate's.
    excess: float = 1.0
    predicted: Floats
    #: The whitened columns beside which the variances were estimated, and their degrees of freedom.
    held: Floats
    held_df: Floats
    n_jobs: int | None = 1
    #: What must be done to Pearson's residuals before they are whitened, if anything.
    adjust: Callable[[Floats], Floats] | None = field(default=None)

    @staticmethod
    def at(
        null: NullModel,
        pilot: Pilot,
        candidates: Columns,
        whitening: Whitening | None = None,
        stand_in: StandIn | None = None,
    ) -> "MixedModel":
        working, data = pilot.working, null.regression
        whitening = whitening or working.whitening(pilot.fit)
        response, excess = stand_in or StandIn(working.response, 1.0)
        score = pilot.fit.score
        n, ones = len(data.y), np.ones(len(data.y))
        base = whiten(whitening.apply(data.base), intercept=False).columns
        least_squares = default_family("least_squares")
        y = whitening.apply(response)
        sample = candidates.deviations(evenly(candidates.widths.sum(), TYPICAL))
        sizes = np.square(sample) @ whitening.root**2
        shares = np.square(whitening.apply(sample)).sum(axis=1)[sizes > 0] / sizes[sizes > 0]
        return MixedModel(
            **{each.name: getattr(null, each.name) for each in fields(NullModel)},
            independent=null,
            effects=working.effects,
            ratios=pilot.fit.ratios,
            held=whitening.apply(pilot.columns) if len(pilot.df) else pilot.columns,
            held_df=np.where(pilot.df < FEW_GROUPS, pilot.df, np.inf),
            predicted=working.unstandardise(pilot.fit.covariance.times(score) - score),
            whitening=whitening,
            whitened=Regression(least_squares, y, ones, 0 * ones, base, notes=data.notes),
            typical_weights=(np.median(shares) if len(shares) else 1.0) * whitening.root**2,
            excess=excess * (n - len(base)) / max(working.count - len(base), 1),
        )

    @cached_property
    def regression(self) -> Regression:
        return self.whitened

    @property
    def on_own_scale(self) -> bool:
        return self.independent.on_own_scale

    @property
    def has_unit_dispersion(self) -> bool:
        return False

    @property
    def inflation(self) -> float:
        return self.excess

    @property
    def estimator(self) -> object:
        return self

    @property
    def shared_effects(self) -> Floats:
        return self.predicted

    def calibrated(self, measure: Measure) -> Measure:
        measure, data = measure.over(self.inflation), self.independent.regression
        if data.family.quadratic or data.redescending:  # whose scores are bounded
            return measure
        return Measure(measure.from_drop, lambda f: within_likelihood(data, f, measure.of(f)))

    def term_store(self, plain: TermStore) -> TermStore:
        return TransformedStore(plain.candidates, self.whitening.apply)

    def working_weights(self, state: State) -> Floats:
        return working_weights(self.data, state)

    def decorrelate(self, rows: Floats) -> Floats:
        return self.whitening.decorrelate(rows)

    def degrees_of_freedom(self, columns: Floats) -> Floats:
        """Other columns' effects are in the variances, which makes their tests cautious enough."""
        if not len(self.held_df):
            return super().degrees_of_freedom(columns)
        base = self.whitened.base
        held, columns = (z - z @ base.T @ base / base.shape[1] for z in (self.held, columns))
        squares = np.outer(np.square(held).sum(axis=1), np.square(columns).sum(axis=1))
        shares = np.square(held @ columns.T) / (squares + 1e-300)
        return np.where(shares.max(axis=0) > LINKED, self.held_df[shares.argmax(axis=0)], np.inf)

    def effective_rows(self, columns: Floats) -> float:
        """From the median correlation, which linkage among a few does not change."""
        sample = columns[evenly(len(columns), 200)]
        sample = sample / (np.linalg.norm(sample, axis=1, keepdims=True) + 1e-30)
        squares = np.square(sample @ sample.T)[np.triu_indices(len(sample), 1)]
        by_chance = float(np.median(squares)) / MEDIAN_CHI_SQUARE if len(squares) else 0.0
        return 1 / max(by_chance, 1 / columns.shape[1])

    def independent_residuals(self, pearson: Floats) -> Floats:
        return self.decorrelate(self.adjust(pearson) if self.adjust else pearson)

    def score_vectors(self, state: State, columns: Floats) -> ScoreVectors:
        # U is exact. V is that of a typical marker, which saves whitening every one.
        return ScoreVectors(self.whitening.back(state.score[None]), self.typical_weights)

    def beside(self, columns: Floats) -> Self:
        wider = np.vstack([self.whitened.base, self.whitening.apply(columns)])
        base = whiten(wider, intercept=False).columns
        return replace(self, whitened=replace(self.whitened, base=base))

    def shuffled(self, order: Ints) -> Self:
        """Relatives are not exchangeable, but their whitened residuals are."""
        rows, fit = self.whitened, self.whitened.base_fit
        shuffled = replace(rows, y=fit.eta + (rows.y - fit.eta)[order])
        return replace(self, whitened=shuffled, excess=1.0)

    def as_tested(self) -> Self:
        wider = self.independent.as_tested()
        return replace(self, covariates=wider.covariates, basis=wider.basis)

    def warm_start(self, fits: Fits) -> Floats | None:
        return None

    def estimate(
        self, columns: Floats | None = None, eta: Floats | None = None, firth: bool = False
    ) -> Estimation:
        independent = NullModel.estimate(self, columns, eta, firth)
        if not independent.state.converged:
            return independent
        return marginal_estimates(independent, self.effects, Job(False, self.n_jobs), self.ratios)
