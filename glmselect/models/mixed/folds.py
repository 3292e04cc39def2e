"""The sets of rows that cross-validation must keep together."""

import numpy as np

from glmselect.arrays import Ints
from glmselect.errors import listing
from glmselect.genetics.families import families_in
from glmselect.models.mixed.choosing import LOW_COST
from glmselect.models.mixed.dependence import Dependence, Structure
from glmselect.models.mixed.groups import Grouping
from glmselect.models.mixed.relatives import FAMILIES
from glmselect.models.null import NullModel
from glmselect.numerics.whitening import indicators

#: Sets are not joined if one would then hold more than this share of the rows.
LARGEST_SHARE = 0.4


def kept_together(
    dependence: Dependence, structure: Structure, null: NullModel
) -> tuple[Ints | None, tuple[str, ...]]:
    """Each row's set, and notes. Where groupings cross, the first that leave enough sets count."""
    shared = dependence.shared(structure, null)
    groupings = list(shared.groupings)
    if dependence.given is not None:
        centred = dependence.given - dependence.given.mean(axis=0)
        groupings.append(Grouping(FAMILIES, families_in(centred - centred.mean(axis=1)[:, None])))
    elif shared.relatives and shared.relatives.families and shared.relatives.cost < LOW_COST:
        groupings.append(shared.relatives.families)
    sets: Ints = np.arange(len(null.data.y))
    kept, split = list[str](), list[str]()
    for grouping in groupings:
        joined = _joined(sets, grouping.labels)
        is_first_named = grouping is next(iter(dependence.named), None)
        if np.bincount(joined).max() <= LARGEST_SHARE * len(sets) or is_first_named:
            sets, kept = joined, [*kept, grouping.name]
        else:
            split.append(grouping.name)
    notes = shared.notes
    if split:
        notes += (f"The folds split {listing(split)}, which would leave too few sets of rows.",)
    if sets.max() == len(sets) - 1:
        return None, notes
    return sets, (*notes, f"The folds keep {listing(kept)} together, in {sets.max() + 1:,} sets.")


def _joined(first: Ints, second: Ints) -> Ints:
    from scipy.sparse.csgraph import connected_components

    links = indicators(first) @ indicators(second).T
    return connected_components(links @ links.T, directed=False)[1][first].astype(np.int64)
