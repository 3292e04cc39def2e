"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise, but NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
}


def kernel(function: F, **options: Any) -> F:
    """Compile a function of arrays on first use, and keep the machine code for later runs."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS, **options)(function))
    except RuntimeError:  # no folder is writable
        return cast(F, numba.njit(**_OPTIONS, **options)(function))


def small_kernel(function: F, inline: bool = True) -> F:
    """The same for a step that only kernels call, and that makes no arrays.

    Passing its arguments, and counting the references to them, would take longer than its work.
    One that is called from many places compiles sooner if it is not `inline`.
    """
    return kernel(
        function, _nrt=False, forceinline=inline, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
