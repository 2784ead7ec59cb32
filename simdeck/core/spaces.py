"""Values of nested spaces, as flat lists of leaves."""

from collections.abc import Iterator, Sequence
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

    def blank(self) -> Any:
        """The value in the space that is nearest to zero."""
        return self.unflatten([_blank(leaf) for leaf in self._leaves])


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


def _blank(leaf: Space[Any]) -> Any:
    if isinstance(leaf, spaces.Box):
        return np.clip(np.zeros_like(leaf.low), leaf.low, leaf.high)
    if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete):
        return leaf.start
    batch: Any = create_empty_array(leaf)
    return None if batch is None else batch[0]
