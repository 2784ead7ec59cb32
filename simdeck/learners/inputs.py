"""From any observation to what a network takes: images with their channels first, and one vector."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from simdeck.core.images import is_channels_first
from simdeck.core.spaces import PartPath, leaf_spaces
from simdeck.errors import ConfigError

SMALLEST_IMAGE_SIDE = 36
"""Both libraries' convolutions (8 by 4, 4 by 2, 3 by 1) leave nothing of a smaller image."""
_VECTOR = "vector"


class Input(Protocol):
    """Turns an env's observations into a learner's."""

    space: Any
    has_images: bool
    keeps_bytes: bool

    def batch(self, observations: Any) -> Any: ...

    def one(self, observation: Any) -> Any: ...


class RawInput:
    """Leaves observations as the env gives them."""

    has_images = False
    keeps_bytes = True

    def __init__(self, space: Space[Any]) -> None:
        self.space = space

    def batch(self, observations: Any) -> Any:
        return observations

    def one(self, observation: Any) -> Any:
        return observation


@dataclass(frozen=True)
class Leaf:
    """One array of an observation."""

    path: PartPath
    space: Any
    channels_first: bool

    def of(self, observations: Any) -> NDArray[Any]:
        for part in self.path:
            observations = observations[part]
        return np.asarray(observations)

    @cached_property
    def holds_bytes(self) -> bool:
        space = self.space
        if not isinstance(space, spaces.Box) or space.dtype != np.uint8:
            return False
        return bool((space.low == 0).all() and (space.high == 255).all())

    @cached_property
    def solid_shape(self) -> tuple[int, ...]:
        """With an axis for the one channel of an image that has none."""
        shape: tuple[int, ...] = self.space.shape
        return (*shape, 1) if len(shape) == 2 else shape

    @cached_property
    def image_axes(self) -> tuple[int, int, int] | None:
        """Where channels, rows and columns are in `solid_shape`, if convolutions can take it."""
        if not isinstance(self.space, spaces.Box) or len(shape := self.solid_shape) != 3:
            return None
        if not self.channels_first and min(shape[:2]) >= SMALLEST_IMAGE_SIDE:
            return 2, 0, 1
        return (0, 1, 2) if min(shape[1:]) >= SMALLEST_IMAGE_SIDE else None


def leaves_of(space: Space[Any], *, ignore_layout: bool = False) -> list[Leaf]:
    """The arrays of an observation. Raises `ConfigError` for a part that is none."""
    return [
        Leaf(path, _array_space(part, path), is_channels_first(part) and not ignore_layout)
        for path, part in leaf_spaces(space)
    ]


class NetworkInput:
    """Turns observations into images with their channels first, and one vector of all the rest.

    `space` is one Box if the observation is one image or has none, and a Dict otherwise.
    Bytes are scaled to [0, 1], and discrete values become one-hot.
    With `keep_bytes` images stay bytes if all of them are, for a library that scales those itself.
    """

    def __init__(self, space: Space[Any], *, keep_bytes: bool, ignore_layout: bool = False) -> None:
        leaves = leaves_of(space, ignore_layout=ignore_layout)
        images = [leaf for leaf in leaves if leaf.image_axes]
        self.has_images = bool(images)
        self.keeps_bytes = keep_bytes and all(leaf.holds_bytes for leaf in images)
        self._images = {f"image_{number}": leaf for number, leaf in enumerate(images)}
        self._others = [(leaf, leaf.holds_bytes) for leaf in leaves if not leaf.image_axes]
        self._scaled = {
            name: leaf.holds_bytes and not self.keeps_bytes for name, leaf in self._images.items()
        }
        parts: dict[str, Space[Any]] = {name: self._image_space(leaf) for name, leaf in self._images.items()}
        if self._others:
            length = sum(spaces.flatdim(leaf.space) for leaf, _ in self._others)
            parts[_VECTOR] = spaces.Box(-np.inf, np.inf, (length,), np.float32)
        self.space: Any = spaces.Dict(parts) if len(parts) > 1 else next(iter(parts.values()))

    def batch(self, observations: Any) -> Any:
        return self._encode(lambda leaf: leaf.of(observations))

    def one(self, observation: Any) -> Any:
        batch = self._encode(lambda leaf: leaf.of(observation)[None])
        return {name: part[0] for name, part in batch.items()} if isinstance(batch, dict) else batch[0]

    def _encode(self, values_of: Callable[[Leaf], NDArray[Any]]) -> Any:
        parts: dict[str, NDArray[Any]] = {}
        for name, leaf in self._images.items():
            images = values_of(leaf).reshape(-1, *leaf.solid_shape)
            images = images.transpose(0, *(axis + 1 for axis in leaf.image_axes or ()))
            parts[name] = np.array(images, np.uint8 if self.keeps_bytes else np.float32, order="C")
            if self._scaled[name]:
                parts[name] /= 255
        if self._others:
            columns = [_columns(leaf.space, values_of(leaf), scaled) for leaf, scaled in self._others]
            parts[_VECTOR] = np.concatenate(columns, axis=1, dtype=np.float32)
        return parts if len(parts) > 1 else next(iter(parts.values()))

    def _image_space(self, leaf: Leaf) -> spaces.Box:
        shape = tuple(leaf.solid_shape[axis] for axis in leaf.image_axes or ())
        if self.keeps_bytes:
            return spaces.Box(0, 255, shape, np.uint8)
        return spaces.Box(-np.inf, np.inf, shape, np.float32)


def outline(space: Space[Any]) -> str:
    """A space's parts, dtypes and shapes as text. Bounds are left out, as they may differ from map to map."""
    parts = []
    for path, part in leaf_spaces(space):
        form = f"{part.dtype}{list(part.shape)}" if isinstance(part, spaces.Box) else part
        parts.append(f"{'.'.join(map(str, path))}: {form}" if path else str(form))
    return ", ".join(parts)


def _array_space(space: Space[Any], path: PartPath) -> Space[Any]:
    if not isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        where = f" at {'.'.join(map(str, path))}; drop it with the wrapper select_keys" if path else ""
        raise ConfigError(f"a network cannot take the {type(space).__name__} space{where}")
    return space


def _columns(space: Space[Any], values: NDArray[Any], scaled: bool) -> NDArray[Any]:
    columns = values.reshape(len(values), -1)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)
        places = columns.astype(np.int64) - np.ravel(space.start).astype(np.int64) + np.cumsum(sizes) - sizes
        one_hot = np.zeros((len(values), sizes.sum()), np.float32)
        np.put_along_axis(one_hot, places, 1, axis=1)
        return one_hot
    return columns / np.float32(255) if scaled else columns
