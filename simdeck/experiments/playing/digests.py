"""The digest of an episode: a hash of its observations and rewards, whichever way they travelled."""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from simdeck.core.rows import BatchStep, Indices
from simdeck.core.spaces import Tree, column_space, leaf_spaces
from simdeck.core.step import Spaces

_MOST_PACKED_BYTES = 8192  # A larger observation is quicker to hash where it lies.


class Digests:
    """The digest of each env's current episode."""

    def __init__(self, env_count: int, spaces: Spaces) -> None:
        self._hashes = [hashlib.sha256() for _ in range(env_count)]
        self._columns = tree = Tree(column_space(spaces))
        self._agents = [(Tree(space), [leaf for _, leaf in leaf_spaces(space)]) for space in spaces.values()]
        forms = [*zip(tree.dtypes, tree.shapes, strict=True), ("<f8", ())]
        self._record = np.dtype([(str(number), *form) for number, form in enumerate(forms)])
        self._packs = tree.arrays_only and self._record.itemsize <= _MOST_PACKED_BYTES

    def restart(self, env: int) -> None:
        self._hashes[env] = hashlib.sha256()

    def of(self, env: int) -> str:
        return self._hashes[env].hexdigest()

    def add(self, envs: list[int], step: BatchStep) -> None:
        """Count a reset or a step of these envs."""
        hashes, width = self._hashes, len(self._agents)
        if self._packs:
            columns = [*self._columns.flatten(step.observations), step.rewards]
            for env, data in bytes_by_env(envs, step.rows, width, self._record, columns):
                hashes[env].update(data)
            return
        for position, row in enumerate(step.rows.tolist()):
            digest, (tree, leaves) = hashes[row // width], self._agents[row % width]
            observation = self._columns.row(step.observations, position)
            for space, value in zip(leaves, tree.flatten(observation), strict=True):
                digest.update(_as_bytes(space, value))
            digest.update(struct.pack("<d", step.rewards[position]))


def bytes_by_env(
    envs: list[int], rows: Indices, width: int, record: np.dtype[Any], columns: Iterable[NDArray[Any]]
) -> Iterator[tuple[int, memoryview]]:
    """For each env, the bytes of a record for each of its rows. The columns are the record's fields."""
    records = np.empty(len(rows), record)
    for name, column in zip(record.names or (), columns, strict=True):
        records[name] = column
    data, size = records.view(np.uint8).data, record.itemsize
    bounds: Sequence[int] = range(0, len(data) + 1, size * width)
    if len(rows) < len(envs) * width:
        bounds = [*(rows.searchsorted(np.multiply(envs, width)) * size).tolist(), len(data)]
    return zip(envs, map(data.__getitem__, map(slice, bounds, bounds[1:])), strict=True)


def _as_bytes(space: Space[Any], value: Any) -> Any:
    if space.shape is None:  # Text, sequences and graphs.
        return repr(space.to_jsonable([value])).encode()
    return np.ascontiguousarray(value, space.dtype).data
