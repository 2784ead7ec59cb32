"""The decorators that compile simdeck's hot loops with numba, and cache them on disk.

A kernel is compiled once however many workers start, is compiled again when anything that it uses has
changed, and works where the cache is damaged or cannot be written.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial, wraps
from typing import Annotated, Any, NoReturn, Protocol, TypeVar, get_args, get_type_hints, overload

import numba
import numpy as np
from numba.core.errors import NumbaExperimentalFeatureWarning
from numpy.typing import NDArray

from simdeck.errors import UnavailableError
from simdeck.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R", covariant=True)
Number = Any  # To numba, Python's and numpy's scalars are alike.
Array = NDArray[Any]
Int64 = Annotated[int, np.int64]
RandomState = Annotated[int, np.uint64]

# A row's Protocol may extend another's, and numba would print both layouts whenever it noticed.
warnings.filterwarnings("ignore", "(?s).*has been considered a subtype of", NumbaExperimentalFeatureWarning)


class Table(Protocol[R]):
    """A structured array whose rows have the fields of the `Protocol` R, so that mypy checks kernels."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[R]: ...
    @overload
    def __getitem__(self, row: int, /) -> R: ...
    @overload
    def __getitem__(self, rows: slice, /) -> "Table[R]": ...
    @overload
    def __getitem__(self, column: str, /) -> Any: ...
    @overload
    def __getitem__(self, columns: list[str], /) -> Any: ...
    @overload
    def __getitem__(self, rows: Array, /) -> Any: ...
    def __setitem__(self, where: Any, value: Any, /) -> None: ...
    def copy(self) -> "Table[R]": ...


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


@cache
def record_dtype(fields: type) -> np.dtype[np.void]:
    """The dtype of a table whose rows have the annotated fields of a `Protocol`, which mypy then checks.

    An `int` has 32 bits. `Annotated[Array, "f4", (3, 4)]` gives a field's own dtype, and its shape.
    """
    columns = []
    for name, kind in get_type_hints(fields, include_extras=True).items():
        columns.append((name, *(get_args(kind)[1:] or [np.int32 if kind is int else kind])))
    return np.dtype(columns, align=True)


def new_table(fields: type, rows: int | tuple[int, ...] = 1, /, **columns: Any) -> Any:
    """A `Table` of that `Protocol`, with these columns and zeros in the others."""
    table = np.zeros(rows, record_dtype(fields))
    for name, values in columns.items():
        table[name] = values
    return table


def table_of(fields: type, rows: Any) -> Any:
    """A `Table` of that `Protocol`, from a tuple or a record for each row."""
    return np.array(rows, record_dtype(fields))


def row_of(fields: type, source: object, /, **others: Any) -> Any:
    """A `Table` of one row. Each field is one of `others`, or else the attribute of that name."""
    names = set(record_dtype(fields).names or ()) - others.keys()
    return new_table(fields, **{name: getattr(source, name) for name in names}, **others)


def _options(allocates: bool) -> dict[str, Any]:
    return {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}


def _refusing(function: Callable[..., Any]) -> Callable[..., NoReturn]:
    """As plain Python, small integers overflow and floats round otherwise, so results would differ."""

    @wraps(function)
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UnavailableError(f"{function.__module__} runs only when compiled; unset NUMBA_DISABLE_JIT")

    return refuse
