"""Wrappers for observations of any shape."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray
from pydantic import Field, model_validator

from simdeck.core.checks import require_finite
from simdeck.core.images import is_channels_first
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
    """The options of `frame_stack`."""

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
        stack = _Stack(box, self.options.size)
        return Change(box_like(box, stack.fill(box.low), stack.fill(box.high)), stack.push, stack.fill)


class _Stack:
    """The latest frames of one observation, joined along the channels."""

    def __init__(self, box: spaces.Box, size: int) -> None:
        self._frames: deque[NDArray[Any]] = deque(maxlen=size)
        self._size = size
        self._axis = 0 if is_channels_first(box) else -1
        # A scalar or an (H, W) image has no channel axis yet.
        self._shape = (*box.shape, 1) if len(box.shape) in (0, 2) else box.shape

    def fill(self, frame: Any) -> NDArray[Any]:
        self._frames.extend([np.array(frame).reshape(self._shape)] * self._size)
        return self._joined()

    def push(self, frame: Any) -> NDArray[Any]:
        self._frames.append(np.array(frame).reshape(self._shape))  # A copy: some envs reuse their buffer.
        return self._joined()

    def _joined(self) -> NDArray[Any]:
        return np.concatenate(self._frames, axis=self._axis)


class ScaleOptions(PartOptions):
    """The options of `scale`."""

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


def _scaled(value: Any, origin: NDArray[Any], gain: NDArray[Any], low: float, high: float) -> NDArray[Any]:
    scaled = np.asarray((value - origin) * gain + low, np.float32)
    require_finite(scaled, "the observation")
    return np.clip(scaled, low, high, out=scaled)


class SelectKeysOptions(PartOptions):
    """The options of `select_keys`."""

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
        return Change(spaces.flatten_space(space), partial(spaces.flatten, space))
