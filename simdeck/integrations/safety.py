"""Safety-Gymnasium's interface, whose `step` returns the cost after the reward."""

from typing import Any

import gymnasium

from simdeck.api import make
from simdeck.config import Overrides, Source
from simdeck.core.info_keys import COST
from simdeck.core.step import is_multi_agent
from simdeck.errors import ConfigError


def make_safety_gym(config: Source, overrides: Overrides = None) -> "SafetyGymEnv":
    """A single-agent config's env with the six-value step that libraries for safe RL expect.

    >>> with make_safety_gym("metadrive_fast") as env:
    ...     observation, info = env.reset(seed=0)
    ...     observation, reward, cost, terminated, truncated, info = env.step([0.0, 1.0])
    >>> cost
    0.0
    """
    env = make(config, overrides)
    if is_multi_agent(env):
        env.close()
        raise ConfigError("make_safety_gym is for single-agent envs; here, read each agent's info['cost']")
    return SafetyGymEnv(env)


class SafetyGymEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A Gymnasium env whose `step` also returns `info["cost"]`, as its third value."""

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if COST not in info:
            raise ConfigError("this env gives no info['cost']; name a function of yours in env.cost")
        return observation, reward, float(info[COST]), terminated, truncated, info
