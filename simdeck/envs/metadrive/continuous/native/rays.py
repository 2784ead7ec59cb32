"""Fans of rays from a car, cast at boxes and posts. A range is a share of the fan's reach."""

import math

import numpy as np
from numpy.typing import NDArray

from simdeck.envs.metadrive.physics.contacts import Box, in_box_axes
from simdeck.kernels import inner

Directions = NDArray[np.float64]
Fan = tuple[float, float, float, float, float]
"""Its origin, the unit vector of its first ray, and its reach. The rays go round to the left."""

_NEAR_MISS_M = 0.01  # Bullet counts a ray that comes this close to a cylinder as a hit.


def directions(count: int) -> Directions:
    """The cosine and sine of each ray's angle from the first."""
    angles = np.arange(count) * math.tau / max(count, 1)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


@inner
def cast(fan: Fan, rays: Directions, box: Box, is_round: bool, ranges: NDArray[np.float32]) -> None:
    """Shorten the ranges of the rays that hit the box, or the circle within it if `is_round`."""
    dx, dy = box[0] - fan[0], box[1] - fan[1]
    distance_squared, radius_squared = dx * dx + dy * dy, box[4] ** 2 + box[5] ** 2
    if distance_squared > (fan[4] + box[4] + box[5]) ** 2:
        return
    first, count = 0, len(rays)
    if distance_squared > 2 * radius_squared:  # Only the rays towards the circle around it can hit.
        bearing = math.atan2(dy * fan[2] - dx * fan[3], dx * fan[2] + dy * fan[3]) * count / math.tau
        spread = math.sqrt(radius_squared / (distance_squared - radius_squared)) * count / math.tau
        first = math.ceil(bearing - spread)
        count = math.floor(bearing + spread) + 1 - first
    x, y = in_box_axes(box, fan[0], fan[1])
    cos, sin = fan[2] * box[2] + fan[3] * box[3], fan[3] * box[2] - fan[2] * box[3]
    for step in range(first, first + count):
        ray = step + len(rays) if step < 0 else step
        ahead, left = rays[ray, 0] * cos - rays[ray, 1] * sin, rays[ray, 0] * sin + rays[ray, 1] * cos
        hit_m = (
            _to_circle(x, y, ahead, left, box[5] + _NEAR_MISS_M)
            if is_round
            else _to_box(x, y, ahead, left, box)
        )
        if hit_m > 0:
            ranges[ray] = min(ranges[ray], hit_m / fan[4])


@inner
def _to_box(x: float, y: float, ahead: float, left: float, box: Box) -> float:
    """The distance along the ray to the box; negative for a miss, and from inside."""
    per_ahead, per_left = 1 / (ahead or 1e-12), 1 / (left or 1e-12)
    end_m, side_m = box[4] * abs(per_ahead), box[5] * abs(per_left)
    enter_m = max(-x * per_ahead - end_m, -y * per_left - side_m)
    return enter_m if enter_m <= min(-x * per_ahead + end_m, -y * per_left + side_m) else -1.0


@inner
def _to_circle(x: float, y: float, ahead: float, left: float, radius_m: float) -> float:
    inside_squared = radius_m**2 - (x * left - y * ahead) ** 2
    return -x * ahead - y * left - math.sqrt(inside_squared) if inside_squared >= 0 else -1.0
