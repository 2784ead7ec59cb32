"""Episodes in the HDF5 file of a Minari dataset.

Minari's own writer takes 4 ms for an episode, most of it in h5py's high-level calls. This writes the same
groups through the low-level ones.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5s, h5t

FILE = "main_data.hdf5"


@contextmanager
def opened(path: Path, more_bytes: int) -> Iterator[Any]:
    """The file, if it has room for that many more bytes. HDF5 crashes the process if a write fails."""
    size = path.stat().st_size
    try:  # Trying the write first shows a full disk, a quota and a limit on a file's size alike.
        with path.open("ab") as trial:
            trial.write(bytes(more_bytes))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        os.truncate(path, size)
    with h5py.File(path, "a", libver="v108") as file:
        yield file


def add_episode(file: Any, number: int, attributes: Mapping[str, Any], columns: Mapping[str, Any]) -> None:
    """`columns` holds arrays, which may be nested in dicts and tuples."""
    group = h5g.create(file.id, f"episode_{number}".encode())
    for name, value in {"id": number, **attributes}.items():
        if type(value) is int and -(2**63) <= value < 2**63:
            h5a.create(group, name.encode(), h5t.STD_I64LE, _space(())).write(np.array(value, np.int64))
        else:
            h5py.Group(group).attrs[name] = value
    _add_columns(group, columns)


def renumber(file: Any, new_numbers: Mapping[int, int]) -> None:
    """Give the episodes, by their numbers now, other numbers."""
    for old in new_numbers:
        file.id.move(f"episode_{old}".encode(), f"was_{old}".encode())
    for old, new in new_numbers.items():
        file.id.move(f"was_{old}".encode(), name := f"episode_{new}".encode())
        group = h5g.open(file.id, name)
        h5a.open(group, b"id").write(np.array(new, np.int64))


def _add_columns(group: Any, columns: Mapping[Any, Any]) -> None:
    for key, column in columns.items():
        if isinstance(column, tuple):
            column = {f"_index_{index}": part for index, part in enumerate(column)}
        if isinstance(column, dict):
            _add_columns(h5g.create(group, str(key).encode()), column)
        elif column.dtype.kind == "U":
            h5py.Group(group).create_dataset(str(key), data=column.tolist(), dtype=h5py.string_dtype())
        else:
            kind = _type(column.dtype)
            dataset = h5d.create(group, str(key).encode(), kind, _space(column.shape))
            dataset.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(column), kind)


@lru_cache
def _type(dtype: np.dtype[Any]) -> Any:
    return h5t.py_create(dtype, logical=True)


@lru_cache
def _space(shape: tuple[int, ...]) -> Any:
    return h5s.create_simple(shape)
