"""The random effects that markers give: kinship, families and ancestry."""

from typing import NamedTuple

import numpy as np

from glmselect.genetics.families import MOST_CLUSTERED, families_among, families_in
from glmselect.job import Job
from glmselect.models.mixed.groups import Grouping
from glmselect.models.mixed.markers import Markers
from glmselect.numerics.covariance import Dense, Factored, RandomEffect

KINSHIP, FAMILIES, ANCESTRY = "kinship", "families", "ancestry"
#: A kinship is held as a matrix up to this many rows, or as its markers up to this many of them.
MOST_HELD = MOST_CLUSTERED
MOST_HELD_CALLS = 30_000_000
#: The leading directions of a kinship, which may matter far more than their share of it.
DIRECTIONS, FOR_ANCESTRY = 10, 10_000
#: One that is less than this many times the last of them may be a block of linked markers.
BEYOND_LINKAGE = 1.3


class Relatives(NamedTuple):
    """The random effects that come of a kinship."""

    effects: list[RandomEffect]
    families: Grouping | None
    #: The markers, unless the user gave the kinship.
    markers: Markers | None = None

    @property
    def is_held(self) -> bool:
        """Whether the kinship itself is among the effects. If not, it takes passes to multiply."""
        return any(effect.name == KINSHIP for effect in self.effects)

    @property
    def cost(self) -> float:
        return self.markers.cost if self.markers else 0.0


def relatives_of(markers: Markers, groupings: list[Grouping], job: Job) -> Relatives:
    """Markers measure kinship with noise, which dilutes it. Families and ancestry have none.

    So each has a variance of its own, which is zero if the kinship alone accounts for them.
    """
    kinship, n = markers.kinship, markers.source.n_rows
    some = kinship.thinned(FOR_ANCESTRY)
    count = max(min(DIRECTIONS, n // 4, len(kinship) // 4), 2)
    sizes, directions = some.components(count, 2, job)
    effects: list[RandomEffect] = []
    if n <= MOST_HELD:
        matrix = kinship.matrix(job)
        labels = families_in(matrix)
        # Centring took away the kinship that all rows share. No test needs it, but without it the
        # intercept would seem known beyond these few families. The typical pair is unrelated.
        matrix += max(-float(np.median(matrix[:: n // 200 + 1])), 0.0)
        effects.append(Dense(KINSHIP, matrix))
    else:
        labels = families_among(kinship, directions, job)
        if len(kinship) <= min(MOST_HELD, MOST_HELD_CALLS // n):
            effects.append(Factored(KINSHIP, kinship.factor().astype(np.float64)))
    families = Grouping(FAMILIES, labels)
    if families.is_informative and not any(map(families.restates, groupings)):
        effects.append(families.effect)
    # Chance makes directions as large as Marchenko and Pastur's edge, and linkage larger still.
    chance = max((1 + np.sqrt(n / len(some))) ** 2, BEYOND_LINKAGE * sizes[-1])
    if (is_real := (sizes > chance) & markers.are_genome_wide(directions)).any():
        weights = sizes[is_real] - chance
        weights *= np.sqrt(n) / np.linalg.norm(weights)
        effects.append(Factored(ANCESTRY, directions[is_real] * weights[:, None]))
    return Relatives(effects, families if families.is_informative else None, markers)
