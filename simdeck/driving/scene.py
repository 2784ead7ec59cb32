"""One vehicle's surroundings at one step, in a form that any simulator can fill."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, Protocol

from simdeck.driving.route import Polyline

if TYPE_CHECKING:
    from simdeck.driving.topdown import RoadMap

_SIDE_MARGIN_M = 0.3
_LONGEST_HALF_LENGTH_M = 4.0


class RoadUser(Protocol):
    """A vehicle or a pedestrian."""

    point: complex
    heading: complex
    z: float
    speed_m_s: float
    half_length_m: float
    half_width_m: float
    is_walker: bool


Search = Callable[[complex, float], Iterable[RoadUser]]
"""Finds the road users within a distance of a point."""


class Scene(NamedTuple):
    """What the state vector and the top-down view are made from."""

    time_s: float
    ego: RoadUser
    yaw_rate_rad_s: float
    throttle: float
    steer: float
    route: Polyline
    along_m: float
    offset_m: float
    light: str
    """The next light on the route: red, yellow, green or none."""
    stop_line_m: float
    """How far along the route that light's stop line is."""
    near: Search
    roads: Callable[[], "RoadMap"]


def gap_ahead(
    ego: RoadUser, route: Polyline, along_m: float, near: Search, sight_m: float
) -> tuple[float, float]:
    """From the ego's nose to the next road user in its way, and that one's speed along the route.

    With nobody within `sight_m`, the gap is infinite.
    """
    front_m = along_m + ego.half_length_m
    nearest_m, speed_m_s = front_m + sight_m, None
    reach_m = ego.half_width_m + _SIDE_MARGIN_M
    for other in near(route.point_at(front_m + sight_m / 2), sight_m / 2 + _LONGEST_HALF_LENGTH_M):
        ahead_m = ((other.point - ego.point) / ego.heading).real
        if ahead_m <= 0:
            continue
        index, its_m, offset_m = route.locate(other.point, route.index_at(along_m + ahead_m))
        # How far it reaches along and across the route, as it is turned.
        turned = other.heading / route.headings[index]
        cos, sin = abs(turned.real), abs(turned.imag)
        rear_m = its_m - other.half_length_m * cos - other.half_width_m * sin
        in_the_way = abs(offset_m) < reach_m + other.half_length_m * sin + other.half_width_m * cos
        if rear_m < nearest_m and in_the_way and same_level(other, route.heights_m[index]):
            nearest_m, speed_m_s = rear_m, other.speed_m_s * turned.real
    return (math.inf, 0.0) if speed_m_s is None else (nearest_m - front_m, speed_m_s)


def same_level(user: RoadUser, road_z: float, distance_m: float = 0.0) -> bool:
    """False for one on a bridge above that road, or under it. The road may slope over the distance."""
    return abs(user.z - road_z) < 3.0 + 0.15 * distance_m
