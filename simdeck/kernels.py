"""The decorators that compile simdeck's hot loops with numba, and cache them on disk.

On top of numba's own cache, a kernel is compiled once however many workers start, is compiled again
when anything that it calls has changed, and works where the cache is damaged or cannot be written.
"""

import hashlib
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, overload

import numba
import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler_lock import global_compiler_lock

from simdeck.caches import temporary_cache

F = TypeVar("F", bound=Callable[..., Any])
Number = Any  # To numba, Python's and numpy's scalars are alike.

_WAIT_FOR_OTHER_PROCESS_S = 300.0


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(*, allocates: bool = False, **numba_options: Any) -> Callable[[F], F]: ...
def kernel(function: Any = None, /, *, allocates: bool = False, **numba_options: Any) -> Any:
    """Compile a function on first use. Python and other kernels can call it.

    Args:
        allocates: Whether it makes arrays. One that does not is spared numba's reference counting.
        numba_options: More for `numba.njit`, such as `inline="always"`.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **numba_options)
    dispatcher: Any = numba.njit(nogil=True, **_options(allocates) | numba_options)(function)
    if not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        dispatcher._cache = _SharedCache(function)
        dispatcher.compile = partial(dispatcher._cache.compile, dispatcher.compile)
    return dispatcher


def inner(function: F) -> F:
    """Mark a function that allocates nothing and that only kernels call. It compiles sooner than a kernel."""
    return numba.extending.register_jitable(**_options(allocates=False))(function)


def inlined(function: F) -> F:
    """As `inner`, for a function so hot that LLVM should copy it into each caller."""
    return numba.extending.register_jitable(forceinline=True, **_options(allocates=False))(function)


def _options(allocates: bool) -> dict[str, Any]:
    return {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": allocates}


class _SharedCache(NullCache):
    """One kernel's cache. On a miss it holds a file lock until the kernel is compiled and saved."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function
        self._held = ExitStack()

    def compile(self, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
        # numba's lock comes first, or two threads could each hold the lock that the other needs.
        with global_compiler_lock, self._held:
            return compile_signature(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (found := self._load(signature, context)) is None:
            _announce_compiling()
            if self._files:
                with suppress(OSError):  # After the deadline, or without locks, each process compiles.
                    lock = FileLock(Path(self._files.cache_path, f"{self._function.__name__}.lock"))
                    self._held.enter_context(lock.acquire(timeout=_WAIT_FOR_OTHER_PROCESS_S))
                found = self._load(signature, context)
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._files:
            with suppress(OSError):  # A full disk costs only the next start.
                self._files.save_overload(signature, compiled)

    def _load(self, signature: Any, context: Any) -> Any:
        try:
            return self._files and self._files.load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self._files.flush()
            return None

    @cached_property
    def _files(self) -> Any:
        """In numba's usual folders if one can be written, or else in a temporary one."""
        with suppress(RuntimeError):
            return _DependencyCache(self._function)
        settings: Any = numba.config
        usual = settings.CACHE_DIR
        try:
            settings.CACHE_DIR = str(temporary_cache() / "kernels")
            return _DependencyCache(self._function)
        except (OSError, RuntimeError):
            return None
        finally:
            settings.CACHE_DIR = usual


class _DependencyCache(FunctionCache):
    """numba notices changes to a kernel's own file only, though it compiles in all that the kernel uses."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        used = sorted(set(_fingerprints(self._py_func, set())))
        checked = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
        return (
            FunctionCache._index_key(self, signature, codegen),
            checked,
            hashlib.sha256(b"".join(used)).hexdigest(),
        )


def _fingerprints(value: Any, seen: set[FunctionType]) -> Iterator[bytes]:
    """Of the source of a function and of those that it calls, and of the constants that they read."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        yield _file_digest(inspect.getfile(value))
        names = set(_names_in(value.__code__))
        modules = [each for name in names if isinstance(each := value.__globals__.get(name), ModuleType)]
        for scope in (value.__globals__, *(vars(each) for each in modules if each is not np)):
            for name in names & scope.keys():
                for each in _fingerprints(scope[name], seen):
                    yield each if callable(scope[name]) else name.encode() + each
    elif isinstance(value, np.ndarray):
        yield hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, int | float | complex | np.generic | np.dtype | tuple):
        yield repr(value).encode()


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


@cache
def _file_digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


@cache
def _announce_compiling() -> None:
    logging.getLogger("simdeck").warning("Compiling kernels for their first use, which takes up to a minute.")
