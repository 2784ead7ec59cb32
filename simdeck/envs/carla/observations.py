"""An agent's observation and its space."""

from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.carla.actor_options import ActorSpec
from simdeck.envs.carla.measurements import COMMANDS
from simdeck.envs.carla.world.actors import Actor
from simdeck.envs.carla.world.sensors import CAMERAS

_MAX_SPEED_M_S = 150.0
_MAX_DISTANCE_M = 100_000.0
_COMMAND_NUMBERS = {command: np.int64(number) for number, command in enumerate(COMMANDS)}


def observation_space(spec: ActorSpec) -> spaces.Space[Any]:
    parts: dict[str, spaces.Space[Any]] = {}
    if spec.camera != "none":
        parts["image"] = spaces.Box(0, 255, (spec.height, spec.width, CAMERAS[spec.camera][2]), np.uint8)
        if not spec.send_measurements:
            return parts["image"]
    low, high = np.array([[-_MAX_SPEED_M_S, 0], [_MAX_SPEED_M_S, _MAX_DISTANCE_M]], np.float32)
    return spaces.Dict(
        parts | {"command": spaces.Discrete(len(COMMANDS)), "measurements": spaces.Box(low, high)}
    )


def observe(actor: Actor) -> Any:
    if actor.camera is not None and not actor.spec.send_measurements:
        return actor.camera.image
    now = actor.now
    speed_m_s = max(-_MAX_SPEED_M_S, min(_MAX_SPEED_M_S, now.forward_speed))
    observation: dict[str, Any] = {"command": _COMMAND_NUMBERS[now.next_command]}
    if actor.camera is not None:
        observation["image"] = actor.camera.image
    observation["measurements"] = np.array(
        [speed_m_s, min(now.distance_to_goal, _MAX_DISTANCE_M)], np.float32
    )
    return observation
