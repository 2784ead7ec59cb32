"""SMAC's actions: which ones each agent may take, and the command that each becomes."""

import math
from typing import NamedTuple

import numpy as np

from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.combat.tables import ATTACK_UNIT, IDLE, MOVE, NOBODY
from simdeck.envs.sc2.smac.options import TeamOptions
from simdeck.envs.sc2.smac.tables import NO_COMMAND, Agent, Shown, Tables
from simdeck.kernels import Array, Table, inlined, inner, kernel

NO_OP, STOP, FIRST_MOVE, FIRST_TARGET = 0, 1, 2, 6
NORTH, SOUTH, EAST, WEST = range(4)
DIRECTIONS = np.array([1j, -1j, 1, -1])
_MARAUDER = list(KINDS).index("marauder")


class Controls(NamedTuple):
    """The options that say what actions do."""

    agent_count: int
    action_count: int
    move_amount: float
    masks_by_range: bool
    heuristic_ai: bool
    heuristic_rest: bool

    @classmethod
    def of(cls, options: TeamOptions) -> "Controls":
        counts = options.roster.n_agents, FIRST_TARGET + options.roster.target_count
        by_range = getattr(options, "action_mask", True)
        return cls(
            *counts, float(options.move_amount), by_range, options.heuristic_ai, options.heuristic_rest
        )


@inlined
def squared_distance(unit: Shown, other: Shown) -> float:
    return (other.x - unit.x) ** 2 + (other.y - unit.y) ** 2


@inlined
def target_of(shown: Table[Shown], agent_count: int, unit: Shown, slot: int) -> int:
    """The row that an agent's n-th target action means, if it can be a target, or else `NOBODY`.

    A medivac's targets are its allies, but for other medivacs. Any other unit's are the enemies.
    """
    if unit.heals:
        return slot if slot < agent_count and shown[slot].health > 0 and not shown[slot].heals else NOBODY
    row = agent_count + slot
    return row if row < len(shown) and shown[row].health > 0 else NOBODY


@inlined
def can_reach(shown: Table[Shown], agent_count: int, unit: Shown, slot: int) -> bool:
    """Whether an agent's n-th target exists and is in its range."""
    row = target_of(shown, agent_count, unit, slot)
    return row != NOBODY and squared_distance(unit, shown[row]) <= unit.reach**2


@inlined
def can_move(walkable: Array, unit: Shown, way: int, move_amount: float) -> bool:
    """Whether the ground is walkable half a move away in that direction."""
    x = int(unit.x + DIRECTIONS[way].real * move_amount * 0.5)
    y = int(unit.y + DIRECTIONS[way].imag * move_amount * 0.5)
    return 0 <= x < walkable.shape[0] and 0 <= y < walkable.shape[1] and walkable[x, y]


@inlined
def _can_choose(shown: Table[Shown], controls: Controls, unit: Shown, slot: int) -> bool:
    """Whether the mask allows an agent's n-th target."""
    if controls.masks_by_range:
        return can_reach(shown, controls.agent_count, unit, slot)
    return target_of(shown, controls.agent_count, unit, slot) != NOBODY


@inlined
def fill_mask(mask: Array, shown: Table[Shown], walkable: Array, controls: Controls, unit: Shown) -> None:
    """Write which actions an agent may take. A dead one has only the no-op."""
    alive = unit.health > 0
    mask[NO_OP], mask[STOP] = not alive, alive
    for way in range(len(DIRECTIONS)):
        mask[FIRST_MOVE + way] = alive and can_move(walkable, unit, way, controls.move_amount)
    for slot in range(controls.action_count - FIRST_TARGET):
        mask[FIRST_TARGET + slot] = alive and _can_choose(shown, controls, unit, slot)


@inlined
def _is_allowed(shown: Table[Shown], walkable: Array, controls: Controls, unit: Shown, action: int) -> bool:
    """One entry of what `fill_mask` writes."""
    if unit.health <= 0 or action == NO_OP:
        return unit.health <= 0 and action == NO_OP
    if action >= FIRST_TARGET:
        return _can_choose(shown, controls, unit, action - FIRST_TARGET)
    return action == STOP or can_move(walkable, unit, action - FIRST_MOVE, controls.move_amount)


@kernel
def take_actions(tables: Tables, walkable: Array, controls: Controls, actions: Array, active: Array) -> int:
    """Turn the active envs' actions into commands. Returns the first row outside the space, or else -1.

    An action that the mask forbids becomes stop or, for a dead unit, the no-op.
    """
    count = controls.agent_count
    for env in range(len(active)):
        for row in range(env * count, (env + active[env]) * count):
            if not 0 <= actions[row] < controls.action_count:
                return row
    for env in range(len(active)):
        if not active[env]:
            continue
        tables.episodes[env].running = False  # It stays so if the game fails, or the step is interrupted.
        shown = tables.shown[env]
        for row in range(count):
            agent, unit, action = tables.agents[env, row], shown[row], actions[env * count + row]
            agent.action_allowed = _is_allowed(shown, walkable, controls, unit, action)
            if agent.action_allowed or controls.heuristic_ai:
                agent.action = action
            else:
                agent.action = STOP if unit.health > 0 else NO_OP
            if controls.heuristic_ai:
                _command_by_heuristic(shown, controls, unit, agent)
            else:
                _command(shown, controls, unit, agent, agent.action)
    return -1


@inlined
def _command(shown: Table[Shown], controls: Controls, unit: Shown, agent: Agent, action: int) -> None:
    """Turn an action into the agent's order. An attack out of range gives none."""
    agent.order, agent.target = NO_COMMAND, NOBODY
    if action >= FIRST_TARGET:
        if can_reach(shown, controls.agent_count, unit, action - FIRST_TARGET):
            agent.order = ATTACK_UNIT
            agent.target = target_of(shown, controls.agent_count, unit, action - FIRST_TARGET)
    elif action >= FIRST_MOVE:
        agent.order = MOVE
        agent.goal = complex(unit.x, unit.y) + DIRECTIONS[action - FIRST_MOVE] * controls.move_amount
    elif action == STOP:
        agent.order = IDLE


@inner
def _command_by_heuristic(shown: Table[Shown], controls: Controls, unit: Shown, agent: Agent) -> None:
    """Go for the nearest enemy until it is dead. A medivac goes for the nearest ally that is hurt."""
    count = controls.agent_count
    if agent.quarry == NOBODY or not _is_quarry(unit, shown[agent.quarry]):
        agent.quarry, least = NOBODY, math.inf
        for row in range(0 if unit.heals else count, count if unit.heals else len(shown)):
            if _is_quarry(unit, shown[row]) and squared_distance(unit, shown[row]) < least:
                agent.quarry, least = row, squared_distance(unit, shown[row])
    agent.order, agent.target = NO_COMMAND, NOBODY
    if unit.health <= 0 or agent.quarry == NOBODY:
        return
    slot = agent.quarry if unit.heals else agent.quarry - count
    if controls.heuristic_rest and not _can_choose(shown, controls, unit, slot):
        east, north = shown[agent.quarry].x - unit.x, shown[agent.quarry].y - unit.y
        sideways, upwards = EAST if east > 0 else WEST, NORTH if north > 0 else SOUTH
        way = sideways if abs(east) > abs(north) else upwards
        _command(shown, controls, unit, agent, FIRST_MOVE + way)
    else:
        agent.order, agent.target = ATTACK_UNIT, agent.quarry


@inner
def _is_quarry(unit: Shown, other: Shown) -> bool:
    if unit.heals:
        return 0 < other.health < other.health_max and not other.heals
    return other.health > 0 and not (unit.kind == _MARAUDER and other.heals)
