"""The decorators that compile simdeck's hot loops with numba, and cache them on disk.

A kernel is compiled once however many workers start, is compiled again when anything that it uses has
changed, and works where the cache is damaged or cannot be written.
"""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, NoReturn, TypeVar, get_type_hints, overload

import numba
import numpy as np

from simdeck.errors import UnavailableError
from simdeck.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
Number = Any  # To numba, Python's and numpy's scalars are alike.


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, **numba_options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **numba_options: Any) -> Any:
    """Compile a function on first use. Python and other kernels can call it.

    Under `NUMBA_DISABLE_JIT` a kernel of your own runs as plain Python, and simdeck's raise an error.

    Args:
        allocates: Whether it makes arrays. One that does not is spared numba's reference counting.
        numba_options: More for `numba.njit`, such as `inline="always"`.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **numba_options)
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refusing(function) if function.__module__.startswith("simdeck.") else function
    dispatcher: Any = numba.njit(nogil=True, **_options(allocates) | numba_options)(function)
    dispatcher._cache = KernelCache(dispatcher)  # numba has no public way to choose a cache.
    return dispatcher


def inner(function: F) -> F:
    """Mark a function that allocates nothing and that only kernels call. It compiles sooner than a kernel."""
    return numba.extending.register_jitable(**_options(allocates=False))(function)


def inlined(function: F) -> F:
    """As `inner`, for a function so hot that LLVM should copy it into each caller."""
    return numba.extending.register_jitable(forceinline=True, **_options(allocates=False))(function)


def record_dtype(fields: type) -> np.dtype[np.void]:
    """The dtype of a table whose rows have the annotated fields of a `Protocol`, which mypy then checks."""
    hints = get_type_hints(fields).items()
    return np.dtype([(name, np.int32 if kind is int else kind) for name, kind in hints], align=True)


def _options(allocates: bool) -> dict[str, Any]:
    return {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}


def _refusing(function: Callable[..., Any]) -> Callable[..., NoReturn]:
    """As plain Python, small integers overflow and floats round otherwise, so results would differ."""

    @wraps(function)
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UnavailableError(f"{function.__module__} runs only when compiled; unset NUMBA_DISABLE_JIT")

    return refuse
