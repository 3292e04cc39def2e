"""What an inference method is given: the columns, and the fits that it may start from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import TypeVar

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.inference import Estimates, Pilot
from glmselect.contracts.penalty import Penalty, Size, Space
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.errors import InputError
from glmselect.host.registry import registry
from glmselect.models import hypotheses
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.sizes import BATCH, spans
from glmselect.paths.solving import PathProblem
from glmselect.paths.store import Standardiser
from glmselect.selection.objective import Objective
from glmselect.selection.selector import Selector
from glmselect.terms import Model, without

T = TypeVar("T")
R = TypeVar("R")
#: A term that misses its cost by less than this may pay once others have entered.
NEARLY = 2.0


@dataclass(frozen=True)
class _Strong(Penalty):
    """About what the best of so many noise columns would gain."""

    def cost(self, size: Size, space: Space) -> float:
        # Each column leaves one row fewer to judge the next by.
        crowding = space.n / max(space.n - 2 * size.columns, space.n / 4)
        return size.columns * max(2 * log(space.mains), 2.0) * crowding


def _shortfalls(coef: Floats, variances: Floats, gains: Floats, n: int) -> Floats:
    """How far each variance is below what least squares would have at its likelihood ratio.

    With few events or a skewed column, Wald's test can far exceed that ratio.
    """
    return np.maximum(coef**2 / (n * np.expm1(np.clip(gains / n, 1e-9, 50))) - variances, 0)


class Evidence:
    """Implements `glmselect.plugin.Evidence`, for the `chosen` columns of the candidates."""

    def __init__(self, selector: Selector, chosen: Ints, tested: Ints, level: float) -> None:
        self.problem, self.chosen, self.tested, self.level = selector.problem, chosen, tested, level
        self._selector, self._job = selector, self.problem.job
        self._null = self.problem.null.as_tested()
        columns = self.problem.candidates.columns
        self.standardiser = Standardiser(columns, chosen, np.ones(1), self._job)
        self.notes: list[str] = []

    def in_threads(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        return self._job.in_threads(work, items, "Testing")

    @cached_property
    def _columns(self) -> Floats:
        columns, standardiser = self.problem.candidates.columns, self.standardiser
        taken = standardiser.take(np.arange(len(self.chosen)))
        if columns.fills_gaps:
            for span in spans(len(taken), columns.n_rows, BATCH):
                taken[span] = columns.centred(self.chosen[span]) / standardiser.scales[span, None]
        return taken

    @cached_property
    def _objective(self) -> Objective:
        return self._selector.objective(_Strong())

    def _promising(self) -> Model:
        """The terms that the lasso finds, or steps, where a wild row could hide them from it."""
        if self.problem.outcome.response.declared:
            return self._by_steps()
        problem, columns, job = self.problem, self.problem.candidates.columns, self._job
        factors = np.full(columns.widths.sum(), np.inf)
        factors[self.chosen] = 1.0
        path = PathProblem(problem.for_paths(), registry().resolve(Shrinkage, None), factors, job)
        top, room = path.largest(), min(max(problem.space.n // 10, 3), 60)
        solved = path.solve(top * np.geomspace(1, 0.01, 48), top, room)
        return tuple(np.unique(columns.owners[solved.columns[solved.coef[-1] != 0]]).tolist())

    def _by_steps(self) -> Model:
        objective, model = self._objective, Model()
        while larger := objective.additions(model, below=objective.criterion(model) + NEARLY):
            model = larger[0]
            if objective.criterion(model) > NEARLY:
                break
        return model

    def _strong(self) -> Model:
        """The promising terms, less those that then turn out to be weak."""
        objective, model = self._objective, self._promising()
        best: Model = ()
        while model:
            if objective.allows(model) and objective.criterion(model) < objective.criterion(best):
                best = model
            model = objective.best_removal(model) or ()
        while swapped := objective.best_swap(best):
            best = swapped
        return best

    def _gains(self, model: Model, terms: Ints) -> Floats:
        """What each of these terms gains beside the model's others."""
        statistic = self._objective.statistic
        return statistic(model) - np.array([statistic(without(model, t)) for t in terms.tolist()])

    def _gains_at_fit(self, model: Model, terms: Ints) -> Floats:
        """The same in units of the dispersion that the whole model leaves."""
        objective = self._objective
        drops = objective.fits([model, *(without(model, term) for term in terms.tolist())]).drop
        rate = np.diff(objective.measure.from_drop(drops[0] + np.array([0.0, 0.01]))) / 0.01
        return rate * (drops[0] - drops[1:])

    def pilot(self) -> Pilot:
        null, model = self._null, self._strong()
        owners = self.problem.candidates.columns.owners[self.chosen]
        strong = np.flatnonzero(np.isin(owners, model))
        family, dtype = null.outcome.response.family, self._columns.dtype
        # Firth's method also takes out the bias of a GLM's estimates.
        fit = null.estimate(self._columns[strong], firth=not (family.quadratic or family.coupled))
        if not fit.state.converged:
            raise InputError("The first fit did not converge. Check the family and any offset.")
        coef = np.zeros(len(self.chosen))
        weight = null.working_weights(fit.plain.state_at(fit.state.coef))
        coef[strong] = np.nan_to_num(fit.coef[len(fit.coef) - len(strong) :])
        root, unit = np.sqrt(np.maximum(weight, 1e-300)), np.sqrt(weight.mean())
        base = null.decorrelate(null.basis.columns * root)
        base = (inverse_root(base @ base.T) @ base).astype(dtype)
        columns = null.decorrelate(self._columns * (root / unit).astype(dtype))
        columns = columns.astype(dtype, copy=False)
        columns -= (columns @ base.T) @ base
        residuals, df = null.independent_residuals(fit.state.score / root), fit.residual_df
        if family.redescending:  # the noise's shape was fitted to these residuals too
            df = max(df - len(fit.own.values) - 1, 1)
        outcome = null.outcome
        squares = residuals**2 * (outcome.size / df) * null.inflation / unit**2
        if outcome.counted:  # a row's residual is that of all its observations together
            squares = squares / outcome.weights
        exact = null.has_unit_dispersion
        pooled = 1 / unit**2 if exact else float(squares @ weight / weight.sum())
        shortfalls: Floats = np.zeros(len(strong))
        ratios, roots = np.ones(len(coef)), np.zeros(len(coef))
        if len(strong) and (family.coupled or exact):
            gains, scaled = self._gains(model, owners[strong]), columns[strong] / np.sqrt(pooled)
            variances = np.square(inverse_root(np.float64(scaled) @ scaled.T)).sum(axis=0)
            if family.coupled:
                gains = np.maximum(gains, self._gains_at_fit(model, owners[strong]))
                shortfalls = _shortfalls(coef[strong], variances, gains, outcome.size)
            else:  # near separation Wald's test fades, and the likelihood ratio says by how much
                is_narrow = self.problem.candidates.columns.widths[owners[strong]] == 1
                roots[strong] = np.sqrt(np.maximum(gains, 0.0)) * is_narrow
                walds = np.abs(coef[strong]) / np.sqrt(variances)
                ratios[strong] = roots[strong] / (walds + 1e-300)

        def sharpness(walds: Floats) -> Floats:
            most = roots[self.tested] / (np.abs(walds) + 1e-300)
            return np.maximum(np.fmin(ratios[self.tested], most), 1.0)

        def errors(rows: Floats) -> tuple[Floats, Floats]:
            shares = np.square(rows, dtype=np.float64)
            variance = np.maximum(pooled * shares.sum(axis=1), shares @ squares)
            variance += np.square(rows @ columns[strong].T) @ shortfalls
            return np.sqrt(variance), np.minimum(
                null.degrees_of_freedom(rows), np.inf if exact else df
            )

        count = outcome.size if outcome.counted else null.effective_rows(columns)
        return Pilot(coef, columns, residuals / unit, errors, count, sharpness)

    def full_fit(self, profile: bool) -> Estimates:
        problem = self.problem
        if len(self.chosen) + len(self._null.basis.columns) >= problem.space.n:
            raise InputError(
                f"Maximum likelihood cannot fit {len(self.chosen):,} columns to "
                f"{problem.space.n:,} rows. Use the method 'lasso' or 'ridge'."
            )
        count = len(self.chosen)
        exact = self.standardiser.take(np.arange(count), np.float64)
        fit = self._null.estimate(exact)
        if not fit.state.converged:
            raise InputError("The fit did not converge. Check the family and any offset.")
        if fit.separated.any():
            self.notes.append("Separation: these are Firth's estimates, with profile intervals.")
        places = self.tested + len(fit.coef) - count
        scale = hypotheses.choose_scale(fit, "auto")
        tests = hypotheses.coefficient_tests(
            fit, scale, self.level, profile or bool(fit.separated.any()), places
        )
        root = inverse_root(fit.information) @ fit.transform
        return tests._replace(influence=root.T[places])
