"""Tests of very many small models, without keeping their columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.pairs import sweep_pairs
from glmselect.contracts.search import Model
from glmselect.job import Job
from glmselect.numerics.linear import whiten
from glmselect.selection.fitter import Fitter
from glmselect.selection.selector import Selector

CHUNK_CELLS = 1 << 18
#: With no more variables, or pairs, times rows than these, every one is fitted exactly.
FEW_VARIABLES, FEW_PAIRS = 25_000_000, 10_000_000
#: Otherwise a variable is fitted if its statistic might reach this (p = 0.001).
TAIL = 10.83


class Tests(NamedTuple):
    statistic: Floats
    #: The coefficient of each model's last column.
    estimate: Floats


def test_models(selector: Selector, models: Sequence[Model]) -> Tests:
    """Each model's statistic against the base model."""
    regression = selector.fitter.regression
    step = max(8, CHUNK_CELLS // len(regression.y))

    def chunk(start: int) -> Floats:
        fits = Fitter(selector.problem.candidates, regression, Job()).fit(
            models[start : start + step]
        )
        last = len(regression.base) + (fits.indices >= 0).sum(axis=1) - 1
        return np.array([selector.measure.of(fits), fits.coef[np.arange(len(last)), last]])

    parts = selector.job.in_threads(chunk, range(0, len(models), step), "Testing")
    return Tests(*np.hstack([np.empty((2, 0)), *parts]))


def test_variables(selector: Selector, exact: bool | None) -> tuple[Ints, Ints, Tests]:
    """Each variable's first effect, degrees of freedom and test. An F2 marker has two effects."""
    columns = selector.problem.candidates.columns
    firsts = np.flatnonzero(np.diff(columns.variables, prepend=np.iinfo(np.int32).min))
    ends, starts = np.append(firsts[1:], len(columns)), columns.starts[firsts]
    df = np.add.reduceat(columns.summary.spread > 0, starts, dtype=np.int64)
    tests, wanted = Tests(*np.zeros((2, len(firsts)))), np.arange(len(firsts))
    if exact is False or (exact is None and len(firsts) * columns.n_rows > FEW_VARIABLES):
        gain, step = (values[starts] for values in selector.fitter.marginal)
        tests = Tests(selector.measure.from_drop(gain), step)
        # A long step, as for a rare allele, is where a score test can fall short of the fit.
        reach = 0.0 if selector.fitter.regression.family.quadratic else np.abs(step)
        hope = tests.statistic * np.minimum(1 + 0.5 * reach, 2.5)
        wanted = np.flatnonzero((hope > TAIL) | (np.diff(starts, append=columns.widths.sum()) > 1))
        selector.fitter.notes.append(
            f"The {len(wanted):,} variables that might reach p = 0.001 were fitted. The rest have "
            "their score test and its one-step estimate; exact=True would fit them too."
        )
    spans = zip(firsts[wanted].tolist(), ends[wanted].tolist())
    tests.statistic[wanted], tests.estimate[wanted] = test_models(
        selector, [tuple(range(*s)) for s in spans]
    )
    for place in np.flatnonzero(df > 1):  # a marker with two genotypes has one, whatever the cross
        own = starts[place] + np.arange(columns.widths[firsts[place] : ends[place]].sum())
        df[place] = len(whiten(columns.centred(own)).columns) - 1
    return firsts, df, tests


def test_pairs(selector: Selector, top: int, hierarchy: bool) -> tuple[Ints, Ints, Tests]:
    """Enough pairs to hold the best `top`, with their degrees of freedom and tests."""
    candidates, regression = selector.problem.candidates, selector.fitter.regression
    if candidates.n_pairs * len(regression.y) <= FEW_PAIRS or candidates.n_pairs <= 4 * top:
        terms = np.concatenate([np.empty(0, np.int64), *candidates.pair_blocks()])
    else:
        keep = (4 if hierarchy or selector.measure.from_fits else 2) * top + 200
        state, whitening = regression.base_fit, regression.whitening
        terms = sweep_pairs(candidates, state, whitening, keep, selector.job).terms
    parents = [candidates.parents(term) if hierarchy else () for term in terms.tolist()]
    tests = test_models(selector, [(*some, term) for some, term in zip(parents, terms.tolist())])
    if hierarchy:
        tests = tests._replace(statistic=tests.statistic - test_models(selector, parents).statistic)
    return terms, candidates.columns.layout(*candidates.split(terms))[0], tests
