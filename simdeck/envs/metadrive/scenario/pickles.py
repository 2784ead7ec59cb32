"""Reads pickles as data. Nothing that one names is imported or called, not even numpy's own classes."""

import io
import math
import mmap
import pickle
import pickletools
from pathlib import Path
from typing import Any, Self

import numpy as np

from simdeck.errors import ConfigError
from simdeck.kernels import Array, inner, kernel
from simdeck.stored import read_limited

_UP_TO_NEWLINE, _TWO_LINES, _UNKNOWN = pickletools.UP_TO_NEWLINE, -20, -21
_COUNT_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
# For each opcode, the bytes of its argument; or the bytes that count those; and whether it is a text.
_SIZES, _COUNTED, _IS_TEXT = np.full(256, _UNKNOWN), np.zeros(256, np.int64), np.zeros(256, np.bool_)
for _opcode in pickletools.opcodes:
    _size, _code = _opcode.arg.n if _opcode.arg else 0, ord(_opcode.code)
    _SIZES[_code] = _TWO_LINES if _opcode.name in ("GLOBAL", "INST") else _size
    _COUNTED[_code], _IS_TEXT[_code] = _COUNT_BYTES.get(_size, 0), "UNICODE" in _opcode.name
_SIZES[ord(pickle.PUT)] = _UNKNOWN  # Of protocol 0, in which Python 3 never writes by itself.
_STOP, _LONG_BINPUT, _NEWLINE = ord(pickle.STOP), ord(pickle.LONG_BINPUT), ord("\n")
_SUFFIX = np.frombuffer(b".pkl", np.uint8)
_MOST_OPCODES = 20_000_000


def load_plain(path: Path, max_bytes: int) -> Any:
    """The dicts, lists, texts, numbers and arrays of a pickle.

    Raises:
        ConfigError: It is too large or damaged, or holds anything else.
    """
    content = read_limited(path, max_bytes)
    opcodes, _ = _walk(np.frombuffer(content, np.uint8))
    if not 0 <= opcodes <= _MOST_OPCODES:
        raise ConfigError(
            f"{path}: {'holds too many objects' if opcodes > 0 else 'not a whole binary pickle'}"
        )
    try:
        return _PlainUnpickler(io.BytesIO(content)).load()
    except Exception as error:  # A damaged pickle can raise anything.
        raise ConfigError(f"{path}: cannot be read: {error}") from None


def named_pickles(path: Path) -> list[str]:
    """The texts in a pickle that end in .pkl, in order. It is not loaded, so it may have any size."""
    try:
        with path.open("rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        opcodes, texts = _walk(np.frombuffer(content, np.uint8))
        if opcodes >= 0:
            return list(dict.fromkeys(content[first:end].decode() for first, end in texts.tolist()))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: cannot be read: {error}") from None
    raise ConfigError(f"{path}: not a whole binary pickle")


@kernel(allocates=True)
def _walk(content: Array) -> tuple[int, Array]:
    """The number of opcodes, or -1 if they are damaged; and where each text that ends in .pkl lies.

    Python's own reader would allocate whatever a damaged length or memo index asks for.
    """
    at, opcodes, texts = 0, 0, [(0, 0)]
    while 0 <= at < len(content) and _SIZES[content[at]] != _UNKNOWN:
        code, at, opcodes = content[at], at + 1, opcodes + 1
        size = _SIZES[code]
        if code == _STOP:
            return opcodes, np.array(texts)[1:]
        if _COUNTED[code]:
            size, at = _number(content[at : at + _COUNTED[code]]), at + _COUNTED[code]
        elif size < 0:
            size = _line_length(content[at:])
            size += _line_length(content[at + size :]) * (_SIZES[code] == _TWO_LINES)
        if not 0 <= size <= len(content) - at or (
            code == _LONG_BINPUT and _number(content[at : at + 4]) > opcodes
        ):
            break
        if (
            _IS_TEXT[code]
            and size > 4
            and content[at + size - 4] == _SUFFIX[0]
            and np.array_equal(content[at + size - 4 : at + size], _SUFFIX)
        ):
            texts.append((at, at + size))
        at += size
    return -1, np.array(texts)[1:]


@inner
def _number(octets: Array) -> int:
    number = 0
    for at in range(len(octets)):
        number |= np.int64(octets[at]) << 8 * at  # type: ignore[assignment]
    return number


@inner
def _line_length(content: Array) -> int:
    for at in range(len(content)):
        if content[at] == _NEWLINE:
            return at + 1
    return len(content) + 1


class _Dtype:
    """Stands for `numpy.dtype`, of which only numbers, texts and lists of plain values are taken."""

    def __init__(self, code: str, *_: object) -> None:
        if not (isinstance(code, str) and code[0] in "biufUSO" and code[1:].isdigit()):
            raise ValueError(f"it has an array of the type {code!r}")
        self.dtype = np.dtype("O" if code[0] == "O" else code)

    def __setstate__(self, state: Any) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array(np.ndarray):
    """Stands for `numpy.ndarray`, and can be made only from as many values as its shape says."""

    def __new__(cls, *_: object) -> Self:
        return super().__new__(cls, 0)

    def __setstate__(self, state: Any) -> None:
        version, shape, kind, is_fortran, values = state
        if isinstance(values, list) and len(values) != math.prod(shape):
            raise ValueError("an array has fewer values than its shape says")
        super().__setstate__((version, shape, _dtype(kind), is_fortran, values))


def _dtype(kind: _Dtype) -> np.dtype[Any]:
    return np.dtype(kind.dtype.str)


def _from_buffer(values: bytes, kind: _Dtype, shape: Any = (), order: Any = "C") -> Any:
    return np.frombuffer(values, _dtype(kind)).reshape(shape, order=order)


class _Mapping(dict[Any, Any]):
    """Stands for any kind of dict. What it is made with, such as a default's factory, is dropped."""

    def __init__(self, *_: object) -> None:
        super().__init__()


_STAND_INS: dict[str, Any] = {
    **dict.fromkeys(("numpy.ndarray", "numpy.core.multiarray._reconstruct"), _Array),
    **dict.fromkeys(("collections.defaultdict", "collections.OrderedDict"), _Mapping),
    **dict.fromkeys(
        ("builtins.int", "builtins.long", "builtins.list", "builtins.dict", "builtins.set"), _Mapping
    ),
    "metadrive.scenario.scenario_description.ScenarioDescription": _Mapping,
    "numpy.dtype": _Dtype,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "numpy.core.multiarray.scalar": lambda kind, value: _from_buffer(value, kind).item(),
    "builtins.bytes": lambda: b"",
    "_codecs.encode": lambda text, _: str.encode(text, "latin1"),  # The bytes of protocol 2.
}


class _PlainUnpickler(pickle.Unpickler):
    """Gives a stand-in for each name that ScenarioNet's files have, and refuses all others."""

    def find_class(self, module: str, name: str) -> Any:
        known = f"{module}.{name}".replace("numpy._core", "numpy.core").replace("__builtin__", "builtins")
        if known not in _STAND_INS:
            raise ValueError(f"it names {module}.{name}, which is code and not data")
        # A new one each time, since a pickle can set attributes on whatever it is given.
        stand_in = _STAND_INS[known]
        return type(name, (stand_in,), {}) if isinstance(stand_in, type) else lambda *given: stand_in(*given)
