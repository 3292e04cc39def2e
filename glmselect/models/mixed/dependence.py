"""What is known, or can be found out, of how a problem's rows depend on each other."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.candidates.columns import Columns
from glmselect.candidates.scores import Scores, score_tests
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError
from glmselect.job import Job
from glmselect.models.mixed import groups
from glmselect.models.mixed.given import given_kinship
from glmselect.models.mixed.groups import Grouping
from glmselect.models.mixed.markers import HIGHEST_COST, Markers, markers_of
from glmselect.models.mixed.relatedness import may_be_inflated, show_relatedness
from glmselect.models.mixed.relatives import KINSHIP, Relatives, relatives_of
from glmselect.models.null import NullModel
from glmselect.models.outcome import Outcome
from glmselect.numerics.covariance import Dense, RandomEffect
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import whiten

#: Whether to allow for relatives, ancestry and repeated rows. "auto" leaves it to the data.
Structure = bool | Literal["auto"]
Tests = Callable[[], Scores]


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
        if self.outcome.counted:
            if structure is True:
                raise InputError("structure=True needs markers, and this is a table of counts.")
            return Shared([], None, False, ())
        groupings = self.groupings if structure else self.named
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
        if tests and columns is self.candidates:
            scores = tests()
        else:
            columns.summarise(self.job)
            scores = score_tests(columns, null.score_vectors(data.base_fit, data.base), self.job)
        related = may_be_inflated(scores.gain, data) and show_relatedness(
            markers, data, self._copies
        )
        if not (related or structure is True):
            if markers.are_genotypes and not groupings:
                notes += ("No relatives or ancestry inflate the tests, so they need no allowance.",)
            return Shared(groupings, None, False, notes)
        if structure is not True and markers.cost > HIGHEST_COST:
            return Shared(groupings, None, False, notes)
        if self._relatives is None:
            self._relatives = relatives_of(markers, groupings, self.job)
        return Shared(groupings, self._relatives, related, notes)

    def _as_candidates(self, markers: Markers) -> Columns:
        ours = self.candidates
        if ours is None or ours.panel is not markers.panel or len(ours) != len(markers.columns):
            return markers.as_candidates
        return (
            ours if np.array_equal(ours.panel_columns, markers.columns) else markers.as_candidates
        )

    @cached_property
    def _markers(self) -> Markers | None:
        return markers_of(self.outcome.data, self.taken, always=False)

    @cached_property
    def _copies(self) -> Grouping | None:
        compared = self._as_candidates(self._markers) if self._markers else self.candidates
        return groups.copied_rows(compared) if compared else None

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Those that are named, and any that the data shows."""
        found = [*groups.repeated_ids(self.outcome.data, self.taken), *filter(None, [self._copies])]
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
