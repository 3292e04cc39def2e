"""From a solved path to the result that users see."""

from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.design import TermDesign
from glmselect.models.problem import Problem
from glmselect.paths.solving import Solved
from glmselect.results.path import Path
from glmselect.results.predictor import Predictor
from glmselect.terms import Term


def assemble(
    problem: Problem,
    solved: Solved,
    criteria: Floats | None,
    remarks: tuple[str, ...],
    settings: dict[str, Any],
) -> Path:
    columns, covariates, outcome = problem.candidates.columns, problem.covariates, problem.outcome
    effects = np.unique(problem.candidates.columns.owners[solved.columns])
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
    lambdas, notes = solved.lambdas, [*remarks, *solved.notes]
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
        if solved.curve.best == len(lambdas) - 1 > 0 and curve["size"][-1] >= len(outcome.y) / 2:
            notes.append("The last lambda did best. A smaller min_ratio might do better still.")
    else:
        picks = {}
        if len(lambdas) > 1:
            notes.append("Nothing chose among the lambdas, so the smallest is used.")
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
        solved.parameters,
    )


def _in_data_order(problem: Problem, used: Ints) -> tuple[list[str], Ints]:
    """Every column's name, and the places among them of the covariates' and the `used` ones."""
    parts = problem.covariates, problem.candidates.columns
    names = [name for part in parts for name in part.column_names()]
    first = int(parts[0].widths.sum())
    places = np.concatenate([np.arange(first), first + used])
    if not first and len(parts[1].panel_columns) == len(parts[1]):
        return names, places
    rank = {name: place for place, name in enumerate(problem.outcome.data.names)}
    owners = [n for c in parts for n in c.variable_names(c.owners)]
    order = np.argsort([rank.get(name, -1) for name in owners], kind="stable")
    return [names[place] for place in order.tolist()], np.argsort(order)[places]
