"""One replicate of a study: every method on the same simulated data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.family import Family
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import Search
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Statistic
from glmselect.data.dataset import Dataset
from glmselect.engine.problem import pose
from glmselect.engine.selector import Selector
from glmselect.job import Job
from glmselect.results.report import Report
from glmselect.simulate.scenario import DOMINANCE, Sample, Scenario
from glmselect.simulate.scoring import Finding, score, squared_error
from glmselect.verbs.shrinking import shrink

MEASURES = (
    "power",
    "fdr",
    "mr",
    "any",
    "size",
    "mse",
    "mean_error",
    "accuracy_train",
    "accuracy_new",
)


class Answer(NamedTuple):
    """What a method made of one replicate."""

    #: The variables of each term that it reports.
    reported: list[tuple[str, ...]]
    coefficients: dict[frozenset[str], float]
    fitted: Floats
    predicted: Floats


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    families: Sequence[Family]
    statistics: Sequence[Statistic]
    penalties: Sequence[Penalty]
    searches: Sequence[Search]
    shrinkages: Sequence[Shrinkage]
    interactions: bool
    hierarchy: bool
    max_terms: int | None
    loci: bool
    window: float
    new_individuals: int
    question: dict[str, Any]

    @property
    def methods(self) -> list[dict[str, str]]:
        kinds = ("family", "statistic", "penalty", "search")
        ways = [*product(self.statistics, self.penalties, self.searches)]
        paths = [("deviance", "cv", shrinkage) for shrinkage in self.shrinkages]
        chosen = ((family, *way) for family in self.families for way in (*ways, *paths))
        return [dict(zip(kinds, map(str, components))) for components in chosen]

    @cached_property
    def effects(self) -> dict[Finding, str]:
        """The places to be found. Two effects of one F2 locus are one place."""
        return {
            tuple(gene.place for gene in genes): ":".join(
                g.name.removesuffix(DOMINANCE) for g in genes
            )
            for genes in self.scenario.truth
        }

    @cached_property
    def _future(self) -> Scenario:
        return replace(self.scenario, n=self.new_individuals)

    def run(self, seed: int, replicates: Sequence[int]) -> Floats:
        """Replicates x methods x (MEASURES, then whether each effect was found)."""
        return np.array([self._replicate(np.random.default_rng([seed, r])) for r in replicates])

    def _replicate(self, rng: np.random.Generator) -> list[list[float]]:
        training, new = self.scenario.draw(rng), self._future.draw(rng)
        if training.data["y"].n_unique() == 1:  # nothing can be learnt, and nothing is found
            level = training.data["y"][0]
            nothing = Answer(
                [], {}, np.full(len(training.mean), level), np.full(len(new.mean), level)
            )
            return [self._judge(nothing, training, new)] * len(self.methods)
        return list(self._methods(training, new, int(rng.integers(1 << 31))))

    def _methods(self, training: Sample, new: Sample, seed: int) -> Iterator[list[float]]:
        data, question = training.data, dict(self.question)
        structure = question.pop("structure", "auto")
        for family in self.families:
            problem = pose(
                data, "y", Job(), interactions=self.interactions, family=family, **question
            )
            judged: dict[tuple[int, ...], list[float]] = {}
            for statistic in self.statistics:
                selector = Selector(problem, statistic, Job(), structure)
                for penalty, search in product(self.penalties, self.searches):
                    run = selector.run(penalty, search, self.max_terms, self.hierarchy, seed)
                    if self.loci or run.model not in judged:  # methods often agree
                        answer = self._answer(Report(run, self.window), new.data)
                        judged[run.model] = self._judge(answer, training, new)
                    yield judged[run.model]
            for method in self.shrinkages:
                options: dict[str, Any] = {
                    "family": family,
                    "seed": seed,
                    "n_jobs": 1,
                    "progress": False,
                }
                path = shrink(data, "y", method=method, **options | question)
                sizes = {frozenset([name]): b for name, b in path.table[1:, :2].iter_rows()}
                reported = [term.variables for term in path.terms]
                answer = Answer(reported, sizes, path.predict(data), path.predict(new.data))
                yield self._judge(answer, training, new)

    def _answer(self, report: Report, new: Dataset) -> Answer:
        fit, term = report.fit, report.candidates.term
        terms = report.terms
        reported = [term(locus.term) for locus in report.loci_found] if self.loci else terms
        estimates = np.nan_to_num(fit.coef[len(fit.coef) - len(terms) :]).tolist()
        return Answer(
            [each.variables for each in reported],
            {frozenset(map(str, each.effects)): size for each, size in zip(terms, estimates)},
            fit.fitted,
            fit.predict(new),
        )

    def _judge(self, answer: Answer, training: Sample, new: Sample) -> list[float]:
        panel, genetic_map = training.data.panel, training.data.map

        def place(name: str) -> tuple[str, float]:
            if panel is None or genetic_map is None or name not in panel.index:
                return name, 0.0
            marker = panel.index[name]
            return genetic_map.chromosomes.item(marker), genetic_map.positions.item(marker)

        findings = [tuple(map(place, names)) for names in dict.fromkeys(answer.reported)]
        result = score(findings, list(self.effects), self.window)
        truth = {
            frozenset(g.name for g in genes): size for genes, size in self.scenario.truth.items()
        }
        binary = isinstance(self.scenario.family, Family) and self.scenario.family.binary
        accuracies = [
            float(np.mean((means > 0.5) == sample.data["y"].to_numpy())) if binary else np.nan
            for means, sample in ((answer.fitted, training), (answer.predicted, new))
        ]
        return [
            result.power,
            result.fdr,
            result.mr,
            bool(findings),
            len(findings),
            squared_error(answer.coefficients, truth),
            float(np.abs(answer.predicted - new.mean).mean()),
            *accuracies,
            *result.found,
        ]
