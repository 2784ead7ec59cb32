"""Gymnasium's spaces as those of the old `gym` package, for code that checks their class."""

from collections import OrderedDict
from typing import Any

import gym
from gymnasium import Space, spaces

from simdeck.errors import ConfigError


def to_gym(space: Space[Any]) -> Any:
    if isinstance(space, spaces.Box):
        return gym.spaces.Box(space.low, space.high, space.shape, space.dtype)
    if isinstance(space, spaces.Discrete) and space.start == 0:
        return gym.spaces.Discrete(int(space.n))
    if isinstance(space, spaces.MultiDiscrete) and not space.start.any():
        return gym.spaces.MultiDiscrete(space.nvec)
    if isinstance(space, spaces.MultiBinary):
        return gym.spaces.MultiBinary(space.n)
    if isinstance(space, spaces.Tuple):
        return gym.spaces.Tuple([to_gym(part) for part in space])
    if isinstance(space, spaces.Dict):
        return gym.spaces.Dict(OrderedDict((name, to_gym(part)) for name, part in space.items()))
    raise ConfigError(f"the old gym has no space like {space}")
