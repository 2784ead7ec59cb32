"""Action spaces, and what an action means."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

if TYPE_CHECKING:
    from simdeck.envs.carla.actor_options import ActorSpec
    from simdeck.envs.carla.options import CarlaOptions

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
    """macad-gym's nine fixed pairs of throttle and steer."""

    def __init__(self, max_throttle: float) -> None:
        self.space = spaces.Discrete(len(DISCRETE_CONTROLS))
        self._controls = [(min(throttle, max_throttle), steer) for throttle, steer in DISCRETE_CONTROLS]

    def decode(self, action: Any) -> Control:
        return self._controls[_index(action, len(self._controls))]

    def decode_rows(self, actions: Any, active: Any) -> Any:
        """The controls of a batch. An active row's bad action raises `ValueError`."""
        _check_rows(self, actions, active & ((actions < 0) | (actions >= len(self._controls))))
        return np.take(self._controls, actions, axis=0, mode="clip")


class ContinuousActions:
    """Throttle and steer as two numbers, or as two logits."""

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
        if pair.dtype != np.float32:  # As in a batch, and on the way to a server.
            throttle, steer = pair.astype(np.float32).tolist()
        if self._squash:
            return math.tanh(throttle / 2), math.tanh(steer / 2)  # Equal to 2 * (sigmoid - 0.5).
        return min(throttle, self._max_throttle), steer

    def decode_rows(self, actions: Any, active: Any) -> Any:
        """As for `DiscreteActions`."""
        if not np.abs(actions).max() <= self._bound:
            _check_rows(self, actions, active)
        controls = actions.astype(np.float64)
        return np.tanh(controls / 2) if self._squash else np.minimum(controls, (self._max_throttle, 1.0))


class LightActions:
    """The colour of a traffic light."""

    def __init__(self) -> None:
        self.space = spaces.Discrete(len(LIGHT_STATES))

    def decode(self, action: Any) -> str:
        return LIGHT_STATES[_index(action, len(LIGHT_STATES))]


Actions = DiscreteActions | ContinuousActions | LightActions


def actions_for(spec: "ActorSpec", options: "CarlaOptions") -> Actions:
    if spec.type == "traffic_light":
        return LightActions()
    if options.discrete_actions:
        return DiscreteActions(options.max_throttle)
    return ContinuousActions(options.max_throttle, options.squash_actions)


def decode_all(actions: Any, decoders: Mapping[str, Actions], agents: Sequence[str]) -> dict[str, Any]:
    """The control for each agent's action. Raises `ValueError`, which names the agent, for a bad one."""
    if not isinstance(actions, Mapping):
        raise ValueError(f"actions should be a mapping by agent, not {type(actions).__name__}")
    controls = {}
    for name, action in actions.items():
        if name not in agents:
            raise ValueError(f"{name!r} is not among the agents, which are now {', '.join(agents)}")
        try:
            controls[name] = decoders[name].decode(action)
        except ValueError as error:
            raise ValueError(f"{action!r} is not an action of {name}: {error}") from None
    return controls


def _check_rows(decoder: Actions, actions: Any, suspects: Any) -> None:
    for action in actions[suspects]:
        decode_all({"the agent": action}, {"the agent": decoder}, ["the agent"])


def _index(action: Any, count: int) -> int:
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < count:
        raise ValueError(f"it should be a whole number from 0 to {count - 1}")
    return index
