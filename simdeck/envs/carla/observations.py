"""An agent's observation and its space."""

from collections.abc import Mapping
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.measurements import COMMANDS
from simdeck.envs.carla.sensors.base import Sensor

if TYPE_CHECKING:
    from simdeck.envs.carla.world.actors import Actor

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


def observe(actor: "Actor") -> Any:
    parts = {name: sensor.value for name, sensor in actor.sensors.items()}
    if parts and not actor.spec.send_measurements:
        return parts if actor.spec.sensors else parts["image"]
    now = actor.now
    speed_m_s = max(-_MAX_SPEED_M_S, min(_MAX_SPEED_M_S, now.forward_speed))
    measurements = np.array([speed_m_s, min(now.distance_to_goal, _MAX_DISTANCE_M)], np.float32)
    return {"command": _COMMAND_NUMBERS[now.next_command], **parts, "measurements": measurements}
