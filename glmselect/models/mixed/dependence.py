"""What is known, or can be found out, of how a problem's rows depend on each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.candidates.columns import Columns
from glmselect.candidates.scores import Scores, score_tests
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError
from glmselect.genetics.families import MOST_CLUSTERED, families_among, families_in
from glmselect.job import Job
from glmselect.models.mixed import groups
from glmselect.models.mixed.given import given_kinship
from glmselect.models.mixed.groups import Grouping
from glmselect.models.mixed.markers import HIGHEST_COST, Markers, markers_of, may_be_inflated
from glmselect.models.null import NullModel
from glmselect.models.outcome import Outcome
from glmselect.numerics.covariance import Dense, Factored, RandomEffect
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import whiten

#: Whether to allow for relatives, ancestry and repeated rows. "auto" leaves it to the data.
Structure = bool | Literal["auto"]
Tests = Callable[[], Scores]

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


class Shared(NamedTuple):
    """Everything that rows may share, in one analysis."""

    groupings: list[Grouping]
    relatives: Relatives | None
    #: Whether the markers show relatives or ancestry, rather than only being asked about them.
    related: bool = False
    notes: tuple[str, ...] = ()

    @property
    def of_relatives(self) -> list[RandomEffect]:
        """Where the markers show no families or ancestry, the kinship stands alone."""
        if self.relatives is None:
            return []
        alone = [effect for effect in self.relatives.effects if effect.name == KINSHIP]
        return alone if alone and not self.related else self.relatives.effects

    @property
    def on_relatives(self) -> tuple[str, ...]:
        """A note on where a kinship came from, if the user did not ask for it."""
        markers = self.relatives.markers if self.relatives else None
        if markers is None or not self.related:
            return ()
        if markers.panel.map is not None:
            return ("The markers show relatives or ancestry.",)
        note = f"Taken as markers, {len(markers.columns):,} columns show relatives or ancestry."
        return (f"{note} If they are ordinary predictors, pass structure=False.",)

    def __bool__(self) -> bool:
        return bool(self.groupings or self.relatives)


@dataclass(eq=False)
class Dependence:
    outcome: Outcome
    named: list[Grouping]
    given: Floats | None
    #: The columns with a role in the model, which are neither IDs nor markers.
    taken: frozenset[str]
    #: The candidates. Rows that agree in all of them may be copies.
    candidates: Columns | None
    job: Job
    _relatives: Relatives | None = field(default=None, init=False)

    @classmethod
    def of(
        cls,
        data: Dataset,
        outcome: Outcome,
        group_columns: list[pl.Series],
        kinship: Any,
        taken: set[str],
        candidates: Columns | None,
        job: Job,
    ) -> "Dependence":
        family = outcome.response.family
        named = [groups.named_grouping(each.gather(outcome.rows), family) for each in group_columns]
        given = None if kinship is None else given_kinship(kinship, data, outcome.rows)
        return cls(outcome, named, given, frozenset(taken), candidates, job)

    def shared(self, structure: Structure, null: NullModel, tests: Tests | None = None) -> Shared:
        """What the rows of `null` share. `tests` gives the candidates' own, to save a pass."""
        data = null.regression
        if structure not in ("auto", True, False):
            raise InputError(f"structure must be 'auto', True or False, not {structure!r}.")
        groupings = self._groupings if structure else self.named
        groupings = [grouping for grouping in groupings if not _is_a_term(grouping, data)]
        notes = tuple(grouping.note for grouping in groupings if grouping.note)
        if self.given is not None:
            return Shared(groupings, Relatives([Dense(KINSHIP, self.given)], None), False, notes)
        markers = self._markers if structure else None
        if structure is True and markers is None:
            markers = markers_of(self.outcome.data, self.taken, always=True)
            if markers is None and not groupings:
                raise InputError("structure=True needs markers, from which to measure relatedness.")
        if markers is None or (markers.panel.equally_related and structure is not True):
            return Shared(groupings, None, False, notes)
        columns = self._as_candidates(markers)
        columns.summarise(self.job)
        if tests is None or columns is not self.candidates:
            tests = partial(
                score_tests, columns, null.score_vectors(data.base_fit, data.base), self.job
            )
        related = may_be_inflated(tests().gain, data) and markers.show_relatedness(data)
        if not (related or structure is True):
            if markers.chromosomes is not None or markers.are_genotypes:
                notes += ("No relatives or ancestry inflate the tests, so they need no allowance.",)
            return Shared(groupings, None, False, notes)
        if structure is not True and markers.cost > HIGHEST_COST:
            return Shared(groupings, None, False, notes)
        if self._relatives is None:
            self._relatives = _relatives_of(markers, groupings, self.job)
        return Shared(groupings, self._relatives, related, notes)

    def _as_candidates(self, markers: Markers) -> Columns:
        ours = self.candidates
        is_same = ours and ours.panel is markers.panel and len(ours) == len(markers.columns)
        if ours and is_same and np.array_equal(ours.panel_columns, markers.columns):
            return ours
        return markers.as_candidates

    @cached_property
    def _markers(self) -> Markers | None:
        return markers_of(self.outcome.data, self.taken, always=False)

    @cached_property
    def _groupings(self) -> list[Grouping]:
        """Those that are named, and any that the data shows."""
        data, markers, candidates = self.outcome.data, self._markers, self.candidates
        found = [*groups.repeated_ids(data, self.taken)]
        if markers is not None:
            candidates = self._as_candidates(markers)
        if candidates is not None:
            found += groups.copied_rows(candidates)
        groupings = list(self.named)
        for grouping in found:
            if grouping.has_many_repeats and not any(map(grouping.restates, groupings)):
                groupings.append(grouping)
        return groupings


def _is_a_term(grouping: Grouping, data: Regression) -> bool:
    """Whether the base columns give each group a mean already. If the user named it, a mistake."""
    if grouping.count > len(data.base):
        return False
    effects = np.random.default_rng(0).normal(size=grouping.count)[grouping.labels]
    is_term = not whiten(np.vstack([data.base, effects]), intercept=False).kept[-1]
    if is_term and not grouping.note:
        raise InputError(
            f"The model's terms already give each level of {grouping.name!r} its own mean, so it "
            "cannot be in `groups` too."
        )
    return is_term


def _relatives_of(markers: Markers, groupings: list[Grouping], job: Job) -> Relatives:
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
