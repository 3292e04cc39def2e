"""Several chains on the approximation, kept true to the exact criterion."""

from collections import Counter

import numpy as np

from glmselect.plugin import Floats, Ints, Model, Objective
from glmselect_builtin.bayes.walk import Walk

CHAINS = 16
#: The sweeps in a step, and the steps between two chances to cancel.
SWEEPS, STEPS_AT_ONCE = 2, 24
#: The approximation is checked in up to so many rounds, of so many steps each.
ROUNDS, ROUND_STEPS = 3, 4
#: Where its errors spread less than this, the checks end.
SLIGHT = 0.3
#: In the regression of its errors on the terms: the noise's variance, and what any term shares.
NOISE, SHARED = 1.5, 0.5
#: After each run, the chains that seem best are fitted, and may be no further out than this.
CHECKED, STRAYED = 6, 15.0
#: Precision is checked for this many of the terms that are least certain.
WATCHED = 20


class Chains:
    """The approximation first learns from exact fits of models that it draws.

    If its errors still spread more than `tolerance`, each step on it is only a proposal, which the
    exact criterion accepts or refuses.
    """

    def __init__(
        self, objective: Objective, centre: Model, tolerance: float, rng: np.random.Generator
    ) -> None:
        self._objective, self._centre, self._rng = objective, centre, rng
        self._walk = walk = Walk(objective.approximation(centre), rng)
        self._now, self._errors = np.tile(walk.centre, (CHAINS, 1)), np.zeros(CHAINS)
        #: Steps x chains x slots.
        self._draws = np.empty((0, *self._now.shape), np.int64)
        draws, criteria = walk.steps(self._now, ROUND_STEPS, SWEEPS + 1)
        rivals = np.array(
            [draws.reshape(criteria.size, -1)[criteria.argmin()], walk.with_best_two()]
        )
        #: The best model that the first steps came upon, or that two more terms give.
        (self.best,) = walk.models(rivals[[walk.criteria(rivals).argmin()]])
        self._first_steps, self._tolerance = (draws, criteria), tolerance
        self.is_close = True

    def settle(self) -> None:
        """Make the steps that are left out, and learn from them."""
        (draws, criteria), walk = self._first_steps, self._walk
        if walk.near.is_exact or self._misfit(self._exact(draws[-1]) - criteria[-1]) < SLIGHT:
            self._now = draws[-1]
            return
        held, errors = np.empty((0, len(walk.near.terms))), np.empty(0)
        learnt: Floats = np.zeros(len(walk.near.terms))
        for done in range(ROUNDS):
            if done:
                draws, criteria = walk.steps(draws[-1], ROUND_STEPS, SWEEPS + 1)
            models = draws.reshape(criteria.size, -1)
            latest = self._exact(models) - criteria.ravel()
            self.is_close = self._misfit(latest) < self._tolerance
            # Each model's terms, less the centre's, whose criterion is exact and must stay so.
            changes = self._holding(models) - self._holding(walk.centre[None])
            held, errors = np.vstack([held, changes]), np.append(errors, latest + changes @ learnt)
            walk.add_costs((costs := self._regression(held, errors)) - learnt)
            learnt = costs
            if self.is_close:
                self._now = draws[-1]
                return
        self._start_exactly()

    @staticmethod
    def _misfit(errors: Floats) -> float:
        """A large common error says that the chains have left for models that only seem good."""
        return max(float(errors.std()), float(errors.mean()) / 4)

    def _holding(self, models: Ints) -> Floats:
        held = np.zeros((len(models), len(self._walk.near.terms) + 1))
        held[np.arange(len(models))[:, None], models] = 1.0
        return held[:, :-1]

    def _regression(self, held: Floats, errors: Floats) -> Floats:
        """A cost for each term, by ridge regression in which like terms have like costs."""
        held, errors = held - held.mean(axis=0), errors - errors.mean()
        smoothed = held @ self._walk.likeness + SHARED * held.sum(axis=1, keepdims=True)
        return np.linalg.solve(smoothed @ held.T + NOISE * np.eye(len(held)), errors) @ smoothed

    @property
    def count(self) -> int:
        return len(self._draws) * CHAINS

    def _shares(self) -> Floats:
        draws = self._draws
        return np.bincount(draws[draws >= 0], minlength=len(self._walk.near.terms)) / self.count

    def run(self, steps: int) -> None:
        if self.count:
            self._walk.favour(self._shares())
        for done in range(0, steps, STEPS_AT_ONCE):
            self._objective.progress("Sampling models", self.count)
            count = min(STEPS_AT_ONCE, steps - done)
            if self.is_close:
                draws, criteria = self._walk.steps(self._now, count, SWEEPS)
            else:
                draws = self._exact_steps(count)
            self._now, self._draws = draws[-1], np.concatenate([self._draws, draws])
        if self.is_close and not self._walk.near.is_exact and self._have_strayed(criteria[-1]):
            self._start_exactly()
            self.run(STEPS_AT_ONCE)

    def _have_strayed(self, criteria: Floats) -> bool:
        """Whether a chain has since come upon models that only seem good. It would stay there."""
        best = np.argsort(criteria)[:CHECKED]
        return bool((self._exact(self._now[best]) - criteria[best]).max() > STRAYED)

    def _start_exactly(self) -> None:
        self.is_close, self._draws = False, self._draws[:0]
        self._now = np.tile(self._walk.centre, (CHAINS, 1))
        self._exact_steps(2 * ROUND_STEPS)

    def _exact(self, draws: Ints) -> Floats:
        return np.array(self._objective.criteria(self._walk.models(draws), self._centre))

    def _exact_steps(self, count: int) -> Ints:
        draws = []
        for _ in range(count):
            (proposed,), (criteria,) = self._walk.steps(self._now, 1, SWEEPS)
            errors = self._exact(proposed) - criteria
            is_accepted = errors - self._errors < 2 * self._rng.exponential(size=CHAINS)
            self._now = np.where(is_accepted[:, None], proposed, self._now)
            self._errors = np.where(is_accepted, errors, self._errors)
            draws.append(self._now)
        return np.array(draws)

    def weights(self, fitted: int) -> dict[Model, float]:
        """Each model's visits. If so many models have most of them, theirs are made exact."""
        draws = self._draws.reshape(self.count, -1)
        models = self._walk.models(draws)
        visits = Counter(models)
        weights: dict[Model, float] = dict(visits)
        frequent = dict(visits.most_common(fitted))
        if (
            self.is_close
            and not self._walk.near.is_exact
            and sum(frequent.values()) > self.count / 2
        ):
            place_of = dict(zip(models, range(len(models))))
            some, counts = (
                draws[[place_of[model] for model in frequent]],
                np.array([*frequent.values()]),
            )
            errors = self._exact(some) - self._walk.criteria(some)
            corrected = counts * np.exp((errors.min() - errors) / 2)
            weights.update(zip(frequent, (corrected * counts.sum() / corrected.sum()).tolist()))
        return weights

    def largest_error(self) -> float:
        """From the chains' spread: for a term's presence, and for that of any term like it."""
        draws, count = self._draws, len(self._walk.near.terms)
        watched = np.argsort(np.abs(self._shares() - 0.5), kind="stable")[:WATCHED]
        sets = np.zeros((count + 1, 2 * len(watched)), bool)  # the last row is for empty slots
        sets[watched, np.arange(len(watched))] = True
        sets[:-1, len(watched) :] = self._walk.likeness[watched].T > 0.25
        powers = np.arange(sets.shape[1])
        held = np.bitwise_or.reduce((sets @ (1 << powers))[draws], axis=2)[..., None] >> powers & 1
        return float(held.mean(axis=0).std(axis=0, ddof=1).max() / np.sqrt(CHAINS))
