"""An example plugin: the risk inflation criterion of Foster and George (1994)."""

from dataclasses import dataclass
from math import log

from glmselect.plugin import Penalty, Size, Space, hookimpl, option


@dataclass(frozen=True)
class RIC(Penalty):
    """Risk inflation criterion: 2 k log p, for k columns chosen from p candidates."""

    name = "ric"

    strictness: float = option(1.0, "Multiplies the cost", above=0)

    def cost(self, size: Size, space: Space) -> float:
        return self.strictness * 2 * size.columns * log(space.mains + space.pairs)


@hookimpl
def glmselect_penalties() -> list[type[Penalty]]:
    return [RIC]
