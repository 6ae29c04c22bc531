"""The one way that numeric kernels are compiled.

numba's cache does not notice a change in another file, so a kernel calls kernels of its own file only.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Everything that helps loops vectorise, short of assuming that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile ``function`` on first use: serial, free of the GIL, and cached on disk."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inner_kernel(function: Function) -> Function:
    """For what only kernels call. Leaving out its entry from Python shortens a new user's wait."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
