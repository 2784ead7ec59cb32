"""SMAC's observations and global state. `layout.py` names their entries."""

import math

import numpy as np

from simdeck.envs.sc2.combat.tables import NOBODY
from simdeck.envs.sc2.smac.actions import FIRST_MOVE, FIRST_TARGET, can_reach, squared_distance
from simdeck.envs.sc2.smac.layout import HEIGHT_POINTS, PATHING_POINTS, Layout
from simdeck.envs.sc2.smac.tables import Ground, Shown, Tables
from simdeck.kernels import Array, inlined, inner, kernel
from simdeck.splitmix import uniform

_AROUND = np.array([2j, -2j, 2, -2, 1 + 1j, -1 - 1j, 1 - 1j, -1 + 1j, 0])
"""Where the terrain is sampled, in moves from the unit's cell."""
_PLACE = 4  # A flag, the distance, and the offsets in x and y.


@inner
def spot_enemies(tables: Tables, layout: Layout, env: int) -> None:
    """SMACv2's rule: the first agent to see an enemy can see it, and each other with a chance, until it dies.

    The agents look in a random order. As in SMACv2, they also spot the place where an enemy died.
    """
    episode, shown, agents = tables.episodes[env], tables.shown[env], tables.agents[env]
    for turn in range(len(agents)):
        earlier = int(uniform(episode) * (turn + 1))
        agents[turn].looker = agents[earlier].looker
        agents[earlier].looker = turn
    for number in range(layout.enemy_count):
        enemy, spotted = shown[layout.agent_count + number], tables.spotted[env, number]
        if enemy.spotter != NOBODY and enemy.health > 0 and shown[enemy.spotter].health > 0:
            continue
        enemy.spotter = NOBODY
        for agent in agents:
            unit = shown[agent.looker]
            if unit.health > 0 and squared_distance(unit, enemy) < unit.sight**2:
                enemy.spotter = agent.looker
                break
        for row in range(len(agents)):
            is_told = enemy.spotter != NOBODY and uniform(episode) < layout.chance_of_sharing
            spotted[row] = row == enemy.spotter or is_told


@inlined
def fill_view(
    view: Array, mask: Array, tables: Tables, ground: Ground, layout: Layout, move: float, env: int, row: int
) -> None:
    """One agent's observation: the terrain, each enemy, each ally, and itself. It must be zeros before."""
    shown, count = tables.shown[env], layout.agent_count
    unit: Shown = shown[row]
    if layout.timestep:
        view[-1] = tables.episodes[env].steps / layout.episode_limit
    if unit.health <= 0:
        return
    for way in range(FIRST_TARGET - FIRST_MOVE):
        view[way] = mask[FIRST_MOVE + way]
    at = FIRST_TARGET - FIRST_MOVE
    if layout.pathing_grid:
        at = _put_terrain(view, at, ground.walkable, unit, move, PATHING_POINTS)
    if layout.terrain_height:
        at = _put_terrain(view, at, ground.height, unit, move, HEIGHT_POINTS)

    first = _first_enemy_shown(tables.spotted[env], row) if layout.hides_earlier_enemies else 0
    width = _PLACE + layout.all_health * (1 + layout.enemy_shields) + layout.type_bits
    for number in range(first, layout.enemy_count):
        enemy, start = shown[count + number], at + number * width
        is_spotted = tables.spotted.shape[1] == 0 or tables.spotted[env, number, row]
        if is_spotted and _put_place(view, start, unit, enemy):
            view[start] = can_reach(shown, count, unit, number)
            start = _put_vitals(view, start + _PLACE, enemy, layout.all_health, layout.enemy_shields)
            _put_type(view, start, enemy, layout.type_bits)
    at += layout.enemy_count * width

    width = _PLACE + layout.all_health * (1 + layout.ally_shields) + layout.type_bits
    width += layout.last_action * layout.action_count
    for other in range(count):
        if other != row and _put_place(view, at, unit, shown[other]):
            view[at] = 1
            start = _put_vitals(view, at + _PLACE, shown[other], layout.all_health, layout.ally_shields)
            _put_type(view, start, shown[other], layout.type_bits * layout.ally_types)
            if layout.last_action and tables.agents[env, other].action >= 0:
                view[start + layout.type_bits + tables.agents[env, other].action] = 1
        at += width * (other != row)

    at = _put_vitals(view, at, unit, layout.own_health, layout.ally_shields)
    if layout.own_position:
        view[at], view[at + 1] = unit.x / ground.walkable.shape[0], unit.y / ground.walkable.shape[1]
    _put_type(view, at + 2 * layout.own_position, unit, layout.type_bits)


@inlined
def _first_enemy_shown(spotted: Array, row: int) -> int:
    """The number after the last enemy that this agent has not spotted."""
    number = len(spotted)
    while number and spotted[number - 1, row]:
        number -= 1
    return number


@inner
def _put_terrain(view: Array, at: int, grid: Array, unit: Shown, move_amount: float, count: int) -> int:
    for number in range(count):
        point = complex(int(unit.x), int(unit.y)) + _AROUND[number] * move_amount
        x, y = int(point.real), int(point.imag)
        view[at + number] = grid[x, y] if 0 <= x < grid.shape[0] and 0 <= y < grid.shape[1] else 1.0
    return at + count


@inlined
def _put_place(view: Array, at: int, unit: Shown, other: Shown) -> bool:
    """Returns whether the other is in sight, and writes nothing if not."""
    squared = squared_distance(unit, other)
    if other.health <= 0 or squared >= unit.sight**2:
        return False
    view[at + 1] = math.sqrt(squared) / unit.sight
    view[at + 2], view[at + 3] = (other.x - unit.x) / unit.sight, (other.y - unit.y) / unit.sight
    return True


@inlined
def _put_vitals(row: Array, at: int, unit: Shown, health: bool, shield: bool) -> int:
    """Write a unit's health and shield, as far as they are asked for. Returns the next place."""
    if health:
        row[at] = unit.health_share
        if shield:
            row[at + 1] = unit.shield_share
    return at + health * (1 + shield)


@inlined
def _put_type(row: Array, at: int, unit: Shown, bits: int) -> None:
    """Write a unit's type, one-hot in so many entries."""
    if bits:
        row[at + unit.bit] = 1


@kernel
def fill_states(states: Array, tables: Tables, ground: Ground, layout: Layout, envs: Array) -> None:
    """Each ally, each enemy, and then the last actions and the time. The rows must be zeros before."""
    for number, env in enumerate(envs):
        state, at = states[number], 0
        for row in range(tables.shown.shape[1]):
            unit: Shown = tables.shown[env, row]
            is_ally = row < layout.agent_count
            shields = layout.ally_shields if is_ally else layout.enemy_shields
            place = at + 1 + is_ally
            if unit.health > 0:
                state[at] = unit.health_share
                if is_ally:
                    state[at + 1] = unit.readiness / unit.cooldown_scale
                state[place] = (unit.x - ground.walkable.shape[0] / 2) / ground.playable_width
                state[place + 1] = (unit.y - ground.walkable.shape[1] / 2) / ground.playable_height
                if shields:
                    state[place + 2] = unit.shield_share
                _put_type(state, place + 2 + shields, unit, layout.type_bits)
            at = place + 2 + shields + layout.type_bits
        for row in range(layout.agent_count * layout.state_last_action):
            if tables.agents[env, row].action >= 0:
                state[at + row * layout.action_count + tables.agents[env, row].action] = 1
        if layout.state_timestep:
            state[-1] = tables.episodes[env].steps / layout.episode_limit
