"""Wrappers that change actions."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces
from pydantic import Field, model_validator

from simdeck.core.actions import holds_action
from simdeck.core.step import Outcome
from simdeck.registry import Options
from simdeck.wrappers.base import Misfit, NoOptions, O, PerAgent, Transform, renamed


class _ActionTransform(Transform):
    """Changes one agent's actions, and refuses those outside its space."""

    def check(self, action: Any) -> None:
        if not holds_action(self.action_space, action):
            raise ValueError(f"the action {action!r} is outside the space {self.action_space}")


class _ActionWrapper(PerAgent[O]):
    """Base class of the wrappers that change actions."""

    def action(self, action: Any) -> Any:
        """The action that a single-agent env would get for this one, as in Gymnasium's action wrappers."""
        return self.sole_transform().action(action)


def _need_float_box(space: Space[Any]) -> spaces.Box:
    if not isinstance(space, spaces.Box) or not np.issubdtype(space.dtype, np.floating):
        raise Misfit(space, "needs continuous actions, in a Box of floats")
    return space


class ClipAction(_ActionWrapper[NoOptions]):
    """Accept any finite numbers, and clip them to the bounds of the action space.

    >>> import gymnasium
    >>> ClipAction(gymnasium.make("Pendulum-v1")).action_space
    Box(-inf, inf, (1,), float32)
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _Clip(observation_space, _need_float_box(action_space), -np.inf, np.inf)


class _Clip(_ActionTransform):
    """Clips one agent's actions to the env's bounds."""

    def __init__(self, observation_space: Space[Any], inner: spaces.Box, low: float, high: float) -> None:
        super().__init__(observation_space, spaces.Box(low, high, inner.shape, np.dtype(inner.dtype).type))
        self._inner = inner

    def check(self, action: Any) -> None:
        super().check(action)
        if not np.isfinite(action).all():  # An unbounded Box holds infinity, and clipping would hide it.
            raise ValueError(f"the action {action!r} is not finite")

    def action(self, action: Any) -> Any:
        return np.asarray(np.clip(action, self._inner.low, self._inner.high), self._inner.dtype)


class RescaleActionOptions(Options):
    """The options of `rescale_action`."""

    refused = renamed(min_action="low", max_action="high")

    low: float = -1.0
    """The action that stands for the env's lower bound."""
    high: float = 1.0
    """The action that stands for the env's upper bound."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low should be less than high")
        return self


class RescaleAction(_ActionWrapper[RescaleActionOptions]):
    """Take actions between `low` and `high`, and map them linearly to the env's bounds.

    >>> import gymnasium
    >>> RescaleAction(gymnasium.make("Pendulum-v1")).action_space
    Box(-1.0, 1.0, (1,), float32)
    """

    options_type = RescaleActionOptions

    def __init__(self, env: Any, low: float = -1.0, high: float = 1.0) -> None:
        super().__init__(env, low=low, high=high)

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        box = _need_float_box(action_space)
        if not box.is_bounded():
            raise Misfit(box, "needs finite bounds")
        return _Rescale(observation_space, box, self.options.low, self.options.high)


class _Rescale(_Clip):
    """Maps one agent's actions linearly onto the env's bounds."""

    def __init__(self, observation_space: Space[Any], inner: spaces.Box, low: float, high: float) -> None:
        super().__init__(observation_space, inner, low, high)
        self._low = low
        self._gain = (inner.high.astype(np.float64) - inner.low) / (high - low)

    def action(self, action: Any) -> Any:
        return super().action(self._inner.low + (np.asarray(action, np.float64) - self._low) * self._gain)


class StickyActionsOptions(Options):
    """The options of `sticky_actions`."""

    refused = renamed(repeat_action_probability="probability", action_repeat_probability="probability") | {
        "repeat_action_duration": "each repeat lasts one step; "
        "gymnasium.wrappers.StickyAction has longer ones"
    }

    probability: float = Field(0.25, ge=0, le=1)
    """The chance of repeating the last action."""


class StickyActions(_ActionWrapper[StickyActionsOptions]):
    """Sometimes repeat an agent's last action instead of its new one.

    >>> import gymnasium
    >>> StickyActions(gymnasium.make("CartPole-v1"), probability=0.1).action_space
    Discrete(2)
    """

    options_type = StickyActionsOptions

    def __init__(self, env: Any, probability: float = 0.25) -> None:
        super().__init__(env, probability=probability)

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _Sticky(observation_space, action_space, self.options.probability)


class _Sticky(_ActionTransform):
    """Now and then repeats one agent's last action in place of its new one."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any], probability: float) -> None:
        super().__init__(observation_space, action_space)
        self._probability = probability
        self._random = np.random.default_rng()
        self._last: Any = None

    def reseed(self, random: np.random.Generator) -> None:
        self._random = random

    def start(self, outcome: Outcome) -> None:
        self._last = None

    def step_into_trip(self, outcome: Outcome) -> None:
        self._last = None

    def action(self, action: Any) -> Any:
        if self._last is None or self._random.random() >= self._probability:
            self._last = deepcopy(action)  # Callers reuse their arrays.
        return self._last
