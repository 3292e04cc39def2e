"""Which random effects the data supports, and the null model that has them."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.job import Job
from glmselect.models.estimation import spell_variances
from glmselect.models.mixed.dependence import Shared
from glmselect.models.mixed.estimates import heritability
from glmselect.models.mixed.model import MixedModel
from glmselect.models.mixed.pilot import NO_COLUMNS, Pilot, PilotSearch, wald_tests
from glmselect.models.mixed.polygenic import Polygenic, add_kinship
from glmselect.models.mixed.working import Effects, Working, named_ratios
from glmselect.models.null import NullModel
from glmselect.numerics.irls import State

#: Random effects that explain less deviance than this are all but zero, and are left out.
EVIDENCE = 1.0
#: A kinship whose cost is below this is believed without a search for other explanations.
LOW_COST = 2.0
#: The share of its weight in the base fit that a row keeps in a pilot fit.
LEAST_WEIGHT = 0.1


class Choice:
    """The candidates for a problem's random effects, and the pilot fits that decide among them."""

    def __init__(self, null: NullModel, shared: Shared, candidates: Columns, job: Job) -> None:
        self.null, self.shared, self._data = null, shared, null.regression
        self.search = PilotSearch(candidates, job)
        self.of_groups = Effects.of(shared.groupings, self._data)
        self.every = self.of_groups.with_relatives(shared)
        self.cost = shared.relatives.cost if shared.relatives and shared.related else 0.0

    def pilot(
        self, effects: Effects, held: Ints = NO_COLUMNS, ratios: Floats | None = None
    ) -> Pilot:
        working = Working(self._data, self._data.base_fit, effects)
        return self.search.at(working, working.covariance(ratios), held)

    @cached_property
    def empty(self) -> Pilot:
        """Every random effect, and no candidate."""
        return self.pilot(self.every)

    @cached_property
    def best(self) -> Pilot:
        """A few strong candidates can pass for a kinship, and the reverse. So both are tried."""
        search = self.search
        if not self.shared.relatives:
            return self._relinearised(search.forward(self.empty))
        sparse, mixed = search.forward(self.pilot(self.of_groups)), search.forward(self.empty)
        if sparse.criterion < mixed.criterion + self.cost + 2 * search.cost:
            both = search.backward(search.at(mixed.working, mixed.fit.covariance, sparse.held))
            mixed = min(mixed, both, key=lambda pilot: pilot.criterion)
        is_needed = mixed.criterion + self.cost + EVIDENCE < sparse.criterion
        return self._relinearised(mixed if is_needed else sparse)

    def _relinearised(self, pilot: Pilot) -> Pilot:
        """Working data is a first-order view of the model, so it is taken beside strong effects."""
        if self._data.family.quadratic or not len(pilot.held):
            return pilot
        data, held = self._data, list[int]()
        for column, values in zip(pilot.held, self.search.columns.deviations(pilot.held)):
            wider = data.widened(values)
            gain = 2 * (wider.base_fit.loglik - data.base_fit.loglik)
            if wider.base_fit.converged and (not held or gain > self.search.cost):
                data, held = wider, [*held, column]
        working = Working(
            self._data, _tempered(self._data.base_fit, data.base_fit), pilot.working.effects
        )
        start = working.covariance(pilot.fit.ratios)
        return self.search.at(working, start, np.array(held, np.int64))

    def is_evident(self, pilot: Pilot) -> bool:
        """Whether the pilot's random effects are more than nothing."""
        if pilot.working.effects.units is not None:
            return True
        plain = pilot.working.fit_without_effects(self.search.columns.deviations(pilot.held))
        return plain.restricted_deviance - pilot.fit.restricted_deviance > EVIDENCE

    def polygenic(self, pilot: Pilot) -> Polygenic | None:
        """The kinship beside the pilot's effects, if it is too large to be one of them."""
        kinship, job = self.every.unheld, self.search.job
        if kinship is None or self.cost > LOW_COST:
            return None
        model = add_kinship(pilot, kinship, job)
        if model is None or not len(pilot.held):
            return model
        fit = pilot.fit
        tests = wald_tests(fit, fit.explaining @ model.fitted() @ fit.root)[-len(pilot.held) :]
        is_strong = tests * model.share * fit.noise / model.noise > self.search.cost
        if is_strong.all():
            return model
        smaller = self.search.at(pilot.working, fit.covariance, pilot.held[is_strong])
        return add_kinship(smaller, kinship, job)

    def model(self, pilot: Pilot) -> NullModel:
        """The null model at a pilot's variances, with a note on them."""
        null, columns = self.null, self.search.columns
        if polygenic := self.polygenic(pilot):
            model = MixedModel.at(null, polygenic.pilot, columns, stand_in=polygenic.stand_in())
            effects = model.effects._replace(unheld=polygenic.kinship)
            model = replace(
                model, effects=effects, adjust=polygenic.residuals, n_jobs=polygenic.job.n_jobs
            )
            return self.noted(model, polygenic.pilot, polygenic)
        if self.is_evident(pilot):
            return self.noted(MixedModel.at(null, pilot, columns), pilot)
        what = "kinship explains" if self.shared.relatives else "the groups explain"
        beyond = "Beyond the strongest candidates" if len(pilot.held) else "Here"
        return null.with_remark(f"{beyond} {what} nothing, so rows are taken to be independent.")

    def noted(
        self, model: NullModel, pilot: Pilot, polygenic: Polygenic | None = None
    ) -> NullModel:
        variances = pilot.working.variances(named_ratios(pilot.fit), pilot.fit.noise)
        variances = polygenic.variances if polygenic else variances
        if units := pilot.working.effects.units:
            model = model.with_remark(units_note(units.name, units.count))
        if len(variances) == 1:
            return model
        if polygenic or len(pilot.fit.ratios) > len(self.of_groups.random):
            model = replace(model, remarks=(*model.remarks, *self.shared.on_relatives))
        spelled = spell_variances(variances, heritability(variances))
        return model.with_remark(f"The tests come from a mixed model. {spelled}.")


def _tempered(base: State, fit: State) -> State:
    """The fit, changed so that least squares gives its strong effects their likelihood ratio.

    Near separation they would otherwise vanish with the weights, as Wald's test does.
    """
    weight, shift = np.maximum(fit.weight, LEAST_WEIGHT * base.weight), fit.eta - base.eta
    squares = weight @ np.square(shift - weight @ shift / weight.sum())
    share = np.sqrt(2 * max(fit.loglik - base.loglik, 0.0) / max(squares, 1e-300))
    return fit._replace(eta=base.eta + share * shift, weight=weight)


def units_note(name: str, count: int) -> str:
    return (
        f"The response is the same throughout each group of {name}, so each of the {count:,} "
        "counts as one observation, at its rows' mean."
    )
