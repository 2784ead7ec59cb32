"""An agent's observation and its space."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from simdeck.core.batch import Mask
from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.measurements import COMMANDS
from simdeck.envs.carla.sensors.base import Sensor

if TYPE_CHECKING:
    from simdeck.envs.carla.world.actors import Actor
    from simdeck.envs.carla.world.episodes import Episodes

_MAX_SPEED_M_S = 150.0
_MAX_DISTANCE_M = 100_000.0
_COMMAND_NUMBERS = {command: np.int64(number) for number, command in enumerate(COMMANDS)}


def observation_space(spec: ActorSpec, sensors: Mapping[str, Sensor]) -> spaces.Space[Any]:
    parts: dict[str, spaces.Space[Any]] = {name: copy(sensor.space) for name, sensor in sensors.items()}
    if parts and not spec.send_measurements:
        return spaces.Dict(parts) if spec.sensors else parts["image"]
    low, high = np.array([[-_MAX_SPEED_M_S, 0], [_MAX_SPEED_M_S, _MAX_DISTANCE_M]], np.float32)
    return spaces.Dict(
        parts | {"command": spaces.Discrete(len(COMMANDS)), "measurements": spaces.Box(low, high)}
    )


def observe(actor: "Actor", info: Mapping[str, Any]) -> Any:
    """An agent's observation, from the values of its sensors and its measurements."""
    parts = {name: sensor.value for name, sensor in actor.sensors.items()}
    if parts and not actor.spec.send_measurements:
        return parts if actor.spec.sensors else parts["image"]
    speed_m_s = max(-_MAX_SPEED_M_S, min(_MAX_SPEED_M_S, info["forward_speed"]))
    measurements = np.array([speed_m_s, min(info["distance_to_goal"], _MAX_DISTANCE_M)], np.float32)
    return {"command": _COMMAND_NUMBERS[info["next_command"]], **parts, "measurements": measurements}


def fill_observations(
    episodes: "Episodes", row: int, sensors: Mapping[str, Any], active: Mask, observations: Any
) -> None:
    """As `observe`, for the agent in a row of each active world, into a mapping of arrays."""
    for name, sensor in sensors.items():
        sensor.fill(episodes, row, active, observations[name])
    if "command" in observations:
        trips = episodes.worlds.trips[:, row]
        speeds_m_s = trips["forward_speed"].clip(-_MAX_SPEED_M_S, _MAX_SPEED_M_S)
        measurements = np.column_stack([speeds_m_s, trips["distance_to_goal"].clip(max=_MAX_DISTANCE_M)])
        observations["command"][active] = trips["next_command"][active]
        observations["measurements"][active] = measurements[active]
