"""The scripted policy of `smac`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from simdeck.envs.sc2.smac.actions import DIRECTIONS, FIRST_MOVE, FIRST_TARGET, NO_OP, STOP, Bearings
from simdeck.envs.sc2.smac.units import Array, Units
from simdeck.kernels import inner, kernel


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


def scripted_actions(units: Units, bearings: Bearings, masks: Array) -> Array:
    """For each agent, the best of the actions that its mask allows. A medivac heals its weakest ally."""
    actions = np.where(units.alive[: units.agent_count], STOP, NO_OP)
    strength = units.health + units.shield
    if units.has_healer:
        strength[: units.agent_count] = (units.health / units.health_max)[: units.agent_count]
    _choose(actions, masks, units.alive, units.is_healer, strength, *bearings)
    return actions


@kernel
def _choose(
    actions: Array,
    masks: Array,
    alive: Array,
    is_healer: Array,
    strength: Array,
    offsets: Array,
    distances: Array,
) -> None:
    count = len(actions)
    for agent in range(count):
        nearest = _nearest_enemy(distances[agent], alive, count)
        progress, weakest = -np.inf, np.inf
        for way in range(len(DIRECTIONS)):
            gain = (
                offsets[agent, nearest, 0] * DIRECTIONS[way, 0]
                + offsets[agent, nearest, 1] * DIRECTIONS[way, 1]
            )
            if masks[agent, FIRST_MOVE + way] and gain > progress:
                actions[agent], progress = FIRST_MOVE + way, gain
        for action in range(FIRST_TARGET, masks.shape[1]):
            target = action - FIRST_TARGET + (0 if is_healer[agent] else count)
            if masks[agent, action] and strength[target] < weakest:
                actions[agent], weakest = action, strength[target]


@inner
def _nearest_enemy(distances: Array, alive: Array, first_enemy: int) -> int:
    nearest, least = first_enemy, np.inf
    for unit in range(first_enemy, len(alive)):
        if alive[unit] and distances[unit] < least:
            nearest, least = unit, distances[unit]
    return nearest
