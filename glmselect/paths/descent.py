"""One penalised regression, solved at one strength after another by proximal Newton steps."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.numerics.coordinates import combine, project
from glmselect.numerics.irls import Regression
from glmselect.paths.quadratic import quadratic_at
from glmselect.paths.store import Store

MAX_STEPS = 300
#: Steps stop when they promise less than this share of the base model's deviance. The step is still
#: taken, so less is left. A small problem can afford more digits, and single precision has fewer.
SMALL_TOLERANCE, TOLERANCE, SINGLE_TOLERANCE = 1e-12, 1e-8, 3e-7
SMALL = 50_000  # columns x rows


class Point(NamedTuple):
    """A solution. `coef` belongs to the first columns of the working set, and the rest are 0."""

    strength: float
    base: Floats
    coef: Floats
    loss: float
    converged: bool = True


class Descent:
    """The weights of `regression` add up to 1, and are 0 in the rows that a fold holds out.

    A column is `working` once it has been non-zero, and `watched` while it might become so.
    """

    def __init__(
        self, regression: Regression, store: Store, factors: Floats, shrinkage: Shrinkage
    ) -> None:
        self.regression, self.store = regression, store
        self.factors, self.shrinkage = factors, shrinkage
        self.working: Ints = np.empty(0, np.int64)
        self.watched: Ints = np.empty(0, np.int64)
        fit = regression.base_fit
        self.start = Point(np.inf, fit.coef, np.empty(0), -fit.loglik)
        self.points: list[Point] = []
        noise = np.square(fit.score).sum() / max(fit.weight @ regression.weights, 1e-300)
        if store.rows.dtype == np.float32:
            tolerance = SINGLE_TOLERANCE
        else:
            tolerance = TOLERANCE if len(store) * len(fit.eta) > SMALL else SMALL_TOLERANCE
        self.tolerance = tolerance * float(noise) + 1e-300
        self._warm_start = fit.warm_start
        self._held = np.flatnonzero(regression.weights == 0)
        self._model = quadratic_at(regression, fit, store.rows.dtype)
        self._gradient: Floats = np.empty(0)

    def entry(self, strength: float) -> float:
        """The gradient that a column of factor 1 needs to become non-zero."""
        return float(self.shrinkage.slope(np.zeros(1), strength)[0])

    def watch(self, gradient: Floats, count: int) -> None:
        """Watch the columns that are nearest to entering."""
        nearness = np.abs(gradient) / self.factors
        nearness[self.working] = -1.0
        count = min(count, len(nearness) - len(self.working))
        self.watched = np.sort(np.argpartition(-nearness, count - 1)[:count])

    def admit_all(self, gradient: Floats) -> None:
        """Work on every column from the start, where the base fit has this gradient."""
        self.working, self._gradient = np.arange(len(self.store)), gradient.astype(np.float64)
        self._model.extend(self.store.rows, self.store.slots)

    def overlooked(self, gradient: Floats, strength: float) -> Ints:
        """The unwatched columns that should be non-zero, unless they would gain next to nothing."""
        excess = np.abs(gradient) - self.entry(strength) * self.factors
        excess[self.working] = excess[self.watched] = 0.0
        wanted = np.flatnonzero(excess > 0)
        gain = np.square(excess[wanted]).sum() / self._model.total
        if gain < 0.01 * self.tolerance:
            return wanted[:0]
        return wanted[np.argsort(-excess[wanted])[: 100 + len(self.working)]]

    def predictors(self, base: Floats, coef: Floats) -> Floats:
        eta = self.regression.offset + base @ self.regression.base
        if len(coef):
            combine(self.store.rows, self.store.slots[self.working], coef, eta)
        return eta

    def coefficients(self, places: Ints) -> tuple[Floats, Floats]:
        """Places x base columns, and places x working columns."""
        points = [self.points[place] for place in places.tolist()]
        return np.array([p.base for p in points]), np.array([self._padded(p.coef) for p in points])

    def interpolated(self, strengths: Floats) -> tuple[Floats, Floats]:
        """The coefficients at these strengths, by a polynomial in their log through every point."""
        known = np.log([point.strength for point in self.points])
        middle, half, degree = (known[0] + known[-1]) / 2, np.ptp(known) / 2, len(known) - 1
        at_known, at_wanted = (
            np.polynomial.chebyshev.chebvander((x - middle) / half, degree)
            for x in (known, np.log(strengths))
        )
        shares = np.linalg.solve(at_known.T, at_wanted.T).T
        base, coef = self.coefficients(np.arange(len(known)))
        return shares @ base, shares @ coef

    def solve(self, place: int, strength: float) -> Floats:
        """Find, or improve, the point at this place on the path. Returns its rows' scores."""
        again = place < len(self.points)
        safe = self.points[place] if again else self._last
        with np.errstate(all="ignore"):
            if self.regression.family.quadratic and len(self._gradient):
                point, score = self._from_gram(safe, strength), self.regression.base_fit.score
            else:
                point, score = self._iterate(
                    safe, safe if again else self._guess(strength), strength
                )
        self.points[place : place + 1] = [point]
        return score

    @property
    def _last(self) -> Point:
        return self.points[-1] if self.points else self.start

    def _padded(self, coef: Floats) -> Floats:
        return np.concatenate([coef, np.zeros(len(self.working) - len(coef))])

    def _penalty(self, coef: Floats, strength: float) -> tuple[Floats, Floats]:
        factors = self.factors[self.working]
        slopes = self.shrinkage.slope(np.abs(coef), strength)
        return slopes * factors, self.shrinkage.ridge(strength) * factors

    def _guess(self, strength: float) -> Point:
        """Carry on in the direction that the path was taking."""
        if len(self.points) < 2:
            return self._last
        before, last = self.points[-2:]
        ahead = min(np.log(last.strength / strength) / np.log(before.strength / last.strength), 2)
        coef = self._padded(last.coef)
        moved = coef + ahead * (coef - self._padded(before.coef))
        base = last.base + ahead * (last.base - before.base)
        return last._replace(base=base, coef=np.where(moved * coef > 0, moved, 0.0))

    def _from_gram(self, last: Point, strength: float) -> Point:
        """Least squares on every column needs no further look at the data."""
        base, coef, model = last.base, self._padded(last.coef), self._model
        for _ in range(MAX_STEPS):
            penalty = self._penalty(coef, strength)
            change, coef, self._gradient, fall = model.step(
                model.total, 0 * base, self._gradient, coef, penalty, 0.001 * self.tolerance
            )
            base = base + change
            if fall < self.tolerance:
                break
        return Point(strength, base, coef, np.nan, fall < self.tolerance)

    def _iterate(self, safe: Point, trial: Point, strength: float) -> tuple[Point, Floats]:
        data, store = self.regression, self.store
        base, coef, score = trial.base, self._padded(trial.coef), data.base_fit.score
        since_renewal = 0
        for _ in range(MAX_STEPS):
            eta = self.predictors(base, coef)
            eta[self._held] = data.base_fit.eta[self._held]  # they have no say, so cannot overflow
            state = data.state_of(eta, coef, self._warm_start).with_observed_weights()
            known = self._padded(safe.coef)
            slopes, ridges = self._penalty(known, strength)
            rise = slopes @ (np.abs(coef) - np.abs(known)) + ridges @ (coef**2 - known**2) / 2
            if not rise - state.loglik <= safe.loss + self.tolerance + 1e-13 * abs(safe.loss):
                base, coef = (base + safe.base) / 2, (coef + known) / 2
                since_renewal += 2
                continue
            score, self._warm_start = state.score, state.warm_start
            gradient = self._admit(score, strength)
            coef = self._padded(coef)
            safe = Point(strength, base, coef, -state.loglik, False)
            if not data.family.quadratic and self._is_stale(state.weight, since_renewal):
                self._model, since_renewal = quadratic_at(data, state, store.rows.dtype), 0
            if self._model.size < len(coef):
                self._model.extend(store.rows, store.slots[self.working])
            change, coef, _, fall = self._model.step(
                float(state.weight.sum()),
                data.base @ score,
                gradient,
                coef,
                self._penalty(coef, strength),
                0.3 * self.tolerance,
            )
            base, since_renewal = base + change, since_renewal + 1
            if fall < self.tolerance:
                slopes, ridges = self._penalty(coef, strength)
                sizes = slopes @ (np.abs(coef) - np.abs(safe.coef))
                loss = safe.loss - sizes - ridges @ (coef**2 - safe.coef**2) / 2
                return Point(strength, base, coef, loss), score
        return safe._replace(strength=strength, converged=False), score

    def _is_stale(self, weight: Floats, steps: int) -> bool:
        """A new Gram matrix costs about as much as one step for each thirty of its columns."""
        size = len(self.working)
        if steps > 4 + size / 100:
            return True
        return self._model.drift(weight) > min(0.05 + size / 1500, 0.35)

    def _admit(self, score: Floats, strength: float) -> Floats:
        """Move watched columns that should be non-zero to the working set. Returns its gradient."""
        columns, count = np.concatenate([self.working, self.watched]), len(self.working)
        gradient = np.empty(len(columns))
        project(self.store.rows, self.store.slots[columns], score, gradient)
        entering = (
            np.abs(gradient[count:])
            > self.entry(strength) * (1 + 1e-9) * self.factors[self.watched]
        )
        if not entering.any():
            return gradient[:count]
        self.working = np.concatenate([self.working, self.watched[entering]])
        self.watched = self.watched[~entering]
        return np.concatenate([gradient[:count], gradient[count:][entering]])
