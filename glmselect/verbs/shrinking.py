"""The verb `shrink`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Unpack

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.choosing import column_names
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError, refuse_unknown, unknown
from glmselect.host.loading import as_dataset
from glmselect.host.registry import registry
from glmselect.job import Job
from glmselect.models.mixed.folds import kept_together
from glmselect.models.posing import Question, describe, pose
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure
from glmselect.paths.criteria import criteria_along
from glmselect.paths.solving import PathProblem
from glmselect.paths.validation import check_measure, make_folds
from glmselect.progress import ProgressOption
from glmselect.results.assembling import assemble
from glmselect.results.path import Path
from glmselect.selection.selector import Selector


def shrink(
    data: Any,
    response: Any,
    *,
    method: str | Shrinkage | None = None,
    cv: Any = 10,
    measure: Literal["deviance", "misclassification", "auc"] = "deviance",
    rule: Literal["min", "1se"] = "min",
    penalty: str | Penalty | None = None,
    lambdas: float | Sequence[float] | Floats | None = None,
    n_lambdas: int = 100,
    min_ratio: float | None = None,
    penalty_factors: Mapping[str, float] | Sequence[float] | Floats | None = None,
    max_terms: int | None = 5000,
    structure: Structure = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **question: Unpack[Question],
) -> Path:
    """Fit the lasso, ridge or elastic net at many strengths, and choose one.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a dense or sparse 2-D array.
        response: A column name, or a vector.
        method: By default "lasso". Or "ridge", "elastic_net", or any shrinkage plugin.
        cv: The number of folds, a column or vector of fold labels, or None.
        measure: What cross-validation judges by.
        rule: Whether to choose the best lambda, or the largest within a standard error of it.
        penalty: Choose by this criterion, such as "mbic", in place of cross-validation.
        lambdas: The strengths, on glmnet's scale.
        n_lambdas: Otherwise, how many to space evenly in their logarithms.
        min_ratio: The last over the first: by default 0.01 on wide data and 0.0001 on tall.
        penalty_factors: Each candidate's share of the penalty, by name or in order. 0 leaves one
            unpenalised. They are scaled to a mean of 1.
        max_terms: The path stops before more coefficients than this are non-zero.
        structure: Whether the folds and `penalty` allow for relatives and repeated rows.
        seed: For the folds.
        n_jobs: The number of threads. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `status`, `levels`, `covariates`, `candidates`, `exclude`,
            `categorical`, `offset`, `weights`, `frequencies`, `trials`, `groups` and `kinship`.
    """
    shrinkage: Shrinkage = registry().resolve(Shrinkage, method)
    if rule not in ("min", "1se"):
        raise unknown("rule", rule, ["min", "1se"])
    criterion: Penalty | None = None if penalty is None else registry().resolve(Penalty, penalty)
    if criterion and not shrinkage.slope(np.zeros(1), 1.0).any():
        raise InputError(f"{shrinkage} keeps every variable, so `penalty` has nothing to choose.")
    table = as_dataset(data)
    if isinstance(cv, str):
        question["exclude"] = [*column_names(table, question.get("exclude"), "exclude"), cv]
    with Job(progress, n_jobs) as job:
        problem = pose(table, response, job, competing=False, by_counts=False, **question)
        folds, notes = None, problem.notes
        if cv is not None and not criterion:
            sets = None
            if isinstance(cv, Integral):
                sets, on_sets = kept_together(problem.dependence, structure, problem.null)
                notes += on_sets
            folds = make_folds(cv, table, problem.outcome, seed, sets)
            check_measure(measure, problem.outcome, folds)
        selector = None
        if criterion is not None:
            selector = Selector.of(problem, registry().resolve(Statistic, None), structure)
            notes = selector.problem.notes
        rows = selector.problem.for_paths() if selector else problem
        path = PathProblem(rows, shrinkage, _factors(problem, penalty_factors), job)
        top = path.largest()
        grid = _grid(
            lambdas, top, n_lambdas, path.usual_ratio() if min_ratio is None else min_ratio
        )
        solved = path.solve(
            grid, top, len(path.store) if max_terms is None else max_terms, folds, measure
        )
        criteria = None
        if selector and criterion is not None:
            criteria = criteria_along(selector, solved, criterion, seed)
    settings = describe({**question, "max_terms": max_terms, "method": shrinkage})
    settings["family"] = str(problem.outcome.response.family)
    settings |= {"penalty": str(criterion)} if criterion else {}
    how = {} if folds is None else {"folds": int(folds.max()) + 1, "measure": measure, "rule": rule}
    return assemble(problem, solved, criteria, notes, settings | how | {"seed": seed})


def _grid(lambdas: Any, top: float, count: int, ratio: float) -> Floats:
    if lambdas is None:
        if count < 1 or not 0 < ratio < 1:
            raise InputError("n_lambdas must be 1 or more, and min_ratio between 0 and 1.")
        return top * np.geomspace(1, ratio, count)
    try:
        grid = np.unique(np.asarray(lambdas, float))[::-1]
    except (TypeError, ValueError):
        raise InputError(f"lambdas must be numbers, not {lambdas!r}.") from None
    if not len(grid) or not (np.isfinite(grid) & (grid > 0)).all():
        raise InputError("Every lambda must be positive and finite. For no penalty, use `fit`.")
    return grid


def _factors(problem: Problem, given: Any) -> Floats:
    """A factor for each column."""
    columns = problem.candidates.columns
    if given is None:
        return np.ones(columns.widths.sum())
    owners = columns.variable_names(columns.owners)
    names = dict.fromkeys(owners)
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise InputError(
                f"penalty_factors needs a number for each of {len(names):,} candidates."
            )
        given = dict(zip(names, given))
    refuse_unknown("candidate", given, names)
    factors = np.array([given.get(name, 1.0) for name in owners], float)
    if not (factors >= 0).all():
        raise InputError("Penalty factors cannot be negative or missing.")
    return factors / (np.where(np.isinf(factors), 1.0, factors).mean() or 1.0)
