"""A question, made exact: the null model and the candidates."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.scores import Scores, ScoreVectors, block_tests, score_tests
from glmselect.candidates.space import Candidates
from glmselect.candidates.store import TermStore
from glmselect.contracts.penalty import Space
from glmselect.job import Job
from glmselect.models.mixed.dependence import Dependence
from glmselect.models.null import NullModel
from glmselect.models.outcome import Outcome
from glmselect.numerics.irls import Regression
from glmselect.terms import Term


@dataclass(frozen=True, eq=False)
class Problem:
    null: NullModel
    candidates: Candidates
    covariates: Columns
    dependence: Dependence
    #: For all the null models of these candidates to share, if the candidates are few.
    shared_store: TermStore
    job: Job
    remarks: tuple[str, ...]
    #: The last pass at a null fit, which copies of this problem share.
    _last_pass: dict[Regression, Scores] = field(default_factory=dict)

    @property
    def outcome(self) -> Outcome:
        return self.null.outcome

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.remarks, *self.null.notes)

    @cached_property
    def space(self) -> Space:
        return Space(self.outcome.size, len(self.candidates.mains), self.candidates.n_pairs)

    @property
    def covariate_terms(self) -> tuple[Term, ...]:
        return tuple(Term((self.covariates.effect(e),)) for e in range(len(self.covariates)))

    def with_null(self, null: NullModel) -> "Problem":
        return replace(self, null=null)

    def with_remarks(self, remarks: tuple[str, ...]) -> "Problem":
        return replace(self, remarks=(*self.remarks, *remarks))

    def for_paths(self) -> "Problem":
        """A path has the declared family and independent rows. Random effects become its offset."""
        outcome, shared = self.outcome, self.null.shared_effects
        if shared is None and outcome.response.declared is None:
            return self
        offset = outcome.offset if shared is None else outcome.offset + shared
        outcome = replace(outcome, offset=offset, response=outcome.response.as_declared())
        return self.with_null(NullModel.of(outcome, self.null.covariates))

    def of_effects(self, effects: Flags) -> "Problem":
        """The problem of some main effects alone, which are numbered afresh."""
        if effects.all():
            return self
        columns = self.candidates.columns.part(self.outcome.data, effects)
        columns.summarise(self.job)
        candidates = Candidates(columns, np.zeros(len(columns), bool), False)
        store = TermStore(candidates)
        return replace(self, candidates=candidates, shared_store=store, _last_pass={})

    @property
    def at_null(self) -> ScoreVectors:
        """What a pass multiplies each column by, to test it against the null model."""
        regression = self.null.regression
        return self.null.score_vectors(regression.base_fit, regression.base)

    @property
    def marginal(self) -> Scores:
        """Every column's score test against the null model."""
        regression = self.null.regression
        scores = self._last_pass.get(regression)
        if scores is None:
            scores = score_tests(self.candidates.columns, self.at_null, self.job)
            self._last_pass.clear()
            self._last_pass[regression] = scores
        return scores

    def marginal_gains(self, starts: Ints | None = None) -> Floats:
        """The same for the blocks that begin at these columns: by default, for each effect."""
        columns = self.candidates.columns
        starts = columns.starts if starts is None else starts
        if len(starts) == len(self.marginal.gain):
            return np.array(self.marginal.gain)
        return block_tests(columns, self.at_null, self.marginal, starts)
