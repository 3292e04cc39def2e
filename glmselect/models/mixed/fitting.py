"""The random effects of one regression whose terms the user has chosen."""

from dataclasses import replace

from glmselect.models.estimation import Estimation
from glmselect.models.mixed.choosing import EVIDENCE, Choice, units_note
from glmselect.models.mixed.dependence import Dependence, Shared, Structure
from glmselect.models.mixed.estimates import (
    can_integrate,
    conditional_estimates,
    marginal_estimates,
)
from glmselect.models.mixed.working import Effects
from glmselect.models.null import NullModel


def estimate_with_random_effects(
    null: NullModel, dependence: Dependence, structure: Structure, estimates_dispersion: bool
) -> tuple[Estimation, tuple[str, ...]]:
    """The estimates that allow for whatever the rows share, and notes on that."""
    independent = null.estimate()
    if not independent.state.converged or not independent.residual_df:
        return independent, ()
    null = replace(null, data=independent.plain)  # which has been fitted
    shared = dependence.shared(structure, null)
    effects, notes = Effects.of(shared.groupings, independent.plain), shared.notes
    if effects.units is not None:
        notes += (units_note(effects.units.name, effects.units.count),)
    if shared.relatives and (structure is True or _needs_kinship(null, shared, dependence)):
        effects, notes = effects.with_relatives(shared), notes + shared.on_relatives
        return marginal_estimates(independent, effects, dependence.job), notes
    if not (effects.random or effects.units):
        return independent, notes
    mixed = None
    # Where most groups are single rows, little tells of their variance, and it runs away.
    are_repeated = all(2 * each.count <= len(independent.plain.y) for each in shared.groupings)
    if can_integrate(independent, effects) and (dependence.named or are_repeated):
        mixed = conditional_estimates(independent, shared.groupings, estimates_dispersion)
    if mixed is None or not mixed.state.converged:
        mixed = marginal_estimates(independent, effects, dependence.job)
    assert mixed.mixed is not None
    variances = [size for name, size in mixed.mixed.random.variances.items() if name != "residual"]
    if dependence.named or effects.units or any(variances):
        return mixed, notes
    return independent, (*notes, "The groups explain nothing, so rows are taken to be independent.")


def _needs_kinship(null: NullModel, shared: Shared, dependence: Dependence) -> bool:
    markers = shared.relatives.markers if shared.relatives else None
    if markers is None:  # the user gave it
        return True
    choice = Choice(null, shared, markers.as_candidates, dependence.job)
    if markers.chromosomes is None:  # they may be one region, in which a few loci explain it all
        return choice.best.working.effects is choice.every
    if choice.every.unheld:
        return True
    return choice.empty.criterion + EVIDENCE < choice.pilot(choice.of_groups).criterion
