"""The SMAC maps that the stand-in has, and the units that a map's trigger creates.

The ground, the two starts and the bot's one order are those of SMAC's map files.
"""

import cmath
import random
from collections.abc import Sequence
from functools import cache

import numpy as np

from simdeck.standins.sc2.smac import combat
from simdeck.standins.sc2.smac.combat import Array
from simdeck.standins.sc2.solo import AGENT
from simdeck.standins.sc2.units import LOOPS_PER_SECOND, MARINE, STALKER, ZEALOT, Kind

SIZE, BORDER = 32, 2
BOT = 2
STARTS = {AGENT: 9 + 16j, BOT: 23 + 16j}
OWN_TYPE_IDS = {MARINE: 1970, STALKER: 1970, ZEALOT: 1971}
"""A map gives the agent types of its own, which never shoot unbidden. They are numbered after the game's."""
_FORMATION_RINGS = 6

Armies = tuple[Sequence[Kind], Sequence[Kind]]


def _marines(own: int, enemy: int) -> Armies:
    return (MARINE,) * own, (MARINE,) * enemy


def _protoss(stalkers: int, zealots: int) -> Armies:
    army = (STALKER,) * stalkers + (ZEALOT,) * zealots
    return army, army


ARMIES = {
    "3m": _marines(3, 3),
    "8m": _marines(8, 8),
    "25m": _marines(25, 25),
    "5m_vs_6m": _marines(5, 6),
    "8m_vs_9m": _marines(8, 9),
    "10m_vs_11m": _marines(10, 11),
    "27m_vs_30m": _marines(27, 30),
    "2s3z": _protoss(2, 3),
    "3s5z": _protoss(3, 5),
}


def spawn(map_name: str, rng: random.Random) -> tuple[Array, list[Kind]]:
    """A row of `combat.UNIT` for each new unit, and its type. As in the game, their order varies."""
    units, kinds = _lined_up(map_name)
    order = rng.sample(range(len(units)), len(units))
    return units[order], [kinds[row] for row in order]


@cache
def _lined_up(map_name: str) -> tuple[Array, list[Kind]]:
    sides = []
    for player, army in zip(STARTS, ARMIES[map_name], strict=True):
        side = np.concatenate([_blank(kind, player) for kind in army])
        side["position"] = STARTS[player] + np.array(_formation(army))
        side["number"] = np.arange(len(side))
        if player == BOT:  # It attack-moves to the agent's start, and keeps its formation.
            side["order"] = combat.ATTACK_MOVE
            side["goal"] = STARTS[AGENT] + side["position"] - side["position"].mean()
        sides.append(side)
    return np.concatenate(sides), [kind for army in ARMIES[map_name] for kind in army]


def _blank(kind: Kind, player: int) -> Array:
    weapon = kind.weapon
    assert weapon is not None
    values = {
        **{name: getattr(kind, name) for name in ("health", "shield", "armor", "armored", "radius", "sight")},
        **{name: getattr(weapon, name) for name in ("damage", "bonus_to_armored", "range", "attacks")},
        "shield_max": kind.shield,
        "cells_per_loop": kind.speed / LOOPS_PER_SECOND,
        "period_loops": weapon.cooldown_s * LOOPS_PER_SECOND,
        "owner": player,
        "target": combat.NOBODY,
        "aimed_at": combat.NOBODY,
    }
    row = np.zeros(1, combat.UNIT)
    for name, value in values.items():
        row[name] = value
    return row


def _formation(army: Sequence[Kind]) -> list[complex]:
    """Each unit takes the nearest free point of a grid: the middle, then south, east, north and so on."""
    steps = range(-_FORMATION_RINGS, _FORMATION_RINGS + 1)
    grid = [complex(x, y) for x in steps for y in steps]
    grid.sort(key=lambda point: (abs(point), cmath.phase(point * 1j) % cmath.tau))
    placed: list[tuple[complex, float]] = []
    for kind in army:
        room = combat.PACKING * kind.radius
        points = (point * 2 * room for point in grid)
        free = (at for at in points if all(abs(at - taken) > room + other - 1e-9 for taken, other in placed))
        placed.append((next(free), room))
    return [point for point, _ in placed]
