"""Fits the models of one regression, remembers them, and screens the moves from any of them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.pairs import sweep_pairs
from glmselect.candidates.scores import Scores, leading_mains, tests_at
from glmselect.candidates.space import Candidates
from glmselect.candidates.store import Pool
from glmselect.contracts.search import Model
from glmselect.contracts.statistic import Fits
from glmselect.errors import InputError
from glmselect.job import Job
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.screen import Screen, column_products

#: With up to this many candidates x rows, every candidate is in the working set from the start.
SMALL = 1_500_000
#: With more than this many, passes are rough until the last.
HUGE = 100_000_000
#: How many of the best main effects, and of the best pairs, each pass adds to the working set.
KEEP = 300
#: A change of fit moves the root of an unrelated candidate's test by a normal amount. Terms outside
#: the working set are assumed to move by no more than this many standard deviations.
DRIFT = 4.0


class Moves(NamedTuple):
    """The screen at one model, and the expected gain from each term of the pool (-1 if none)."""

    screen: Screen
    gains: Floats


@dataclass
class Outside:
    """What is known of the main effects, or the pairs, that are not in the working set."""

    pairs: bool
    passes: dict[Model, tuple[Floats, float]] = field(default_factory=dict)
    #: The passes that left out what the model explains, and so understate its terms' neighbours.
    rough: set[Model] = field(default_factory=set)

    def ceiling(self, residuals: Floats) -> float:
        """The largest gain that one of them could plausibly have, given these residuals."""
        roots = (
            np.sqrt(threshold) + DRIFT * np.linalg.norm(residuals - earlier)
            for earlier, threshold in self.passes.values()
        )
        return float(min(roots, default=np.inf) ** 2)


class Fitter:
    """`shared` is a working set for all the regressions on these candidates, if they are few."""

    def __init__(
        self, candidates: Candidates, regression: Regression, job: Job, shared: Pool | None = None
    ) -> None:
        self.candidates, self.regression, self.job = candidates, regression, job
        self.count, n = len(candidates.mains) + candidates.n_pairs, len(regression.y)
        self._keep = min(KEEP, max(KEEP // 4, SMALL // n))  # tall columns cost more
        self._room = max(self._keep, SMALL // n)
        if shared is None or self.count > self._room:
            shared = Pool(candidates, regression.whitening)
        self.pool = shared
        self.base = regression.base_fit
        if not self.base.converged:
            raise InputError(
                "The base model (intercept, covariates and offset) did not converge. "
                "Check that the offset is on the scale of the link, such as log(exposure)."
            )
        self._known: dict[Model, tuple[float, Floats]] = {(): (0.0, self.base.coef)}
        self._moves: dict[Model, Moves] = {}
        self._products: dict[int, Floats] = {}
        self._outside: list[Outside] | None = None
        self.unconverged: set[Model] = set()
        self.notes = list(regression.notes)

    @cached_property
    def marginal(self) -> Scores:
        """Every column's score test at the base fit."""
        data = self.regression
        return tests_at(self.candidates.columns, data.base, self.base, data.whitening, self.job)

    def drop(self, model: Model) -> float:
        if model not in self._known:
            self.fit([model])
        return self._known[model][0]

    def fit(self, models: Sequence[Model], near: Model = ()) -> Fits:
        """Exact fits, each started from the coefficients that it shares with `near`."""
        self.drop(near)
        known, regression, first = self._known, self.regression, len(self.base.coef)
        indices = self.pool.indices(models)
        start = np.zeros(len(self.pool.design.factors) + 1)
        shared = self.pool.columns(near)
        start[shared] = known[near][1][first : first + len(shared)]
        coef = np.empty((len(models), first + indices.shape[1]))
        coef[:, :first], coef[:, first:] = known[near][1][:first], start[indices]
        drops, new = np.empty(len(models)), []
        for place, model in enumerate(models):
            if model in known:
                drops[place], old = known[model]
                size = min(len(old), coef.shape[1])
                coef[place], coef[place, :size] = 0.0, old[:size]
            else:
                new.append(place)
        if new:
            which = slice(None) if len(new) == len(models) else new
            coef[which], loglik, converged = regression.fit(
                self.pool.design, indices[which], coef[which], refuge=self.base
            )
            drops[which] = np.fmax(2 * (loglik - self.base.loglik), 0.0)
            for place in new:
                known[models[place]] = drops.item(place), coef[place]
            if not converged.all():
                self.unconverged.update(models[new[i]] for i in np.flatnonzero(~converged))
            self.job.progress("Fitting models", len(known))
        return Fits(regression, drops, coef, self.pool.design, indices)

    def extend(self, model: Model, moves: Moves, place: int) -> Model:
        """Add a one-column term to a least-squares model by a rank-one update, without a fit."""
        term = self.pool.terms.item(place)
        at = bisect_left(model, term)
        larger = (*model[:at], term, *model[at:])
        if larger not in self._known:
            coef = moves.screen.one_step(slice(place, place + 1))[0]
            at += len(self.base.coef)
            coef[at], coef[at + 1 :] = coef[-1], coef[at:-1].copy()
            self._known[larger] = self._known[model][0] + moves.gains.item(place), coef
        return larger

    def second_opinion(self, model: Model, moves: Moves, places: Ints) -> Floats:
        """The gains of these one-column terms after two Newton steps: a score test takes one."""
        shared = self.pool.columns(model)
        indices = np.empty((len(places), len(shared) + 1), np.int64)
        indices[:, :-1], indices[:, -1] = shared, self.pool.starts[places]
        start = moves.screen.one_step(indices[:, -1])
        loglik = self.regression.fit(self.pool.design, indices, start, np.inf)[1]
        return 2 * (loglik - self.base.loglik) - self.drop(model)

    def forget(self, models: Sequence[Model]) -> None:
        for model in filter(None, models):
            self._known.pop(model, None)

    def moves(self, model: Model) -> Moves:
        """The screen at a model, after any pass needed to keep the working set trustworthy."""
        if self._outside is None:
            self._outside = self._fill_pool()
        moves = self._screen(model)
        residuals = _residuals(self._state(model)[1]) if self._outside else np.empty(0)
        for outside in self._outside:
            inside = moves.gains[(self.pool.terms >= self.candidates.count) == outside.pairs]
            if inside.max(initial=0.0) < outside.ceiling(residuals):
                self._sweep(outside, model)
                moves = self._screen(model)
        return moves

    def confirm(self, model: Model) -> bool:
        """Test every candidate at this model. Returns whether the working set grew."""
        before = len(self.pool)
        for outside in self._outside or ():
            self._sweep(outside, model, final=True)
        return len(self.pool) > before

    def greedy(self) -> Iterator[Fits]:
        model: Model = ()
        while len(model) < (len(self.regression.y) - len(self.base.coef)) // 4 or not model:
            gains = self.moves(model).gains
            if gains.max(initial=0.0) <= 0:
                return
            larger = tuple(sorted((*model, int(self.pool.terms[gains.argmax()]))))
            yield self.fit([larger], model)
            model = larger

    def _fill_pool(self) -> list[Outside]:
        candidates = self.candidates
        if self.count <= self._room:
            if len(self.pool) < self.count:
                self.pool.add(candidates.everything())
            return []
        outside = [Outside(True)] if candidates.n_pairs else []
        if len(candidates.mains) > self._room:
            return [Outside(False), *outside]
        self.pool.add(candidates.mains)
        return outside

    def _sweep(self, outside: Outside, model: Model, final: bool = False) -> None:
        if model not in outside.passes or (final and model in outside.rough):
            outside.rough.discard(model)
            columns, state = self._state(model)
            candidates, whitening = self.candidates, self.regression.whitening
            if outside.pairs:
                leaders = sweep_pairs(candidates, state, whitening, self._keep, self.job)
            elif model:
                if not final and len(candidates.mains) * len(state.score) > HUGE:
                    outside.rough.add(model)
                    columns = columns[:1]
                scores = tests_at(candidates.columns, columns, state, whitening, self.job)
                leaders = leading_mains(candidates, scores, self._keep)
            else:
                leaders = leading_mains(candidates, self.marginal, self._keep)
            outside.passes[model] = _residuals(state), leaders.threshold
            self.pool.add(np.sort(leaders.terms))

    def _state(self, model: Model) -> tuple[Floats, State]:
        self.drop(model)
        base, design = self.regression.base, self.pool.design
        indices = np.array(self.pool.columns(model), np.int64)
        coef = self._known[model][1][: len(base) + len(indices)]
        state = self.regression.state_at(coef, design, indices)
        return np.concatenate([base, design.columns(indices)]), state

    def _screen(self, model: Model) -> Moves:
        pool, moves = self.pool, self._moves.get(model)
        if moves is not None and len(moves.gains) == len(pool):
            return moves
        if self.regression.family.quadratic:
            screen = self._updated_screen(model)
        else:
            columns, state = self._state(model)
            weighted = columns * state.weight
            products = column_products(pool.design, state.weight, state.score[None], weighted)
            screen = Screen(pool.design, state.coef, state.weight, weighted @ columns.T, products)
        gains = np.where(screen.variance < np.inf, screen.gain, -1.0)
        if not pool.narrow:
            gains = gains[pool.starts]
            for width in {width for _, width in pool.kinds} - {1}:
                wide = pool.widths == width
                gains[wide] = screen.joint_gains(pool.starts[wide, None] + np.arange(width))
        gains[pool.places(model)] = -1.0
        if len(self._moves) * len(pool) > 100_000:
            del self._moves[next(iter(self._moves))]
        moves = self._moves[model] = Moves(screen, gains)
        return moves

    def _updated_screen(self, model: Model) -> Screen:
        """Least squares keeps its weights, so a move needs one new row of products, not all."""
        self.drop(model)
        indices, first = self.pool.columns(model), len(self.base.coef)
        design, base, known = self.pool.design, self.base, self._products
        if -1 not in known or known[-1].shape[1] != len(design.factors):
            known.clear()
            weighted = self.regression.base * base.weight
            known[-1] = column_products(design, base.weight, base.score[None], weighted)
            self._base_gram = weighted @ self.regression.base.T
        if new := [column for column in indices if column not in known]:
            rows = column_products(design, base.weight, design.columns(np.array(new)) * base.weight)
            known.update(zip(new, rows[1:, None]))
        products = np.concatenate([known[-1], *(known[column] for column in indices)])
        coef = self._known[model][1][: first + len(indices)]
        change = coef.copy()
        change[:first] -= base.coef
        products[1] -= change @ products[2:]
        gram = np.empty((len(coef), len(coef)))  # only its lower triangle is read
        gram[:first, :first], gram[first:] = self._base_gram, products[2:, indices].T
        return Screen(design, coef, base.weight, gram, products)


def _residuals(state: State) -> Floats:
    return state.score / np.sqrt(max(state.weight.sum(), 1e-300))
