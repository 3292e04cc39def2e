"""Fits the models of one regression, and remembers their coefficients."""

from collections.abc import Sequence

import numpy as np

from glmselect.arrays import Floats
from glmselect.candidates.store import TermStore
from glmselect.contracts.statistic import Fits
from glmselect.job import Job
from glmselect.numerics.irls import Regression, State
from glmselect.terms import Model


class Fitter:
    """A model's *drop* is twice the log-likelihood that it gains over the base model."""

    def __init__(self, regression: Regression, store: TermStore, job: Job) -> None:
        self.regression, self.store, self.job = regression, store, job
        self.base = regression.base_fit
        self.unconverged: set[Model] = set()
        self._known: dict[Model, tuple[float, Floats]] = {(): (0.0, self.base.coef)}

    def drop(self, model: Model) -> float:
        if model not in self._known:
            self.fit([model])
        return self._known[model][0]

    def coef(self, model: Model) -> Floats:
        """The base columns' coefficients, and then the model's."""
        self.drop(model)
        return self._known[model][1][: len(self.base.coef) + self.store.width(model)]

    def state(self, model: Model) -> tuple[Floats, State]:
        """The model's columns, the base ones first, and its fit."""
        coef, design = self.coef(model), self.store.design
        indices = np.array(self.store.columns(model), np.int64)
        state = self.regression.state_at(coef, design, indices)
        return np.concatenate([self.regression.base, design.columns(indices)]), state

    def fit(self, models: Sequence[Model], near: Model = ()) -> Fits:
        """Exact fits, each started from the coefficients that it shares with `near`."""
        nearby, known, first = self.coef(near), self._known, len(self.base.coef)
        indices = self.store.indices(models)
        by_column = np.zeros(len(self.store.design.factors) + 1)
        by_column[self.store.columns(near)] = nearby[first:]
        coef = np.empty((len(models), first + indices.shape[1]))
        coef[:, :first], coef[:, first:] = nearby[:first], by_column[indices]
        drops, new = np.empty(len(models)), []
        for place, model in enumerate(models):
            if model in known:
                drops[place], old = known[model]
                size = min(len(old), coef.shape[1])
                coef[place], coef[place, :size] = 0.0, old[:size]
            else:
                new.append(place)
        if new:
            which = slice(None) if len(new) == len(models) else new
            coef[which], loglik, converged = self.regression.fit(
                self.store.design, indices[which], coef[which], fallback=self.base
            )
            drops[which] = np.fmax(2 * (loglik - self.base.loglik), 0.0)
            for place in new:
                known[models[place]] = drops.item(place), coef[place]
            if not converged.all():
                self.unconverged.update(models[new[i]] for i in np.flatnonzero(~converged))
            self.job.progress("Fitting models", len(known))
        return Fits(
            self.regression, drops, coef, self.store.design, indices, self.store.plain_columns
        )

    def remember(self, model: Model, drop: float, coef: Floats) -> None:
        """Take a fit that was found some other way."""
        self._known.setdefault(model, (drop, coef))
        self.job.progress("Fitting models", len(self._known))

    def forget(self, models: Sequence[Model]) -> None:
        for model in filter(None, models):
            self._known.pop(model, None)
