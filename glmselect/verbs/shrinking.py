"""The verb `shrink`."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Statistic
from glmselect.data.design import TermDesign
from glmselect.data.terms import Term
from glmselect.engine.loading import as_dataset
from glmselect.engine.paths.solving import PathProblem, Solved
from glmselect.engine.paths.validation import check_measure, make_folds
from glmselect.engine.problem import Problem, Question, column_names, describe, pose
from glmselect.engine.registry import registry
from glmselect.engine.selector import Selector
from glmselect.errors import InputError, unknown
from glmselect.job import Job
from glmselect.progress import ProgressOption
from glmselect.results.path import Path
from glmselect.results.predictor import Predictor


def shrink(
    data: Any,
    response: Any,
    *,
    method: str | Shrinkage = "lasso",
    cv: Any = 10,
    measure: Literal["deviance", "misclassification", "auc"] = "deviance",
    rule: Literal["min", "1se"] = "min",
    penalty: str | Penalty | None = None,
    lambdas: float | Sequence[float] | Floats | None = None,
    n_lambdas: int = 100,
    min_ratio: float | None = None,
    penalty_factors: Mapping[str, float] | Sequence[float] | Floats | None = None,
    max_terms: int = 5000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **question: Unpack[Question],
) -> Path:
    """Fit the lasso, ridge or elastic net at many strengths, and choose one.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a dense or sparse 2-D array.
        response: A column name, or a vector.
        method: "lasso", "ridge", "elastic_net", or any shrinkage plugin.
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
        seed: For the folds.
        n_jobs: The number of threads. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `covariates`, `candidates`, `exclude`, `categorical`,
            `offset`, `weights` and `trials`.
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
        problem = pose(table, response, job, **question)
        folds = None if criterion or cv is None else make_folds(cv, table, problem.outcome, seed)
        if folds is not None:
            check_measure(measure, problem.outcome, folds)
        path = PathProblem(problem, shrinkage, _factors(problem, penalty_factors), job)
        top, wide = path.largest(), problem.space.n < problem.space.mains
        grid = _grid(
            lambdas, top, n_lambdas, (0.01 if wide else 1e-4) if min_ratio is None else min_ratio
        )
        solved = path.solve(grid, top, max_terms, folds, measure)
        criteria = None if criterion is None else _criteria(problem, solved, criterion, seed, job)
    settings = describe({**question, "max_terms": max_terms, "method": shrinkage})
    settings["family"] = str(problem.outcome.response.family)
    settings |= {"penalty": str(criterion)} if criterion else {}
    how = {} if folds is None else {"folds": int(folds.max()) + 1, "measure": measure, "rule": rule}
    return _path(problem, solved, criteria, settings | how | {"seed": seed})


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
    owners = columns.variable_names(np.repeat(np.arange(len(columns)), columns.widths))
    names = dict.fromkeys(owners)
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise InputError(
                f"penalty_factors needs a number for each of {len(names):,} candidates."
            )
        given = dict(zip(names, given))
    for name in given.keys() - names.keys():
        raise unknown("candidate", name, names)
    factors = np.array([given.get(name, 1.0) for name in owners], float)
    if not (factors >= 0).all():
        raise InputError("Penalty factors cannot be negative or missing.")
    return factors / (np.where(np.isinf(factors), 1.0, factors).mean() or 1.0)


def _effects_of(problem: Problem, columns: Ints) -> Ints:
    return np.searchsorted(problem.candidates.columns.starts, columns, "right") - 1


def _criteria(problem: Problem, solved: Solved, penalty: Penalty, seed: int, job: Job) -> Floats:
    """The criterion of each lambda's variables, refitted without shrinkage."""
    selector = Selector(problem, registry().resolve(Statistic, "robust"), job)
    objective = selector.objective(penalty, seed=seed)
    first = {copy: first for first, copies in problem.candidates.ties.items() for copy in copies}
    effects = np.array([first.get(e, e) for e in _effects_of(problem, solved.columns).tolist()])
    criteria = np.full(len(solved.coef), np.nan)
    near: tuple[int, ...] = ()
    for place, coef in enumerate(solved.coef):
        model = tuple(np.unique(effects[coef != 0]).tolist())
        if objective.allows(model):
            criteria[place], near = objective.criteria([model], near)[0], model
    if np.isnan(criteria).all():
        raise InputError("Every lambda keeps too many variables for `penalty`. Add larger ones.")
    return criteria


def _path(
    problem: Problem, solved: Solved, criteria: Floats | None, settings: dict[str, Any]
) -> Path:
    columns, covariates, outcome = problem.candidates.columns, problem.covariates, problem.outcome
    effects = np.unique(_effects_of(problem, solved.columns))
    whole = columns.layout(np.full(len(effects), -1), effects)[2]  # a factor has all its columns
    coef = np.zeros((len(solved.lambdas), len(whole)))
    coef[:, np.searchsorted(whole, solved.columns)] = solved.coef
    design = TermDesign(
        problem.covariate_terms,
        tuple(Term((columns.effect(effect),)) for effect in effects.tolist()),
        tuple(columns.summary.mean[whole].tolist()),
        columns.positions,
    )
    names, places = _in_data_order(problem, whole)
    spreads = np.concatenate([covariates.summary.spread, columns.summary.spread[whole]])
    lambdas, notes = solved.lambdas, [*problem.notes, *solved.notes]
    curve: dict[str, Any] = {"lambda": lambdas, "size": np.count_nonzero(solved.coef, axis=1)}
    if criteria is not None:
        curve["criterion"] = criteria
        picks = {"penalty": lambdas.item(np.flatnonzero(criteria == np.nanmin(criteria))[-1])}
    elif solved.curve is not None:
        curve |= {settings["measure"]: solved.curve.mean, "std_error": solved.curve.error}
        picks = {"min": lambdas.item(solved.curve.best), "1se": lambdas.item(solved.curve.simplest)}
        notes.append(
            f"Lambda was chosen by {settings['folds']}-fold cross-validated {settings['measure']}."
        )
    else:
        picks = {}
        notes += ["Nothing chose among the lambdas, so the smallest is used."] * (len(lambdas) > 1)
    return Path(
        Predictor(outcome.response, design, outcome.offset_name),
        lambdas,
        np.hstack([solved.base, coef]),
        spreads / np.sqrt(len(outcome.y)),
        names,
        places,
        pl.DataFrame(curve, nan_to_null=True),
        picks,
        picks.get(settings.get("rule", "penalty"), lambdas.item(-1)),
        len(outcome.y),
        settings,
        tuple(notes),
    )


def _in_data_order(problem: Problem, used: Ints) -> tuple[list[str], Ints]:
    """Every column's name, and the places among them of the covariates' and the `used` ones."""
    parts = problem.covariates, problem.candidates.columns
    names = [name for part in parts for name in part.column_names()]
    first = int(parts[0].widths.sum())
    places = np.concatenate([np.arange(first), first + used])
    if not first and (parts[1].variables >= 0).all():
        return names, places
    rank = {name: place for place, name in enumerate(problem.outcome.data.names)}
    owners = [n for c in parts for n in c.variable_names(np.repeat(np.arange(len(c)), c.widths))]
    order = np.argsort([rank.get(name, -1) for name in owners], kind="stable")
    return [names[place] for place in order.tolist()], np.argsort(order)[places]
