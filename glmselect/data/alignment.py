"""Vectors are matched to rows by position, so a pandas index must not say otherwise."""

import sys
from typing import Any

from glmselect.errors import InputError


def index_of(values: Any) -> Any:
    """The index of a pandas series or frame, or None for anything else."""
    pandas = sys.modules.get("pandas")
    return values.index if pandas and isinstance(values, pandas.Series | pandas.DataFrame) else None


def is_numbering(index: Any) -> bool:
    return index.name is None and bool(index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def refuse_misaligned(ours: Any, theirs: Any, role: str) -> None:
    """Two indexes may differ only if one is the plain numbering, or they share no label."""
    if ours is None or theirs is None or len(ours) != len(theirs) or ours.equals(theirs):
        return
    shared = theirs.isin(ours)
    is_plain = is_numbering(ours) or is_numbering(theirs)
    if (shared.all() and ours.isin(theirs).all()) or (shared.any() and not is_plain):
        raise InputError(
            f"The index of {role!r} is not in the order of the data's rows. Match them by label "
            "with `.loc[data.index]`, or by position with `.to_numpy()`."
        )
