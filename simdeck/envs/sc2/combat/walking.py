"""How a unit walks through a crowd: round those that will not give way, and pushing the others aside."""

import cmath

from simdeck.envs.sc2.combat.ground import GROUND, moved, waypoint
from simdeck.envs.sc2.combat.tables import IDLE, MOVE, NOBODY, Field, Figures, Unit, length, scaled, squared
from simdeck.kernels import inlined, inner

PACKING = 0.918
"""Units stand this much closer than their radii allow."""
_FACING = cmath.exp(1j * cmath.pi / 16).real  # It attacks what is within 11.25 degrees of its front.
_SWERVE_STEP = cmath.exp(1j * cmath.pi / 8)
_SWERVE_TRIES = 7
_PUSH_SHARE = 0.8  # Of an overlap, how much the other unit is moved.
_MOST_PUSH = 0.3
_ONCOMING_CELLS = 0.1
_SIDESTEP = cmath.exp(0.5j)
_STALE_CELLS = 0.3  # How far a unit may have moved since the rows were sorted.


@inlined
def sort_by_x(field: Field) -> None:
    """By insertion, since few units pass each other in a loop."""
    units, by_x = field.units, field.by_x
    for start in range(1, len(by_x)):
        row, place = by_x[start], start
        while place and units[by_x[place - 1]].position.real > units[row].position.real:
            by_x[place] = by_x[place - 1]
            units[by_x[place]].place = place
            place -= 1
        by_x[place], units[row].place = row, place


@inlined
def turn_towards(unit: Unit, figures: Figures, direction: complex) -> bool:
    """Turn for one loop. Returns whether the unit then faces that way, which has length 1."""
    bearing = direction * unit.facing.conjugate()
    if bearing.real >= figures.turn.real:
        unit.facing = direction
        return True
    unit.facing *= figures.turn if bearing.imag >= 0 else figures.turn.conjugate()
    return (direction * unit.facing.conjugate()).real >= _FACING


@inlined
def walk(field: Field, unit: Unit, figures: Figures, goal: complex) -> None:
    """Take one loop's stride towards the goal."""
    heading_for = waypoint(field.terrain, unit.position, goal) if figures.passes == GROUND else goal
    distance = length(heading_for - unit.position)
    unit.speed = min(unit.speed + figures.acceleration, figures.speed)
    if distance <= unit.speed and heading_for == goal and unit.target == NOBODY:
        unit.order = IDLE
    if distance == 0 or unit.speed == 0:
        return
    direction = scaled(heading_for - unit.position, 1 / distance)
    turn_towards(unit, figures, direction)
    stride, count = scaled(direction, min(distance, unit.speed)), _gather_neighbours(field, unit)
    if count:
        _walk_among(field, unit, figures, stride, count)
    else:
        unit.position, unit.swerve = moved(field.terrain.cells, figures.passes, unit.position, stride), 0


@inlined
def _gather_neighbours(field: Field, unit: Unit) -> int:
    """Put the units that a stride may touch in `field.near`, and return how many there are."""
    count, reach = 0, unit.radius + unit.speed
    window = reach + field.clock.widest + _STALE_CELLS
    for way in (-1, 1):
        place = unit.place + way
        while 0 <= place < len(field.by_x):
            other = field.units[field.by_x[place]]
            offset = other.position - unit.position
            if abs(offset.real) > window:
                break
            touches = squared(offset) < (reach + other.radius) ** 2
            field.near[count] = field.by_x[place]
            count += touches & (other.health > 0) & (other.aloft == unit.aloft)
            place += way
    return count


@inlined
def _walk_among(field: Field, unit: Unit, figures: Figures, stride: complex, count: int) -> None:
    """Take a stride among the first `count` rows of `field.near`, and push aside allies that give way."""
    cells = field.terrain.cells
    stride = _sidestep(field, unit, stride, count)
    blocker = _blocker(field, unit, stride, count)
    if blocker == NOBODY:
        unit.swerve = 0
    else:
        stride = _detour(field, unit, stride, count, field.units[blocker])
    unit.position = moved(cells, figures.passes, unit.position, stride)
    for row in field.near[:count]:
        other = field.units[row]
        offset, room = other.position - unit.position, PACKING * (unit.radius + other.radius)
        if 0 < squared(offset) < room * room and _gives_way(other, unit):
            apart = length(offset)
            push = scaled(offset, min(room - apart, _MOST_PUSH) / apart)
            share = _PUSH_SHARE
            if unit.order == MOVE and other.order == MOVE:  # The one that was created later keeps its way.
                share = 1.0 if unit.number > other.number else 0.0
            other.position = moved(
                cells, field.figures[other.kind].passes, other.position, scaled(push, share)
            )
            unit.position = moved(cells, figures.passes, unit.position, scaled(push, share - 1))


@inlined
def _sidestep(field: Field, unit: Unit, stride: complex, count: int) -> complex:
    """The stride, turned away from a unit that it touches and that comes the other way."""
    for row in field.near[:count]:
        met = field.units[row]
        if met.order == MOVE and squared(met.position - unit.position) < (unit.radius + met.radius) ** 2:
            bearing = (met.position - unit.position) * stride.conjugate()
            its_way = ((met.goal - met.position) * stride.conjugate()).real
            if bearing.real > 0 and its_way < -_ONCOMING_CELLS * unit.speed:
                return stride * (_SIDESTEP.conjugate() if bearing.imag >= 0 else _SIDESTEP)
    return stride


@inlined
def _gives_way(unit: Unit, walker: Unit) -> bool:
    return unit.side == walker.side and not unit.planted


@inlined
def _blocker(field: Field, unit: Unit, stride: complex, count: int) -> int:
    """The row of a unit that this stride would walk into, and that does not give way."""
    for row in field.near[: 0 if unit.aloft else count]:
        met = field.units[row]
        if not _gives_way(met, unit):
            offset = met.position - unit.position
            if squared(offset - stride) < min((unit.radius + met.radius) ** 2, squared(offset)):
                return row  # type: ignore[no-any-return]
    return NOBODY


@inner
def _detour(field: Field, unit: Unit, stride: complex, count: int, blocker: Unit) -> complex:
    """The least turn that is free. A unit keeps to the side that it chose, so that it gets round a line."""
    if unit.swerve == 0:
        is_on_the_left = ((blocker.position - unit.position) * stride.conjugate()).imag >= 0
        unit.swerve = -1 if is_on_the_left else 1
    turn = _SWERVE_STEP if unit.swerve > 0 else _SWERVE_STEP.conjugate()
    for _ in range(_SWERVE_TRIES):
        stride *= turn
        if _blocker(field, unit, stride, count) == NOBODY:
            return stride
    unit.swerve = -unit.swerve
    return 0j
