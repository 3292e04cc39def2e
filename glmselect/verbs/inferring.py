"""The verb `infer`."""

from typing import Any, Literal, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.choosing import Names, column_names
from glmselect.contracts.inference import Estimates, Inference
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError, counted, listing, unknown
from glmselect.host.loading import as_dataset
from glmselect.host.registry import registry
from glmselect.inference import multiplicity
from glmselect.inference.evidence import Evidence
from glmselect.job import Job
from glmselect.models.hypotheses import Scale
from glmselect.models.posing import Question, describe, pose
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure
from glmselect.progress import ProgressOption
from glmselect.results.fit import coefficient_table
from glmselect.results.tables import Tests
from glmselect.selection.findings import on_rows
from glmselect.selection.selector import Selector

ADJUSTMENTS = ("holm", "bh", "westfall_young")
MAX_COLUMNS, MOST_CHECKED = 25_000, 4000


def infer(
    data: Any,
    response: Any,
    *,
    method: str | Inference | None = None,
    test: Names = None,
    adjust: Literal["holm", "bh", "westfall_young"] = "holm",
    level: float = 0.95,
    structure: Structure = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **question: Unpack[Question],
) -> Tests:
    """Test each variable given all the others, even if there are more of them than rows.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name, or a vector.
        method: By default "lasso", the debiased lasso. Or "ridge" projection, or a plugin.
        test: Test only these candidates. The others stay in the model.
        adjust: How `p_adjusted` allows for the number of tests.
        level: The intervals' confidence.
        structure: Whether to allow for relatives, ancestry and repeated rows, as in `select`.
        seed: For the draws of "westfall_young".
        n_jobs: The number of threads. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `status`, `levels`, `covariates`, `candidates`, `exclude`,
            `categorical`, `offset`, `weights`, `frequencies`, `trials`, `groups` and `kinship`.
    """
    inference: Inference = registry().resolve(Inference, method)
    if adjust not in ADJUSTMENTS:
        raise unknown("adjustment", adjust, ADJUSTMENTS)
    Scale().quantile(level)
    with Job(progress, n_jobs) as job:
        problem = pose(as_dataset(data), response, job, **question)
        listed, chosen, untestable = _columns(problem, test)
        wanted = np.setdiff1d(np.intersect1d(listed, chosen), untestable)
        if not len(wanted):
            raise InputError(
                "Nothing can be tested: each variable is constant, or follows from others."
            )
        selector = Selector.of(problem, registry().resolve(Statistic, None), structure)
        evidence = Evidence(selector, chosen, np.searchsorted(chosen, wanted), level)
        found = inference.estimate(evidence)
    scales = evidence.standardiser.scales[evidence.tested]
    numbers = np.full((7, len(listed)), np.nan)
    numbers[:, np.searchsorted(listed, wanted)] = (
        *(values / scales for values in (found.estimate, found.std_error)),
        found.statistic,
        found.p_value,
        *(values / scales for values in (found.conf_low, found.conf_high)),
        _adjusted(found, adjust, seed),
    )
    every = problem.candidates.columns.column_names()
    names, notes = [every[at] for at in listed.tolist()], [*selector.problem.notes, *evidence.notes]
    hits = np.flatnonzero(numbers[6] < 0.05)
    owners = problem.candidates.columns.owners[listed]
    strongest = hits[np.argsort(numbers[3, hits])].tolist()
    notes += on_rows(selector.problem, {names[at]: (owners.item(at),) for at in strongest})
    if len(unknowable := np.flatnonzero(np.isnan(numbers[3]))):
        notes.append(
            "Not tested, as they are constant or cannot be told from other variables: "
            f"{listing(names[at] for at in unknowable.tolist())}."
        )
    table = coefficient_table(names, *numbers[:6])
    response = selector.problem.outcome.response
    title = (
        f"Tests for {response}\n{problem.space.n:,} rows, "
        f"{counted(len(chosen), 'variable')}; method {inference}, adjusted by {adjust}\n"
        f"{response.on_effects}"
    )
    options = {"method": inference, "test": test, "adjust": adjust, "level": level, "seed": seed}
    settings = describe({**question, **options})
    adjusted = pl.Series(numbers[6], nan_to_null=True)
    return Tests(table.with_columns(p_adjusted=adjusted), title, settings, tuple(notes))


def _columns(problem: Problem, test: Names) -> tuple[Ints, Ints, Ints]:
    """The columns to report, those in the model, and those that others can stand in for."""
    candidates, columns = problem.candidates, problem.candidates.columns
    owner = columns.owners
    chosen = np.flatnonzero(candidates.usable[owner] & (columns.summary.spread > 0))
    if len(chosen) > MAX_COLUMNS:
        raise InputError(
            f"`infer` takes up to {MAX_COLUMNS:,} variables, and there are {len(chosen):,}. "
            "Name fewer `candidates`, or use `select` or `scan`."
        )
    listed = np.arange(len(owner))
    if test is not None:
        names, variables = (
            column_names(problem.outcome.data, test, "test"),
            columns.variable_names(owner),
        )
        if others := sorted(set(names).difference(variables)):
            raise InputError(f"{others[0]!r} is not a candidate, so it cannot be tested.")
        listed = listed[np.isin(variables, names)]
    copied = np.flatnonzero(np.isin(owner, list(candidates.ties)))
    return listed, chosen, np.union1d(copied, _dependent(problem, chosen))


def _dependent(problem: Problem, chosen: Ints) -> Ints:
    """The columns that are exact sums of others. With more columns than rows, all are."""
    columns, base = problem.candidates.columns, problem.null.basis.columns
    if len(chosen) + len(base) > min(columns.n_rows, MOST_CHECKED):
        return chosen[:0]
    z = columns.deviations(chosen) / columns.summary.spread[chosen, None]
    along = z @ base.T
    sizes, directions = np.linalg.eigh(z @ z.T - along @ along.T / columns.n_rows)
    return chosen[np.square(directions[:, sizes < 1e-10]).sum(axis=1) > 1e-8]


def _adjusted(found: Estimates, how: str, seed: int) -> Floats:
    known, adjusted = ~np.isnan(found.p_value), np.full(len(found.p_value), np.nan)
    p = found.p_value[known]
    if how != "westfall_young":
        adjusted[known] = (
            multiplicity.holm(p) if how == "holm" else multiplicity.benjamini_hochberg(p)
        )
    elif found.influence is None:
        raise InputError("This method does not give the correlations that westfall_young needs.")
    elif known.any():
        rng = np.random.default_rng(seed)
        adjusted[known] = multiplicity.westfall_young(p, found.influence[known], rng)
    return adjusted
