"""Which models may be the answer: their size, and any hierarchy."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from glmselect.candidates.space import Candidates
from glmselect.errors import InputError
from glmselect.models.problem import Problem
from glmselect.terms import Model

MOST_TERMS = 100


@dataclass(frozen=True, eq=False)
class Limits:
    candidates: Candidates
    #: The rows, less the base model's columns.
    free_rows: int
    max_terms: int
    #: Whether a pair needs its main effects.
    hierarchy: bool

    @classmethod
    def of(cls, problem: Problem, max_terms: int | None, hierarchy: bool) -> "Limits":
        n = problem.space.n
        if max_terms is None:
            max_terms = min(MOST_TERMS, max(5, n // 4))
        if not isinstance(max_terms, Integral) or max_terms < 0:
            raise InputError(f"max_terms must be a whole number, 0 or more, not {max_terms!r}.")
        return cls(problem.candidates, n - len(problem.null.regression.base), max_terms, hierarchy)

    @cached_property
    def max_columns(self) -> int:
        """Near saturation any statistic grows without bound, whatever the truth."""
        return max(1, self.free_rows // 2)

    @cached_property
    def _narrow(self) -> bool:
        return self.candidates.columns.widths.max(initial=1) == 1

    def width(self, model: Model) -> int:
        return len(model) if self._narrow else sum(map(self.candidates.width, model))

    def can_fit(self, model: Model) -> bool:
        return self.width(model) < self.free_rows

    def allows(self, model: Model) -> bool:
        if len(model) > self.max_terms or self.width(model) > self.max_columns:
            return False
        return not self.hierarchy or self._parents(model) <= set(model)

    def removable(self, model: Model) -> Model:
        if not self.hierarchy:
            return model
        needed = self._parents(model)
        return tuple(term for term in model if term not in needed)

    def _parents(self, model: Model) -> set[int]:
        return {parent for term in model for parent in self.candidates.parents(term)}
