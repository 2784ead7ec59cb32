"""The scripted driver."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.carla import actions
from simdeck.errors import ConfigError

# Where the wanted turn or stop is nearer to the discrete action than to doing nothing.
_SHARP_STEER = 0.275
_SLIGHT_STEER = 0.025
_THROTTLE = 0.1
_BRAKE = -0.15
_ROLLING_M_S = 1.0


class ScriptedDriver:
    """A policy that copies the route follower, as nearly as the action space allows. A light stays green.

    Args:
        env_options: The env's options. Without them, actions are not squashed.

    >>> driver = ScriptedDriver(None, spaces.Discrete(9))
    >>> driver.act(None, {"autopilot_throttle": 0.6, "autopilot_steer": 0.0, "forward_speed": 0.0})
    3
    """

    def __init__(
        self,
        observation_space: Any,
        action_space: spaces.Space[Any],
        env_options: Mapping[str, Any] | None = None,
    ) -> None:
        self._squashed = env_options is not None and env_options["squash_actions"]
        own = actions.DiscreteActions(1), actions.ContinuousActions(1, self._squashed), actions.LightActions()
        if not any(action_space == each.space for each in own):
            raise ConfigError(f"the policy scripted takes the env's own actions, and is given {action_space}")
        self._space = action_space
        self._steer_shortfall = 0.0

    def reset(self, seed: int | None = None) -> None:
        self._steer_shortfall = 0.0

    def act(self, observation: Any, info: Mapping[str, Any]) -> Any:
        throttle, steer = info["autopilot_throttle"], info["autopilot_steer"]
        if isinstance(self._space, spaces.Box):
            control = np.array([throttle, steer], np.float32)
            return 2 * np.arctanh(0.999 * control) if self._squashed else control
        if self._space == spaces.Discrete(len(actions.LIGHT_STATES)):
            return actions.LIGHT_STATES.index("green")
        # No discrete action steers as much as a bend needs, so the shortfall is carried to the next step.
        steer += self._steer_shortfall
        action = _nearest_discrete(throttle, steer, info["forward_speed"])
        shortfall = steer - actions.DISCRETE_CONTROLS[action][1]
        self._steer_shortfall = max(-_SHARP_STEER, min(_SHARP_STEER, shortfall))
        return action


def _nearest_discrete(throttle: float, steer: float, speed_m_s: float) -> int:
    right, sharp = steer > 0, abs(steer) > _SHARP_STEER
    if throttle < _BRAKE and sharp:
        return actions.BRAKE_RIGHT if right else actions.BRAKE_LEFT
    if throttle < _BRAKE:
        return actions.BRAKE
    # The sharp turns have no throttle, so a car must be rolling first.
    if sharp and (speed_m_s > _ROLLING_M_S or throttle <= _THROTTLE):
        return actions.RIGHT if right else actions.LEFT
    if throttle <= _THROTTLE:
        return actions.COAST
    if abs(steer) > _SLIGHT_STEER:
        return actions.FORWARD_RIGHT if right else actions.FORWARD_LEFT
    return actions.FORWARD
