"""The verbs `select` and `compare`."""

from collections.abc import Sequence
from itertools import product
from os import PathLike
from typing import Any, Unpack

from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import Search
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError
from glmselect.host.loading import as_dataset
from glmselect.host.registry import registry
from glmselect.job import Job
from glmselect.problem import Names, Question, describe, pose
from glmselect.progress import ProgressOption
from glmselect.results.report import Report
from glmselect.results.selection import Selection
from glmselect.results.tables import Comparison
from glmselect.selection.selector import Selector, Structure


def select(
    data: Any,
    response: Any,
    *,
    statistic: str | Statistic = "robust",
    penalty: str | Penalty = "mbic",
    search: str | Search = "deep",
    **options: Any,
) -> Selection:
    """Find the few terms that affect the response.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name, or a vector.
        statistic: What a model gains: a name, text such as "name(option=1)", or an instance.
        penalty: What a model costs, likewise.
        search: Which models are tried, likewise.
        options: Any other option of `compare`, such as `interactions`, `covariates` or `family`.
    """
    return compare(
        data, response, statistics=[statistic], penalties=[penalty], searches=[search], **options
    )[0]


def compare(
    data: Any,
    response: Any,
    *,
    statistics: Sequence[str | Statistic] = ("robust",),
    penalties: Sequence[str | Penalty] = ("mbic", "mbic2", "bic"),
    searches: Sequence[str | Search] = ("deep",),
    interactions: bool = False,
    interact_with: Names = None,
    hierarchy: bool = False,
    max_terms: int | None = None,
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
        penalties: Names or instances.
        searches: Names or instances.
        interactions: Whether every pair of candidates is a candidate too.
        interact_with: Covariates whose products with each candidate are candidates too.
        hierarchy: Whether a pair needs both its main effects.
        max_terms: The largest model. By default a quarter of the rows, between 5 and 100.
        window: How far from a locus a marker may be and count as it: by default 10 cM or 1 Mb.
        structure: Whether to allow for relatives and ancestry with a mixed model. "auto" does so
            for the robust statistic, where they inflate the tests of genome-wide SNPs.
        max_hours: The longest pass over all pairs that may be started.
        checkpoint: A file in which passes over pairs keep their progress, to resume from.
        client: A `distributed.Client`, on which passes over pairs and permutations then run.
        seed: For anything random, such as permutations.
        n_jobs: The number of threads for passes over large data. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: `family`, `event`, `covariates`, `candidates`, `exclude`, `categorical`,
            `offset` and `weights`.
    """
    measures, costs, walks = (
        resolve_all(base, chosen)
        for base, chosen in ((Statistic, statistics), (Penalty, penalties), (Search, searches))
    )
    if window is not None and not window > 0:
        raise InputError(f"window must be positive, not {window!r}.")
    selections, others = [], {"window": window, "structure": structure, "seed": seed}
    with Job(progress, n_jobs, client, checkpoint) as job:
        pairs = {"interactions": interactions, "interact_with": interact_with}
        problem = pose(as_dataset(data), response, job, **pairs, **question)  # type: ignore[arg-type]
        problem.candidates.check_cost(max_hours)
        for statistic in measures:
            selector = Selector(problem, statistic, job, structure)
            for penalty, search in product(costs, walks):
                run = selector.run(penalty, search, max_terms, hierarchy, seed)
                limits = {"hierarchy": hierarchy, "max_terms": run.objective.max_terms}
                settings = describe({**question, **pairs, **limits, **others})
                selections.append(Selection.of(Report(run, window), **settings))
    return Comparison(tuple(selections))


def resolve_all(base: type[Any], chosen: Any) -> list[Any]:
    listed = [chosen] if isinstance(chosen, str | base) else list(chosen)
    if not listed:
        raise InputError(f"Name at least one {base.kind}.")
    return [registry().resolve(base, each) for each in listed]
