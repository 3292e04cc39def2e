"""The answer to `select`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from glmselect.arrays import Floats
from glmselect.candidates.naming import find_term
from glmselect.contracts.penalty import Space
from glmselect.errors import InputError, counted
from glmselect.models.response import Response
from glmselect.results.classifying import Predictive
from glmselect.results.display import Section
from glmselect.results.fit import Fit
from glmselect.results.report import Report
from glmselect.terms import Term

MOST_MEMBERS = 3


@dataclass(eq=False, repr=False)
class Selection(Predictive):
    """The chosen terms, with their effects, their places and their rivals."""

    terms: tuple[Term, ...]
    #: The penalty minus the statistic: 0 for the base model, and lower is better.
    criterion: float
    space: Space
    #: The family, statistic, penalty and search, as text that would make them again.
    settings: dict[str, Any]
    #: The live search. A selection that was loaded from a file has its tables instead.
    report: Report | None = None

    #: What is worked out from the data on first use, and outlives it.
    KEPT = (
        *("table", "loci", "near_misses", "inclusion", "runners_up"),
        *("trace", "fit", "notes", "profile", "groups"),
    )

    @classmethod
    def of(cls, report: Report, **settings: Any) -> "Selection":
        run, response = report.run, report.run.problem.outcome.response
        components = {
            "family": response.as_declared().family,
            "statistic": run.statistic,
            "penalty": run.objective.penalty,
            "search": run.search,
        }
        return cls(
            report.terms,
            run.objective.criterion(run.model),
            run.problem.space,
            settings | {kind: str(component) for kind, component in components.items()},
            report,
        )

    @property
    def _live(self) -> Report:
        if self.report is None:
            raise InputError("A selection loaded from a file has no data. Run `select` again.")
        return self.report

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each term: its place, effect, gain given the others, probability and set."""
        return self._live.table

    @cached_property
    def loci(self) -> pl.DataFrame | None:
        """The terms that lie on the map, in its order, with intervals. None without a map."""
        return self._live.loci

    @cached_property
    def near_misses(self) -> pl.DataFrame:
        """What came closest to being reported, with its probability."""
        return self._live.near_misses

    @cached_property
    def inclusion(self) -> pl.DataFrame:
        """Each term's own probability of being in the model."""
        return self._live.inclusion

    @cached_property
    def runners_up(self) -> pl.DataFrame:
        """The next best models."""
        return self._live.runners_up

    @cached_property
    def trace(self) -> pl.DataFrame:
        """The moves of the search."""
        return self._live.trace

    @cached_property
    def profile(self) -> pl.DataFrame:
        """Each candidate's test on its own, thinned if there are very many, and what it needs."""
        return self._live.profile

    @cached_property
    def groups(self) -> pl.DataFrame:
        """The response's mean in each genotype, level or third of each term's variables."""
        return self._live.groups

    @cached_property
    def fit(self) -> Fit:
        """The selected model, fitted by its family's likelihood."""
        return self._live.fit

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return self._live.notes

    @property
    def response(self) -> Response:
        return self.fit.response

    def check(self) -> None:
        super().check()
        self.fit.check()

    def linear_predictor(self, data: Any, *, offset: Any = None) -> tuple[Floats, Floats]:
        return self.fit.linear_predictor(data, offset=offset)

    def detached(self) -> "Selection":
        """A copy with its tables but without the data, as if it had been saved and loaded."""
        fit = replace(self.fit, estimation=None)
        vars(fit).update({name: getattr(self.fit, name) for name in Fit.KEPT})
        copy = replace(self, report=None)
        vars(copy).update({name: getattr(self, name) for name in self.KEPT}, fit=fit)
        return copy

    def with_terms(self, terms: Sequence[str | Term | tuple[str, ...]]) -> "Selection":
        """The model with these terms instead, such as ["D4Mit164", "D6Mit15:D15Mit152"]."""
        report = self._live
        listed = [terms] if isinstance(terms, str) else terms
        model = tuple(sorted({find_term(report.candidates, term) for term in listed}))
        if not report.objective.can_fit(model):
            raise InputError(f"These {len(model)} terms have more columns than the data has rows.")
        named = Selection.of(report.of_model(model), **self.settings)
        named.settings["search"] = "named"
        return named

    def sections(self) -> Iterator[Section]:
        space, settings = self.space, self.settings
        pairs = f" and {counted(space.pairs, 'pair')}" if space.pairs else ""
        yield (
            f"Selection for {self.response}\n"
            f"{space.n:,} rows, {counted(space.mains, 'candidate')}{pairs}; statistic "
            f"{settings['statistic']}, penalty {settings['penalty']}, search {settings['search']}"
        )
        if self.terms:
            yield f"{counted(len(self.terms), 'term')}, criterion {self.criterion:.2f}:"
            yield from self._findings()
        else:
            yield "Nothing was selected: no term has enough evidence."
        if self.near_misses.height:
            closest = self.near_misses.head(3).rows(named=True)
            if "probability" in self.near_misses.columns:
                real = "anywhere" if "anywhere" in closest[0] else "probability"
                misses = (f"{x['term']} (probability {x[real]:.2f})" for x in closest)
            else:
                misses = (f"{x['term']} (by {x['shortfall']:.1f})" for x in closest)
            yield f"Nearest misses: {', '.join(misses)}"

    def _findings(self) -> Iterator[Section]:
        table, loci = self.table, self.loci
        sets = [name for name in ("members", "members2") if name in table.columns]
        hidden = [*sets, *(["tied"] if sets else []), *(["df"] if (table["df"] == 1).all() else [])]
        if "anywhere" in table.columns and table["anywhere"].equals(table["probability"]):
            hidden.append("anywhere")
        hidden += [name for name in table.columns if name.startswith("other_allele")]
        places = pl.col("^(chromosome|position|interval|mb).*$")
        yield table.drop(*hidden, *table.select(places).columns)
        yield self.response.on_effects
        shown = sum(
            table[name].count() for name in ("estimate", "dominance") if name in table.columns
        )
        if table["df"].sum() > shown or self.fit.table.height > len(self.fit.coef):
            yield "Coefficients:"
            yield self.fit.table["term", "estimate", "std_error"]
        if loci is not None and loci.height:
            yield "Places, with 95% credible intervals:"
            yield loci.select("term", places, *(_abridged(name) for name in sets))
        elif any((table[name].list.len() > 1).any() for name in sets):
            yield "Each term's 95% credible set, of which one member is needed:"
            yield table.select("term", *map(_abridged, sets))


def _abridged(name: str) -> pl.Expr:
    """A short list of names in full, or the start of a long one."""
    names = pl.col(name)
    count = pl.format("{} and {} more", names.list.first(), names.list.len() - 1)
    return (
        pl.when(names.list.len() <= MOST_MEMBERS)
        .then(names.list.join(", "))
        .otherwise(count)
        .alias(name)
    )
