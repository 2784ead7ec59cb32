"""The scripted policy of `smac`."""

import math
from collections.abc import Mapping
from typing import Any

from gymnasium import Space

from simdeck.envs.sc2.smac.actions import (
    DIRECTIONS,
    FIRST_MOVE,
    FIRST_TARGET,
    NO_OP,
    STOP,
    can_reach,
    squared_distance,
)
from simdeck.envs.sc2.smac.tables import Shown
from simdeck.kernels import Array, Number, Table, inlined


class FocusWeakest:
    """A policy that attacks the weakest enemy in range, or else walks towards the nearest.

    It plays `info["scripted_action"]`, which the env works out from all units, also those out of sight.
    """

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        pass

    def reset(self, seed: int | None = None) -> None:
        """It keeps no state."""

    def act(self, observation: Any, info: Mapping[str, Any]) -> int:
        return int(info["scripted_action"])


@inlined
def scripted_action(mask: Array, shown: Table[Shown], agent_count: int, unit: Shown) -> int:
    """The best of the actions that an agent's mask allows. A medivac heals its weakest ally."""
    if unit.health <= 0:
        return NO_OP
    action = STOP
    weakest: Number = math.inf
    for slot in range(len(mask) - FIRST_TARGET):
        if mask[FIRST_TARGET + slot] and can_reach(shown, agent_count, unit, slot):
            strength = shown[slot].health_share if unit.heals else shown[agent_count + slot].strength
            if strength < weakest:
                action, weakest = FIRST_TARGET + slot, strength
    if action != STOP:
        return action
    offset, least = 0j, math.inf
    for row in range(agent_count, len(shown)):
        if shown[row].health > 0 and squared_distance(unit, shown[row]) < least:
            offset = complex(shown[row].x - unit.x, shown[row].y - unit.y)
            least = squared_distance(unit, shown[row])
    progress = -math.inf
    for way in range(len(DIRECTIONS)):
        gain = offset.real * DIRECTIONS[way].real + offset.imag * DIRECTIONS[way].imag
        if mask[FIRST_MOVE + way] and gain > progress:
            action, progress = FIRST_MOVE + way, gain
    return action
