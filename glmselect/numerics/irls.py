"""Iteratively reweighted least squares, for many models at once. Every fit goes through here.

The family is plain numpy. It is asked once an iteration about all the unfinished models together,
and a compiled loop does the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.numerics import kernels
from glmselect.numerics.likelihood import Expansion, Likelihood, RowTerms
from glmselect.numerics.linear import mirrored, whiten
from glmselect.numerics.tiles import aligned

MAX_ITERATIONS = 200
#: Iteration stops when a step promises less deviance than this. The step is then still counted,
#: so away from separation the error left is far smaller.
SEARCH_TOLERANCE = 1e-4
FINAL_TOLERANCE = 1e-13
#: A fit whose convergence is plainly quadratic may stop here, as its next step is then as good.
QUADRATIC_TOLERANCE = 1e-5
#: A second start is tried if it moves some row by this many median residuals.
FAR = 3.0
ROWS = 288  # at a time in X'WX: they stay in cache, where a power of two would collide
FAMILY_CHUNK = 8192  # rows at a time, so that the family's temporaries stay in cache


class Design(NamedTuple):
    """Columns that are formed as needed: each is the product of the two rows in `factors`."""

    rows: Floats
    factors: Ints

    def columns(self, which: Ints) -> Floats:
        pairs = self.factors[which]
        return self.rows[pairs[..., 0]] * self.rows[pairs[..., 1]]


NO_DESIGN = Design(np.empty((0, 0)), np.empty((0, 2), np.int64))
NO_COLUMNS = np.empty((1, 0), np.int64)
NO_GRAMS: Floats = np.empty((0, 0, 0))


class State(NamedTuple):
    """A model at some coefficients. The score and weight of each row include its prior weight."""

    coef: Floats
    loglik: float
    eta: Floats
    score: Floats
    weight: Floats
    converged: bool = True
    warm_start: Floats | None = None
    #: Minus each row's second derivative, if that differs from its weight and is known.
    curvature: Floats | None = None

    @property
    def noise(self) -> float:
        """The variance of the scores, over what the family claims for it."""
        return float(np.square(self.score).sum() / self.weight.sum())

    def with_observed_weights(self) -> "State":
        """Each row's own curvature, where it is known, foretells a step better than Fisher's."""
        if self.curvature is None:
            return self
        return self._replace(weight=np.maximum(self.curvature, 0.0))


@dataclass(frozen=True, eq=False)
class Regression:
    """A response, and the columns that are in every model of it."""

    family: Likelihood
    y: Floats
    weights: Floats
    offset: Floats
    #: Columns x rows, the constant first. They should be well conditioned: see `whiten`. A family
    #: without an intercept has the constant too, where it only keeps eta centred.
    base: Floats
    #: The share of each row's candidate values that had to be filled in, if any did.
    filled_share: Floats | None = None
    notes: tuple[str, ...] = ()
    #: Whether each weight is the number of observations that its row stands for.
    counted: bool = field(default=False, kw_only=True)
    #: Where the base fit starts, if something better than a constant is known.
    guess: Floats | None = field(default=None, kw_only=True)
    #: Where it stops.
    tolerance: float = field(default=FINAL_TOLERANCE, kw_only=True)

    @property
    def size(self) -> int:
        """The number of observations."""
        return round(self.weights.sum()) if self.counted else len(self.y)

    def noise(self, state: State) -> float:
        """The variance of the observations' scores, over what the family claims for it."""
        squares = np.square(state.score)
        return float(
            (squares / self.weights if self.counted else squares).sum() / state.weight.sum()
        )

    @cached_property
    def base_fit(self) -> State:
        """The maximum-likelihood fit of the base columns alone."""
        start = self.guess
        if start is None:
            start = self._fit_of_sample()
        if start is None:
            level = self.family.start(self.y, self.weights) - self.offset
            start = self.base @ level / len(level)
        coef, _, converged = self.fit(NO_DESIGN, NO_COLUMNS, start[None].copy(), self.tolerance)
        return self.state_at(coef[0])._replace(converged=bool(converged[0]))

    def fitted_at(self, state: State) -> "Regression":
        """The same regression, with a base fit that was found some other way."""
        regression = replace(self, guess=state.coef)
        vars(regression)["base_fit"] = state
        return regression

    def _fit_of_sample(self) -> Floats | None:
        """On tall data, the fit of a sample of the rows saves most of the passes over them all."""
        step = len(self.y) // max(20_000, 200 * len(self.base))
        if step < 4 or self.family.quadratic or not self.family.rowwise:
            return None
        rows = slice(None, None, step | 1)  # odd, in case the rows come in pairs
        y, weights, offset, base = map(
            np.ascontiguousarray,
            (self.y[rows], self.weights[rows], self.offset[rows], self.base[:, rows]),
        )
        with np.errstate(all="ignore"):
            fit = Regression(self.family, y, weights, offset, base).base_fit
        return fit.coef if fit.converged and np.ptp(fit.eta - offset) < 25 else None

    def widened(self, column: Floats) -> "Regression":
        """The regression with one more base column, or itself if that column adds nothing."""
        basis = whiten(np.vstack([self.base[1:], column]))
        return replace(self, base=basis.columns, guess=None) if basis.kept[-1] else self

    @cached_property
    def _unit(self) -> float:
        # Among billions of observations, rounding hides a smaller deviance.
        total = float(self.weights.sum())
        return max(total / self.size, 1e-6 * total) if self.counted else total / len(self.y)

    def predictors(self, design: Design, columns: Ints, coef: Floats) -> Floats:
        eta = np.empty((len(coef), len(self.y)))
        kernels.predictors(self.base, *design, columns, self.offset, coef, np.arange(len(eta)), eta)
        return eta

    def _evaluate(self, eta: Floats, room: Floats | None = None) -> RowTerms:
        if len(self.y) <= 4 * FAMILY_CHUNK or not self.family.rowwise:
            return self.family.evaluate(self.y, eta)
        room = np.empty((3, *eta.shape)) if room is None else room[:, : len(eta)]
        parts = room[0], room[1], room[2]
        for start in range(0, len(self.y), FAMILY_CHUNK):
            rows = slice(start, start + FAMILY_CHUNK)
            for part, values in zip(parts, self.family.evaluate(self.y[rows], eta[:, rows])):
                part[:, rows] = values
        return parts

    def information(self, state: State) -> Floats:
        """The information about the base columns' coefficients, which for a GLM is X'WX."""
        if self.family.coupled:
            return self.information_times(state)(self.base) @ self.base.T
        return self.weighted_gram(state.weight)

    def weighted_gram(self, weight: Floats) -> Floats:
        """X'WX of the base columns."""
        block, gram = _scratch(size := len(self.base), len(weight))
        ones = np.ones(len(weight))
        kernels.accumulate(self.base, *NO_DESIGN, NO_COLUMNS[0], ones, weight, weight, block, gram)
        return mirrored(gram[:size])

    def information_times(self, state: State) -> Callable[[Floats], Floats]:
        """The function that multiplies columns by a coupled likelihood's information about eta."""
        with np.errstate(all="ignore"):
            expansion = self.family.expand(self.y, state.eta[None], state.warm_start)

        def times(columns: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return self._information_times(expansion, columns[None])[0]

        return times

    def _information_times(self, expansion: Expansion, columns: Floats) -> Floats:
        products = expansion.information(columns)
        if not self.family.has_intercept:
            # Nothing is known about the constant, so it is given the information of an ordinary
            # intercept. That makes the equations solvable, and changes no other estimate or error.
            weight = expansion.weight * self.weights
            means = columns @ (weight / weight.sum(axis=1, keepdims=True))[:, :, None]
            products += means * expansion.weight[:, None]
        products *= self.weights
        return products

    def state_at(
        self, coef: Floats, design: Design = NO_DESIGN, columns: Ints = NO_COLUMNS
    ) -> State:
        eta = self.predictors(design, columns.reshape(1, -1), coef[None])[0]
        with np.errstate(all="ignore"):
            return self.state_of(eta, coef)

    def state_of(self, eta: Floats, coef: Floats, warm_start: Floats | None = None) -> State:
        prior, curvature = self.weights, None
        if self.family.coupled:
            expansion = self.family.expand(self.y, eta[None], warm_start)
            (loglik, score, weight), warm_start = expansion[:3], expansion.warm_start
            if expansion.curvature is not None:
                curvature = expansion.curvature[0] * prior
        else:
            loglik, score, weight = self._evaluate(eta[None])
        total, score, weight = float(loglik[0] @ prior), score[0] * prior, weight[0] * prior
        return State(coef, total, eta, score, weight, True, warm_start, curvature)

    def _grams(self, expansion: Expansion, design: Design, columns: Ints) -> Floats:
        """Each model's information under a coupled likelihood."""
        x = self.columns_of(design, columns)
        return self._information_times(expansion, x) @ x.mT

    def columns_of(self, design: Design, columns: Ints) -> Floats:
        """Models x columns x rows, the base ones first. Smaller models are padded with zeros."""
        x = np.empty((len(columns), len(self.base) + columns.shape[1], len(self.y)))
        x[:, : len(self.base)] = self.base
        if columns.size:
            kernels.gather(*design, columns, x[:, len(self.base) :])
        return x

    def fit(
        self,
        design: Design,
        columns: Ints,
        coef: Floats,
        tolerance: float = SEARCH_TOLERANCE,
        fallback: State | None = None,
    ) -> tuple[Floats, Floats, Flags]:
        """Fit the base plus each row of `columns`, improving `coef` in place.

        A start that fits worse than `fallback` is replaced by it. Returns the coefficients, the
        log-likelihoods and whether each fit converged.
        """
        coef, loglik, converged = self._climb(design, columns, coef, tolerance, fallback)
        if not self.redescending:
            return coef, loglik, converged
        far, starts = self._second_starts(design, columns, coef)
        if len(far):
            again = self._climb(design, columns[far], starts, tolerance, None)
            better = again[2] & ~(again[1] <= loglik[far] + SEARCH_TOLERANCE)
            for first, second in zip((coef, loglik, converged), again):
                first[far[better]] = second[better]
        return coef, loglik, converged

    @cached_property
    def redescending(self) -> bool:
        return bool(getattr(self.family, "redescending", False))

    @cached_property
    def per_unit_of_eta(self) -> float:
        """A robust likelihood bends within a few units of noise, and a GLM's over units of eta."""
        return float(np.sqrt(self.base_fit.weight.mean())) if self.redescending else 1.0

    def _plain_residuals(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.nan_to_num(cast(Any, self.family).plain_residuals(self.y, eta))

    def _second_starts(self, design: Design, columns: Ints, coef: Floats) -> tuple[Ints, Floats]:
        """The models that least squares would move far, and where to: another maximum may be near.

        A rare variant's carriers, say, are either all outliers or all explained.
        """
        residuals = self._plain_residuals(self.predictors(design, columns, coef))
        x = self.columns_of(design, columns)
        steps = np.linalg.pinv(x @ x.mT, hermitian=True) @ (x @ residuals[:, :, None])
        moves = np.ptp((steps.mT @ x)[:, 0], axis=1)
        far = np.flatnonzero(moves > FAR * np.median(np.abs(residuals), axis=1))
        return far, coef[far] + steps[far, :, 0]

    def by_ranks(self, state: State) -> State:
        """The fit with normal scores of its residuals, for screens in which far rows count."""
        from scipy.special import ndtri

        n, weight = len(self.y), state.weight.mean()
        residuals = self._plain_residuals(state.eta[None])[0]
        _, places, counts = np.unique(residuals, return_inverse=True, return_counts=True)
        scores = ndtri((np.cumsum(counts) - counts / 2) / n)[places]
        scores -= self.base @ scores @ self.base / n
        return state._replace(score=scores * np.sqrt(weight), weight=np.full(n, weight))

    def _climb(
        self, design: Design, columns: Ints, coef: Floats, tolerance: float, fallback: State | None
    ) -> tuple[Floats, Floats, Flags]:
        count, size = coef.shape
        step, loglik = np.zeros((count, size)), np.full(count, -np.inf)
        active, room = np.arange(count), np.empty((4, count, len(self.y)))
        eta, room = room[0], room[1:]
        limits = (
            np.empty(0) if fallback is None else fallback.coef,
            -np.inf if fallback is None else fallback.loglik - 1e-9 * abs(fallback.loglik) - 1e-9,
            np.inf if self.family.quadratic else tolerance * self._unit,
            QUADRATIC_TOLERANCE * self._unit,
        )
        model = (self.base, *design, columns)
        workspace: tuple[Any, ...] = (coef, step, loglik, *limits, *_scratch(size, len(self.y)))
        coupled, grams = self.family.coupled, NO_GRAMS
        warm_starts: dict[int, Floats] = {}
        if fallback is not None and fallback.warm_start is not None:
            warm_starts = dict.fromkeys(range(count), fallback.warm_start[0])
        with np.errstate(all="ignore"):
            for _ in range(MAX_ITERATIONS):
                kernels.predictors(*model, self.offset, coef, active, eta)
                if coupled:
                    expansion = self._expand(eta[: len(active)], active.tolist(), warm_starts)
                    parts, grams = expansion[:3], self._grams(expansion, design, columns[active])
                else:
                    parts = self._evaluate(eta[: len(active)], room)
                remaining = kernels.newton(*model, self.weights, *parts, grams, active, *workspace)
                active = active[:remaining]
                if not len(active):
                    break
        converged = np.isfinite(loglik)
        if len(active):
            converged[active] = False
            coef[active] -= step[active]  # back to the last point that was evaluated
        return coef, loglik, converged

    def _expand(self, eta: Floats, models: list[int], warm_starts: dict[int, Floats]) -> Expansion:
        warm_start = np.array([warm_starts[model] for model in models]) if warm_starts else None
        expansion = self.family.expand(self.y, eta, warm_start)
        if expansion.warm_start is not None:
            warm_starts.update(zip(models, expansion.warm_start))
        return expansion


def _scratch(size: int, n: int) -> tuple[Floats, Floats]:
    block = aligned((2, size + 2, min(n + -n % 8, ROWS)), np.float64)
    return block, np.empty((size + 1, size))
