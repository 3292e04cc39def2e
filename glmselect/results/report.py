"""The tables of a selection, worked out from its search when they are first wanted."""

from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.candidates.alleles import allele_columns
from glmselect.candidates.places import map_columns, markers_of
from glmselect.models.influence import resting_notes
from glmselect.results.credible import NAMES, interval_columns, member_columns
from glmselect.results.fit import Fit
from glmselect.results.overviews import group_means, marginal_profile
from glmselect.selection.estimates import estimate_model
from glmselect.selection.findings import columns_of
from glmselect.selection.misses import Miss, near_misses
from glmselect.selection.runs import Run
from glmselect.terms import Model, Term, without

PER_LOD = 2 * log(10)
LOCUS_COLUMNS = (
    *("markers", "chromosome", "position", "interval", "mb", "interval_mb"),
    *("chromosome2", "position2", "interval2", "mb2", "interval_mb2"),
    *("allele", "other_allele", "allele2", "other_allele2"),
    *("probability", "anywhere", "estimate", "std_error", "dominance", "dominance_error"),
    *("lod", "explained", "members", "members2", "tied", "term"),
)


class Report:
    def __init__(self, run: Run) -> None:
        self.run, self.model, self.objective = run, run.model, run.objective
        self.candidates, self.map = run.problem.candidates, run.problem.candidates.columns.panel.map
        self._pairs = bool(run.problem.space.pairs)

    def of_model(self, model: Model) -> "Report":
        self._misses  # noqa: B018 (fixed first, so that a named model cannot change them)
        return Report(self.run.of_model(model))

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(map(self.candidates.term, self.model))

    def name(self, term: int) -> str:
        return str(self.candidates.term(term))

    @cached_property
    def _misses(self) -> list[Miss]:
        return near_misses(self.run)

    @cached_property
    def fit(self) -> Fit:
        design, estimation = estimate_model(self.objective, self.model)
        return replace(Fit.of(estimation, design), selected=bool(self.model))

    def _frame(self, terms: list[int], **columns: Any) -> pl.DataFrame:
        names = pl.Series([self.name(term) for term in terms], dtype=pl.String)
        place = map_columns(self.candidates, np.array(terms, np.int64), self._pairs)
        numbers = {
            k: v if isinstance(v, pl.Series) else np.array(v, float) for k, v in columns.items()
        }
        return pl.DataFrame({"term": names, **place, **numbers}, nan_to_null=True)

    def _ties(self, terms: list[int]) -> pl.Series:
        effect, ties = self.candidates.columns.bare_effect, self.candidates.ties
        copies = (
            [c for e in self.candidates.effects(term) for c in ties.get(e, ())] for term in terms
        )
        return pl.Series([[effect(copy).variable for copy in some] for some in copies], dtype=NAMES)

    def _estimates(self) -> dict[str, Floats]:
        """A whole locus has its additive effect, and any dominance. A factor has no one effect."""
        widths = np.array([term.width for term in self.terms], np.int64)
        places = len(self.fit.coef) - widths.sum() + np.cumsum(widths) - widths
        both = np.array([self.fit.coef, np.sqrt(np.diag(self.fit.covariance))])
        is_factor = [any(e.width > 1 and not e.parts for e in term.effects) for term in self.terms]
        columns = dict(zip(("estimate", "std_error"), np.where(is_factor, np.nan, both[:, places])))
        has_dominance = [[e.parts for e in term.effects] == [("dom",)] for term in self.terms]
        if any(has_dominance):
            values = np.where(has_dominance, both[:, places + has_dominance], np.nan)
            columns |= zip(("dominance", "dominance_error"), values)
        return columns

    @cached_property
    def table(self) -> pl.DataFrame:
        terms, statistic, n = list(self.model), self.objective.statistic, self.run.problem.space.n
        signals = [self.run.signals[term] for term in terms]
        rests = np.array([statistic(without(self.model, term)) for term in terms])
        gains = statistic(self.model) - rests
        return self._frame(
            terms,
            **allele_columns(self.candidates, np.array(terms, np.int64), self._pairs),
            df=pl.Series([term.width for term in self.terms], dtype=pl.Int64),
            **self._estimates(),
            **({"lod": gains / PER_LOD} if self.map else {"gain": gains}),
            explained=np.exp(-rests / n) * -np.expm1(-gains / n),
            probability=[signal.probability for signal in signals],
            **({"anywhere": [signal.anywhere for signal in signals]} if self.map else {}),
            **(interval_columns(self.candidates, signals, self._pairs) if self.map else {}),
            **member_columns(self.candidates, signals, self._pairs),
            tied=self._ties(terms),
        )

    @cached_property
    def loci(self) -> pl.DataFrame | None:
        if self.map is None:
            return None
        columns = self.candidates.columns
        places = markers_of(self.candidates, np.array(self.model, np.int64))
        nearest = [columns.panel.nearest[each[each >= 0]].tolist() for each in places]
        names = [[columns.panel.names[marker] for marker in each] for each in nearest]
        frame = self.table.with_columns(markers=pl.Series(names, dtype=NAMES))
        ranks = np.where(places < 0, -1, self.map.ranks[places])
        order = np.lexsort((ranks[:, 1], ranks[:, 0], ranks[:, 1] >= 0))
        frame = frame[order[places[order, 0] >= 0]]
        return frame[[name for name in LOCUS_COLUMNS if name in frame.columns]]

    @cached_property
    def near_misses(self) -> pl.DataFrame:
        objective, answer, misses = self.objective, self.model, self._misses
        criteria = np.array(objective.criteria([miss.model for miss in misses], answer))
        return self._frame(
            [miss.term for miss in misses],
            gain=[objective.statistic(miss.model) - objective.statistic(answer) for miss in misses],
            shortfall=criteria - objective.criterion(answer),
            probability=[miss.probability for miss in misses],
            **({"anywhere": [miss.anywhere for miss in misses]} if self.map else {}),
        )

    @cached_property
    def inclusion(self) -> pl.DataFrame:
        likely = {term: p for term, p in self.run.posterior.by_term.items() if p >= 0.001}
        terms = sorted(likely, key=lambda term: -likely[term])
        return self._frame(terms, probability=[likely[term] for term in terms])

    @cached_property
    def runners_up(self) -> pl.DataFrame:
        around = self.run.posterior
        places = [place for place, model in enumerate(around.models[:11]) if model != self.model]
        models = [around.models[place] for place in places[:10]]
        columns = {
            "terms": pl.Series([list(map(self.name, model)) for model in models], dtype=NAMES),
            "criterion": np.array(self.objective.criteria(models)),
            "probability": around.weights[places[:10]],
        }
        return pl.DataFrame(columns)

    @cached_property
    def trace(self) -> pl.DataFrame:
        path = self.run.path

        def changes(before: list[Model], after: list[Model]) -> pl.Series:
            new = ([self.name(t) for t in b if t not in a] for a, b in zip(before, after))
            return pl.Series([[], *new], dtype=NAMES)

        columns = {
            "step": range(len(path)),
            "added": changes(path, path[1:]),
            "removed": changes(path[1:], path),
            "size": [len(model) for model in path],
            "statistic": [self.objective.statistic(model) for model in path],
            "criterion": self.objective.criteria(path),
        }
        return pl.DataFrame(columns)

    @cached_property
    def profile(self) -> pl.DataFrame:
        return marginal_profile(self.objective)

    @cached_property
    def groups(self) -> pl.DataFrame:
        return group_means(self.run.problem, self.model)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        self.run.posterior  # noqa: B018 (a sampler may remark on it)
        return (*self.notes_on_the_model, *self.objective.remarks)

    @cached_property
    def notes_on_the_model(self) -> tuple[str, ...]:
        problem, space = self.run.problem, self.run.problem.space
        notes = list(dict.fromkeys([*problem.notes, *self.fit.remarks]))
        terms = {self.name(term): columns_of(problem, (term,)) for term in self.model}
        notes += resting_notes(problem.outcome, problem.null.data, terms, together=True)
        if any(term.is_square for term in self.terms):
            meaning = "a SNP's dominance" if self.candidates.has_snps else "taken about the mean"
            notes.append(f"A square is {meaning}.")
        if (
            len(self.model) >= self.objective.max_terms
            and len(self.model) < space.mains + space.pairs
        ):
            notes.append(
                f"The model reached the limit of {self.objective.max_terms} terms. "
                "Raise max_terms, or use a stricter penalty."
            )
        if not (self.objective.converged(self.model) or self.fit.separated):
            notes.append("The selected model's fit did not converge, so its criterion is too high.")
        return tuple(notes)
