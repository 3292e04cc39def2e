"""The terms whose columns are at hand, in the form that fits and screens take."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.space import Candidates
from glmselect.numerics.irls import Design
from glmselect.numerics.screen import WideBlocks
from glmselect.numerics.tiles import aligned
from glmselect.terms import Model


class TermStore:
    """A growing set of terms. A pair's column is stored as two row numbers, and not as values.

    Only a product that has values of its own to fill in takes a row to itself.
    """

    #: Where the stored columns are transformed, the function that gives them as they were.
    plain_columns: Callable[[Ints], Floats] | None = None

    def __init__(self, candidates: Candidates) -> None:
        self.candidates = candidates
        self.design = Design(np.ones((1, candidates.columns.n_rows)), np.empty((0, 2), np.int64))
        self._room: Floats = self.design.rows
        self._row_of, self._largest_in_row = {-1: 0}, np.ones(1)
        self._start_of: dict[int, int] = {}
        self._width_of: dict[int, int] = {}  # only of terms with more than one column
        self.terms: Ints = np.empty(0, np.int64)
        self.starts: Ints = np.empty(0, np.int64)
        self.widths: Ints = np.empty(0, np.int64)
        #: The largest size of each column's values.
        self.largest: Floats = np.empty(0)

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def narrow(self) -> bool:
        """Whether every term is one column, so that terms and columns are numbered alike."""
        return not self._width_of

    @cached_property
    def wide(self) -> list[WideBlocks]:
        groups = []
        for width in sorted(set(self._width_of.values())):
            places = np.flatnonzero(self.widths == width)
            groups.append(WideBlocks(places, self.starts[places, None] + np.arange(width)))
        return groups

    def add(self, terms: Ints) -> None:
        if len(self):
            terms = terms[[term not in self._start_of for term in terms.tolist()]]
        if not len(terms):
            return
        widths, first, second = self.candidates.columns.layout(*self.candidates.split(terms))
        starts = len(self.design.factors) + np.cumsum(widths) - widths
        new_rows, factors = self._rows_for(first, second)
        for rows in new_rows:
            self._append(rows)
        self.design = self.design._replace(factors=np.concatenate([self.design.factors, factors]))
        largest = self._largest_in_row[factors].prod(axis=1)
        self._start_of.update(zip(terms.tolist(), starts.tolist()))
        self._width_of.update(zip(terms[widths > 1].tolist(), widths[widths > 1].tolist()))
        self.largest = np.concatenate([self.largest, largest])
        self.terms = np.concatenate([self.terms, terms])
        self.starts = np.concatenate([self.starts, starts])
        self.widths = np.concatenate([self.widths, widths])
        vars(self).pop("wide", None)

    def _append(self, rows: Floats) -> None:
        """Spare room saves copying. It takes no memory until it is used."""
        count, total = len(self.design.rows), len(self.design.rows) + len(rows)
        if total > len(self._room):
            self._room = aligned((3 * total, rows.shape[1]), np.float64)
            self._room[:count] = self.design.rows
        self._room[count:total] = rows
        self.design = self.design._replace(rows=self._room[:total])
        largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
        self._largest_in_row = np.concatenate([self._largest_in_row, largest])

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_room": self.design.rows}

    def _rows_for(self, first: Ints, second: Ints) -> tuple[list[Floats], Ints]:
        """The further rows that these products need, and the two rows that make each product."""
        columns, count = self.candidates.columns, len(self.design.rows)
        own = first >= 0
        own[own] = columns.needs_filling(first[own], second[own])
        shared, place = np.unique(np.array([first[~own], second[~own]]).T, return_inverse=True)
        new = [column for column in shared.tolist() if column not in self._row_of]
        self._row_of.update(zip(new, range(count, count + len(new))))
        rows = [columns.centred(np.array(new, np.int64))]
        factors = np.zeros((len(first), 2), np.int64)
        factors[~own] = np.array([self._row_of[c] for c in shared.tolist()], np.int64)[place]
        if own.any():
            factors[own, 1] = count + len(new) + np.arange(own.sum())
            rows.append(columns.multiply(first[own], second[own])[0])
        return rows, factors

    def width(self, model: Model) -> int:
        """The number of columns in a model of stored terms."""
        return len(model) if self.narrow else sum(self.widths_of(model))

    def widths_of(self, model: Model) -> list[int]:
        return [self._width_of.get(term, 1) for term in model]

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
        """Where a model's terms stand among those stored."""
        starts = [self._start_of[term] for term in model]
        return starts if self.narrow else np.searchsorted(self.starts, starts)


class TransformedStore(TermStore):
    """Columns after a linear map of their rows. Each product is formed first, and takes a row."""

    def __init__(self, candidates: Candidates, transform: Callable[[Floats], Floats]) -> None:
        super().__init__(candidates)
        self._transform, self._layout = transform, np.empty((2, 0), np.int64)
        self.plain_columns = self._before_transform

    def _before_transform(self, columns: Ints) -> Floats:
        return self.candidates.columns.filled_products(*self._layout[:, columns])

    def _rows_for(self, first: Ints, second: Ints) -> tuple[list[Floats], Ints]:
        factors = np.zeros((len(first), 2), np.int64)
        self._layout = np.hstack([self._layout, [first, second]])
        factors[:, 1] = len(self.design.rows) + np.arange(len(first))
        return [self._transform(self.candidates.columns.filled_products(first, second))], factors
