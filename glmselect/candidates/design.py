"""The columns of a known list of terms, rebuilt on any data set that has their variables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.columns import Columns
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError
from glmselect.genetics.cross import X_GROUP, Cross
from glmselect.genetics.loci import Loci
from glmselect.terms import Effect, Term


@dataclass(frozen=True)
class TermDesign:
    """Covariates and main effects in their own units, and pairs as products of centred columns."""

    covariates: tuple[Term, ...]
    terms: tuple[Term, ...]
    #: For each column of `terms`, the value that stands in for a missing one.
    fills: tuple[float, ...]
    #: The width of the training array, if its columns were known only by position.
    positions: int | None = None

    @classmethod
    def of_variables(cls, columns: Columns) -> "TermDesign":
        """Each effect in its own units, with nothing filled in."""
        effects = (
            Effect(e.variable, e.coding, e.levels, (0.0,) * e.width, strand=columns.strand(number))
            for number, e in enumerate(map(columns.bare_effect, range(len(columns))))
        )
        return cls(tuple(Term((effect,)) for effect in effects), (), (), columns.positions)

    @classmethod
    def union(cls, designs: Sequence["TermDesign"]) -> tuple["TermDesign", list[list[int]]]:
        """One design for several of the same data, and where in it each one's columns are."""
        first = sum(term.width for term in designs[0].covariates)
        starts: dict[Term, int] = {}
        fills: list[float] = []
        places = []
        for design in designs:
            own = list(range(first))
            for term in design.terms:
                if (start := starts.get(term)) is None:
                    start = starts[term] = first + len(fills)
                    fills += design.fills[len(own) - first :][: term.width]
                own += range(start, start + term.width)
            places.append(own)
        return replace(designs[0], terms=tuple(starts), fills=tuple(fills)), places

    @property
    def names(self) -> list[str]:
        return [name for term in (*self.covariates, *self.terms) for name in term.column_names]

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(v for t in (*self.covariates, *self.terms) for v in t.variables))

    def evaluate(self, data: Dataset) -> tuple[Floats, float]:
        """Columns x rows. A missing covariate stays NaN. Other gaps are filled as in training."""
        terms = (*self.covariates, *self.terms)
        if not terms:
            return np.empty((0, data.n_rows)), 0.0
        effects = list(dict.fromkeys(effect for term in terms for effect in term.effects))
        columns, order, signs = self._locate(data, effects)
        pairs = np.array([[-1, *(order[effect] for effect in term.effects)][-2:] for term in terms])
        _, first, second = columns.layout(*pairs.T)
        matrix, product = np.empty((len(first), data.n_rows)), first >= 0
        main = second[~product]
        trained = np.array([centre for effect in order for centre in effect.centres])
        centred = columns.raw(main) - columns.centres[main, None]
        matrix[~product] = centred * signs[main, None] + trained[main, None]
        first, second = first[product], second[product]
        products = columns.multiply(first, second, np.full(len(first), np.nan))[0]
        matrix[product] = products * (signs[first] * signs[second])[:, None]
        chosen = matrix[len(matrix) - len(self.fills) :]
        np.copyto(chosen, np.array(self.fills)[:, None], where=np.isnan(chosen))
        return matrix, 0.0

    def _locate(
        self, data: Dataset, effects: list[Effect]
    ) -> tuple[Columns, dict[Effect, int], Floats]:
        panel = data.panel
        if self.positions is not None and panel and len(panel.names) != self.positions:
            raise InputError(
                f"The model was fitted to an array of {self.positions:,} columns, "
                f"but the new one has {len(panel.names):,}."
            )
        if panel is not None and self.covariates:
            strata = panel.strata(np.arange(len(panel.owner)))
            data = data.with_traits(**{s.name: s for s in strata if s.name not in data.traits})
        needed = [effect.variable for effect in effects]
        data.require(name for name in needed if name != X_GROUP)
        if X_GROUP in needed and X_GROUP not in data.traits:
            raise InputError("The model allows for X, so the new data needs that chromosome too.")
        if isinstance(panel, Cross) and any(effect.offset or effect.parts for effect in effects):
            loci = [e for e in effects if e.coding == "additive" and data.in_panel(e.variable)]
            panel = Loci.for_effects(panel, loci)
            data = replace(data, panel=panel)
        located, tabular = {}, []
        for effect in effects:
            if panel and data.in_panel(effect.variable) and effect.coding != "factor":
                located[effect] = panel.locate(effect)
            elif effect.coding in ("linear", "factor"):
                tabular.append(effect)
            else:
                raise InputError(
                    f"The model needs {effect.variable!r} as a marker, but the new data has it as "
                    "a plain column. Read it from the same kind of file as the training data."
                )
        widths = np.array([effect.width for effect in located], np.int64)
        own = [at[0] + part for effect, at in located.items() for part in range(effect.width)]
        columns = Columns(data, np.array(own, np.int64), tabular, widths)
        columns.summary  # noqa: B018 (it refuses infinities)
        centres = [at[2] for effect, at in located.items() for _ in range(effect.width)]
        centres += [centre for effect in tabular for centre in effect.centres]
        columns.centres = np.array(centres)
        order = {effect: place for place, effect in enumerate([*located, *tabular])}
        signs = np.ones(len(centres))
        signs[: len(own)] = [
            1.0 if part == "dom" else at[1] for e, at in located.items() for part in ("", *e.parts)
        ]
        return columns, order, signs
