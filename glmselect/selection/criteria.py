"""The exact criterion of any model: its cost, less its statistic."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from glmselect.contracts.statistic import Measure, Statistic
from glmselect.numerics.sizes import BATCH, spans
from glmselect.selection.costs import Costs
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model

#: Past this many models, a long enumeration keeps only the best of each batch.
REMEMBERED = 100_000


class Gains:
    """A statistic, ready for the models of one working set."""

    def __init__(self, statistic: Statistic, models: WorkingSet) -> None:
        self._statistic, self._models, self.fitter = statistic, models, models.fitter

    @cached_property
    def measure(self) -> Measure:
        return self._models.problem.null.calibrated(self._statistic.measure(self._models))

    def __getstate__(self) -> dict[str, Any]:
        # A measure holds the plugin's functions, which cannot be pickled but can be made again.
        return {name: value for name, value in vars(self).items() if name != "measure"}


class Criteria:
    def __init__(self, gains: Gains, costs: Costs) -> None:
        self.gains, self.costs = gains, costs
        #: The criterion of every model that has been fitted.
        self.known: dict[Model, float] = {(): 0.0}
        self._statistics: dict[Model, float] = {(): 0.0}

    def of(self, model: Model) -> float:
        known = self.known.get(model)
        return self.of_all([model])[0] if known is None else known

    def statistic(self, model: Model) -> float:
        self.of(model)
        return self._statistics[model]

    def remember(self, model: Model, criterion: float, statistic: float) -> None:
        """Take a criterion that was found without a fit."""
        if model not in self.known:
            self.known[model], self._statistics[model] = criterion, statistic

    def of_all(self, models: Sequence[Model], near: Model = ()) -> list[float]:
        known, fitter, measure = self.known, self.gains.fitter, self.gains.measure
        new = [model for model in dict.fromkeys(models) if model not in known]
        if not new:
            return [known[model] for model in models]
        crowded = len(known) > REMEMBERED
        fitter.store.include(new)
        size = len(fitter.base.eta) * (len(fitter.base.coef) + max(map(fitter.store.width, new)))
        for span in spans(len(new), max(size, BATCH // 512), BATCH):
            fits = fitter.fit(new[span], near)
            statistics = evidence = measure.of(fits)
            if not self.costs.is_plain:
                evidence = self.costs.evidence(statistics, (fits.indices >= 0).sum(axis=1))
            self._statistics.update(zip(new[span], statistics.tolist()))
            for model, value in zip(new[span], evidence.tolist()):
                known[model] = self.costs.of(model) - value
        criteria = [known[model] for model in models]
        if crowded and len(new) > 100:
            surplus = sorted(new, key=known.__getitem__)[10:]
            fitter.forget(surplus)
            for model in surplus:
                del known[model], self._statistics[model]
        return criteria
