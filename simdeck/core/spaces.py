"""Values of nested spaces, as flat lists of leaves."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import create_empty_array

PartPath = tuple[Any, ...]
"""The keys and positions that lead to one part of a nested space."""

_ARRAY_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Tree:
    """A space as a flat list of leaves, which takes its values apart and puts them together.

    A leaf that is no array, such as `Text`, has the shape () and the dtype `object`.
    """

    def __init__(self, space: Space[Any]) -> None:
        self._space = space
        self.nested = isinstance(space, spaces.Dict | spaces.Tuple)
        found = list(leaf_spaces(space))
        self.paths = [path for path, _ in found]
        self._leaves = [leaf for _, leaf in found]
        forms = [_form(leaf) for leaf in self._leaves]
        self.shapes = [shape for shape, _ in forms]
        self.dtypes = [dtype for _, dtype in forms]
        # A Box of shape () holds arrays, where a Discrete holds numbers.
        self.holds_arrays = [isinstance(leaf, spaces.Box) or bool(_form(leaf)[0]) for leaf in self._leaves]
        self.arrays_only = not any(dtype.hasobject for dtype in self.dtypes)

    def flatten(self, value: Any) -> list[Any]:
        if not self.nested:
            return [value]
        leaves = []
        for path in self.paths:
            leaf = value
            for key in path:
                leaf = leaf[key]
            leaves.append(leaf)
        return leaves

    def unflatten(self, leaves: Sequence[Any]) -> Any:
        return _assemble(self._space, iter(leaves)) if self.nested else leaves[0]

    def batch(self, leaves: Sequence[np.ndarray]) -> Any:
        """Put columns together as Gymnasium batches them: a leaf that is no array becomes a tuple."""
        if self.arrays_only:
            return self.unflatten(leaves)
        return self.unflatten([tuple(leaf) if leaf.dtype.hasobject else leaf for leaf in leaves])

    def stack(self, values: Sequence[Any]) -> Any:
        """Values of the space as columns, with a row for each. Those of one value are views of it."""
        if not self.nested and self.arrays_only:
            return np.asarray(values[0])[None] if len(values) == 1 else np.array(list(values))
        by_leaf = zip(self.dtypes, *map(self.flatten, values), strict=True)
        return self.unflatten(
            [objects(each) if dtype.hasobject else np.array(each) for dtype, *each in by_leaf]
        )

    def row(self, columns: Any, row: int) -> Any:
        """One row of such columns, as a value of the space."""
        if not self.nested:
            return columns[row, ...] if self.holds_arrays[0] else columns[row]
        leaves = zip(self.flatten(columns), self.holds_arrays, strict=True)
        return self.unflatten([column[row, ...] if array else column[row] for column, array in leaves])

    def rows(self, columns: Any, count: int) -> list[Any]:
        """Each row of such columns, several times faster than by `row`."""
        return _rows(self._space, columns, count)

    def zeros(self, count: int) -> Any:
        """Columns of that many rows."""
        forms = zip(self.shapes, self.dtypes, strict=True)
        return self.unflatten([np.zeros((count, *shape), dtype) for shape, dtype in forms])

    def blank(self) -> Any:
        """The value in the space that is nearest to zero."""
        return self.unflatten([_blank(leaf) for leaf in self._leaves])


def objects(values: Collection[Any]) -> np.ndarray:
    """A column that holds the values as they are."""
    return np.fromiter(values, object, len(values))


def holds_objects(columns: Any) -> bool:
    """Whether this is such a column, and not arrays of numbers."""
    return type(columns) is np.ndarray and columns.dtype.hasobject


def map_arrays(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """The function of each array in a nest of dicts and tuples, and of the same array in other nests."""
    if isinstance(first, dict):
        return {
            key: map_arrays(function, part, *(each[key] for each in others)) for key, part in first.items()
        }
    if isinstance(first, tuple):
        return tuple(map_arrays(function, *parts) for parts in zip(first, *others, strict=True))
    return function(first, *others)


def common_space(by_agent: Collection[Space[Any]]) -> Space[Any] | None:
    """The space that all agents have; None if they differ."""
    first, *others = by_agent
    return first if all(each is first or each == first for each in others) else None


def column_space(by_agent: Mapping[Any, Space[Any]]) -> Space[Any]:
    """What the agents' rows hold: values of their one space, or any objects if their spaces differ."""
    space = common_space(by_agent.values())
    return Space() if space is None else space


def part_name(path: PartPath) -> str:
    """A leaf's path as Python would index it, for messages."""
    return "".join(f"[{key!r}]" for key in path)


def leaf_spaces(space: Space[Any], path: PartPath = ()) -> Iterator[tuple[PartPath, Space[Any]]]:
    """Each part of a nested space that is no Dict or Tuple, with the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaf_spaces(part, (*path, key))
    else:
        yield path, space


def _form(leaf: Space[Any]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    if isinstance(leaf, _ARRAY_SPACES):
        return leaf.shape or (), np.dtype(leaf.dtype)
    return (), np.dtype(object)


def _assemble(space: Space[Any], leaves: Iterator[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _assemble(part, leaves) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, leaves) for part in space)
    return next(leaves)


def _rows(space: Space[Any], columns: Any, count: int) -> list[Any]:
    if isinstance(space, spaces.Dict) and space.spaces:
        parts = [_rows(part, columns[key], count) for key, part in space.items()]
        return list(map(dict, map(zip, repeat(list(space)), zip(*parts, strict=True))))
    if isinstance(space, spaces.Tuple) and space.spaces:
        return list(zip(*map(_rows, space, columns, repeat(count)), strict=True))
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return [_assemble(space, iter(())) for _ in range(count)]
    if isinstance(space, spaces.Box) and not space.shape:
        return [columns[row, ...] for row in range(count)]
    return list(columns[:count])


def _blank(leaf: Space[Any]) -> Any:
    if isinstance(leaf, spaces.Box):
        return np.clip(np.zeros_like(leaf.low), leaf.low, leaf.high)
    if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
        return leaf.start
    batch: Any = create_empty_array(leaf)
    return None if batch is None else batch[0]
