"""Pickling between a parent and its workers, whose Python, numpy and Gymnasium may all differ.

numpy 2 pickles name modules that numpy 1 lacks, and a pickled space holds one Gymnasium's private
attributes. So arrays, scalars, generators and spaces travel as calls to their public constructors.
"""

import copyreg
import io
import pickle
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import spaces

from simdeck.core.images import declare_channels_first, is_channels_first
from simdeck.errors import ConfigError

_PROTOCOL = 5
_PLAIN_KINDS = "biufc"
_NAMED = (type, FunctionType)


def dumps(message: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file, _PROTOCOL).dump(message)
    return file.getvalue()


loads = pickle.loads


def _reduce_array(array: np.ndarray) -> Any:
    if array.dtype.kind not in _PLAIN_KINDS or not array.size:
        return array.__reduce__()  # Unlike protocol 5's, this form is one that numpy 1.26 reads.
    return np.ndarray, (array.shape, array.dtype.str, pickle.PickleBuffer(np.ascontiguousarray(array).data))


def _scalar(code: str, value: Any) -> Any:
    return np.dtype(code).type(value)


def _reduce_scalar(scalar: np.generic) -> Any:
    return _scalar, (scalar.dtype.char, scalar.item())


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return np.random.Generator(bits)


def _box(shape: tuple[int, ...], channels_first: bool, *bounds: np.ndarray) -> spaces.Box:
    low, high, bounded_below, bounded_above = (np.broadcast_to(bound, shape).copy() for bound in bounds)
    box = spaces.Box(low, high, shape, low.dtype.type)
    box.bounded_below, box.bounded_above = bounded_below, bounded_above  # Whole numbers have no infinity.
    return declare_channels_first(box) if channels_first else box


def _reduce_box(box: spaces.Box) -> Any:
    bounds = map(_compact, (box.low, box.high, box.bounded_below, box.bounded_above))
    return _box, (box.shape, is_channels_first(box), *bounds)


def _compact(bound: np.ndarray) -> np.ndarray:
    """An image's bounds are as large as the image, and nearly always one number."""
    return np.array(bound.flat[0]) if bound.size and (bound == bound.flat[0]).all() else bound


def _discrete(count: int, start: int, dtype: str) -> spaces.Discrete[Any]:
    return spaces.Discrete(count, start=start, dtype=np.dtype(dtype).type)


def _multi_discrete(counts: np.ndarray, start: np.ndarray) -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete(counts, dtype=counts.dtype.type, start=start)


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    np.ndarray: _reduce_array,
    **{np.dtype(code).type: _reduce_scalar for code in "?bBhHiIlLqQefdFD"},
    np.random.Generator: lambda generator: (_generator, (generator.bit_generator.state,)),
    spaces.Box: _reduce_box,
    spaces.Discrete: lambda space: (_discrete, (int(space.n), int(space.start), space.dtype.char)),
    spaces.MultiDiscrete: lambda space: (_multi_discrete, (space.nvec, space.start)),
    spaces.MultiBinary: lambda space: (spaces.MultiBinary, (space.n,)),
    spaces.Tuple: lambda space: (spaces.Tuple, (space.spaces,)),
    spaces.Dict: lambda space: (spaces.Dict, (list(space.items()),)),  # Pairs keep their order.
}


def _main_object(name: str, python: tuple[int, ...], pickled: bytes) -> Any:
    if python != sys.version_info[:2]:
        raise ConfigError(
            f"{name} is defined in the main script, and its code cannot go to another version of Python; "
            "move it to a module or .py file, and name that in `imports`"
        )
    return pickle.loads(pickled)


class _Pickler(pickle.Pickler):
    """Also sends what the main script defines by value, since the other side has another `__main__`."""

    dispatch_table = {**copyreg.dispatch_table, **_REDUCERS}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _NAMED) and value.__module__ == "__main__":
            return _main_object, (value.__qualname__, sys.version_info[:2], cloudpickle.dumps(value))
        return NotImplemented
