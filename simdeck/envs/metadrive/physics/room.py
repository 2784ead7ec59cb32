"""Whether there is room to put a body down. MetaDrive itself spawns cars without looking."""

import math
from collections.abc import Sequence

import numpy as np

from simdeck.envs.metadrive.physics.bodies import ABSENT, BODY, CAR, Table, is_car
from simdeck.envs.metadrive.physics.contacts import Box, boxes_overlap
from simdeck.kernels import inner, kernel

Footprint = tuple[int, float, float, float, float, float, float, float]
"""A body's kind, x, y, heading, length, width, and its velocity's x and y."""

_GAP_M = 1.0
_HEADWAY_S = 1.5  # A car that appears any closer ahead of a moving one could not be avoided.


@inner
def leaves_room(box: Box, other: Box, other_speed_m_s: float) -> bool:
    """Whether `box` keeps a gap to both ends of `other`, and is not where that is about to be."""
    x, y, cos, sin, half_length_m, half_width_m = other
    half_way_m = other_speed_m_s * _HEADWAY_S / 2
    half_length_m += _GAP_M + abs(half_way_m)
    return not boxes_overlap(
        box, (x + cos * half_way_m, y + sin * half_way_m, cos, sin, half_length_m, half_width_m)
    )


@kernel
def has_room(bodies: Table, number: int, x: float, y: float, heading: float) -> bool:
    """Whether that body would leave room for all the others at this pose. Obstacles may touch each other."""
    body = bodies[number]
    box = x, y, math.cos(heading), math.sin(heading), body.length_m / 2, body.width_m / 2
    for other_number in range(len(bodies)):
        other = bodies[other_number]
        if other_number == number or other.kind == ABSENT or not (is_car(body) or is_car(other)):
            continue
        cos, sin = other.shown_forward_x, other.shown_forward_y
        other_box = other.shown_x, other.shown_y, cos, sin, other.length_m / 2, other.width_m / 2
        speed_m_s = other.vx * cos + other.vy * sin if other.kind == CAR else 0.0
        if not leaves_room(box, other_box, speed_m_s):
            return False
    return True


@inner
def remove_if_crowded(bodies: Table, number: int) -> bool:
    """Make a body absent if it has no room where it stands, and return whether it was."""
    body = bodies[number]
    if has_room(bodies, number, body.shown_x, body.shown_y, body.shown_heading):
        return False
    body.kind = ABSENT
    return True


@kernel
def thin_out(bodies: Table, first: int, end: int) -> None:
    """Among these rows, remove the bodies that have no room. Of two, the later one goes."""
    for number in range(end - 1, first - 1, -1):
        remove_if_crowded(bodies, number)


def bodies_of(footprints: Sequence[Footprint]) -> Table:
    """A table of bodies with only what the functions here read."""
    bodies = np.zeros(len(footprints), BODY)
    fields = "kind", "shown_x", "shown_y", "shown_heading", "length_m", "width_m", "vx", "vy"
    for field, column in zip(fields, np.transpose(footprints), strict=True):
        bodies[field] = column
    headings = bodies["shown_heading"]
    bodies["shown_forward_x"], bodies["shown_forward_y"] = np.cos(headings), np.sin(headings)
    return bodies
