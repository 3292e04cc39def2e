"""Tests of very many small models, without keeping their columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.pairs import leading_pairs
from glmselect.candidates.scores import block_tests, score_tests
from glmselect.candidates.store import TermStore
from glmselect.contracts.statistic import Fits, Statistic
from glmselect.job import Job
from glmselect.models.null import NullModel
from glmselect.models.problem import Problem
from glmselect.models.safeguards import Structure, safeguarded_parts
from glmselect.numerics.linear import whiten
from glmselect.numerics.sizes import CACHE, spans
from glmselect.selection.errors import errors_of, variances_at_fits
from glmselect.selection.fitter import Fitter
from glmselect.selection.noise import with_noise_model
from glmselect.selection.selector import Selector
from glmselect.selection.shortlist import excess_ratio
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model

#: With no more variables, or pairs, times rows than these, every one is fitted exactly.
FEW_VARIABLES, FEW_PAIRS = 25_000_000, 10_000_000
#: A fit of a coupled likelihood takes about this many times as long, so fewer are affordable.
COUPLED_COST = 10
#: So it is with a redescending one, whose score test is self-scaled and as good outside the tail.
REDESCENDING_COST = 250
#: Otherwise a variable is fitted if its p-value might be this small.
TAIL = 0.001
#: A fit that is stopped on its way to infinity has moved some row's eta at least this far.
FAR_SHIFT = 3.0
#: Or its Wald test is under this share of its drop, as its likelihood is all but flat that way.
FLAT = 0.15


class Tests(NamedTuple):
    statistic: Floats
    #: The coefficient of each model's last column, which under separation is infinite.
    estimate: Floats
    #: Its standard error, or NaN where only the statistic can give one.
    error: Floats

    def put(self, places: Ints | Flags, tests: "Tests") -> None:
        self.statistic[places], self.estimate[places], self.error[places] = tests


class Scanned(NamedTuple):
    #: The number of each pair or variable.
    terms: Ints
    df: Ints
    tests: Tests
    #: The problem as it was tested, with its family and its notes.
    problem: Problem


def test_models(selector: Selector, models: Sequence[Model]) -> Tests:
    """Each model's statistic against the null model."""
    problem, measure = selector.problem, selector.gains.measure
    regression = problem.null.regression

    def chunk(span: slice) -> Floats:
        store = problem.null.term_store(TermStore(problem.candidates))
        fits = Fitter(regression, store, Job()).fit(models[span])
        last = len(regression.base) + (fits.indices >= 0).sum(axis=1) - 1
        statistics = _with_few_groups(problem.null, fits, measure.of(fits))
        variances, coef = variances_at_fits(fits), _last_coefficients(fits, last, store.largest)
        # Rows that were filled in can be all that keeps a separated estimate finite.
        coef[(fits.drop > 0.5) & (coef**2 < FLAT * fits.drop * variances)] *= np.inf
        return np.array(
            [statistics, coef, errors_of(problem.null, variances, fits.drop, statistics)]
        )

    chunks = list(spans(len(models), len(regression.y), CACHE, least=8))
    return Tests(*np.hstack([np.empty((3, 0)), *problem.job.in_threads(chunk, chunks, "Testing")]))


def _last_coefficients(fits: Fits, last: Ints, largest: Floats) -> Floats:
    """A coefficient that goes on growing when the fit is asked for more digits is infinite."""
    regression, each = fits.regression, np.arange(len(last))
    coef = fits.coef[each, last]
    if regression.family.quadratic or not fits.indices.size:
        return coef
    reach = largest[fits.indices[each, last - len(regression.base)]] * regression.per_unit_of_eta
    if len(far := np.flatnonzero(np.abs(coef) * reach > FAR_SHIFT)):
        again = regression.fit(fits.design, fits.indices[far], fits.coef[far], 1e-7)[0]
        runs = (np.abs(again[np.arange(len(far)), last[far]]) - np.abs(coef[far])) * reach[far] > 1
        coef[far[runs]] *= np.inf
    return coef


def _with_few_groups(null: NullModel, fits: Fits, statistics: Floats) -> Floats:
    """Where a variance rests on few groups, the chi-square that has the t test's p-value."""
    if fits.indices.size == 0:
        return statistics
    df = null.degrees_of_freedom(fits.design.columns(fits.indices[:, 0]))
    n, few = len(null.outcome.y) / null.inflation, np.isfinite(df)
    squared_t = n * np.expm1(np.minimum(statistics[few] / n, 50))
    statistics[few] = np.minimum((df[few] - 0.5) * np.log1p(squared_t / df[few]), statistics[few])
    return statistics


def _work(problem: Problem, count: int) -> int:
    regression = problem.null.regression
    cost = COUPLED_COST if regression.family.coupled else 1
    return count * len(regression.y) * (REDESCENDING_COST if regression.redescending else cost)


def test_variables(
    problem: Problem, statistic: Statistic, structure: Structure, exact: bool | None
) -> Scanned:
    """Each main effect on its own. The problem of a cross must have whole loci."""
    terms = np.arange(problem.candidates.count)
    df, tests = np.zeros(len(terms), np.int64), Tests(*np.zeros((3, len(terms))))
    fitted, null, notes, pilot = 0, problem.null, tuple[str, ...](), WorkingSet(problem)
    problem = with_noise_model(pilot, statistic, structure)
    for part, (places, _, beside_major) in safeguarded_parts(problem, statistic, structure):
        is_exact = _work(part, len(terms)) <= FEW_VARIABLES if exact is None else exact
        df[places], found, count = _test_part(Selector(part, statistic), is_exact)
        if beside_major is not None:
            _confirm(Selector(part.with_null(beside_major), statistic), df[places], found)
        tests.put(places, found)
        null, fitted = (null if notes else part.null), fitted + count
        notes = notes or part.notes
    problem = replace(problem, null=null, remarks=notes[: len(notes) - len(null.notes)])
    if fitted < len(terms):
        null = null.with_remark(
            f"The {fitted:,} variables that might reach p = {TAIL} were fitted. The rest have "
            "their score test and its one-step estimate; exact=True would fit them too."
        )
    return Scanned(terms, df, tests, problem.with_null(null))


def _test_part(selector: Selector, exact: bool) -> tuple[Ints, Tests, int]:
    """Each variable's degrees of freedom and test, and how many were fitted."""
    columns = selector.problem.candidates.columns
    starts = columns.starts
    df = np.add.reduceat(columns.summary.spread > 0, starts, dtype=np.int64)
    for place in np.flatnonzero(df > 1):  # a marker with two genotypes has one, whatever the cross
        own = starts[place] + np.arange(columns.widths[place])
        df[place] = len(whiten(columns.centred(own)).columns) - 1
    wanted: Ints
    if exact:
        tests, wanted = Tests(*np.zeros((3, len(starts)))), np.arange(len(starts))
    else:
        tests, wanted = _score_tests(selector, starts, df)
    tests.put(wanted, _fit_variables(selector, wanted))
    tests = _for_widths(selector, tests, df)
    return df, tests, len(wanted)


def _for_widths(selector: Selector, tests: Tests, df: Ints) -> Tests:
    regression = selector.problem.null.regression
    statistic = selector.statistic.of_wide_term(tests.statistic, df.clip(1), regression)
    return tests._replace(statistic=statistic)


def _fit_variables(selector: Selector, places: Ints) -> Tests:
    return test_models(selector, [(term,) for term in places.tolist()])


def _in_the_tail(df: Ints) -> Floats:
    """The statistic whose p-value is `TAIL`."""
    from scipy.special import chdtri

    return chdtri(np.arange(df.max() + 1).clip(1), TAIL)[df]


def _confirm(selector: Selector, df: Ints, tests: Tests) -> None:
    """A test stays in the tail only as far as it does under this null model too."""
    floors = _in_the_tail(df)
    places = np.flatnonzero(tests.statistic > floors)
    again = np.maximum(_fit_variables(selector, places).statistic, floors[places])
    tests.error[places] *= np.sqrt(np.maximum(tests.statistic[places] / again, 1.0))
    tests.statistic[places] = np.minimum(tests.statistic[places], again)


def _score_tests(selector: Selector, starts: Ints, df: Ints) -> tuple[Tests, Ints]:
    """Every variable's score test, and the places of those that are worth fitting."""
    problem = selector.problem
    steps = problem.marginal.step
    gains = problem.marginal_gains(starts)
    statistics = selector.gains.measure.from_drop(gains)
    variances = np.square(steps[starts]) / np.where(gains > 0, gains, np.nan)
    errors = errors_of(problem.null, variances, gains, statistics)
    upper_bounds = statistics
    regression = problem.null.regression
    if not regression.family.quadratic:
        # A genotype lies up to 2 from its mean, and a rare allele's step is long.
        shifts = 2 * np.maximum.reduceat(np.abs(steps), starts) * regression.per_unit_of_eta
        upper_bounds = statistics * excess_ratio(shifts)
    if regression.redescending:
        columns = problem.candidates.columns
        at = problem.null.score_vectors(regression.by_ranks(regression.base_fit), regression.base)
        by_ranks = block_tests(columns, at, score_tests(columns, at, problem.job), starts)
        upper_bounds = np.maximum(upper_bounds, by_ranks)
    needed = _in_the_tail(df)
    # The first of a variable's columns need not be the one that holds its only degree of freedom.
    reduced = (df == 1) & (np.diff(starts, append=len(steps)) > 1)
    return Tests(statistics, steps[starts], errors), np.flatnonzero(
        (upper_bounds > needed) | reduced
    )


def test_pairs(selector: Selector, top: int, hierarchy: bool, joint: bool) -> Scanned:
    """Enough pairs to hold the best `top`."""
    problem, candidates = selector.problem, selector.problem.candidates
    if _work(problem, candidates.n_pairs) <= FEW_PAIRS or candidates.n_pairs <= 4 * top:
        terms = np.concatenate([np.empty(0, np.int64), *candidates.pair_blocks()])
    else:
        keep = (4 if hierarchy or joint or selector.gains.measure.from_fits else 2) * top + 200
        vectors, weights = problem.at_null
        terms = leading_pairs(candidates, vectors[0], weights, keep, problem.job).terms
        if joint:  # a strong main effect makes each of its pairs strong
            best = np.argsort(-problem.marginal_gains()[candidates.mains])[:top]
            others = candidates.mains[best[:40]] if candidates.interactions else candidates.partners
            terms = np.union1d(terms, candidates.pairs_among(candidates.mains[best], others))
    parents = [candidates.parents(term) if hierarchy or joint else () for term in terms.tolist()]
    tests = test_models(selector, [(*some, term) for some, term in zip(parents, terms.tolist())])
    if hierarchy:
        tests = tests._replace(statistic=tests.statistic - test_models(selector, parents).statistic)
    df = candidates.columns.layout(*candidates.split(terms))[0]
    if joint:
        df = df + np.array([sum(map(candidates.width, some)) for some in parents], np.int64)
    return Scanned(terms, df, _for_widths(selector, tests, df), problem)
