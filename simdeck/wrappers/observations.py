"""Wrappers for observations of any shape."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray
from pydantic import Field, model_validator

from simdeck.core.checks import require_finite
from simdeck.core.entries import declare_entries, entries_of
from simdeck.core.images import is_channels_first
from simdeck.core.rows import Indices
from simdeck.core.spaces import Tree, leaf_spaces
from simdeck.wrappers.base import Misfit, renamed
from simdeck.wrappers.parts import (
    Change,
    ObservationWrapper,
    PartKey,
    PartOptions,
    box_like,
    member,
    need_box,
    need_room,
)

_MAX_STACK = 1024


class FrameStackOptions(PartOptions):
    """How many observations `frame_stack` joins."""

    refused = renamed(stack_size="size", num_stack="size", n_stack="size") | {
        "padding_type": "a reset always repeats the first observation",
        "channels_order": "put the wrapper channels_first before this one",
    }

    size: int = Field(4, gt=0, le=_MAX_STACK)
    """How many observations to join."""


class FrameStack(ObservationWrapper[FrameStackOptions]):
    """Join the last observations on the channel axis, oldest first. A reset repeats the first one.

    >>> from simdeck import make
    >>> FrameStack(make("nes_demo"), size=4).observation_space.shape
    (60, 64, 4)
    """

    options_type = FrameStackOptions

    def __init__(self, env: Any, size: int = 4, *, key: PartKey = None) -> None:
        super().__init__(env, size=size, key=key)

    @property
    def stack_size(self) -> int:
        """Gymnasium's name for `size`."""
        return self.options.size

    def change(self, space: Space[Any]) -> Change:
        box = need_box(space)
        need_room(space, box.low.size * self.options.size)
        return _Stack(box, self.options.size, self.row_count, copies=self.is_single_env)


class _Stack(Change):
    """Each row's latest frames, kept as they are handed out: for each pixel, its channels in each frame."""

    has_memory = True

    def __init__(self, box: spaces.Box, size: int, row_count: int, *, copies: bool) -> None:
        # A scalar or an (H, W) image has no channel axis yet.
        shape = [*box.shape, 1] if len(box.shape) in (0, 2) else list(box.shape)
        axis = 0 if len(shape) == 1 or is_channels_first(box) else -1
        bounds = (np.concatenate([each.reshape(shape)] * size, axis) for each in (box.low, box.high))
        super().__init__(box_like(box, *bounds))
        if entries := entries_of(box):
            ages = range(1 - size, 1)
            named = [each._replace(name=f"{each.name}[{age}]") for age in ages for each in entries]
            declare_entries(need_box(self.space), named)
        # With a pixel's channels as one item, numpy copies several times as fast.
        channels = box.low.size if axis == 0 else shape[-1]
        self._dtype = box.low.dtype
        self._item = self._dtype if channels == 1 else np.dtype(f"V{channels * box.low.itemsize}")
        self._stacks = np.zeros((row_count, box.low.size // channels, size), self._item)
        self._is_empty = np.ones(row_count, np.bool_)
        self._copies = copies

    def forget(self, rows: Indices) -> None:
        self._is_empty[rows] = True

    def apply(self, values: Any, rows: Indices) -> NDArray[Any]:
        frames = np.ascontiguousarray(values, self._dtype).reshape(len(rows), -1).view(self._item)
        is_whole = len(rows) == len(self._stacks)
        stacks = self._stacks if is_whole else self._stacks[rows]
        line = stacks.reshape(-1).view(np.uint8)
        line[: -self._item.itemsize] = line[self._item.itemsize :]
        stacks[:, :, -1] = frames
        if len(starting := self._is_empty[rows].nonzero()[0]):
            stacks[starting] = frames[starting, :, None]
            self._is_empty[rows] = False
        if not is_whole:
            self._stacks[rows] = stacks
        stacked = stacks.reshape(len(rows), -1).view(self._dtype).reshape(len(rows), *self.space.shape or ())
        return stacked.copy() if is_whole and self._copies else stacked


class ScaleOptions(PartOptions):
    """The range that `scale` maps an observation to."""

    refused = renamed(min_obs="low", max_obs="high")

    low: float = 0.0
    """What the space's lower bound becomes."""
    high: float = 1.0
    """What the space's upper bound becomes."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be less than high")
        return self


class Scale(ObservationWrapper[ScaleOptions]):
    """Map a bounded observation linearly to float32 between `low` and `high`.

    >>> from simdeck import make
    >>> Scale(make("nes_demo"), low=-1).observation_space
    Box(-1.0, 1.0, (60, 64, 1), float32)
    """

    options_type = ScaleOptions

    def __init__(self, env: Any, low: float = 0.0, high: float = 1.0, *, key: PartKey = None) -> None:
        super().__init__(env, low=low, high=high, key=key)

    def change(self, space: Space[Any]) -> Change:
        box = need_box(space)
        if not box.is_bounded():
            raise Misfit(space, "needs finite bounds; normalize_observation takes any")
        low, high = self.options.low, self.options.high
        span = box.high.astype(np.float64) - box.low
        gain = np.divide(high - low, span, out=np.zeros(box.shape), where=span > 0)
        precision = np.result_type(box.dtype or np.float32, np.float32)
        apply = partial(
            _scaled, origin=box.low.astype(precision), gain=gain.astype(precision), low=low, high=high
        )
        return Change(box_like(box, np.full(box.shape, low), np.full(box.shape, high), np.float32), apply)


def _scaled(values: Any, origin: NDArray[Any], gain: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    precise = values - origin
    precise *= gain
    precise += low
    scaled: NDArray[Any] = precise.astype(np.float32, copy=False)
    if values.dtype.kind == "f":
        require_finite(scaled, "the observation")
    return scaled.clip(low, high, out=scaled)


class SelectKeysOptions(PartOptions):
    """The parts of an observation that `select_keys` keeps."""

    refused = renamed(filter_keys="keys")

    keys: list[str | int] = Field(min_length=1)
    """The keys of a Dict, or the positions in a Tuple, to keep."""
    unwrap: bool = False
    """Give the one kept part itself, with no Dict or Tuple around it."""

    @model_validator(mode="after")
    def _one_to_unwrap(self) -> Self:
        if self.unwrap and len(self.keys) != 1:
            raise ValueError("unwrap needs exactly one key")
        return self


class SelectKeys(ObservationWrapper[SelectKeysOptions]):
    """Keep some parts of a Dict or Tuple observation.

    >>> import gymnasium
    >>> SelectKeys(gymnasium.make("Blackjack-v1"), keys=[0, 2]).observation_space
    Tuple(Discrete(32), Discrete(2))
    """

    options_type = SelectKeysOptions

    def __init__(
        self, env: Any, keys: Sequence[str | int], unwrap: bool = False, *, key: PartKey = None
    ) -> None:
        super().__init__(env, keys=keys, unwrap=unwrap, key=key)

    def change(self, space: Any) -> Change:
        names: list[Any] = list(dict.fromkeys(member(space, key) for key in self.options.keys))
        if self.options.unwrap:
            return Change(space[names[0]], itemgetter(names[0]))
        if isinstance(space, spaces.Dict):
            return Change(
                spaces.Dict([(name, space[name]) for name in names]), partial(_entries, names=names)
            )
        return Change(spaces.Tuple(space[name] for name in names), partial(_items, names=names))


def _entries(value: Any, names: list[Any]) -> dict[Any, Any]:
    return {name: value[name] for name in names}


def _items(value: Any, names: list[Any]) -> tuple[Any, ...]:
    return tuple(value[name] for name in names)


class Flatten(ObservationWrapper[PartOptions]):
    """Any observation to one vector. Discrete parts become one-hot.

    >>> import gymnasium
    >>> Flatten(gymnasium.make("Blackjack-v1")).observation_space.shape
    (45,)
    """

    def __init__(self, env: Any, *, key: PartKey = None) -> None:
        super().__init__(env, key=key)

    def change(self, space: Space[Any]) -> Change:
        if not space.is_np_flattenable:
            raise Misfit(space, "needs parts of a fixed size")
        need_room(space, spaces.flatdim(space))
        flat = spaces.flatten_space(space)
        leaves = [leaf for _, leaf in leaf_spaces(space)]
        return Change(
            flat,
            partial(_flattened, tree=Tree(space), leaves=leaves, dtype=flat.dtype, copies=self.is_single_env),
        )


def _flattened(values: Any, tree: Tree, leaves: list[Space[Any]], dtype: Any, copies: bool) -> NDArray[Any]:
    parts = [_flat_leaf(*pair) for pair in zip(leaves, tree.flatten(values), strict=True)]
    if len(parts) == 1 and not copies:
        return np.asarray(parts[0], dtype)
    return np.concatenate(parts, axis=1, dtype=dtype, casting="unsafe")


def _flat_leaf(space: Space[Any], values: NDArray[Any]) -> Any:
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return values.reshape(len(values), -1)
    if isinstance(space, spaces.Discrete):
        return values[:, None] - space.start == np.arange(space.n)
    return np.array([spaces.flatten(space, value) for value in values])
