"""Fans of rays from a car, cast at boxes and posts. A range is a share of the fan's reach."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.physics.bodies import ABSENT, Body, is_round
from simdeck.driving.physics.contacts import Box, box_of, in_box_axes
from simdeck.kernels import Table, inner, kernel

Directions = NDArray[np.float64]
Ranges = NDArray[np.float32]

_NEAR_MISS_M = 0.01  # Bullet counts a ray that comes this close to a cylinder as a hit.
_LIDAR_HEIGHT_M = 1.2


class Fan(NamedTuple):
    """Rays from one point, with the unit vector of the first. The others go round to the left."""

    x: float
    y: float
    cos: float
    sin: float
    reach_m: float


def directions(count: int) -> Directions:
    """The cosine and sine of each ray's angle from the first."""
    angles = np.arange(count) * math.tau / max(count, 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@kernel
def scan_bodies(bodies: Table[Body], number: int, rays: Directions, reach_m: float, ranges: Ranges) -> None:
    """Write the ranges of a body's lidar, whose first ray points ahead."""
    body = bodies[number]
    fan = Fan(body.shown_x, body.shown_y, body.shown_forward_x, body.shown_forward_y, reach_m)
    ranges[:] = 1
    for other_number in range(len(bodies) if len(rays) else 0):
        other = bodies[other_number]
        if other_number != number and other.kind != ABSENT and other.z < _LIDAR_HEIGHT_M:
            cast(fan, rays, box_of(other), is_round(other), ranges)


@inner
def cast(fan: Fan, rays: Directions, box: Box, as_circle: bool, ranges: Ranges) -> None:
    """Shorten the ranges of the rays that hit the box, or the circle within it if `as_circle`."""
    dx, dy = box.x - fan.x, box.y - fan.y
    distance_squared, radius_squared = dx * dx + dy * dy, box.half_length_m**2 + box.half_width_m**2
    if distance_squared > (fan.reach_m + box.half_length_m + box.half_width_m) ** 2:
        return
    first, count = 0, len(rays)
    if distance_squared > 2 * radius_squared:  # Only the rays towards the circle around it can hit.
        bearing = math.atan2(dy * fan.cos - dx * fan.sin, dx * fan.cos + dy * fan.sin) * count / math.tau
        spread = math.sqrt(radius_squared / (distance_squared - radius_squared)) * count / math.tau
        first = math.ceil(bearing - spread)
        count = math.floor(bearing + spread) + 1 - first
    x, y = in_box_axes(box, fan.x, fan.y)
    # The first ray, in the box's own axes.
    cos, sin = fan.cos * box.cos + fan.sin * box.sin, fan.sin * box.cos - fan.cos * box.sin
    for step in range(first, first + count):
        ray = step + len(rays) if step < 0 else step
        ahead, left = rays[ray, 0] * cos - rays[ray, 1] * sin, rays[ray, 0] * sin + rays[ray, 1] * cos
        hit_m = (
            _to_circle(x, y, ahead, left, box.half_width_m + _NEAR_MISS_M)
            if as_circle
            else distance_to_box(x, y, ahead, left, box)
        )
        if hit_m > 0:
            ranges[ray] = min(ranges[ray], hit_m / fan.reach_m)


@inner
def distance_to_box(x: float, y: float, ahead: float, left: float, box: Box) -> float:
    """The distance along the ray to the box; negative for a miss, and from inside."""
    per_ahead, per_left = 1 / (ahead or 1e-12), 1 / (left or 1e-12)
    end_m, side_m = box.half_length_m * abs(per_ahead), box.half_width_m * abs(per_left)
    enter_m = max(-x * per_ahead - end_m, -y * per_left - side_m)
    return enter_m if enter_m <= min(-x * per_ahead + end_m, -y * per_left + side_m) else -1.0


@inner
def _to_circle(x: float, y: float, ahead: float, left: float, radius_m: float) -> float:
    inside_squared = radius_m**2 - (x * left - y * ahead) ** 2
    return -x * ahead - y * left - math.sqrt(inside_squared) if inside_squared >= 0 else -1.0
