"""Wrappers that change actions."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces
from pydantic import Field, model_validator

from simdeck.core.actions import require_action, require_actions
from simdeck.core.batch import OptionsByEnv, Seeds
from simdeck.core.checks import all_finite
from simdeck.core.draws import Draws
from simdeck.core.episodes import Beginnings
from simdeck.core.rows import BatchStep, Indices, rows_of_envs
from simdeck.core.spaces import common_space, holds_objects, map_arrays, objects
from simdeck.registry import Options
from simdeck.wrappers.base import Misfit, NoOptions, O, renamed
from simdeck.wrappers.rows import BatchWrapper


class _Bounds:
    """Maps actions linearly onto an env's bounds, and clips them. Without `low` and `high` it only clips."""

    def __init__(self, inner: spaces.Box, low: float = -np.inf, high: float = np.inf) -> None:
        self.space = spaces.Box(low, high, inner.shape, np.dtype(inner.dtype).type)
        self._inner, self._low = inner, low
        self._gain = (inner.high.astype(np.float64) - inner.low) / (high - low) if high < np.inf else None

    def __call__(self, actions: Any) -> Any:
        inner = self._inner
        require_actions(self.space, actions)
        actions = np.asarray(actions, inner.dtype)
        if not all_finite(actions):  # An unbounded Box holds infinity, and clipping would hide it.
            raise ValueError(f"the action {actions[~np.isfinite(actions)][0]} is not finite")
        if self._gain is not None:
            actions = inner.low + (actions.astype(np.float64) - self._low) * self._gain
        return np.minimum(np.maximum(actions, inner.low), inner.high).astype(inner.dtype, copy=False)


class _BoundsWrapper(BatchWrapper[O]):
    """Base class of the wrappers that bring continuous actions within the env's bounds."""

    reads_observations = False

    def bounds(self, space: spaces.Box) -> _Bounds:
        raise NotImplementedError

    def action(self, action: Any) -> Any:
        """The action that a single-agent env would get for this one, as in Gymnasium's action wrappers."""
        self.require_one_agent()
        return self._bounds[0](np.asarray(action)[None])[0]

    def prepare(self) -> None:
        inner = self.agent_action_spaces
        self._bounds = [self.bounds(_need_float_box(space)) for space in inner.values()]
        self._alike = common_space(inner.values()) is not None
        self.agent_action_spaces = {
            agent: each.space for agent, each in zip(inner, self._bounds, strict=True)
        }

    def change_actions(self, rows: Indices, actions: Any) -> Any:
        if self._alike:
            return self._bounds[0](actions)
        pairs = zip(rows.tolist(), actions, strict=True)
        return objects(
            [self._bounds[row % self._width](np.asarray(action)[None])[0] for row, action in pairs]
        )


def _need_float_box(space: Space[Any]) -> spaces.Box:
    if not isinstance(space, spaces.Box) or not np.issubdtype(space.dtype, np.floating):
        raise Misfit(space, "needs continuous actions, in a Box of floats")
    return space


class ClipAction(_BoundsWrapper[NoOptions]):
    """Accept any finite numbers, and clip them to the bounds of the action space.

    >>> import gymnasium
    >>> ClipAction(gymnasium.make("Pendulum-v1")).action_space
    Box(-inf, inf, (1,), float32)
    """

    def __init__(self, env: Any) -> None:
        super().__init__(env)

    def bounds(self, space: spaces.Box) -> _Bounds:
        return _Bounds(space)


class RescaleActionOptions(Options):
    """The range of actions that `rescale_action` offers."""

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


class RescaleAction(_BoundsWrapper[RescaleActionOptions]):
    """Take actions between `low` and `high`, and map them linearly to the env's bounds.

    >>> import gymnasium
    >>> RescaleAction(gymnasium.make("Pendulum-v1")).action_space
    Box(-1.0, 1.0, (1,), float32)
    """

    options_type = RescaleActionOptions

    def __init__(self, env: Any, low: float = -1.0, high: float = 1.0) -> None:
        super().__init__(env, low=low, high=high)

    def bounds(self, space: spaces.Box) -> _Bounds:
        if not space.is_bounded():
            raise Misfit(space, "needs finite bounds")
        return _Bounds(space, self.options.low, self.options.high)


class StickyActionsOptions(Options):
    """How often `sticky_actions` repeats an action."""

    refused = renamed(repeat_action_probability="probability", action_repeat_probability="probability") | {
        "repeat_action_duration": "each repeat lasts one step; "
        "gymnasium.wrappers.StickyAction has longer ones"
    }

    probability: float = Field(0.25, ge=0, le=1)
    """The chance of repeating the last action."""


class StickyActions(BatchWrapper[StickyActionsOptions]):
    """Sometimes repeat an agent's last action instead of its new one.

    >>> import gymnasium
    >>> StickyActions(gymnasium.make("CartPole-v1"), probability=0.1).action_space
    Discrete(2)
    """

    options_type = StickyActionsOptions
    reads_observations = False

    def __init__(self, env: Any, probability: float = 0.25) -> None:
        super().__init__(env, probability=probability)

    def action(self, action: Any) -> Any:
        """The action that a single-agent env gets for this one, as in Gymnasium's action wrappers."""
        self.require_one_agent()
        return self._stuck(np.array([self.asked_env]), objects([action]))[0]

    def prepare(self) -> None:
        self._draws = Draws(self.row_count)
        self._last: Any = None
        self._has_last = np.zeros(self.row_count, np.bool_)
        self._beginnings = Beginnings(self.row_count, self.multi_agent)

    def reset_rows(self, envs: Indices, seeds: Seeds, options: OptionsByEnv) -> BatchStep:
        first = self.inner.reset_rows(envs, seeds, options)
        for env, seed in seeds.items():
            for row, agent in enumerate(self.row_agents, env * self._width):
                self._draws.reseed(row, self.random_stream(seed, agent))
        rows = rows_of_envs(envs, self._width)
        self._beginnings.reset(rows, first)
        self._has_last[rows] = False
        return first

    def step_rows(self, rows: Indices, actions: Any) -> BatchStep:
        step = self.inner.step_rows(rows, self._stuck(rows, actions))
        if (beginning := self._beginnings.of(step)) is not None:
            self._has_last[beginning] = False
        return step

    def _stuck(self, rows: Indices, actions: Any) -> Any:
        if holds_objects(actions):
            for row, action in zip(rows.tolist(), actions, strict=True):
                require_action(self.agent_action_spaces[self._agents[row % self._width]], action)
            actions = objects([deepcopy(action) for action in actions])  # Callers reuse their arrays.
        else:
            require_actions(self.agent_action_spaces[self._agents[0]], actions)
        if self._last is None:
            self._last = map_arrays(
                lambda each: np.zeros((self.row_count, *each.shape[1:]), each.dtype), actions
            )
        changes = ~self._has_last[rows]
        if changes.any():
            self._has_last[rows] = True
            draws = ~changes
            changes[draws] = self._draws.next(rows[draws]) >= self.options.probability
        else:
            changes = self._draws.next(rows) >= self.options.probability
        changed = changes.nonzero()[0]
        changed_rows = rows.take(changed)

        def keep(last: Any, new: Any) -> Any:
            last[changed_rows] = new.take(changed, 0)
            return last.take(rows, 0)

        return map_arrays(keep, self._last, actions)
