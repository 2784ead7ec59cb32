"""The scripted policy of `smac`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space

from simdeck.envs.sc2.smac.actions import DIRECTIONS, FIRST_MOVE, FIRST_TARGET, Bearings
from simdeck.envs.sc2.smac.units import Array, Units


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
    count, strength = units.agent_count, units.health + units.shield
    nearest = np.where(units.alive, bearings.distances, np.inf)[:, count:].argmin(axis=1) + count
    costs = np.full(masks.shape, 2e6)  # Any target costs less than any move, and that less than stopping.
    costs[:, FIRST_MOVE:FIRST_TARGET] = 1e6 - bearings.offsets[np.arange(count), nearest] @ DIRECTIONS.T
    costs[:, FIRST_TARGET:] = strength[count:]
    if units.has_healer:
        costs[units.is_healer[:count], FIRST_TARGET : FIRST_TARGET + count] = (
            units.health / units.health_max
        )[:count]
    return np.asarray(np.where(masks, costs, np.inf).argmin(axis=1))
