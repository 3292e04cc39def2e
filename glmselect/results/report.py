"""The tables of a selection, worked out from its search when they are first wanted."""

from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glmselect.candidates.places import map_columns, markers_of
from glmselect.models.influence import resting_notes
from glmselect.results.fit import Fit
from glmselect.results.overviews import group_means, marginal_profile
from glmselect.selection.estimates import estimate_model
from glmselect.selection.findings import columns_of
from glmselect.selection.loci import WINDOWS, Locus, Placer
from glmselect.selection.posterior import Posterior, posterior_of
from glmselect.selection.selector import Run
from glmselect.terms import Model, Term, without

PER_LOD = 2 * log(10)
NEAR_MISSES = 10
NAMES = pl.List(pl.String)


class Surroundings(NamedTuple):
    near_misses: list[Model]
    posterior: Posterior


class Report:
    def __init__(self, run: Run, window: float | None) -> None:
        self.run, self.model, self.objective = run, run.model, run.objective
        self.candidates, self.map = run.problem.candidates, run.problem.candidates.columns.panel.map
        self.window = window or WINDOWS[self.map.unit if self.map else "cM"]
        self._pairs = bool(run.problem.space.pairs)

    def of_model(self, model: Model) -> "Report":
        self.surroundings  # noqa: B018 (fixed first, so that a named model cannot change it)
        return Report(replace(self.run, model=model, path=[(), model]), self.window)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(map(self.candidates.term, self.model))

    def name(self, term: int) -> str:
        return str(self.candidates.term(term))

    @cached_property
    def loci_found(self) -> list[Locus]:
        return Placer(self.objective, self.map, self.window).loci(self.model) if self.map else []

    @cached_property
    def surroundings(self) -> Surroundings:
        """Everything that fits further models, in one order whichever table is asked for first."""
        self.loci_found  # noqa: B018 (its fits count too)
        near_misses = self.objective.additions(self.model, NEAR_MISSES)
        return Surroundings(near_misses, posterior_of(self.run))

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
        effect, ties = self.candidates.columns.effect, self.candidates.ties
        copies = (
            [c for e in self.candidates.effects(term) for c in ties.get(e, ())] for term in terms
        )
        return pl.Series([[effect(copy).variable for copy in some] for some in copies], dtype=NAMES)

    @cached_property
    def table(self) -> pl.DataFrame:
        terms, fit, statistic = list(self.model), self.fit, self.objective.statistic
        inclusion = self.surroundings.posterior.inclusion()
        widths = np.array([self.candidates.width(term) for term in terms], np.int64)
        places = len(fit.coef) - widths.sum() + np.cumsum(widths) - widths
        gains = np.array([statistic(self.model) - statistic(without(self.model, t)) for t in terms])
        return self._frame(
            terms,
            df=pl.Series(widths),
            estimate=np.where(widths == 1, fit.coef[places], np.nan),
            std_error=np.where(widths == 1, np.sqrt(np.diag(fit.covariance))[places], np.nan),
            **({"lod": gains / PER_LOD} if self.map else {"gain": gains}),
            probability=[inclusion.get(term, 0.0) for term in terms],
            tied=self._ties(terms),
        )

    @cached_property
    def loci(self) -> pl.DataFrame | None:
        if self.map is None:
            return None
        loci, names = self.loci_found, self.candidates.columns.panel.names
        terms = [locus.term for locus in loci]
        markers = markers_of(self.candidates, np.array(terms, np.int64)).tolist()
        chosen = [[names[marker] for marker in pair if marker >= 0] for pair in markers]
        intervals = {
            "interval" + suffix: pl.Series(
                [list(each.intervals[n]) if n < len(each.intervals) else None for each in loci],
                dtype=pl.List(pl.Float64),
            )
            for n, suffix in enumerate(["", "2"][: 1 + self._pairs])
        }
        frame = self._frame(
            terms,
            markers=pl.Series(chosen, dtype=NAMES),
            probability=[locus.probability for locus in loci],
            **intervals,
            tied=self._ties(terms),
        )
        order = ["markers", "chromosome", "position", "interval", "chromosome2", "position2"]
        order += ["interval2", "probability", "tied", "term"]
        return frame[[name for name in order if name in frame.columns]]

    @cached_property
    def near_misses(self) -> pl.DataFrame:
        models, objective = self.surroundings.near_misses, self.objective
        return self._frame(
            [max(set(model).difference(self.model)) for model in models],
            gain=[objective.statistic(model) - objective.statistic(self.model) for model in models],
            shortfall=[objective.criterion(m) - objective.criterion(self.model) for m in models],
        )

    @cached_property
    def inclusion(self) -> pl.DataFrame:
        inclusion = self.surroundings.posterior.inclusion()
        likely = {term: p for term, p in inclusion.items() if p >= 0.001}
        terms = sorted(likely, key=lambda term: -likely[term])
        return self._frame(terms, probability=[likely[term] for term in terms])

    @cached_property
    def runners_up(self) -> pl.DataFrame:
        around = self.surroundings.posterior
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
