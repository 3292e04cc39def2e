"""The verb `scan`."""

from numbers import Integral
from os import PathLike
from typing import Any, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.alleles import allele_columns, frequency_column
from glmselect.candidates.choosing import Names
from glmselect.candidates.places import map_columns
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError, counted
from glmselect.host.loading import as_dataset
from glmselect.host.registry import registry
from glmselect.job import Job
from glmselect.models.posing import Question, describe, pose
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure
from glmselect.progress import ProgressOption
from glmselect.results.report import PER_LOD
from glmselect.results.tables import Scan
from glmselect.selection.findings import MOST_REFITS, on_rows, with_firths_estimates
from glmselect.selection.scans import test_pairs, test_variables
from glmselect.selection.selector import Selector
from glmselect.terms import Model


def scan(
    data: Any,
    response: Any,
    *,
    statistic: str | Statistic | None = None,
    pairs: bool = False,
    interact_with: Names = None,
    hierarchy: bool | None = None,
    joint: bool = False,
    top: int | None = None,
    exact: bool | None = None,
    structure: Structure = "auto",
    max_hours: float = 1.0,
    checkpoint: str | PathLike[str] | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **question: Unpack[Question],
) -> Scan:
    """Test each variable on its own against the base model, or find the best pairs.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name, or a vector.
        statistic: A name or an instance. By default "robust".
        pairs: Test the products of two candidates instead.
        interact_with: Test the products of each candidate with these covariates instead.
        hierarchy: Test each pair beyond its main effects. By default, only for `interact_with`.
        joint: Test each pair together with its main effects, as one block.
        top: Keep only the strongest, in order. By default every variable, or 1,000 pairs.
        exact: Whether to fit every variable, or only those whose score test is small enough to
            matter. By default every one, unless the data has over 25 million values,
            or a tenth of that for a family with its own parameters or a partial likelihood.
        structure: Whether to allow for relatives, ancestry and repeated rows with a mixed model.
            "auto" does so where the data shows them, but for a textbook statistic.
        max_hours: The longest pass over all pairs that may be started.
        checkpoint: A file in which passes over pairs keep their progress, to resume from.
        client: A `distributed.Client`, on which passes over pairs and permutations then run.
        n_jobs: The number of threads for passes over large data. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `status`, `levels`, `covariates`, `candidates`, `exclude`,
            `categorical`, `offset`, `weights`, `frequencies`, `trials`, `groups` and `kinship`.
    """
    chosen: Statistic = registry().resolve(Statistic, statistic)
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"top must be a whole number, at least 1, not {top!r}.")
    of_pairs = bool(pairs or interact_with)
    if (of_pairs and exact is not None) or ((hierarchy or joint) and not of_pairs):
        raise InputError("`hierarchy` and `joint` are for scans of pairs, `exact` for the others.")
    if hierarchy and joint:
        raise InputError("A pair is tested beyond its main effects or with them: choose one.")
    if hierarchy is None:
        hierarchy = bool(interact_with) and not (pairs or joint)
    with Job(progress, n_jobs, client, checkpoint) as job:
        problem = pose(
            as_dataset(data),
            response,
            job,
            interactions=pairs,
            interact_with=interact_with,
            competing=False,
            step=None if of_pairs else 0.0,
            **question,
        )
        candidates = problem.candidates
        candidates.check_cost(max_hours)
        if of_pairs:
            top = top or 1000
            selector = Selector.of(problem, chosen, structure)
            terms, df, tests, tested = test_pairs(selector, top, hierarchy, joint)
            count = candidates.n_pairs
        else:
            terms, df, tests, tested = test_variables(problem, chosen, structure, exact)
            count = int((df > 0).sum())
    p_value = _p_values(tests.statistic, df)
    order = np.arange(len(terms)) if top is None else np.lexsort((-tests.statistic, p_value))[:top]
    terms, df, p_value = terms[order], df[order], p_value[order]
    gains, estimates = tests.statistic[order], tests.estimate[order]
    names = (
        [str(candidates.term(term)) for term in terms.tolist()]
        if of_pairs
        else candidates.columns.variable_names(terms)
    )

    def model_at(place: int) -> Model:
        term = terms.item(place)
        if not of_pairs:
            return (term,)
        return (*(candidates.parents(term) if hierarchy or joint else ()), term)

    estimates[(df != 1) | (not tested.null.on_own_scale)] = np.nan
    notes, errors = [*tested.notes], np.where(np.isfinite(estimates), tests.error[order], np.nan)
    notes += with_firths_estimates(tested, model_at, names.__getitem__, gains, estimates)
    found = np.flatnonzero(p_value * count < 0.05)
    found = found[np.argsort(p_value[found], kind="stable")[:MOST_REFITS]]
    notes += on_rows(tested, {names[place]: model_at(place) for place in found.tolist()})
    with np.errstate(all="ignore"):  # elsewhere, the error with which Wald's test is this one
        from_test = np.abs(estimates) / np.sqrt(np.where(gains > 0, gains, np.nan))
    errors = np.where(np.isfinite(errors), errors, from_test)
    columns = {
        "term": pl.Series(names, dtype=pl.String),
        **map_columns(candidates, terms, of_pairs),
        **allele_columns(candidates, terms, of_pairs),
        **({} if of_pairs else frequency_column(candidates, terms)),
        "n": _observations(problem, terms, of_pairs),
        "df": df,
        "estimate": estimates,
        "std_error": errors,
        "statistic": gains,
        **({"lod": gains / PER_LOD} if problem.outcome.data.map else {}),
        "p_value": p_value,
        "p_adjusted": np.minimum(p_value * count, 1.0),
        "neg_log10_p": _minus_log10(p_value, gains, df),
    }
    title = (
        f"Scan of {tested.outcome.response}\n{problem.space.n:,} rows, "
        f"{counted(count, 'pair' if of_pairs else 'variable')}; statistic {chosen}\n"
        f"{tested.outcome.response.on_effects}"
    )
    options = {"statistic": chosen, "pairs": pairs, "interact_with": interact_with, "top": top}
    options |= {
        "hierarchy": hierarchy,
        "joint": joint or None,
        "structure": structure,
        "exact": exact,
    }
    return Scan(
        pl.DataFrame(columns, nan_to_null=True),
        title,
        count,
        describe({**question, **options}),
        tuple(notes),
    )


def _observations(problem: Problem, terms: Ints, of_pairs: bool) -> Ints:
    """Those in which a variable is known. Its gaps are filled, and add nothing to its test."""
    columns, n = problem.candidates.columns, problem.space.n
    if of_pairs:
        return np.full(len(terms), n)
    known = 1 - columns.summary.missing[columns.starts[terms]] / columns.n_rows
    return np.rint(n * known).astype(np.int64)


def _minus_log10(p_value: Floats, statistic: Floats, df: Ints) -> Floats:
    """Beyond the smallest float, from the first terms of the chi-square's tail."""
    from scipy.special import gammaln

    result, far = np.abs(np.log10(np.maximum(p_value, 1e-300))), p_value < 1e-300
    half, shape = statistic[far] / 2, df[far] / 2
    series = (shape - 1) / half * (1 + (shape - 2) / half)
    logarithm = (shape - 1) * np.log(half) - half - gammaln(shape) + np.log1p(series)
    result[far] = -logarithm / np.log(10)
    return result


def _p_values(statistic: Floats, df: Ints) -> Floats:
    from scipy.special import chdtrc, erfc

    statistic = np.maximum(statistic, 0)
    p_value = np.where(df > 0, erfc(np.sqrt(statistic / 2)), 1.0)  # far quicker than chdtrc
    p_value[df > 1] = chdtrc(df[df > 1], statistic[df > 1])
    return p_value
