"""The verbs `select` and `compare`."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from math import erfc, sqrt
from os import PathLike
from typing import Any, Unpack

from glmselect.candidates.choosing import Names
from glmselect.contracts.penalty import Penalty, Size, Space
from glmselect.contracts.search import Search
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.host.loading import as_dataset
from glmselect.host.registry import registry
from glmselect.job import Job
from glmselect.models.posing import Question, describe, pose
from glmselect.models.safeguards import Structure
from glmselect.progress import ProgressOption
from glmselect.results.report import Report
from glmselect.results.selection import Selection
from glmselect.results.tables import Comparison
from glmselect.selection.runs import Run, chosen_searches, step_of
from glmselect.selection.selector import Selector

#: A penalty is swamped if more noise terms than this are expected to pay it.
MOST_NOISE = 20


def select(
    data: Any,
    response: Any,
    *,
    statistic: str | Statistic | None = None,
    penalty: str | Penalty | None = None,
    search: str | Search | None = None,
    **options: Any,
) -> Selection:
    """Find the few terms that affect the response.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name, or a vector.
        statistic: What a model gains: a name, text such as "name(option=1)", or an instance.
            By default "robust".
        penalty: What a model costs, likewise. By default "bayes".
        search: Which models are tried, likewise. By default "posterior" or, with a penalty that
            is no prior, "deep".
        options: Any other option of `compare`, such as `interactions`, `covariates` or `family`.
    """
    return compare(
        data, response, statistics=[statistic], penalties=[penalty], searches=[search], **options
    )[0]


def compare(
    data: Any,
    response: Any,
    *,
    statistics: Sequence[str | Statistic | None] | None = None,
    penalties: Sequence[str | Penalty | None] | None = None,
    searches: Sequence[str | Search | None] | None = None,
    interactions: bool = False,
    interact_with: Names = None,
    hierarchy: bool | None = None,
    max_terms: int | None = None,
    priors: Mapping[str, float] | None = None,
    window: float | None = None,
    structure: Structure = "auto",
    max_hours: float = 1.0,
    checkpoint: str | PathLike[str] | None = None,
    client: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **question: Unpack[Question],
) -> Comparison:
    """Select under every combination of these statistics, penalties and searches.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name, or a vector.
        statistics: Names or instances.
        penalties: Names or instances. By default "bayes", "mbic2" and "bic".
        searches: Names or instances.
        interactions: Whether every pair of candidates is a candidate too, and every square.
        interact_with: Covariates whose products with each candidate are candidates too.
        hierarchy: Whether a pair needs its main effects. By default, only if the pairs are those
            of `interact_with` alone.
        max_terms: The largest model. By default a quarter of the rows, between 5 and 100.
            Beside others, a penalty that noise swamps stops 20 terms past their largest model.
        priors: Prior weights by name, such as {"rs12": 20}. The other candidates have 1.
        window: How near its reported place a gene must be, for its `probability`. By default
            10 cM in a cross, and elsewhere any distance.
        structure: Whether to allow for relatives, ancestry and repeated rows with a mixed model.
            "auto" does so where the data shows them, but for a textbook statistic.
        max_hours: The longest pass over all pairs that may be started.
        checkpoint: A file in which passes over pairs keep their progress, to resume from.
        client: A `distributed.Client`, on which passes over pairs and permutations then run.
        seed: For anything random, such as the sampler and permutations.
        n_jobs: The number of threads for passes over large data. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `status`, `levels`, `covariates`, `candidates`, `exclude`,
            `categorical`, `offset`, `weights`, `frequencies`, `trials`, `groups` and `kinship`.
    """
    known = registry()
    measures, walks = known.resolve_all(Statistic, statistics), chosen_searches(searches)
    costs = known.resolve_all(
        Penalty, known.defaults["comparison"] if penalties is None else penalties
    )
    if window is not None and not window > 0:
        raise InputError(f"window must be positive, not {window!r}.")
    if hierarchy is None:
        hierarchy = bool(interact_with) and not interactions
    selections, steps = [], dict.fromkeys(map(step_of, costs))
    others: dict[str, Any] = {"window": window, "structure": structure, "seed": seed}
    if priors is not None:
        others["priors"] = f"{len(priors):,} given"
    with Job(progress, n_jobs, client, checkpoint) as job:
        asked: dict[str, Any] = {"interactions": interactions, "interact_with": interact_with}
        may_permute = any(type(each).calibrated is not Penalty.calibrated for each in costs)
        posed = partial(pose, as_dataset(data), response, job, priors=priors, **asked, **question)
        problems = {step: posed(step=step, by_counts=not may_permute) for step in steps}
        for problem in problems.values():
            problem.candidates.check_cost(max_hours)
        for statistic in measures:
            selectors = {
                step: Selector.of(problem, statistic, structure)
                for step, problem in problems.items()
            }
            theirs = [selectors[step_of(penalty)] for penalty in costs]
            ready = [(each, each.calibrate(penalty, seed)) for each, penalty in zip(theirs, costs)]
            for run in _run_all(ready, walks, max_terms, hierarchy, seed, window):
                limits = {"hierarchy": hierarchy, "max_terms": run.objective.max_terms}
                settings = describe({**question, **asked, **limits, **others})
                selections.append(Selection.of(Report(run), **settings))
    return Comparison(tuple(selections))


def _run_all(
    penalties: list[tuple[Selector, Penalty]],
    searches: list[Search | None],
    max_terms: int | None,
    *options: Any,
) -> list[Run]:
    """Every penalty with every search, and with any further options of `Selector.run`.

    A penalty that is swamped by noise would go on adding terms, at great cost and to no purpose.
    Unless `max_terms` is given, it stops a little past the largest model of the others.
    """
    combinations, runs = dict(enumerate(product(penalties, searches))), {}
    for place, ((selector, penalty), search) in combinations.items():
        if len(penalties) == 1 or _expected_noise(penalty, selector.problem.space) <= MOST_NOISE:
            runs[place] = selector.run(penalty, search, max_terms, *options)
    if max_terms is None and runs:
        max_terms = max(
            min(len(r.model) + MOST_NOISE, r.objective.max_terms) for r in runs.values()
        )
    for place, ((selector, penalty), search) in combinations.items():
        if place not in runs:
            runs[place] = selector.run(penalty, search, max_terms, *options)
    return [runs[place] for place in combinations]


def _expected_noise(penalty: Penalty, space: Space) -> float:
    """How many candidates would pay their cost by chance alone."""
    kinds = (space.mains, Size(1, 0, 1)), (space.pairs, Size(0, 1, 1))
    costs = ((count, max(penalty.cost(size, space), 0.0)) for count, size in kinds if count)
    return sum(count * erfc(sqrt(cost / 2)) for count, cost in costs)
