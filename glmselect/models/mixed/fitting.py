"""The random effects of one regression whose terms the user has chosen."""

from glmselect.models.estimation import Estimation
from glmselect.models.mixed.choosing import EVIDENCE, units_note
from glmselect.models.mixed.dependence import Dependence, Structure
from glmselect.models.mixed.estimates import (
    can_integrate,
    conditional_estimates,
    marginal_estimates,
)
from glmselect.models.mixed.working import Effects, Working


def with_random_effects(
    independent: Estimation,
    dependence: Dependence,
    structure: Structure,
    estimates_dispersion: bool,
) -> tuple[Estimation, tuple[str, ...]]:
    """The estimates that allow for whatever the rows share, and notes on that."""
    if not independent.state.converged or not independent.residual_df:
        return independent, ()
    data = independent.plain
    shared = dependence.shared(structure, data)
    effects, notes = Effects.of(shared.groupings, data), shared.notes
    is_asked = bool(dependence.named) or dependence.given is not None or structure is True
    if effects.units is not None:
        notes += (units_note(effects.units.name, effects.units.count),)
    if shared.relatives:
        every = effects.and_then(shared.of_relatives)
        gain = _deviance(independent, effects) - _deviance(independent, every)
        if not shared.related or gain > EVIDENCE + shared.relatives.cost:
            return marginal_estimates(independent, every), notes
    if not (effects.random or effects.units):
        return independent, notes
    if can_integrate(independent, effects):
        mixed = conditional_estimates(independent, shared.groupings, estimates_dispersion)
    else:
        mixed = marginal_estimates(independent, effects)
    assert mixed.mixed is not None
    variances = [size for name, size in mixed.mixed.random.variances.items() if name != "residual"]
    if is_asked or effects.units or any(variances):
        return mixed, notes
    return independent, (*notes, "The groups explain nothing, so rows are taken to be independent.")


def _deviance(start: Estimation, effects: Effects) -> float:
    working = Working(start.plain, start.state, effects)
    return working.fit(working.covariance()).restricted_deviance
