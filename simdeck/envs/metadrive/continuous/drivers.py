"""What the built-in drivers need of the env."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.metadrive.continuous.options import LidarOptions, VehicleOptions
from simdeck.errors import ConfigError

_CONTROLS = spaces.Box(-1, 1, (2,), np.float32)


def require_usual_interface(
    policy: str, action_space: spaces.Space[Any], env_options: Mapping[str, Any]
) -> LidarOptions:
    """The env's lidar. Raises `ConfigError` unless its state and actions are the default ones."""
    car = VehicleOptions.parse(env_options["vehicle_config"])
    if env_options["observation"] != "lidar":
        raise ConfigError(f"the policy {policy} reads MetaDrive's own observation; set env.observation=lidar")
    obstacles = {
        "env.discrete_action": env_options["discrete_action"],
        "a wrapper that changes the actions": action_space != _CONTROLS,
        "env.vehicle_config.side_detector": car.side_detector.rays,
        "env.vehicle_config.lane_line_detector": car.lane_line_detector.rays,
        "env.random_agent_model": env_options["random_agent_model"],
        "a lidar that has no rays": not car.lidar.rays,
    }
    for obstacle, is_there in obstacles.items():
        if is_there:
            raise ConfigError(
                f"the policy {policy} needs the default sensors and continuous actions of metadrive, "
                f"and cannot drive with {obstacle}"
            )
    return car.lidar
