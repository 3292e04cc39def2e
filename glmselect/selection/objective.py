"""The one object that a search talks to. Each of its jobs is done in a module of its own."""

from collections.abc import Sequence

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.approximation import Approximation
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.statistic import Fits, Measure
from glmselect.selection.approximating import Approximator
from glmselect.selection.costs import costs_of
from glmselect.selection.criteria import Criteria, Gains
from glmselect.selection.limits import Limits
from glmselect.selection.moves import Moves
from glmselect.selection.shortlist import Wanted
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model, Term


class Objective:
    """Implements `glmselect.plugin.Objective`, with a little more for the host's own use."""

    def __init__(
        self, working_set: WorkingSet, gains: Gains, penalty: Penalty, limits: Limits, seed: int
    ) -> None:
        self.problem, self.penalty, self._seed = working_set.problem, penalty, seed
        self.space, self.max_terms = self.problem.space, limits.max_terms
        self.remarks: list[str] = []
        self.effort = 30.0 if working_set.regression.redescending else 1.0
        self.costs = costs_of(penalty, working_set.store, self.space)
        if working_set.lacks_mains and self.costs.favours_some:
            working_set = working_set.with_discounts(
                -self.costs.alone(self.problem.candidates.mains)
            )
        self.working_set, self._gains = working_set, gains
        self._criteria = Criteria(gains, self.costs)
        self._moves, self.limits = Moves(working_set, self._criteria, limits), limits

        self.width, self.can_fit = limits.width, limits.can_fit
        self.allows, self.removable = limits.allows, limits.removable
        self.criterion, self.statistic = self._criteria.of, self._criteria.statistic
        self.best_addition, self.best_removal = self._moves.best_addition, self._moves.best_removal
        self.best_swap = self._moves.best_swap

    @property
    def measure(self) -> Measure:
        return self._gains.measure

    @property
    def visited(self) -> dict[Model, float]:
        """The criterion of every model that has been fitted."""
        return self._criteria.known

    def candidates(self) -> list[int]:
        return self.problem.candidates.everything().tolist()

    def term(self, number: int) -> Term:
        return self.problem.candidates.term(number)

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def criteria(self, models: Sequence[Model], near: Model = ()) -> list[float]:
        return self._criteria.of_all(models, near)

    def fits(self, models: Sequence[Model]) -> Fits:
        return self._gains.fitter.fit(models)

    def converged(self, model: Model) -> bool:
        return model not in self._gains.fitter.unconverged

    def estimate_additions(self, model: Model) -> tuple[Ints, Floats]:
        expected = self._moves.expected_additions(model)[0]
        possible = np.isfinite(expected) & (len(model) < self.max_terms)
        return self.working_set.store.terms[possible], expected[possible]

    def approximation(self, model: Model) -> Approximation:
        return Approximator(self.working_set, self._criteria, self._moves, self.limits).around(
            model
        )

    def progress(self, stage: str, done: int) -> None:
        self.problem.job.progress(stage, done)

    def remark(self, note: str) -> None:
        self.remarks.append(note)

    def additions(
        self, model: Model, count: int = 1, margin: float = 0.0, below: float = np.inf
    ) -> list[Model]:
        """The best `count` models with one more term, and all within `margin` of them."""
        return self._moves.additions(model, Wanted(count, margin, below))
