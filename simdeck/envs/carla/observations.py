"""What an agent sees and what it may do."""

from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.carla.actions import Actions, ContinuousActions, DiscreteActions, LightActions
from simdeck.envs.carla.measurements import COMMANDS
from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.actor_specs import Role
from simdeck.envs.carla.world.actors import Actor
from simdeck.envs.carla.world.sensors import CAMERAS

_MAX_SPEED_M_S = 150.0
_MAX_DISTANCE_M = 100_000.0
_COMMAND_NUMBERS = {command: np.int64(number) for number, command in enumerate(COMMANDS)}


def actions_for(role: Role, options: CarlaOptions) -> Actions:
    if role.type == "traffic_light":
        return LightActions()
    if options.discrete_actions:
        return DiscreteActions(options.max_throttle)
    return ContinuousActions(options.max_throttle, options.squash_actions)


def observation_space(role: Role) -> spaces.Space[Any]:
    parts: dict[str, spaces.Space[Any]] = {}
    if role.camera != "none":
        parts["image"] = spaces.Box(0, 255, (role.height, role.width, CAMERAS[role.camera][2]), np.uint8)
        if not role.send_measurements:
            return parts["image"]
    low, high = np.array([[-_MAX_SPEED_M_S, 0], [_MAX_SPEED_M_S, _MAX_DISTANCE_M]], np.float32)
    return spaces.Dict(
        parts | {"command": spaces.Discrete(len(COMMANDS)), "measurements": spaces.Box(low, high)}
    )


def observe(actor: Actor) -> Any:
    if actor.camera is not None and not actor.role.send_measurements:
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
