"""The verb `study`, and its result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.contracts.family import Family
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import Search
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Statistic
from glmselect.errors import InputError, counted, unknown
from glmselect.host.registry import registry
from glmselect.job import Job
from glmselect.progress import ProgressOption
from glmselect.results.display import Result, Section
from glmselect.selection.runs import chosen_searches
from glmselect.simulate.scenario import Scenario
from glmselect.simulate.trial import MEASURES, Trial

METHOD = ("family", "statistic", "penalty", "search")


@dataclass(eq=False, repr=False)
class Study(Result):
    """Means over the replicates. Each one's Monte Carlo error is in a column ending `_se`."""

    #: A row for each sample size and method.
    table: pl.DataFrame
    #: The power for each true effect.
    effects: pl.DataFrame
    title: str
    settings: dict[str, Any]
    notes: tuple[str, ...] = field(default=())

    def sections(self) -> Iterator[Section]:
        yield self.title
        varying = [key for key in ("n", *METHOD) if self.table[key].n_unique() > 1] or ["penalty"]
        fixed = ", ".join(f"{k} {self.table[k][0]}" for k in ("n", *METHOD) if k not in varying)
        yield f"Means, with Monte Carlo errors in brackets; {fixed}".removesuffix("; ")
        measures = {
            m: list(map(_with_error, self.table[m], self.table[f"{m}_se"])) for m in MEASURES
        }
        yield self.table[varying].hstack(pl.DataFrame(measures))
        if self.effects.height:
            yield "Power for each effect:"
            yield self.effects.pivot("effect", index=varying, values="power")


def _with_error(mean: float | None, error: float | None) -> str:
    if mean is None:
        return ""
    digits = 3
    if abs(mean) >= 1:
        digits = 2 if abs(mean) < 100 else 0
    return f"{mean:.{digits}f}" + ("" if error is None else f" ({error:.{digits}f})")


def study(
    scenario: Scenario,
    *,
    replicates: int = 1000,
    families: Sequence[str | Family] | None = None,
    statistics: Sequence[str | Statistic] | None = None,
    penalties: Sequence[str | Penalty] | None = None,
    searches: Sequence[str | Search] | None = None,
    shrinkages: Sequence[str | Shrinkage] = (),
    sample_sizes: Sequence[int] | None = None,
    interactions: bool | None = None,
    hierarchy: bool = False,
    max_terms: int | None = None,
    report: Literal["terms", "loci"] = "terms",
    window: float | None = None,
    new_individuals: int = 1000,
    seed: int = 0,
    n_jobs: int | None = None,
    client: Any = None,
    progress: ProgressOption = None,
    **question: Any,
) -> Study:
    """Run every combination of these components on the same simulated experiments.

    Args:
        scenario: The experiment, from `glmselect.simulate`.
        replicates: How many times to simulate it.
        families: The families to fit. By default, the one that is simulated.
        statistics: Names or instances. Each kind has the default of `select`.
        penalties: Names or instances.
        searches: Names or instances.
        shrinkages: Also run these, such as "lasso", cross-validated and on main effects alone.
        sample_sizes: Repeat the study with each of these in place of the scenario's `n`.
        interactions: Whether pairs are candidates. By default, if the scenario has a pair effect.
        hierarchy: As in `select`.
        max_terms: As in `select`.
        report: What the note calls the findings, as a selection's `terms` are its `loci`.
        window: How close a finding must be to its gene. By default 10 cM in a cross.
        new_individuals: How many further individuals to predict in each replicate.
        seed: Results depend on this, and not on `n_jobs`.
        n_jobs: The number of processes. By default, every core if the study is long.
        client: A `distributed.Client`, on which the replicates then run.
        progress: True or False for a bar, or a function of (stage, done, total).
        question: Further options of `select`, such as `covariates`.
    """
    if not isinstance(scenario, Scenario):
        raise InputError("A study needs a scenario, such as glmselect.simulate.Backcross(...).")
    if replicates < 1:
        raise InputError(f"A study needs at least one replicate, not {replicates}.")
    if report not in ("terms", "loci"):
        raise unknown("report", report, ["terms", "loci"])
    has_pair = any(len(genes) == 2 for genes in scenario.truth)
    resolve_all = registry().resolve_all
    trial = Trial(
        scenario,
        resolve_all(Family, [scenario.family] if families is None else families),
        resolve_all(Statistic, statistics),
        resolve_all(Penalty, penalties),
        chosen_searches(searches),
        resolve_all(Shrinkage, shrinkages) if shrinkages else [],
        has_pair if interactions is None else interactions,
        hierarchy,
        max_terms,
        scenario.window if window is None else window,
        new_individuals,
        question,
    )
    rows, effects = [], []
    with Job(progress, n_jobs, client) as job:
        for n in sample_sizes or [scenario.n]:
            sized = replace(trial, scenario=replace(scenario, n=n))
            results = job.replicate(partial(sized.run, seed), replicates, f"Simulating n = {n}")
            for method, values in zip(trial.methods, results.transpose(1, 2, 0)):
                rows.append({"n": n, **method})
                for measure, sample in zip(MEASURES, values):
                    rows[-1] |= _estimate(measure, sample)
                for effect, sample in zip(trial.effects.values(), values[len(MEASURES) :]):
                    effects.append(
                        {"n": n, **method, "effect": effect, **_estimate("power", sample)}
                    )
    title = f"Study of {type(scenario).__name__}: {counted(replicates, 'replicate')}"
    note = f"Each selection's {report} count as correct within {trial.window:g} of a gene."
    settings = {
        "scenario": repr(scenario),
        "replicates": replicates,
        "report": report,
        "seed": seed,
    }
    settings |= {"interactions": trial.interactions, "hierarchy": hierarchy, "max_terms": max_terms}
    tables = pl.DataFrame(rows).fill_nan(None), pl.DataFrame(effects).fill_nan(None)
    return Study(*tables, title, settings, (note,))


def _estimate(name: str, sample: Floats) -> dict[str, Any]:
    error = sample.std(ddof=1) / np.sqrt(len(sample)) if len(sample) > 1 else np.nan
    return {name: float(sample.mean()), f"{name}_se": float(error)}
