"""The envs as a learner sees them, and the count of what it has played."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from simdeck.config import Config
from simdeck.core.step import Info
from simdeck.integrations.rows import Rows, RowStep
from simdeck.learners.inputs import NetworkInput


class Experience(Rows):
    """Its observations are a network's input."""

    def __init__(
        self, config: Config, network_input: NetworkInput, on_step: Callable[[RowStep], None]
    ) -> None:
        super().__init__(config)
        self.observation_space = network_input.space
        self.steps = 0
        """Summed over the rows, whether they acted or not."""
        self._input = network_input
        self._on_step = on_step

    def reset(self, seed: Any, options: dict[str, Any] | None = None) -> tuple[Any, list[Info]]:
        observations, infos = super().reset(seed, options)
        return self._input.batch(observations), infos

    def step(self, actions: Any) -> RowStep:
        step = super().step(env_actions(self.action_space, actions))
        step.observations = self._input.batch(step.observations)
        step.last_observations = {row: self._input.one(each) for row, each in step.last_observations.items()}
        self.steps += self.count
        self._on_step(step)
        return step


def env_actions(space: Space[Any], actions: Any) -> Any:
    """A network's actions, in the space's type and bounds."""
    actions = np.asarray(actions, space.dtype)
    return np.clip(actions, space.low, space.high) if isinstance(space, spaces.Box) else actions
