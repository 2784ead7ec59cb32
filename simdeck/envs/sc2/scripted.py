"""The scripted policy, and the choice of the enemy that it shoots at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.envs.sc2.actions import SCRIPTED_DELAY, make_action
from simdeck.envs.sc2.discrete import Order
from simdeck.envs.sc2.features.schema import ENEMY, VISIBLE, Array

_CELLS_PER_HEALTH = 3.0
"""How much farther a target may be for having lost all its health, and again for all its shield."""


class FocusFire:
    """A policy that marches on the enemy's base, with the whole army shooting at one enemy at a time.

    It builds nothing. It reads only `info`, and also plays through the `sc2_discrete` wrapper.

    >>> policy = FocusFire(spaces.Discrete(1), spaces.Discrete(len(Order)))
    >>> Order(policy.act(None, {"focus_target": 12})).name
    'FOCUS'
    """

    def __init__(self, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> None:
        self._discrete = isinstance(action_space, spaces.Discrete)

    def reset(self, seed: int | None = None) -> None:
        """It keeps no state."""

    def act(self, observation: Any, info: Mapping[str, Any]) -> Any:
        target = int(info["focus_target"])
        if self._discrete:
            return int(Order.FOCUS if target >= 0 else Order.ADVANCE)
        common = {"delay": SCRIPTED_DELAY, "selected_units": info["army"]}
        if target >= 0:
            return make_action("Attack_unit", target_unit=target, **common)
        return make_action("Attack_pt", target_location=info["enemy_location"], **common)


def _positions(entities: Mapping[str, Array], rows: Array) -> Array:
    return np.asarray(entities["x"][rows] + 1j * entities["y"][rows])


def focus_target(entities: Mapping[str, Array], army: Array, is_soldier: Array) -> int:
    """The row of a near and wounded enemy soldier in sight, or -1."""
    in_sight = (entities["alliance"] == ENEMY) & (entities["display_type"] == VISIBLE)
    enemies = np.flatnonzero(in_sight & is_soldier)
    if not len(enemies) or not len(army):
        return -1
    distances = np.abs(_positions(entities, enemies) - _positions(entities, army).mean())
    strength = entities["health_ratio"][enemies] + entities["shield_ratio"][enemies]
    return int(enemies[np.argmin(distances + _CELLS_PER_HEALTH * strength)])
