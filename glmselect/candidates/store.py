"""The working set: the candidates whose columns are at hand."""

from collections.abc import Sequence

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.space import Candidates
from glmselect.contracts.search import Model
from glmselect.numerics.irls import Design
from glmselect.numerics.mixed import Whitening
from glmselect.numerics.tiles import aligned


class Pool:
    """A growing set of terms. A pair is stored as two row numbers, not as a column.

    Only a product that has values of its own to fill in takes a row to itself.
    """

    def __init__(self, candidates: Candidates, whitening: Whitening | None = None) -> None:
        self._candidates, self._whitening = candidates, whitening
        self.design = Design(np.ones((1, candidates.columns.n_rows)), np.empty((0, 2), np.int64))
        self._row_of = {-1: 0}
        self._start_of: dict[int, int] = {}
        self._width_of: dict[int, int] = {}  # only of terms with more than one column
        self.terms: Ints = np.empty(0, np.int64)
        self.starts: Ints = np.empty(0, np.int64)
        self.widths: Ints = np.empty(0, np.int64)
        #: The largest size of each term's values, which says how far a step can move any one row.
        self.reach: Floats = np.empty(0)
        #: The distinct (is a pair, width) among the terms, and each term's place among them.
        self.kinds: list[tuple[int, int]] = []
        self.kind: Ints = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def narrow(self) -> bool:
        """Whether every term is one column, so that terms and columns are numbered alike."""
        return not self._width_of

    def add(self, terms: Ints) -> None:
        if len(self):
            terms = terms[[term not in self._start_of for term in terms.tolist()]]
        if not len(terms):
            return
        widths, first, second = self._candidates.columns.layout(*self._candidates.split(terms))
        starts = len(self.design.factors) + np.cumsum(widths) - widths
        factors = self._store(first, second)
        reach = np.abs(self.design.rows).max(axis=1)[factors].prod(axis=1)
        self._start_of.update(zip(terms.tolist(), starts.tolist()))
        self._width_of.update(zip(terms[widths > 1].tolist(), widths[widths > 1].tolist()))
        self.reach = np.concatenate([self.reach, np.maximum.reduceat(reach, starts - starts[0])])
        self.terms = np.concatenate([self.terms, terms])
        self.starts = np.concatenate([self.starts, starts])
        self.widths = np.concatenate([self.widths, widths])
        codes = 2 * self.widths + (self.terms >= self._candidates.count)
        present = np.flatnonzero(np.bincount(codes))
        self.kinds = [(code % 2, code // 2) for code in present.tolist()]
        self.kind = np.searchsorted(present, codes)

    def _store(self, first: Ints, second: Ints) -> Ints:
        """Put in the design the columns with these factors, and return their rows."""
        columns, rows = self._candidates.columns, [self.design.rows]
        if self._whitening is not None:  # the whitened product is not the product of the whitened
            values, pairs = columns.centred(second), first >= 0
            values[pairs] = columns.multiply(first[pairs], second[pairs])[0]
            factors = np.outer(len(rows[0]) + np.arange(len(first)), [0, 1])
            return self._grow([*rows, self._whitening.apply(values)], factors)
        own = first >= 0
        own[own] = columns.needs_filling(first[own], second[own])
        shared, place = np.unique(np.array([first[~own], second[~own]]).T, return_inverse=True)
        new = [column for column in shared.tolist() if column not in self._row_of]
        self._row_of.update(zip(new, range(len(rows[0]), len(rows[0]) + len(new))))
        rows.append(columns.centred(np.array(new, np.int64)))
        factors = np.zeros((len(first), 2), np.int64)
        factors[~own] = np.array([self._row_of[c] for c in shared.tolist()], np.int64)[place]
        if own.any():
            factors[own, 1] = len(rows[0]) + len(new) + np.arange(own.sum())
            rows.append(columns.multiply(first[own], second[own])[0])
        return self._grow(rows, factors)

    def _grow(self, rows: list[Floats], factors: Ints) -> Ints:
        room = aligned((sum(map(len, rows)), rows[0].shape[1]), np.float64)
        everyone = np.concatenate([self.design.factors, factors])
        self.design = Design(np.concatenate(rows, out=room), everyone)
        return factors

    def width(self, model: Model) -> int:
        """The number of columns in a model of pooled terms."""
        return len(model) if self.narrow else sum(self._width_of.get(term, 1) for term in model)

    def columns(self, model: Model) -> list[int]:
        start, width = self._start_of, self._width_of
        if not width:
            return [start[term] for term in model]
        return [start[term] + column for term in model for column in range(width.get(term, 1))]

    def include(self, models: Sequence[Model]) -> None:
        absent = set().union(*models).difference(self._start_of)
        if absent:
            self.add(np.array(sorted(absent)))

    def indices(self, models: Sequence[Model]) -> Ints:
        """The columns of each model, padded with -1."""
        self.include(models)
        lists = [self.columns(model) for model in models]
        longest = max(map(len, lists))
        return np.array([each + [-1] * (longest - len(each)) for each in lists], np.int64)

    def places(self, model: Model) -> list[int] | Ints:
        """Where a model's terms stand among the pool's."""
        starts = [self._start_of[term] for term in model]
        return starts if self.narrow else np.searchsorted(self.starts, starts)
