"""Compiled loops. Kernels that call each other share a file, because numba's cache tracks one file at a time."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything in fast-math but reordering and the promise of finite values, which the guards in the kernels rely on.
_FAST_MATH = {"contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and let other threads run meanwhile."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function))


def inlined(function: Function) -> Function:
    """A helper for kernels that must vanish into its caller, so that the calling loop can be vectorised."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy", fastmath=_FAST_MATH)(function))
