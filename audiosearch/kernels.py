"""The one way that numeric kernels are compiled.

numba's cache does not notice a change in another file, so a kernel calls kernels of its own file only.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Everything that helps loops vectorise, short of assuming that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile ``function`` on first use: serial, free of the GIL, and cached on disk."""
    return cast(
        Function, numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=_FAST_MATH)(function)
    )
