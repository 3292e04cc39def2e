"""Names for the array types used throughout, and finding a fault in one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def first_true(flags: Flags) -> int | None:
    """The place of the first true value, or None if there is none."""
    return int(flags.argmax()) if flags.any() else None
