"""The rules of a SMAC battle, one game loop at a time. Positions are complex numbers: x east, y north.

Timing and the bot's habits were fitted to recordings of the real game's marines.
"""

import cmath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.kernels import inner, kernel

Array = NDArray[Any]

IDLE, MOVE, ATTACK_UNIT, ATTACK_MOVE = range(4)
NOBODY = -1
UNIT = np.dtype(
    [
        ("position", "c16"),
        ("goal", "c16"),
        *((name, "f8") for name in ("health", "shield", "cooldown_loops")),
        # Its type's figures.
        *((name, "f8") for name in ("shield_max", "armor", "radius", "cells_per_loop", "sight")),
        *((name, "f8") for name in ("damage", "bonus_to_armored", "range", "period_loops")),
        *((name, "i8") for name in ("attacks", "armored", "owner", "order", "unhurt_loops")),
        ("number", "i8"),  # Its place in the order of creation.
        ("target", "i8"),  # A row, or NOBODY.
        ("aimed_at", "i8"),  # The target that it stood facing in the last loop.
        ("swerve", "i8"),  # 1 while it turns left to pass others, -1 while it turns right, or else 0.
    ]
)

WEST, EAST, SOUTH, NORTH = 2, 30, 7, 25
"""The edges of the open ground."""
PACKING = 0.918
"""Units stand this much closer than their radii allow."""
_EDGE_CLEARANCE = 0.3125
_LEAST_DELAY_LOOPS, _MOST_DELAY_LOOPS = -1.0, 2.0  # Added at random to each reload.
_LEAST_DAMAGE = 0.5
_SHIELD_DELAY_LOOPS, _SHIELD_PER_LOOP = 160, 0.125
_LEAST_SCAN_RANGE = 5.0
_SCAN_BEYOND_WEAPON = 0.25
_SWERVE_STEP = cmath.exp(1j * cmath.pi / 8)
_SWERVE_TRIES = 5
_SWERVE_SPEED = 0.8
_PUSH_SHARE = 0.8  # Of an overlap, how much the other unit is moved.
_ONCOMING_CELLS = 0.1
_SIDESTEP = cmath.exp(0.5j)


@kernel
def advance(units: Array, loops: int, random_state: Array) -> int:
    """Run that many loops, or until no unit is left. Returns how many it ran."""
    for loop in range(loops):
        first = int(_uniform(random_state) * len(units))  # So that neither side always shoots first.
        alive = 0
        for offset in range(len(units)):
            row = (first + offset) % len(units)
            if units[row].health > 0:
                _act(units, row, random_state)
                alive += 1
        if not alive:
            return loop
    return loops


@inner
def _uniform(random_state: Array) -> float:
    """From 0 up to 1, by Knuth's linear congruential generator."""
    random_state[0] = random_state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(random_state[0] >> np.uint64(11)) / 2.0**53


@inner
def _distance(offset: complex) -> float:
    return float(np.sqrt(offset.real**2 + offset.imag**2))  # Several times faster than `abs`.


@inner
def _gap(unit: Any, other: Any) -> float:
    """Ranges are measured from edge to edge."""
    return float(_distance(other.position - unit.position) - unit.radius - other.radius)


@inner
def _act(units: Array, row: int, random_state: Array) -> None:
    unit = units[row]
    if unit.target != NOBODY and units[unit.target].health <= 0:
        unit.target = NOBODY
        unit.order = IDLE if unit.order == ATTACK_UNIT else unit.order
    if unit.order == ATTACK_MOVE:
        _choose_target(units, row)
    if unit.target != NOBODY and _gap(unit, units[unit.target]) <= unit.range:
        if unit.aimed_at == unit.target and unit.cooldown_loops <= 0:
            delay = _LEAST_DELAY_LOOPS + _uniform(random_state) * (_MOST_DELAY_LOOPS - _LEAST_DELAY_LOOPS)
            unit.cooldown_loops += unit.period_loops + delay
            _shoot(units, row)
        unit.aimed_at, unit.swerve = unit.target, 0
    else:
        unit.aimed_at = NOBODY
        if unit.order != IDLE:
            _walk(units, row, unit.goal if unit.target == NOBODY else units[unit.target].position)
    unit.cooldown_loops = unit.cooldown_loops - 1 if unit.cooldown_loops > 0 else 0
    unit.unhurt_loops += 1
    if unit.unhurt_loops > _SHIELD_DELAY_LOOPS:
        unit.shield = min(unit.shield + _SHIELD_PER_LOOP, unit.shield_max)


@inner
def _choose_target(units: Array, row: int) -> None:
    """Stay on a target in range, or else take the nearest within the scan, or else keep up the chase."""
    unit = units[row]
    held = _gap(unit, units[unit.target]) if unit.target != NOBODY else np.inf
    if held <= unit.range:
        return
    if held > unit.sight:
        unit.target = NOBODY
    least = max(_LEAST_SCAN_RANGE, unit.range) + _SCAN_BEYOND_WEAPON
    for other in range(len(units)):
        if units[other].owner != unit.owner and units[other].health > 0:
            gap = _gap(unit, units[other])
            if gap < least:
                unit.target, least = other, gap


@inner
def _shoot(units: Array, row: int) -> None:
    """The shot lands at once. A unit of the bot turns on its attacker, unless its target shoots at it too."""
    unit = units[row]
    victim = units[unit.target]
    damage = unit.damage + unit.bonus_to_armored * victim.armored
    for _ in range(unit.attacks):
        absorbed = min(victim.shield, damage)
        victim.shield -= absorbed
        if absorbed < damage:
            victim.health = max(victim.health - max(damage - absorbed - victim.armor, _LEAST_DAMAGE), 0.0)
    victim.unhurt_loops = 0
    if victim.order == ATTACK_MOVE:
        in_duel = victim.target != NOBODY and units[victim.target].target == unit.target
        if victim.target == NOBODY or (not in_duel and _gap(victim, unit) <= victim.range):
            victim.target = row


@inner
def _walk(units: Array, row: int, goal: complex) -> None:
    """Go round those that will not give way, and push the others aside."""
    unit = units[row]
    distance = _distance(goal - unit.position)
    if distance <= unit.cells_per_loop and unit.order == MOVE:
        unit.order = IDLE
    if distance == 0:
        return
    stride = _sidestep(units, row, (goal - unit.position) * (min(distance, unit.cells_per_loop) / distance))
    blocker = _blocker(units, row, stride)
    if blocker == NOBODY:
        unit.swerve = 0
    else:
        stride = _detour(units, row, stride, blocker)
    unit.position = on_ground(unit.position + stride)
    for other in range(len(units)):
        neighbour = units[other]
        if other != row and neighbour.health > 0 and _gives_way(neighbour, unit):
            offset = neighbour.position - unit.position
            apart = _distance(offset)
            overlap = PACKING * (unit.radius + neighbour.radius) - apart
            if overlap > 0 and apart > 0:
                # Of two that are told to move, the one that was created later keeps its way.
                both_move = unit.order == MOVE and neighbour.order == MOVE
                share = (1.0 if unit.number > neighbour.number else 0.0) if both_move else _PUSH_SHARE
                neighbour.position = on_ground(neighbour.position + offset * (overlap * share / apart))
                unit.position = on_ground(unit.position - offset * (overlap * (1 - share) / apart))


@inner
def _sidestep(units: Array, row: int, stride: complex) -> complex:
    """The stride, turned away from a unit that it touches and that comes the other way."""
    unit = units[row]
    for other in range(len(units)):
        met = units[other]
        if met.order == MOVE and met.health > 0 and _gap(unit, met) < 0:
            bearing = (met.position - unit.position) * stride.conjugate()
            its_way = ((met.goal - met.position) * stride.conjugate()).real / _distance(stride)
            if bearing.real > 0 and its_way < -_ONCOMING_CELLS:
                return stride * (_SIDESTEP.conjugate() if bearing.imag >= 0 else _SIDESTEP)
    return stride


@inner
def _gives_way(unit: Any, walker: Any) -> bool:
    return bool(unit.owner == walker.owner and unit.aimed_at == NOBODY)


@inner
def _blocker(units: Array, row: int, stride: complex) -> int:
    """The row of a unit that this stride would walk into, and that does not give way."""
    unit = units[row]
    for other in range(len(units)):
        met = units[other]
        offset = met.position - unit.position
        after = _distance(offset - stride)
        walks_into = after < unit.radius + met.radius and after < _distance(offset)
        if walks_into and met.health > 0 and not _gives_way(met, unit):
            return other
    return NOBODY


@inner
def _detour(units: Array, row: int, stride: complex, blocker: int) -> complex:
    """The least turn that is free. A unit keeps to the side that it chose, so that it gets round a line."""
    unit = units[row]
    if unit.swerve == 0:
        to_the_left = ((units[blocker].position - unit.position) * stride.conjugate()).imag >= 0
        unit.swerve = -1 if to_the_left else 1
    turn = _SWERVE_STEP if unit.swerve > 0 else _SWERVE_STEP.conjugate()
    stride *= _SWERVE_SPEED
    for _ in range(_SWERVE_TRIES):
        stride *= turn
        if _blocker(units, row, stride) == NOBODY:
            return stride
    unit.swerve = -unit.swerve
    return 0j


@inner
def on_ground(point: complex) -> complex:
    """The nearest place where a unit can stand."""
    x = min(max(point.real, WEST + _EDGE_CLEARANCE), EAST - _EDGE_CLEARANCE)
    return complex(x, min(max(point.imag, SOUTH + _EDGE_CLEARANCE), NORTH - _EDGE_CLEARANCE))
