"""The answers to `scan`, `infer` and `compare`, each of which is one table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from glmselect.results.display import Result, Section
from glmselect.results.selection import Selection


@dataclass(eq=False, repr=False)
class Scan(Result):
    """Each variable, or each of the best pairs, tested on its own."""

    table: pl.DataFrame
    title: str
    #: How many tests there were in all, which `p_adjusted` allows for.
    tests: int
    settings: dict[str, Any]
    notes: tuple[str, ...] = field(default=())

    def sections(self) -> Iterator[Section]:
        yield self.title
        yield "The strongest:"
        best = self.table.sort("p_value", -pl.col("statistic"), nulls_last=True).head(10)
        hidden = ["n", "other_allele", "other_allele2"]
        yield best.drop(
            *hidden, *["neg_log10_p"] * (not (best["p_value"] == 0).any()), strict=False
        )


@dataclass(eq=False, repr=False)
class Tests(Result):
    """Each variable, tested given all the others."""

    table: pl.DataFrame
    title: str
    settings: dict[str, Any]
    notes: tuple[str, ...] = field(default=())

    def sections(self) -> Iterator[Section]:
        yield self.title
        found = int((self.table["p_adjusted"] < 0.05).sum())
        yield f"{found or 'None'} with an adjusted p-value below 0.05. The strongest:"
        yield self.table.sort("p_value", nulls_last=True).head(max(10, found))


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """Selections under several criteria. Index it by row number to get one of them."""

    selections: tuple[Selection, ...]

    def __getitem__(self, row: int) -> Selection:
        return self.selections[row]

    @property
    def table(self) -> pl.DataFrame:
        """A row for each combination. Criteria are not comparable between rows."""
        rows = [
            {kind: each.settings[kind] for kind in ("statistic", "penalty", "search")}
            | {"size": len(each.terms), "criterion": each.criterion}
            | {"terms": list(map(str, each.terms))}
            for each in self.selections
        ]
        return pl.DataFrame(rows, schema_overrides={"terms": pl.List(pl.String)})

    @property
    def agreement(self) -> pl.DataFrame:
        """Each term, with the share of the combinations that chose it."""
        terms = pl.Series(
            "term", [str(t) for each in self.selections for t in each.terms], pl.String
        )
        counts = terms.value_counts().sort("count", "term", descending=[True, False])
        return counts.select("term", share=pl.col("count") / len(self.selections))

    @property
    def notes(self) -> tuple[str, ...]:
        # A comparison shows no probabilities, so none are worked out for its notes.
        first, *rest = (
            each.report.notes_on_the_model if each.report else each.notes
            for each in self.selections
        )
        notes = [note for note in first if all(note in other for other in rest)]
        for each in self.selections:
            limit, space = each.settings["max_terms"], each.space
            if len(each.terms) == limit < space.mains + space.pairs:
                notes.append(
                    f"Under {each.settings['penalty']} a model stopped at its limit of {limit} "
                    "terms, which `max_terms` sets."
                )
        return tuple(dict.fromkeys(notes))

    def sections(self) -> Iterator[Section]:
        yield f"Selections for {self.selections[0].response}"
        yield self.table
