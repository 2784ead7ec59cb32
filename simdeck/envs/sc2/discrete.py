"""A small face on `sc2`, for libraries whose agents choose one of a few actions from a vector."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces

from simdeck.envs.sc2.actions import END_OF_SELECTION, Action, make_action
from simdeck.envs.sc2.features.schema import Array
from simdeck.envs.sc2.match.clock import LOOPS_PER_SECOND
from simdeck.envs.sc2.options import DiscreteOptions
from simdeck.errors import ConfigError

_ENEMY, _VISIBLE = 4, 1  # The protocol's `Alliance` and `DisplayType`.
_MANY_UNITS = 16
_FAR_CELLS = 16
_LENGTH = 12


class Order(IntEnum):
    CARRY_ON = 0
    ADVANCE = 1
    """Attack-move to the enemy's base."""
    FOCUS = 2
    """All attack `info["focus_target"]`."""
    RETREAT = 3
    """Move home without fighting."""
    STOP = 4
    RESCUE = 5
    """Move the most wounded unit home."""


class DiscreteArmy(gymnasium.Wrapper[Array, Any, dict[str, Any], Action]):
    """Six orders for the army, and twelve numbers from 0 to 1 that describe the fight.

    >>> from simdeck.envs.sc2 import SC2Env
    >>> env = DiscreteArmy(SC2Env(engine="standin"), delay=8)
    >>> env.observation_space.shape, int(env.action_space.n)
    ((12,), 6)
    """

    def __init__(
        self, env: Any, options: DiscreteOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self.options = DiscreteOptions.parse(options, **keywords)
        space = env.observation_space
        if not isinstance(space, spaces.Dict) or not {"entity_info", "spatial_info"} <= space.keys():
            raise ConfigError(
                "sc2_discrete wraps the env sc2, before any wrapper that changes its observation"
            )
        super().__init__(env)
        self.observation_space = spaces.Box(0, 1, (_LENGTH,), np.float32)
        self.action_space = spaces.Discrete(len(Order))
        self.metadata = {**env.metadata, "render_fps": LOOPS_PER_SECOND / self.options.delay}
        self._width: int = env.observation_space["spatial_info"]["height_map"].shape[1]
        self._orders: dict[int, tuple[str, dict[str, Any]]] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._read(observation, info), info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise ValueError(f"the action should be an integer from 0 to {len(Order) - 1}, not {action!r}")
        name, arguments = self._orders.get(int(action), ("no_op", {}))
        full = make_action(name, delay=self.options.delay, **arguments)
        observation, reward, terminated, truncated, info = self.env.step(full)
        return self._read(observation, info), reward, terminated, truncated, info

    def _read(self, observation: Any, info: Mapping[str, Any]) -> Array:
        entities, army = observation["entity_info"], info["army"][info["army"] < END_OF_SELECTION]
        health, home = entities["health_ratio"][army], info["home_location"]
        self._orders = {
            Order.ADVANCE: ("Attack_pt", {"selected_units": army, "target_location": info["enemy_location"]}),
            Order.RETREAT: ("Move_pt", {"selected_units": army, "target_location": home}),
            Order.STOP: ("Stop_quick", {"selected_units": army}),
            Order.RESCUE: (
                "Move_pt",
                {"selected_units": army[np.argsort(health)[:1]], "target_location": home},
            ),
        }
        if info["focus_target"] >= 0:
            self._orders[Order.FOCUS] = (
                "Attack_unit",
                {"selected_units": army, "target_unit": info["focus_target"]},
            )
        bases = [complex(cell % self._width, cell // self._width) for cell in (home, info["enemy_location"])]
        return describe(entities, army, *bases)


def describe(entities: Mapping[str, Array], army: Array, home: complex, enemy_base: complex) -> Array:
    """The wrapper's observation. It holds no direction, so it reads the same from either base."""
    if not len(army):
        return np.zeros(_LENGTH, np.float32)
    enemies = np.flatnonzero((entities["alliance"] == _ENEMY) & (entities["display_type"] == _VISIBLE))
    own, theirs = (entities["x"][rows] + 1j * entities["y"][rows] for rows in (army, enemies))
    own_health, their_health = (entities["health_ratio"][rows].tolist() for rows in (army, enemies))
    centre, journey = own.mean(), max(abs(enemy_base - home), 1.0)
    values = [
        len(army) / _MANY_UNITS,
        sum(own_health) / len(army),
        min(own_health),
        np.count_nonzero(entities["weapon_cooldown"][army]) / len(army),
        np.count_nonzero(entities["order_length"][army]) / len(army),
        np.abs(own - centre).max() / _FAR_CELLS,
        abs(centre - home) / journey,
        abs(centre - enemy_base) / journey,
        len(enemies) / _MANY_UNITS,
        sum(their_health) / max(len(enemies), 1),
        min(their_health, default=0.0),
        np.abs(own[:, None] - theirs).min(initial=_FAR_CELLS) / _FAR_CELLS,
    ]
    return np.clip(np.array(values, np.float32), 0, 1)
