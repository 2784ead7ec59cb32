"""Compiled kernels on disk. Each one's files are named by a hash of all that went into its machine code.

Left to itself, numba gives new code the name of an old file, so a failed write leaves the old code in use.
It also notices changes to a kernel's own source file only.
"""

import hashlib
import inspect
import logging
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from enum import Enum, EnumType
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import event, serialize
from numba.core.caching import IndexDataCacheFile
from numba.core.compiler import CompileResult

from simdeck.caches import temporary_cache, user_cache
from simdeck.locks import acquire_lock

_WAIT_FOR_OTHER_PROCESS_S = 300.0
_SETTINGS = ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")  # Those of numba that change the machine code.

# A kernel calls this to read a typed list, and would turn a Ctrl-C that falls inside it into a TypeError.
# From a cache, the answer comes without running any Python.
serialize._numba_unpickle = cache(serialize._numba_unpickle)


class KernelCache:
    """One kernel's files, as numba's dispatcher uses them. A miss holds a lock until the kernel is saved."""

    cache_path = None  # Read by the dispatcher's `stats`.

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        file = self._file(signature, context.codegen())
        if found := file and _load(file, context):
            return found
        _announce_compiling()
        if file is None:
            return None
        with ExitStack() as turn:
            with suppress(OSError):  # After the deadline, each process compiles for itself.
                turn.enter_context(acquire_lock(Path(f"{file}.lock"), _WAIT_FOR_OTHER_PROCESS_S))
            if found := _load(file, context):
                return found
            _SAVER.awaited.append((self._dispatcher, file, turn.pop_all()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """`_Saver` has done it. numba does not call this after a failure, when the lock must go too."""

    def flush(self) -> None:
        """No file can be stale, so `recompile` has none to delete."""

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        """The path of the kernel's files, without their suffixes. None if no folder can be written."""
        function = self._dispatcher.py_func
        source = Path(inspect.getfile(function))
        if (folder := _folder_for(source.absolute().parent)) is None:
            return None
        versions = (sys.version, numba.__version__, np.__version__)
        settings = tuple(repr(getattr(numba.config, name)) for name in _SETTINGS)
        types = str(signature), getattr(signature, "args", signature)
        made_of = (self._dispatcher, types, codegen.magic_tuple(), versions, settings)
        key = _short_hash(b"\0".join(_fingerprints(made_of, set())))
        return folder / f"{source.stem}.{function.__name__.strip('<>')}-{_file_hash(source)}-{key}"


class _Saver(event.Listener):
    """Saves a kernel when numba has compiled it, and lets the processes go on that wait for it."""

    def __init__(self) -> None:
        self.awaited: list[tuple[Any, Path, ExitStack]] = []  # A stack: a kernel compiles what it calls.

    def on_start(self, event: Any) -> None:
        pass

    def on_end(self, event: Any) -> None:
        if self.awaited and self.awaited[-1][0] is event.data["dispatcher"]:
            dispatcher, file, turn = self.awaited.pop()
            with turn, suppress(OSError):  # A full disk costs only the next start.
                if compiled := dispatcher.overloads.get(tuple(event.data["args"])):
                    _save(file, compiled)


_SAVER = _Saver()
event.register("numba:compile", _SAVER)


def _load(file: Path, context: Any) -> Any:
    try:
        checksum, code = _numba_files(file).load(file.name)
    except Exception:  # There is none, or it is damaged, and then unpickling can raise anything.
        return None
    if checksum != _checksum(file, code):
        return None
    return CompileResult._rebuild(context, *pickle.loads(code))


def _save(file: Path, compiled: Any) -> None:
    if compiled.library.has_dynamic_globals or compiled.lifted:  # It holds addresses of this process.
        return
    name, source_hash, _ = file.name.rsplit("-", 2)
    for other in file.parent.glob(f"{name}-*"):
        if source_hash not in other.name:
            other.unlink(missing_ok=True)
    code = serialize.dumps(compiled._reduce())
    files = _numba_files(file)
    files.flush()  # A damaged index cannot be added to.
    files.save(file.name, (_checksum(file, code), code))


def _numba_files(file: Path) -> Any:
    return IndexDataCacheFile(str(file.parent), file.name, source_stamp=None)


def _checksum(file: Path, code: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + code).digest()


@cache
def _folder_for(sources: Path) -> Path | None:
    """The first folder that can be written, for the kernels of a folder of source files."""
    with suppress(OSError):
        for folder in _candidate_folders(sources):
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
                return folder
    return None


def _candidate_folders(sources: Path) -> Iterator[Path]:
    name = f"{sources.name}_{_short_hash(bytes(sources))}"
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        yield Path(chosen, name).absolute()
    yield sources / "__pycache__"
    yield user_cache() / "kernels" / name
    yield temporary_cache() / "kernels" / name


def _fingerprints(value: Any, seen: set[Any]) -> Iterator[bytes]:
    """All that numba compiles in for a value. They are the same in every process."""
    if isinstance(value, tuple | list):
        yield repr((len(value), getattr(value, "_fields", None))).encode()
        for each in value:
            yield from _fingerprints(each, seen)
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value))).encode()
    elif isinstance(value, np.ndarray) and value.dtype.names:  # The padding between fields holds anything.
        yield from _fingerprints([value.dtype, *(value[name] for name in value.dtype.names)], seen)
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, int | float | complex | str | bytes | np.generic | np.dtype | Enum | None):
        yield repr(value).encode()
    else:
        yield from _fingerprints(_parts(value, seen), seen)


def _parts(value: Any, seen: set[Any]) -> tuple[Any, ...]:
    """What a function, a class or a type is made of."""
    if numba.extending.is_jitted(value):
        return value.py_func, sorted(value.targetoptions.items())
    if isinstance(value, numba.types.Type):  # Its name lacks the fields of a named tuple.
        return str(value), value.key
    if isinstance(value, EnumType):
        return tuple(value)
    if isinstance(value, type):
        return value.__module__, value.__qualname__, getattr(value, "_fields", None)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames
    if not isinstance(value := getattr(value, "__wrapped__", value), FunctionType):
        return ()
    name = value.__module__, value.__qualname__
    if value in seen:
        return name
    seen.add(value)
    closure = [cell.cell_contents for cell in value.__closure__ or ()]
    used = list(_named(value.__globals__, sorted(set(_names_in(value.__code__))), set()))
    # The code too, since the file may have been replaced after it was imported.
    return name, _file_hash(Path(inspect.getfile(value))), value.__code__, value.__defaults__, closure, used


def _named(scope: dict[str, Any], names: list[str], seen: set[ModuleType]) -> Iterator[tuple[str, Any]]:
    """What these names mean in a module, and in the modules that they name."""
    for name in filter(scope.__contains__, names):
        value = scope[name]
        if not isinstance(value, ModuleType):
            yield name, value
        elif value is not np and value not in seen:
            seen.add(value)
            yield from _named(vars(value), names, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


@cache
def _file_hash(path: Path) -> str:
    return _short_hash(path.read_bytes() if path.is_file() else b"")  # A notebook's cell has no file.


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


@cache
def _announce_compiling() -> None:
    logging.getLogger("simdeck").warning("Compiling kernels for their first use, which takes up to a minute.")
