"""Observation wrappers, which change the whole observation or the part of it that `key` names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from gymnasium import Space, spaces

from simdeck.core.images import declare_channels_first, is_channels_first
from simdeck.core.spaces import PartPath
from simdeck.core.step import Outcome
from simdeck.errors import did_you_mean
from simdeck.registry import Options
from simdeck.wrappers.base import Misfit, PerAgent, Transform

PartKey = str | int | None
MAX_OBSERVATION_SIZE = 1 << 26
"""The most numbers that a wrapper may put in one observation. A Box's bounds take several times as much."""


class PartOptions(Options):
    """The options of a wrapper that can change one part of an observation."""

    key: PartKey = None
    """The part of a Dict or Tuple observation to change. Join nested keys with dots."""


P = TypeVar("P", bound=PartOptions)


@dataclass
class Change:
    """The space that a part has afterwards, and how its values get there."""

    space: Space[Any]
    apply: Callable[[Any], Any]
    start: Callable[[Any], Any] | None = None
    """Takes the place of `apply` for an episode's first observation."""


class PartTransform(Transform):
    """Applies a `Change` to one part of an agent's observations."""

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], path: PartPath, change: Change
    ):
        super().__init__(_with_space(observation_space, path, change.space), action_space)
        self._path = path
        self._change = change

    def start(self, outcome: Outcome) -> None:
        outcome.observation = changed(
            outcome.observation, self._path, self._change.start or self._change.apply
        )

    def step(self, outcome: Outcome) -> None:
        outcome.observation = changed(outcome.observation, self._path, self._change.apply)

    def step_into_trip(self, outcome: Outcome) -> None:
        self.start(outcome)

    def observation(self, observation: Any) -> Any:
        if self._change.start:
            raise TypeError(
                "this wrapper's observation depends on earlier ones, so it cannot convert one alone"
            )
        return changed(observation, self._path, self._change.apply)


class ObservationWrapper(PerAgent[P]):
    """Base class of wrappers that change the observation, or the part of it that the option `key` names."""

    options_type: ClassVar[type[Options]] = PartOptions

    def change(self, space: Space[Any]) -> Change:
        """How an agent's part changes, given its space. Raise `Misfit` if the wrapper cannot take it."""
        raise NotImplementedError

    def observation(self, observation: Any) -> Any:
        """Convert one observation of a single-agent env, as Gymnasium's observation wrappers do."""
        return self.sole_transform().observation(observation)

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        path, part = find_part(observation_space, self.options.key)
        return PartTransform(observation_space, action_space, path, self.change(part))


def find_part(space: Space[Any], key: str | int | None) -> tuple[PartPath, Space[Any]]:
    if key is None:
        return (), space
    if isinstance(space, spaces.Dict) and key in space.spaces:
        return (key,), space[key]
    first, _, rest = str(key).partition(".")
    name = member(space, first)
    path, part = find_part(space[name], rest or None)  # type: ignore[index]
    return (name, *path), part


def member(space: Space[Any], key: str | int) -> str | int:
    """The name or position by which a Dict or Tuple space holds `key`."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        raise Misfit(space, f"was given the key {key!r}, which needs a Dict or Tuple")
    names: list[Any] = list(space.spaces) if isinstance(space, spaces.Dict) else list(range(len(space)))
    for name in names:
        if str(name) == str(key):
            return name  # type: ignore[no-any-return]
    raise Misfit(
        space, f"was given the key {key!r}, which is not there{did_you_mean(str(key), map(str, names))}"
    )


def need_box(space: Space[Any]) -> spaces.Box:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        raise Misfit(space, "needs a Box; choose one part with `key`")
    if not isinstance(space, spaces.Box):
        raise Misfit(space, "needs a Box")
    return space


def need_room(space: Space[Any], size: int) -> None:
    """Refuse to make an observation of `size` numbers if that is past the limit, before any is allocated."""
    if size > MAX_OBSERVATION_SIZE:
        raise Misfit(
            space,
            f"would give {size:,} numbers in each observation, and the limit is {MAX_OBSERVATION_SIZE:,}",
        )


def box_like(model: spaces.Box, low: Any, high: Any, dtype: Any = None) -> spaces.Box:
    """A Box with these bounds, and the model's image layout."""
    dtype = dtype or model.dtype
    box = spaces.Box(np.array(low, dtype), np.array(high, dtype), shape=np.shape(low), dtype=dtype)
    return declare_channels_first(box) if is_channels_first(model) else box


def _with_space(space: Any, path: PartPath, part: Space[Any]) -> Space[Any]:
    if not path:
        return part
    inner = _with_space(space[path[0]], path[1:], part)
    if isinstance(space, spaces.Dict):  # From pairs, which keeps the order of the keys.
        return spaces.Dict([(name, inner if name == path[0] else each) for name, each in space.items()])
    return spaces.Tuple(inner if index == path[0] else each for index, each in enumerate(space))


def changed(value: Any, path: PartPath, change: Callable[[Any], Any]) -> Any:
    """A copy of a nested value in which `change` is applied to the part at `path`."""
    if not path:
        return change(value)
    inner = changed(value[path[0]], path[1:], change)
    if isinstance(value, tuple | list):
        return tuple(inner if index == path[0] else each for index, each in enumerate(value))
    return {**value, path[0]: inner}
