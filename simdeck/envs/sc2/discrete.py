"""Discrete actions and a vector observation for `sc2` and `sc2_multi`."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from simdeck.core.step import Outcome
from simdeck.envs.sc2.actions import END_OF_SELECTION, LOOPS_PER_SECOND, Action, make_action
from simdeck.envs.sc2.features.schema import ENEMY, VISIBLE, Array
from simdeck.envs.sc2.options import DiscreteOptions
from simdeck.errors import ConfigError
from simdeck.wrappers.base import PerAgent, Transform

_MANY_UNITS = 16
_FAR_CELLS = 16
_LENGTH = 12


class Order(IntEnum):
    """The actions of `sc2_discrete`."""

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


class DiscreteArmy(PerAgent[DiscreteOptions]):
    """Gives each agent six orders for its army, and twelve numbers from 0 to 1 that describe the fight.

    Every action has the same delay, so in `sc2_multi` both agents are due at every step.

    >>> from simdeck.envs.sc2 import SC2Env
    >>> env = DiscreteArmy(SC2Env(engine="standin"), delay=8)
    >>> env.observation_space.shape, int(env.action_space.n)
    ((12,), 6)
    """

    options_type = DiscreteOptions

    def __init__(
        self, env: Any, options: DiscreteOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        super().__init__(env, **DiscreteOptions.parse(options, **keywords).model_dump())
        self.metadata = {**env.metadata, "render_fps": LOOPS_PER_SECOND / self.options.delay}

    @classmethod
    def registry_name(cls) -> str:
        return "sc2_discrete"

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        parts = observation_space.spaces if isinstance(observation_space, spaces.Dict) else {}
        if not {"entity_info", "spatial_info"} <= parts.keys():
            raise ConfigError("it wraps the env sc2 or sc2_multi, before any change of its observation")
        grid: Any = parts["spatial_info"]
        return _ArmyOrders(grid["height_map"].shape[1], self.options.delay)


class _ArmyOrders(Transform):
    """One agent's orders, which are made ready from its latest observation."""

    def __init__(self, grid_width: int, delay: int) -> None:
        super().__init__(spaces.Box(0, 1, (_LENGTH,), np.float32), spaces.Discrete(len(Order)))
        self._width = grid_width
        self._delay = delay
        self._orders: dict[int, tuple[str, dict[str, Any]]] = {}

    def check(self, action: Any) -> None:
        if not self.action_space.contains(action):
            raise ValueError(f"the action should be an integer from 0 to {len(Order) - 1}, not {action!r}")

    def action(self, action: Any) -> Action:
        name, arguments = self._orders.get(int(action), ("no_op", {}))
        return make_action(name, delay=self._delay, **arguments)

    def start(self, outcome: Outcome) -> None:
        self.step(outcome)

    def step(self, outcome: Outcome) -> None:
        outcome.observation = self._read(outcome.observation, outcome.info)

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
    enemies = np.flatnonzero((entities["alliance"] == ENEMY) & (entities["display_type"] == VISIBLE))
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
