"""What a map's trigger does: it creates the armies, and gives the bot its order."""

from typing import NamedTuple

import numpy as np

from simdeck.envs.sc2.combat import ground
from simdeck.envs.sc2.combat.battle import begin, create_unit
from simdeck.envs.sc2.combat.kinds import KINDS
from simdeck.envs.sc2.combat.tables import ATTACK_MOVE, Fields, Figures, Unit, squared
from simdeck.envs.sc2.combat.walking import PACKING
from simdeck.envs.sc2.smac.battles import maps
from simdeck.kernels import Array, inner, kernel
from simdeck.splitmix import uniform

_RINGS = range(-12, 13)
_SPIRAL = np.array(
    sorted(
        (complex(x, y) for x in _RINGS for y in _RINGS),
        key=lambda point: (abs(point), point.imag, -point.real),
    )
)
"""The points of a grid, nearest first: the middle, then south, east, west, north and so on."""
_MARGIN = maps.BORDER + 0.5
_HEIGHTS = {maps.BLOCKED: 127, maps.LOW: 191, maps.RAMP: 199, maps.CLIFF: 199, maps.HIGH: 207}


class Trigger(NamedTuple):
    """Who is whose, and what the bot is told."""

    agent_count: int
    hunts: bool = True
    attack_moves: bool = False
    first_goal: complex = 0j
    last_goal: complex = 0j
    shuffles: bool = False

    @classmethod
    def of(cls, battle: maps.Battle) -> "Trigger":
        first, last = (complex(*goal) for goal in battle.goals)
        count = sum(squad.count for squad in battle.allies)
        return cls(
            count, battle.bot == "hunt", battle.bot == "attack_move", first, last, battle.shuffle_enemies
        )


def grids_of(rows: list[str]) -> tuple[Array, Array]:
    """The flags of a ground's cells and the bytes of their heights, by x and then y."""
    playable = np.s_[maps.BORDER : -maps.BORDER]
    signs = np.array([list(row) for row in rows]).T
    flags = ground.SKY | np.select(
        [signs == maps.CLIFF, signs != maps.BLOCKED], [ground.CLIFF, ground.GROUND]
    )
    heights = np.vectorize(_HEIGHTS.get)(signs).astype(np.uint8)
    return np.ascontiguousarray(np.pad(flags[playable, playable], maps.BORDER), np.uint8), heights


def blank_fields(count: int, unit_count: int, rows: list[str]) -> Fields:
    return Fields.blank(count, unit_count, KINDS.values(), ground.Terrain.of(grids_of(rows)[0]))


@kernel
def deploy(fields: Fields, number: int, lineup: Array, trigger: Trigger, seed: int, resets: int) -> None:
    """Start the battle that a game of that seed has after so many resets. It is first shown one loop later.

    The agents' rows are in SMAC's order: by type, x and y. The bot's are in that of the lineup, or shuffled.
    """
    count, units = trigger.agent_count, fields.units[number]
    begin(fields, number, seed + (resets << 32), count, trigger.hunts)
    for row in range(len(lineup)):
        position = _free_place(fields, units[:row], fields.figures[lineup[row].kind], lineup[row].point)
        create_unit(fields, number, row, lineup[row].kind, int(row >= count), position)
        units[row].acquires = row >= count  # A map gives the agents types that never shoot unbidden.
        units[row].facing = -1.0 if row >= count else 1.0
    for row in range(1, count):
        while row and _sort_key(units[row]) < _sort_key(units[row - 1]):
            _swap(fields, number, row, row - 1)
            row -= 1
    if trigger.shuffles:  # Each is listed before or after all later ones, which gives the recorded orders.
        for first in range(len(units) - 2, count - 1, -1):
            if uniform(fields.clocks[number]) < 0.5:
                for row in range(first, len(units) - 1):
                    _swap(fields, number, row, row + 1)
    if trigger.attack_moves:
        goal = trigger.first_goal + (trigger.last_goal - trigger.first_goal) * uniform(fields.clocks[number])
        _attack_move(fields, units[count:], goal)


@inner
def _free_place(fields: Fields, placed: Array, figures: Figures, wanted: complex) -> complex:
    """The nearest point of a grid at which a unit fits. If there is none, the units push each other apart."""
    cells = fields.terrain.cells
    x = min(max(wanted.real, _MARGIN), cells.shape[0] - _MARGIN)
    middle = complex(x, min(max(wanted.imag, _MARGIN), cells.shape[1] - _MARGIN))
    pitch = 2 * PACKING * figures.radius
    for unit in placed:
        if unit.position == middle and unit.aloft == figures.aloft:  # Others gather closely around it.
            pitch = PACKING * (figures.radius + unit.radius)
    for offset in _SPIRAL:
        point = middle + offset * pitch
        is_free = ground.can_enter(cells, figures.passes, point)
        for row in range(len(placed) - 1, -1, -1):
            room = PACKING * (figures.radius + placed[row].radius)
            if placed[row].aloft == figures.aloft and squared(placed[row].position - point) < room**2 - 1e-9:
                is_free = False
                break
        if is_free and ground.clear_of_walls(cells, figures.passes, point) == point:
            return point  # type: ignore[no-any-return]
    return middle


@inner
def _sort_key(unit: Unit) -> tuple[int, np.float32, np.float32]:
    return unit.kind, np.float32(unit.position.real), np.float32(unit.position.imag)


@inner
def _swap(fields: Fields, number: int, row: int, other: int) -> None:
    units, spare = fields.units[number], fields.spare
    spare[0] = units[row]
    units[row] = units[other]
    units[other] = spare[0]
    units[row].place, units[other].place = row, other


@inner
def _attack_move(fields: Fields, units: Array, goal: complex) -> None:
    """The group keeps its formation where there is room for that."""
    middle = 0j
    for unit in units:
        middle += unit.position / len(units)
    for unit in units:
        own_goal = goal + unit.position - middle
        fits = ground.can_enter(fields.terrain.cells, fields.figures[unit.kind].passes, own_goal)
        unit.order, unit.goal = ATTACK_MOVE, own_goal if fits else goal
