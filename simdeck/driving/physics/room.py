"""Whether there is room to put a body down. MetaDrive itself spawns cars without looking."""

import math

from simdeck.driving.physics.bodies import ABSENT, CAR, Body, forward_speed, is_car
from simdeck.driving.physics.contacts import Box, boxes_overlap, shown_box
from simdeck.kernels import Table, kernel

_GAP_M = 1.0
_HEADWAY_S = 1.5  # A car that appears any closer ahead of a moving one could not be avoided.


@kernel
def has_room(bodies: Table[Body], number: int, x: float, y: float, heading: float) -> bool:
    """Whether a body at this pose would keep a gap to all others, and not be where one is about to be.

    Obstacles may touch each other.
    """
    body = bodies[number]
    box = Box(x, y, math.cos(heading), math.sin(heading), body.length_m / 2, body.width_m / 2)
    for other_number in range(len(bodies)):
        other = bodies[other_number]
        if other_number == number or other.kind == ABSENT or not (is_car(body) or is_car(other)):
            continue
        x, y, cos, sin, half_length_m, half_width_m = shown_box(other)
        half_way_m = forward_speed(other) * _HEADWAY_S / 2 if other.kind == CAR else 0.0
        half_length_m += _GAP_M + abs(half_way_m)
        swept = Box(x + cos * half_way_m, y + sin * half_way_m, cos, sin, half_length_m, half_width_m)
        if boxes_overlap(box, swept):
            return False
    return True


@kernel
def remove_if_crowded(bodies: Table[Body], number: int) -> bool:
    """Make a body absent if it has no room where it stands, and return whether it was."""
    body = bodies[number]
    if has_room(bodies, number, body.shown_x, body.shown_y, body.shown_heading):
        return False
    body.kind = ABSENT
    return True
