"""One replicate of a study: every method on the same simulated data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.design import TermDesign
from glmselect.contracts.family import Family
from glmselect.contracts.parametric import ParametricFamily
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.search import Search
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Statistic
from glmselect.data.dataset import Dataset
from glmselect.job import Job
from glmselect.models.estimation import Estimation
from glmselect.models.posing import pose
from glmselect.results.predictor import Predictor
from glmselect.selection.estimates import estimate_model
from glmselect.selection.runs import Run, default_search, step_of
from glmselect.selection.selector import Selector
from glmselect.simulate.scenario import DOMINANCE, Sample, Scenario, response_names
from glmselect.simulate.scoring import Finding, findings_of, score, squared_error
from glmselect.terms import Term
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

    reported: Sequence[Term]
    coefficients: dict[frozenset[str], float]
    fitted: Floats
    predicted: Floats


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    families: Sequence[Family]
    statistics: Sequence[Statistic]
    penalties: Sequence[Penalty]
    searches: Sequence[Search | None]
    shrinkages: Sequence[Shrinkage]
    interactions: bool
    hierarchy: bool
    max_terms: int | None
    window: float
    new_individuals: int
    question: dict[str, Any]

    @property
    def methods(self) -> list[dict[str, str]]:
        kinds = ("family", "statistic", "penalty", "search")
        ways = [
            (statistic, penalty, search or default_search(penalty))
            for statistic, penalty, search in product(
                self.statistics, self.penalties, self.searches
            )
        ]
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
    def _sizes(self) -> dict[frozenset[str], float]:
        return {frozenset(g.name for g in genes): b for genes, b in self.scenario.truth.items()}

    @cached_property
    def _future(self) -> Scenario:
        return replace(self.scenario, n=self.new_individuals)

    @property
    def _family(self) -> Family:
        assert isinstance(self.scenario.family, Family)
        return self.scenario.family

    @cached_property
    def _knows_true_mean(self) -> bool:
        """Whether the mean follows from the predictor alone, with no other simulated parameter."""
        family = self._family
        own_mean = getattr(type(family), "predict", None) not in (None, ParametricFamily.predict)
        return family.has_intercept and not own_mean

    def run(self, seed: int, replicates: Sequence[int]) -> Floats:
        """Replicates x methods x (MEASURES, then whether each effect was found)."""
        return np.array([self._replicate(np.random.default_rng([seed, r])) for r in replicates])

    def _replicate(self, rng: np.random.Generator) -> list[list[float]]:
        training, new = self.scenario.draw(rng), self._future.draw(rng)
        no_events = "status" in response_names(self._family) and not training.data["status"].sum()
        if no_events or training.data["y"].n_unique() == 1:  # nothing can be learnt, or found
            level = training.data["y"][0]
            nothing = Answer(
                [], {}, np.full(len(training.mean), level), np.full(len(new.mean), level)
            )
            return [self._judge(nothing, training, new)] * len(self.methods)
        answers = self._methods(training.data, new.data, int(rng.integers(1 << 31)))
        return [self._judge(answer, training, new) for answer in answers]

    def _methods(self, data: Dataset, new: Dataset, seed: int) -> Iterator[Answer]:
        question = dict(self.question)
        structure = question.pop("structure", "auto")
        for family in self.families:
            response: Any = "y"
            if len(family.columns) > 1:
                response = response_names(self._family)
            asked = {"interactions": self.interactions, "family": family, **question}
            steps = dict.fromkeys(map(step_of, self.penalties))
            problems = {step: pose(data, response, Job(), step=step, **asked) for step in steps}
            runs, limits = [], (self.max_terms, self.hierarchy, seed, self.window or None)
            for statistic in self.statistics:
                selectors = {s: Selector.of(problems[s], statistic, structure) for s in steps}
                for penalty in self.penalties:
                    selector = selectors[step_of(penalty)]
                    calibrated = selector.calibrate(penalty, seed)
                    runs += [selector.run(calibrated, each, *limits) for each in self.searches]
            yield from self._answers(runs, new)
            for method in self.shrinkages:
                options: dict[str, Any] = {
                    "family": family,
                    "seed": seed,
                    "n_jobs": 1,
                    "progress": False,
                }
                options |= {name: value for name, value in question.items() if name != "priors"}
                path = shrink(data, response, method=method, **options)
                penalised = path.table.drop_nulls("per_sd")["term", "estimate"]
                sizes = {frozenset([name]): b for name, b in penalised.iter_rows()}
                yield Answer(path.terms, sizes, path.predict(data), path.predict(new))

    def _answers(self, runs: list[Run], new: Dataset) -> Iterator[Answer]:
        """Methods often agree, so each model is estimated once, and each column made once."""
        outcome = runs[0].problem.outcome
        keys = [(run.model, run.problem.candidates, run.problem.null.estimator) for run in runs]
        distinct = dict(zip(keys, runs))
        fits = {key: estimate_model(run.objective, run.model) for key, run in distinct.items()}
        union, places = TermDesign.union([fit.design for fit in fits.values()])
        predictor = Predictor(outcome.response, union, outcome.offset_name, intercept=False)
        columns, shift = predictor.evaluate(new)
        predicted = {
            key: _predict(fit.estimation, columns[own], shift)
            for (key, fit), own in zip(fits.items(), places)
        }
        for key, run in zip(keys, runs):
            terms, estimation = (
                list(map(run.problem.candidates.term, run.model)),
                fits[key].estimation,
            )
            names = [
                frozenset(each)
                for term in terms
                for each in product(*(effect.column_names for effect in term.effects))
            ]
            sizes = estimation.coef[len(estimation.coef) - len(names) :].tolist()
            known = {name: size for name, size in zip(names, sizes) if not isnan(size)}
            yield Answer(terms, known, estimation.fitted, predicted[key])

    def _judge(self, answer: Answer, training: Sample, new: Sample) -> list[float]:
        findings = findings_of(answer.reported, training.data)
        result = score(findings, list(self.effects), self.window)
        accuracies, mean_error = [np.nan, np.nan], np.nan
        if self._family.binary:
            accuracies = [
                np.count_nonzero((means > 0.5) == sample.data["y"].to_numpy()) / len(means)
                for means, sample in ((answer.fitted, training), (answer.predicted, new))
            ]
        if self._knows_true_mean:
            mean_error = float(np.abs(answer.predicted - new.mean).mean())
        return [
            result.power,
            result.fdr,
            result.mr,
            bool(findings),
            len(findings),
            squared_error(answer.coefficients, self._sizes),
            mean_error,
            *accuracies,
            *result.found,
        ]


def _predict(estimation: Estimation, columns: Floats, offset: Floats) -> Floats:
    coef = np.nan_to_num(estimation.coef)
    first = len(coef) - len(columns)
    return estimation.mean(coef[:first].sum() + coef[first:] @ columns + offset)
