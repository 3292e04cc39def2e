"""From a verb's arguments to a Problem."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack, cast

import numpy as np

from glmselect.candidates.choosing import Names, choose_candidates, choose_covariates, column_names
from glmselect.candidates.store import TermStore
from glmselect.data.dataset import Dataset
from glmselect.data.values import labels_rows
from glmselect.errors import InputError, RowError
from glmselect.job import Job
from glmselect.models.estimation import aliased_notes
from glmselect.models.frequencies import may_stay_counted
from glmselect.models.leaks import leaks
from glmselect.models.mixed.dependence import Dependence
from glmselect.models.mixed.groups import group_columns, group_names
from glmselect.models.null import NullModel
from glmselect.models.outcome import Roles, read_outcome
from glmselect.models.problem import Problem


class Question(Roles, total=False):
    """The options that mean the same in every verb."""

    covariates: Names
    candidates: Names
    exclude: Names
    categorical: Names
    groups: Any
    kinship: Any


def pose(
    data: Dataset,
    response: Any,
    job: Job,
    *,
    interactions: bool = False,
    interact_with: Names = None,
    priors: Mapping[str, float] | None = None,
    competing: bool = True,
    by_counts: bool = True,
    step: float | None = None,
    **question: Unpack[Question],
) -> Problem:
    """Check a question against the data, and build what every model of it shares.

    Pass `by_counts=False` if rows will be shuffled or put in folds. For `step`, see
    `choose_candidates`.
    """
    if unexpected := sorted(question.keys() - Question.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unexpected[0]!r}")
    partners = column_names(data, interact_with, "interact_with")
    names = column_names(data, question.get("covariates"), "covariates")
    names += [name for name in partners if name not in names]
    categorical = column_names(data, question.get("categorical"), "categorical")
    for role, value in {"response": response, "status": question.get("status")}.items():
        if isinstance(value, str) and value in names:
            raise InputError(f"{value!r} is the {role}, so it cannot be a covariate too.")
    roles = cast(Roles, {k: v for k, v in question.items() if k in Roles.__annotations__})
    groups = group_columns(data, question.get("groups"))
    kinship, required = question.get("kinship"), [*(data[name] for name in names), *groups]
    by_counts = by_counts and question.get("frequencies") is not None
    by_counts = by_counts and may_stay_counted(data, question.get("groups"), kinship)
    outcome = read_outcome(data, response, required, by_counts, **roles)
    if not (outcome.counted or outcome.response.family.weights_are_trials):
        outcome = replace(outcome, weights=outcome.weights / outcome.weights.mean())
    taken = {*outcome.taken, *names, *group_names(data, groups)}
    excluded = {*column_names(data, question.get("exclude"), "exclude")}
    in_model = taken | {*categorical, *named_identifiers(data, question.get("candidates"))}
    if data.panel is None:  # in a plain table, what is excluded may be anything
        in_model |= {name for name in excluded if not labels_rows(data[name])}
    taken |= excluded
    notes, wanted = [*data.remarks, *outcome.notes], question.get("candidates")
    if wanted is None and (data.panel is None or data.panel.tabular):
        copies, on_copies = leaks(outcome, taken)
        taken.update(copies)
        notes += on_copies
    try:
        candidates, on_candidates = choose_candidates(
            outcome.data,
            job,
            wanted=wanted,
            taken=taken,
            categorical=categorical,
            interactions=interactions,
            partners=partners,
            priors=priors,
            competing=competing,
            counts=outcome.weights if outcome.counted else None,
            step=step,
        )
        tested, share = candidates.columns, candidates.columns.filled_share
        covariates, on_covariates = choose_covariates(outcome.data, names, categorical, tested)
        has_untyped = tested.panel.holds_calls and tested.panel_effects and share.any()
        null = NullModel.of(outcome, covariates.filled(), True, share if has_untyped else None)
    except RowError as error:
        raise error.among(outcome.rows.tolist()) from None
    if len(null.basis.columns) + 1 >= outcome.size:
        raise InputError(
            f"{outcome.size} rows are too few: the base model alone has "
            f"{len(null.basis.columns)} columns. Use fewer covariates or more rows."
        )
    on_covariates += aliased_notes(covariates.column_names(), null.basis.kept[1:])
    notes += [*on_covariates, *on_candidates]
    columns = candidates.columns
    dependence = Dependence.of(data, outcome, groups, kinship, in_model, columns, job)
    store = TermStore(candidates)
    return Problem(null, candidates, covariates, dependence, store, job, tuple(notes))


def named_identifiers(data: Dataset, candidates: Names) -> list[str]:
    """An ID that the user names as a candidate is a variable like any other."""
    names = column_names(data, candidates, "candidates")
    return [name for name in names if name in data.traits and labels_rows(data[name])]


def describe(question: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given, as plain values for the record. Vectors are only mentioned."""
    return {name: _plain(value) for name, value in question.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return tuple(value)
    if isinstance(value, list | tuple) or np.ndim(value) == 1:
        return "a vector"
    return str(value) if np.ndim(value) == 0 else "a matrix"
