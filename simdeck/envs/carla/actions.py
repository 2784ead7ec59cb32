"""Action spaces, and what an action means."""

import math
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

Control = tuple[float, float]
"""Throttle (negative to brake) and steer (positive to the right), each from -1 to 1."""

COAST, LEFT, RIGHT, FORWARD, BRAKE, FORWARD_LEFT, FORWARD_RIGHT, BRAKE_LEFT, BRAKE_RIGHT = range(9)
DISCRETE_CONTROLS: tuple[Control, ...] = (
    (0.0, 0.0),
    (0.0, -0.5),
    (0.0, 0.5),
    (1.0, 0.0),
    (-0.5, 0.0),
    (0.5, -0.05),
    (0.5, 0.05),
    (-0.5, -0.5),
    (-0.5, 0.5),
)
FULL_BRAKE: Control = (-1.0, 0.0)
LIGHT_STATES = ("red", "yellow", "green")
MAX_LOGIT = 10.0


class DiscreteActions:
    def __init__(self, max_throttle: float) -> None:
        self.space = spaces.Discrete(len(DISCRETE_CONTROLS))
        self._controls = [(min(throttle, max_throttle), steer) for throttle, steer in DISCRETE_CONTROLS]

    def decode(self, action: Any) -> Control:
        return self._controls[_index(action, len(self._controls))]


class ContinuousActions:
    def __init__(self, max_throttle: float, squash: bool) -> None:
        self._bound = MAX_LOGIT if squash else 1.0
        self.space = spaces.Box(-self._bound, self._bound, (2,), np.float32)
        self._max_throttle, self._squash = max_throttle, squash

    def decode(self, action: Any) -> Control:
        pair = np.asarray(action)
        if pair.shape != (2,) or pair.dtype.kind not in "fiu":
            raise ValueError("it should be two numbers")
        throttle, steer = map(float, pair.tolist())
        if not (abs(throttle) <= self._bound and abs(steer) <= self._bound):
            raise ValueError(f"both numbers should be from {-self._bound:g} to {self._bound:g}")
        if self._squash:
            return math.tanh(throttle / 2), math.tanh(steer / 2)  # Equal to 2 * (sigmoid - 0.5).
        return min(throttle, self._max_throttle), steer


class LightActions:
    def __init__(self) -> None:
        self.space = spaces.Discrete(len(LIGHT_STATES))

    def decode(self, action: Any) -> str:
        return LIGHT_STATES[_index(action, len(LIGHT_STATES))]


Actions = DiscreteActions | ContinuousActions | LightActions


def _index(action: Any, count: int) -> int:
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < count:
        raise ValueError(f"it should be a whole number from 0 to {count - 1}")
    return index
