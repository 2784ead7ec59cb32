"""The policies `scripted` and `replay`, whose controls the env works out and gives in `info`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.errors import ConfigError


class PathDriver:
    """Follows the logged path at a speed of its own, and brakes for bends, lights and what is in its way."""

    throttle_key = "autopilot_throttle"

    def __init__(self, observation_space: Any, action_space: spaces.Space[Any]) -> None:
        if action_space != spaces.Box(-1, 1, (2,), np.float32):
            raise ConfigError("the policies scripted and replay need the env's own continuous actions")

    def reset(self, seed: int | None = None) -> None:
        """It has no memory and draws nothing."""

    def act(self, observation: Any, info: Mapping[str, Any]) -> NDArray[np.float32]:
        return np.array([info["autopilot_steering"], info[self.throttle_key]], np.float32)


class LogFollower(PathDriver):
    """Follows the logged path by the log's own clock, whatever is in its way."""

    throttle_key = "replay_throttle"
