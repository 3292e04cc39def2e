"""From a problem to the coefficients along its path, in the columns' own units."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.parametric import ParametricFamily
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.errors import InputError, listing
from glmselect.job import Job
from glmselect.models.null import NullModel
from glmselect.models.problem import Problem
from glmselect.numerics.linear import whiten
from glmselect.numerics.sizes import CACHE, spans
from glmselect.paths.descent import Descent
from glmselect.paths.following import follow, with_steps_between
from glmselect.paths.rotation import Rotation
from glmselect.paths.store import Standardiser
from glmselect.paths.validation import Curve, validate

#: Ridge never reaches zero. As in glmnet, it starts where an elastic net of this share would.
LEAST_SLOPE = 1e-3


class Solved(NamedTuple):
    lambdas: Floats
    #: Lambdas x (the intercept, then the covariates' columns).
    base: Floats
    #: The candidates' columns that are ever non-zero, ascending, and lambdas x those.
    columns: Ints
    coef: Floats
    #: Lambdas x the family's own parameters.
    parameters: Floats
    curve: Curve | None
    notes: list[str]


class PathProblem:
    """`factors` multiplies each column's penalty: 0 leaves it free, and infinity leaves it out."""

    def __init__(self, problem: Problem, shrinkage: Shrinkage, factors: Floats, job: Job) -> None:
        self.problem, self.shrinkage, self.job = problem, shrinkage, job
        candidates, weights = problem.candidates, problem.outcome.weights
        columns = candidates.columns
        usable = (columns.summary.spread > 0) & np.isfinite(factors)
        if not shrinkage.ridge(1.0) and (factors == factors[0]).all():
            usable &= candidates.usable[columns.owners]  # the lasso needs but one copy
        self._free = np.flatnonzero(usable & (factors == 0))
        chosen = np.flatnonzero(usable & (factors > 0))
        if not len(chosen):
            raise InputError("No candidate both varies and is penalised. Use `fit` instead.")
        if len(self._free) + len(problem.null.basis.columns) >= len(weights):
            raise InputError("There are more unpenalised columns than rows.")
        free = columns.deviations(self._free) + columns.summary.mean[self._free, None]
        self._hold_separated(np.vstack([problem.null.covariates, free]))
        self.standardiser = Standardiser(columns, chosen, weights, job)
        self._factors, self._slope = factors[chosen], shrinkage.slope(np.zeros(1), 1.0).item()
        self._rotation = None if self._slope else Rotation(self.standardiser, self._factors)
        self.store = self._rotation.store if self._rotation else self.standardiser.store()
        self._whole = self._descent(weights)

    def _hold_separated(self, unpenalised: Floats) -> None:
        """An unpenalised column that would run to infinity is held at Firth's estimate."""
        outcome, self._on_separation = self.problem.outcome, list[str]()
        self._held = np.zeros(len(unpenalised))
        if len(unpenalised) and not outcome.response.family.quadratic:
            fit = NullModel.of(outcome, unpenalised).estimate()
            separated = (fit.separated & fit.state.converged)[-len(unpenalised) :]
            self._held[separated] = fit.coef[-len(unpenalised) :][separated]
            if separated.any():
                names = self.problem.candidates.columns.column_names()
                names = [*self.problem.covariates.column_names(), *(names[c] for c in self._free)]
                self._on_separation.append(
                    "Separation: some rows are predicted perfectly by "
                    f"{listing(compress(names, separated))}. Their estimates are held at Firth's."
                )
                outcome = replace(outcome, offset=outcome.offset + self._held @ unpenalised)
                unpenalised = unpenalised * ~separated[:, None]
        self._outcome, self._basis = outcome, whiten(unpenalised)

    def _descent(self, weights: Floats) -> Descent:
        outcome = self._outcome
        regression = replace(outcome, weights=weights / weights.sum()).regression(
            self._basis.columns
        )
        if not regression.base_fit.converged:
            raise InputError("The model without the penalised variables did not converge.")
        factors = np.ones(len(self.store)) if self._rotation else self._factors
        return Descent(regression, self.store, factors, self.shrinkage)

    def largest(self) -> float:
        """The least lambda at which every penalised coefficient is zero."""
        score, source = self._whole.regression.base_fit.score[None], self.standardiser
        gradient = (source.dot(score) if self._rotation else self.store.dot(score, self.job))[0]
        nudge = 1 + 10 * np.finfo(source.dtype).eps
        top = np.max(np.abs(gradient) / self._factors) / max(self._slope, LEAST_SLOPE)
        return max(float(top) * float(nudge) / (1.0 if self._slope else self._unit()), 1e-100)

    def _unit(self) -> float:
        """The response's own scale, if it has one. A slope is in its units, but a ridge is not."""
        if not self.problem.outcome.response.family.has_scale:
            return 1.0
        return float(np.sqrt(2 * self._whole.start.loss)) or 1.0

    def usual_ratio(self) -> float:
        """The last lambda over the first: low enough for a mixture's ridge to let go as well."""
        ratio = 0.01 if len(self.problem.outcome.y) < len(self.standardiser.chosen) else 1e-4
        mixed = self._slope and self.shrinkage.ridge(1.0)
        return ratio / max(self._unit() / 10, 1.0) if mixed else ratio

    def solve(
        self,
        lambdas: Floats,
        top: float,
        most: int,
        folds: Ints | None = None,
        measure: str = "deviance",
    ) -> Solved:
        outcome, notes = self._outcome, list[str]()
        labels = range(0 if folds is None else folds.max() + 1)
        others = [self._descent(outcome.weights * (folds != fold)) for fold in labels]
        notes += self._on_separation
        strengths, places = with_steps_between(top, lambdas)
        knots = self._knots(lambdas) if others else None
        together = [self._whole, *others] if knots is None else [self._whole]
        count = follow(together, strengths, len(self.store) if self._rotation else most, self.job)
        if count <= places[0]:
            raise InputError(
                f"The first lambda already gives more than max_terms={most} variables."
            )
        if count < len(strengths):
            notes.append(f"The path stops where it would pass max_terms={most:,} variables.")
        places = places[places < count]
        points = [each.points[place] for each in together for place in places]
        if knots is None:
            paths = (each.coefficients(places) for each in others)
        else:
            for each in others:  # far apart, so each is reached by longer steps that leave more
                each.tolerance /= 30
            follow(others, knots, len(self.store), self.job)
            points += [point for each in others for point in each.points]
            paths = (each.interpolated(lambdas) for each in others)
        if failed := sum(not point.converged for point in points):
            notes.append(f"{failed:,} of the fits did not converge. Use larger lambdas.")
        curve = None if folds is None else validate(others, paths, outcome, measure)
        base, columns, coef = self._in_own_units(places)
        base[:, 0], parameters = self._levels(places, base[:, 0])
        return Solved(lambdas[: len(places)], base, columns, coef, parameters, curve, notes)

    def _levels(self, places: Ints, constants: Floats) -> tuple[Floats, Floats]:
        """What sets the level of each lambda's predictions: an intercept, and own parameters.

        A family without an intercept leaves that to its parameters or, if it has none, takes the
        average row as its reference.
        """
        outcome, whole = self.problem.outcome, self._whole
        family, none = whole.regression.family, np.empty((len(places), 0))
        if family.has_intercept and not family.coupled:
            return constants, none
        eta = np.array([whole.predictors(*point) for point in zip(*whole.coefficients(places))])
        if not family.has_intercept:
            eta, constants = eta - constants[:, None], np.zeros(len(places))
        if isinstance(family, ParametricFamily):
            batches = spans(len(eta), len(outcome.y), CACHE)
            return constants, np.vstack(
                [family.maximise(outcome.y, eta[b]).values for b in batches]
            )
        if not family.has_intercept:
            constants = -np.average(eta - outcome.offset, axis=1, weights=outcome.weights)
        return constants, none

    def _knots(self, lambdas: Floats) -> Floats | None:
        """Ridge is smooth in log lambda, so tall folds need only Chebyshev's few points of it.

        Where lambda all but vanishes in wide data, one point's error would spread to the others.
        """
        family, (high, low) = self._whole.regression.family, np.log(lambdas[[0, -1]])
        count, n = int(5 + 2 * (high - low)), len(self._whole.regression.y)
        costly = self.standardiser.dtype == np.float32 and not family.quadratic
        smooth = self._rotation and family.rowwise and n > 10 * len(self.store) and high - low < 10
        if not (costly and smooth and 2 * count <= len(lambdas)):
            return None
        return np.exp(low + (high - low) * (1 + np.cos(np.linspace(0, np.pi, count))) / 2)

    def _in_own_units(self, places: Ints) -> tuple[Floats, Ints, Floats]:
        source, (base, coef) = self.standardiser, self._whole.coefficients(places)
        used = self._whole.working
        if self._rotation:
            used, coef = np.arange(len(source.chosen)), self._rotation.back(coef)
        coef /= source.scales[used]
        base = base @ self._basis.transform
        base[:, 1:] += self._held
        base[:, 0] -= coef @ source.means[used]
        split = base.shape[1] - len(self._free)
        columns = np.concatenate([source.chosen[used], self._free])
        if len(self._free):
            coef = np.hstack([coef, base[:, split:]])
        order = np.argsort(columns)
        order = order[np.count_nonzero(coef, axis=0)[order] > 0]
        return base[:, :split], columns[order], coef[:, order]
