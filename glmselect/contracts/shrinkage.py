"""Shrinkage: how hard each coefficient is pulled towards zero."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from glmselect.arrays import Floats
from glmselect.contracts.component import Component


@dataclass(frozen=True)
class Shrinkage(Component, ABC):
    """A penalty on each standardised coefficient b, which is added to -log L / n.

    The penalty is a part that rises with |b| at the rate `slope`, plus `ridge` b^2 / 2. The host
    follows the path, so every penalty of that form gets working sets and cross-validation.
    """

    kind = "shrinkage"

    @abstractmethod
    def slope(self, sizes: Floats, strength: float) -> Floats:
        """The first part's derivative at each |b|, when lambda is `strength`. It must not rise.

        Its value at 0 is the gradient that a variable needs to enter. If that is 0, all are in.
        """

    def ridge(self, strength: float) -> float:
        """The second part's curvature."""
        return 0.0
