"""The envs as a learner sees them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from simdeck.config import Config
from simdeck.core.checks import require_finite
from simdeck.integrations.rows import Columns, Rows, RowStep
from simdeck.learners.inputs import Input


class Experience(Rows):
    """The training envs, with a row for each learning agent. Observations are the learner's input.

    An episode that ends is reset within the same step, and continuous actions are clipped to their bounds.
    """

    def __init__(self, config: Config, learner_input: Input, on_step: Callable[[RowStep], None]) -> None:
        super().__init__(config)
        self.observation_space = learner_input.space
        self.steps = 0
        """Since training began, summed over the envs or over all their rows, as `train.count` says."""
        by_env = config.train is not None and config.train.count == "env_steps"
        self._steps_at_once = self.envs.env_count if by_env else self.count
        self._input = learner_input
        self._on_step = on_step

    def reset(self, seed: Any, options: Any = None) -> tuple[Any, Columns]:
        observations, infos = super().reset(seed, options)
        return self._input.batch(observations), infos

    def step(self, actions: Any) -> RowStep:
        step = super().step(env_actions(self.action_space, actions))
        step.observations = self._input.batch(step.observations)
        step.last_observations = {row: self._input.one(each) for row, each in step.last_observations.items()}
        self.steps += self._steps_at_once
        self._on_step(step)
        return step


def env_actions(space: Space[Any], actions: Any) -> Any:
    """A network's actions, in the space's type and bounds. Those of a nested space stay as they are."""
    if space.shape is None:
        return actions
    if not isinstance(space, spaces.Box):
        return np.asarray(actions, space.dtype)
    require_finite(actions, "the policy's action")
    return np.asarray(np.clip(actions, space.low, space.high), space.dtype)
