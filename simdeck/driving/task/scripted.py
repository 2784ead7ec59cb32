"""The driving task's scripted policy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.driving.autopilot import approach_speed, bend_speed
from simdeck.driving.state import WAYPOINT_SPACING_M, state_names
from simdeck.driving.task.options import WAYPOINTS
from simdeck.errors import ConfigError

_NAMES = state_names(WAYPOINTS, 0)
_CURVATURE_PER_STEER = 0.29
_CRUISE_M_S, _GAP_M = 8.0, 2.5


class StateDriver:
    """Steers for the next waypoint, slows for bends, and stops short of what is ahead. It needs no `info`."""

    reads_env_observation = True

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        if action_space not in (None, spaces.Box(-1, 1, (2,), np.float32)):
            raise ConfigError("the policy scripted cannot drive with a wrapper that changes the actions")

    def reset(self, seed: int | None = None) -> None:
        """It has no memory."""

    def act(self, observation: NDArray[np.float32], info: Mapping[str, Any]) -> NDArray[np.float32]:
        state = dict(zip(_NAMES, observation[: len(_NAMES)].tolist(), strict=True))
        points = [complex(state[f"waypoint{n}_x"], state[f"waypoint{n}_y"]) for n in range(WAYPOINTS)]
        aim = points[0] + (points[1] - points[0]) * min(state["speed"] / 20, 1) + WAYPOINT_SPACING_M / 3
        bend = max(2 * abs(point.imag) / abs(point) ** 2 for point in points[1:])
        room_m = state["room"] - _GAP_M
        wanted_m_s = min(_CRUISE_M_S, bend_speed(bend), approach_speed(room_m, 0.0))
        throttle = 0.5 * (wanted_m_s - state["speed"]) if room_m > 0 else -1.0
        steer = 2 * aim.imag / abs(aim) ** 2 / _CURVATURE_PER_STEER
        return np.array(np.clip([steer, throttle], -1, 1), np.float32)
