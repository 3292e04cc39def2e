"""The score tests of every stored term at the fit of any model."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.numerics.irls import State
from glmselect.numerics.screen import Screen, WideBlocks, column_products
from glmselect.numerics.sizes import CACHE
from glmselect.selection.fitter import Fitter
from glmselect.terms import Model


class Screener:
    """Makes screens, and keeps the latest. A model's own terms have a gain of -1."""

    def __init__(self, fitter: Fitter) -> None:
        self.fitter, self._store = fitter, fitter.store
        self._screens: dict[Model, Screen] = {}

    def at(self, model: Model) -> Screen:
        screen = self._screens.get(model)
        if screen is None or len(screen.gains) != len(self._store):
            self.fitter.drop(model)  # this stores its terms
            if len(self._screens) * len(self._store) > CACHE // 2:
                del self._screens[next(iter(self._screens))]
            screen = self._screens[model] = self._screen(model)
            screen.gains[self._store.places(model)] = -1.0
        return screen

    def _screen(self, model: Model) -> Screen:
        columns, state = self.fitter.state(model)
        regression = self.fitter.regression
        if not regression.redescending:
            return self._at_state(columns, state.with_observed_weights())
        screen = self._at_state(columns, state)
        screen.rival_gains = self._at_state(columns, regression.by_ranks(state)).gains
        return screen

    def _at_state(self, columns: Floats, state: State) -> Screen:
        weighted = columns * state.weight
        products = column_products(self._store.design, state.weight, state.score[None], weighted)
        gram, wide = weighted @ columns.T, self._squares(state.weight)
        return Screen(state.coef, state.weight, gram, products, self._store.starts, wide)

    def _squares(self, weight: Floats) -> list[tuple[WideBlocks, Floats]]:
        store = self._store
        return [(blocks, blocks.squares(store.design, weight)) for blocks in store.wide]


class LeastSquaresScreener(Screener):
    """Least squares keeps its weights, so each column's products are worked out only once."""

    def __init__(self, fitter: Fitter) -> None:
        super().__init__(fitter)
        self._count = -1
        self._products: dict[int, Floats] = {}

    def _renew(self) -> None:
        base, columns = self.fitter.base, self.fitter.regression.base
        weighted, design = columns * base.weight, self._store.design
        self._count, self._products = len(self._store), {}
        self._of_base = column_products(design, base.weight, base.score[None], weighted)
        self._base_gram, self._wide = weighted @ columns.T, self._squares(base.weight)

    def _screen(self, model: Model) -> Screen:
        if self._count != len(self._store):
            self._renew()
        design, base, known = self._store.design, self.fitter.base, self._products
        indices, first = self._store.columns(model), len(base.coef)
        if new := [column for column in indices if column not in known]:
            rows = column_products(design, base.weight, design.columns(np.array(new)) * base.weight)
            known.update(zip(new, rows[1:, None]))
        products = np.concatenate([self._of_base, *(known[column] for column in indices)])
        coef = self.fitter.coef(model)
        change = coef.copy()
        change[:first] -= base.coef
        products[1] -= change @ products[2:]
        gram = np.empty((len(coef), len(coef)))  # only its lower triangle is read
        gram[:first, :first], gram[first:] = self._base_gram, products[2:, indices].T
        return Screen(coef, base.weight, gram, products, self._store.starts, self._wide)


def screener_for(fitter: Fitter) -> Screener:
    return LeastSquaresScreener(fitter) if fitter.regression.family.quadratic else Screener(fitter)
