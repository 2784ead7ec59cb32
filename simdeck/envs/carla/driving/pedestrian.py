"""A pedestrian's autopilot heads for its goal round what is in the way; a stroller keeps to a pavement."""

import math

from simdeck.driving.road_users import ABSENT, RoadUser, squared
from simdeck.envs.carla.towns.tables import Paving
from simdeck.envs.carla.world.tables import Driver
from simdeck.kernels import Table, inlined, inner, kernel

WALKER_TURN_DEG = 10.0
WALKER_SPEED_M_S = 3.0

_SIGHT_M = 8.0
_CLEARANCE_M = 0.5
_BERTH_M = 0.9
_THROTTLE = 0.6
_TURN_ON_THE_SPOT_DEG = 30.0
_KEEP_RIGHT_M = 0.45
_CORNERS = (-1 - 1j, -1 + 1j, 1 - 1j, 1 + 1j)


@kernel
def walk_towards(users: Table[RoadUser], number: int, facing: complex, goal: complex) -> tuple[float, float]:
    """The throttle and the steer for a pedestrian."""
    here, target, nearest_m = users[number].position, goal, _SIGHT_M
    for row in range(len(users)):
        other = users[row]
        distance_m = abs(other.position - here)
        if row != number and other.kind != ABSENT and distance_m < nearest_m and _blocks(other, here, goal):
            target, nearest_m = _corner(other, here, goal), distance_m
    if target == here:
        return 0.0, 0.0
    way = (target - here).conjugate() * facing
    turn_deg = math.degrees(math.atan2(way.imag, way.real))
    steer = max(-1.0, min(1.0, turn_deg / (2 * WALKER_TURN_DEG)))
    return _THROTTLE if abs(turn_deg) < _TURN_ON_THE_SPOT_DEG else 0.0, steer


@inner
def stroll(driver: Driver, user: RoadUser, pavements: Table[Paving]) -> None:
    """Set a background walker's control. It walks up and down its pavement, and keeps to the right."""
    while True:
        paving = pavements[driver.paving]
        way = paving.position - 1j * paving.direction * (_KEEP_RIGHT_M * driver.paving_step) - user.position
        if squared(way) > (1.5 * _KEEP_RIGHT_M) ** 2:
            driver.walk_m_s = way * (driver.cruise_m_s / math.sqrt(squared(way)))
            return
        if paving.first <= driver.paving + driver.paving_step <= paving.last:
            driver.paving += driver.paving_step
        else:
            driver.paving_step = -driver.paving_step


@inner
def _corner(obstacle: RoadUser, here: complex, goal: complex) -> complex:
    """The first corner of the shortest way round by one or two; `here` while the obstacle is on the goal."""
    best, shortest_m = here, math.inf
    for one in _CORNERS:
        first = _beside(obstacle, one)
        for other in _CORNERS:
            second = _beside(obstacle, other)
            total_m = abs(first - here) + abs(second - first) + abs(goal - second)
            is_free = not (_blocks(obstacle, here, first) or _blocks(obstacle, second, goal))
            if total_m < shortest_m and is_free and not _blocks(obstacle, first, second):
                best, shortest_m = first, total_m
    return best


@inlined
def _beside(obstacle: RoadUser, corner: complex) -> complex:
    """A corner of an obstacle, with room to pass. Each part of `corner` is 1 or -1."""
    ahead_m, left_m = obstacle.half_length_m + _BERTH_M, obstacle.half_width_m + _BERTH_M
    return obstacle.position + obstacle.direction * complex(corner.real * ahead_m, corner.imag * left_m)


@inner
def _blocks(obstacle: RoadUser, start: complex, end: complex) -> bool:
    """Whether a line comes within the clearance; or, if it starts there, any nearer than it starts."""
    unturn = obstacle.direction.conjugate()
    first, step = (start - obstacle.position) * unturn, (end - start) * unturn
    outside_m = max(abs(first.real) - obstacle.half_length_m, abs(first.imag) - obstacle.half_width_m)
    margin_m = min(_CLEARANCE_M, outside_m - 0.01)
    enters, leaves = 0.0, 1.0
    for at, rate, half_m in (
        (first.real, step.real, obstacle.half_length_m + margin_m),
        (first.imag, step.imag, obstacle.half_width_m + margin_m),
    ):
        one, other = (-half_m - at) / (rate or 1e-9), (half_m - at) / (rate or 1e-9)
        enters, leaves = max(enters, min(one, other)), min(leaves, max(one, other))
    return enters < leaves
