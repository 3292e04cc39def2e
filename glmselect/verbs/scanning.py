"""The verb `scan`."""

from typing import Any, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.contracts.statistic import Statistic
from glmselect.engine.loading import as_dataset
from glmselect.engine.problem import Names, Question, pose
from glmselect.engine.registry import registry
from glmselect.engine.scanning import Tests, test_models
from glmselect.engine.selector import Selector
from glmselect.engine.sweep import sweep_pairs
from glmselect.errors import InputError, counted
from glmselect.job import Job
from glmselect.numerics.linear import whiten
from glmselect.progress import ProgressOption
from glmselect.results.placing import map_columns
from glmselect.results.report import PER_LOD
from glmselect.results.tables import Scan

#: With no more pairs x rows than this, every pair is fitted exactly.
FEW_PAIRS = 10_000_000


def scan(
    data: Any,
    response: Any,
    *,
    statistic: str | Statistic = "robust",
    pairs: bool = False,
    interact_with: Names = None,
    hierarchy: bool = False,
    top: int | None = None,
    max_hours: float = 1.0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **question: Unpack[Question],
) -> Scan:
    """Test each variable on its own against the base model, or find the best pairs.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name, or a vector.
        statistic: A name or an instance.
        pairs: Test the products of two candidates instead.
        interact_with: Test the products of each candidate with these covariates instead.
        hierarchy: Test each pair beyond its two main effects.
        top: Keep only the strongest, in order. By default every variable, or 1,000 pairs.
        max_hours: The longest pass over all pairs that may be started.
        n_jobs: The number of threads for passes over large data. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `covariates`, `candidates`, `exclude`, `categorical`,
            `offset` and `weights`.
    """
    chosen: Statistic = registry().resolve(Statistic, statistic)
    if top is not None and top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    problem = pose(
        as_dataset(data), response, interactions=pairs, interact_with=interact_with, **question
    )
    candidates, of_pairs = problem.candidates, bool(pairs or interact_with)
    candidates.check_cost(max_hours)
    with Job(progress, n_jobs) as job:
        selector = Selector(problem, chosen, job)
        if of_pairs:
            top = top or 1000
            terms, df, tests = _pairs(selector, top, hierarchy)
            names, count = [str(candidates.term(t)) for t in terms.tolist()], candidates.n_pairs
        else:
            terms, df, tests = _variables(selector)
            names, count = candidates.columns.variable_names(terms), int((df > 0).sum())
    p_value = _p_values(tests.statistic, df)
    own_scale = selector.fitter.regression.family is problem.regression.family
    columns = {
        "term": pl.Series(names, dtype=pl.String),
        **map_columns(candidates, terms, of_pairs),
        "df": df,
        "estimate": np.where((df == 1) & own_scale, tests.estimate, np.nan),
        "statistic": tests.statistic,
        **({"lod": tests.statistic / PER_LOD} if problem.outcome.data.map else {}),
        "p_value": p_value,
        "p_adjusted": np.minimum(p_value * count, 1.0),
    }
    table = pl.DataFrame(columns, nan_to_null=True)
    if top is not None:
        table = table.sort("p_value", -pl.col("statistic"), maintain_order=True).head(top)
    title = (
        f"Scan of {problem.outcome.response}\n{problem.space.n:,} rows, "
        f"{counted(count, 'pair' if of_pairs else 'variable')}; statistic {chosen}"
    )
    return Scan(table, title, count, (*problem.notes, *selector.fitter.regression.notes))


def _p_values(statistic: Floats, df: Ints) -> Floats:
    from scipy.special import chdtrc

    return np.where(df > 0, chdtrc(np.maximum(df, 1), np.maximum(statistic, 0)), 1.0)


def _variables(selector: Selector) -> tuple[Ints, Ints, Tests]:
    """Each variable with all its effects at once, so an F2 marker has two degrees of freedom."""
    columns = selector.problem.candidates.columns
    firsts = np.flatnonzero(np.diff(columns.variables, prepend=np.iinfo(np.int32).min))
    ends = [*firsts[1:].tolist(), len(columns)]
    tests = test_models(selector, [tuple(range(*span)) for span in zip(firsts.tolist(), ends)])
    starts = columns.starts[firsts]
    df = np.add.reduceat(columns.summary.spread > 0, starts, dtype=np.int64)
    for place in np.flatnonzero(df > 1):  # a marker with two genotypes has one, whatever the cross
        own = columns.centred(
            starts[place] + np.arange(columns.widths[firsts[place] : ends[place]].sum())
        )
        df[place] = len(whiten(own).columns) - 1
    return firsts, df, tests


def _pairs(selector: Selector, top: int, hierarchy: bool) -> tuple[Ints, Ints, Tests]:
    candidates, regression = selector.problem.candidates, selector.fitter.regression
    if candidates.n_pairs * len(regression.y) <= FEW_PAIRS or candidates.n_pairs <= 4 * top:
        terms = np.concatenate([np.empty(0, np.int64), *candidates.pair_blocks()])
    else:
        base, keep = regression.base, 4 * top + 500
        terms = sweep_pairs(candidates, base, regression.base_fit, keep, selector.job).terms
    parents = [candidates.parents(term) if hierarchy else () for term in terms.tolist()]
    tests = test_models(selector, [(*some, term) for some, term in zip(parents, terms.tolist())])
    if hierarchy:
        tests = tests._replace(statistic=tests.statistic - test_models(selector, parents).statistic)
    return terms, candidates.columns.layout(*candidates.split(terms))[0], tests
