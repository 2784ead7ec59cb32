"""How this package's kernels are compiled. They allocate nothing, so they count no references."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Number = Any  # To numba, Python's and numpy's scalars are alike.

_SETTINGS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """For a function that Python calls. It is compiled on first use, and cached on disk."""
    compiled: Any = numba.njit(cache=True, nogil=True, **_SETTINGS)(function)
    return compiled  # type: ignore[no-any-return]


def inner(function: Function) -> Function:
    """For a function that only kernels call. Without an entry for Python it compiles sooner."""
    compiled: Any = numba.extending.register_jitable(**_SETTINGS)(function)
    return compiled  # type: ignore[no-any-return]
