"""A pedestrian's autopilot: straight for the goal, and round the corners of whatever stands in the way."""

import cmath
import math
from itertools import permutations

from simdeck.envs.carla.actions import Control
from simdeck.envs.carla.driving.right_of_way import Body, Traffic

WALKER_TURN_DEG = 10.0
WALKER_SPEED_M_S = 3.0

_SIGHT_M = 8.0
_CLEARANCE_M = 0.5
_BERTH_M = 0.9
_THROTTLE = 0.6
_TURN_ON_THE_SPOT_DEG = 30.0


def walk_towards(body: Body, heading: complex, goal: complex, traffic: Traffic) -> Control:
    here = body.point
    others = (other for other in traffic.near(here, _SIGHT_M) if other is not body)
    in_the_way = [other for other in others if _blocks(other, here, goal)]
    target: complex | None = goal
    if in_the_way:
        target = _corner(min(in_the_way, key=lambda other: abs(other.point - here)), here, goal)
    if target is None:
        return 0.0, 0.0
    turn_deg = math.degrees(cmath.phase((target - here) / heading))
    steer = max(-1.0, min(1.0, turn_deg / (2 * WALKER_TURN_DEG)))
    return _THROTTLE if abs(turn_deg) < _TURN_ON_THE_SPOT_DEG else 0.0, steer


def _corner(obstacle: Body, here: complex, goal: complex) -> complex | None:
    """The first corner of the shortest way round, or None while the obstacle stands on the goal."""
    length_m, width_m = obstacle.half_length_m + _BERTH_M, obstacle.half_width_m + _BERTH_M
    corners = [
        obstacle.point + obstacle.heading * complex(end * length_m, side * width_m)
        for end in (-1, 1)
        for side in (-1, 1)
    ]
    best, shortest_m = None, math.inf
    for way in (*permutations(corners, 1), *permutations(corners, 2)):
        legs = list(zip((here, *way), (*way, goal), strict=True))
        total_m = sum(abs(end - start) for start, end in legs)
        if total_m < shortest_m and not any(_blocks(obstacle, *leg) for leg in legs):
            best, shortest_m = way[0], total_m
    return best


def _blocks(obstacle: Body, start: complex, end: complex) -> bool:
    """Whether a line comes within the clearance; or, if it starts there, any nearer than it starts."""
    first, step = (start - obstacle.point) / obstacle.heading, (end - start) / obstacle.heading
    axes = ((first.real, step.real, obstacle.half_length_m), (first.imag, step.imag, obstacle.half_width_m))
    margin_m = min(_CLEARANCE_M, max(abs(at) - half_m for at, _, half_m in axes) - 0.01)
    enters, leaves = 0.0, 1.0
    for at, rate, half_m in axes:
        near, far = sorted((side * (half_m + margin_m) - at) / (rate or 1e-9) for side in (-1, 1))
        enters, leaves = max(enters, near), min(leaves, far)
    return enters < leaves
