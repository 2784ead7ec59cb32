"""SMAC's actions: which ones each agent may take, and the game's command for each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from simdeck.envs.sc2.smac.units import Array, Ground, Units, look_up

NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6
DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
"""North, south, east and west."""
SHOOTING_RANGE = 6.0
"""From centre to centre, for every type of unit. One with a shorter weapon walks up to its target."""
_MOVE, _ATTACK, _STOP, _HEAL = 16, 23, 4, 386  # The game's abilities.


class Bearings(NamedTuple):
    """Where every unit is from every agent. The axes are the agent, the unit and, for offsets, x and y."""

    offsets: Array
    distances: Array

    @classmethod
    def of(cls, units: Units) -> "Bearings":
        offsets = units.position - units.position[: units.agent_count, None]
        return cls(offsets, np.hypot(offsets[..., 0], offsets[..., 1]))


def action_masks(units: Units, bearings: Bearings, ground: Ground, move_amount: float) -> Array:
    """For each agent, 1 for each action that it may take."""
    count = units.agent_count
    in_range = (bearings.distances <= SHOOTING_RANGE) & units.alive
    masks = np.ones((count, FIRST_TARGET + len(units.tags) - count), np.int8)
    halfway = units.position[:count, None] + DIRECTIONS * (move_amount / 2)
    masks[:, FIRST_MOVE:FIRST_TARGET] = look_up(ground.walkable, halfway, outside=False)
    masks[:, FIRST_TARGET:] = in_range[:, count:]
    if units.has_healer:  # Its targets are its allies, but for other healers.
        healers = np.flatnonzero(units.is_healer[:count])
        masks[healers, FIRST_TARGET:] = 0
        masks[healers, FIRST_TARGET : FIRST_TARGET + count] = (in_range & ~units.is_healer)[healers, :count]
    masks *= units.alive[:count, None]
    masks[:, NO_OP] = ~units.alive[:count]
    return masks


def commands(actions: Sequence[int], units: Units, move_amount: float) -> Iterator[dict[str, Any]]:
    """The fields of an `ActionRawUnitCommand` for each agent that acts."""
    for row, action in enumerate(actions):
        command: dict[str, Any] = {"unit_tags": [units.tags[row]], "queue_command": False}
        if action >= FIRST_TARGET:
            heals = units.is_healer[row]
            target = units.tags[action - FIRST_TARGET + (0 if heals else units.agent_count)]
            yield command | {"ability_id": _HEAL if heals else _ATTACK, "target_unit_tag": target}
        elif action >= FIRST_MOVE:
            x, y = (units.position[row] + DIRECTIONS[action - FIRST_MOVE] * move_amount).tolist()
            yield command | {"ability_id": _MOVE, "target_world_space_pos": {"x": x, "y": y}}
        elif action == STOP:
            yield command | {"ability_id": _STOP}
