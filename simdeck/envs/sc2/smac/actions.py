"""SMAC's actions: which ones each agent may take, and the game's command for each."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from simdeck.envs.sc2.smac.units import Array, Ground, Units
from simdeck.kernels import kernel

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
        shape = units.agent_count, len(units.tags)
        bearings = cls(np.empty((*shape, 2)), np.empty(shape))
        _take_bearings(units.position, *bearings)
        return bearings


@kernel
def _take_bearings(position: Array, offsets: Array, distances: Array) -> None:
    for agent, unit in np.ndindex(distances.shape):
        x, y = position[unit, 0] - position[agent, 0], position[unit, 1] - position[agent, 1]
        offsets[agent, unit, 0], offsets[agent, unit, 1], distances[agent, unit] = x, y, math.hypot(x, y)


def action_masks(units: Units, bearings: Bearings, ground: Ground, move_amount: float) -> Array:
    """For each agent, 1 for each action that it may take."""
    masks = np.zeros((units.agent_count, FIRST_TARGET + len(units.tags) - units.agent_count), np.int8)
    _allow_moves(masks, units.alive, units.position, ground.walkable, move_amount / 2)
    _allow_targets(masks, units.alive, units.is_healer, bearings.distances)
    return masks


@kernel
def _allow_moves(masks: Array, alive: Array, position: Array, walkable: Array, halfway: float) -> None:
    for agent in range(len(masks)):
        masks[agent, STOP if alive[agent] else NO_OP] = 1
        for way in range(len(DIRECTIONS)):
            x = int(position[agent, 0] + DIRECTIONS[way, 0] * halfway)
            y = int(position[agent, 1] + DIRECTIONS[way, 1] * halfway)
            if alive[agent] and 0 <= x < walkable.shape[0] and 0 <= y < walkable.shape[1]:
                masks[agent, FIRST_MOVE + way] = walkable[x, y]


@kernel
def _allow_targets(masks: Array, alive: Array, is_healer: Array, distances: Array) -> None:
    """A healer's targets are its allies, but for other healers. Any other unit's are the enemies."""
    count = len(masks)
    for agent in range(count):
        heals = is_healer[agent]
        first, end = (0, count) if heals else (count, len(alive))
        for unit in range(first, min(end, first + masks.shape[1] - FIRST_TARGET)):
            in_range = alive[agent] and alive[unit] and distances[agent, unit] <= SHOOTING_RANGE
            masks[agent, FIRST_TARGET + unit - first] = in_range and not (heals and is_healer[unit])


def add_commands(request: Any, actions: Sequence[int], units: Units, move_amount: float) -> None:
    """Put the command of each agent that acts into a `RequestAction`."""
    heals, position = units.is_healer.tolist(), units.position.tolist()
    moves = (DIRECTIONS * move_amount).tolist()
    for row, action in enumerate(actions):
        if action == NO_OP:
            continue
        command = request.actions.add().action_raw.unit_command
        command.unit_tags.append(units.tags[row])
        command.queue_command = False
        if action >= FIRST_TARGET:
            command.ability_id = _HEAL if heals[row] else _ATTACK
            first_target = 0 if heals[row] else units.agent_count
            command.target_unit_tag = units.tags[first_target + action - FIRST_TARGET]
        elif action >= FIRST_MOVE:
            command.ability_id = _MOVE
            goal, move = command.target_world_space_pos, moves[action - FIRST_MOVE]
            goal.x, goal.y = position[row][0] + move[0], position[row][1] + move[1]
        else:
            command.ability_id = _STOP
