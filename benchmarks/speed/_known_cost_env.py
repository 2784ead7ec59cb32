"""An env of known cost, in a module that a worker imports quickly."""

import time

import gymnasium
import numpy as np

EPISODE_STEPS = 200


class Busy(gymnasium.Env):
    """Each step takes `step_s` of CPU time, so a process that is waiting for a core makes no headway."""

    def __init__(self, shape: list[int], dtype: str, step_s: float) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 1, tuple(shape), np.dtype(dtype))
        self.action_space = gymnasium.spaces.Discrete(2)
        self._observation = self.observation_space.sample()
        self._step_s = step_s
        self._steps = 0

    def reset(self, *, seed=None, options=None):
        self._steps = 0
        return self._observation, {}

    def step(self, action):
        if self._step_s:
            done_at = time.thread_time() + self._step_s
            while time.thread_time() < done_at:
                pass
        self._steps += 1
        return self._observation, 1.0, False, self._steps == EPISODE_STEPS, {}
