"""How much room the ego has along its route, before what is in its way or is about to be."""

import math
from typing import NamedTuple

from simdeck.driving.physics.bodies import ABSENT, Body, forward_speed, velocity_of
from simdeck.driving.physics.contacts import Box, half_extents, in_box_axes, shown_box
from simdeck.driving.roads.polyline import Point, index_at, locate
from simdeck.driving.world import EGO
from simdeck.kernels import Table, inner, kernel

SIGHT_M = 40.0
_SIDE_MARGIN_M = 0.3
_CROSSING_M_S, _TIME_MARGIN_S, _SLOWEST_M_S = 0.7, 1.5, 3.0
_FORESIGHT_S, _GENTLE_M_S2 = 3.5, 2.5  # It looks as far ahead as a gentle stop takes, or this long.


class Strip(NamedTuple):
    """The band that the ego sweeps if it follows its route at its present offset."""

    along_m: float
    """Of the ego's centre."""
    right_m: float
    half_length_m: float
    half_width_m: float
    speed_m_s: float


@inner
def gap_on_route(
    route: Table[Point], strip: Strip, index: int, box: Box, vx: float, vy: float
) -> tuple[float, float]:
    """From the ego's nose to a road user, and its speed along the route. Infinite if it is not in the way.

    One that crosses is in the way if it will be in the strip at about the time that the ego gets there.

    Args:
        index: A point of the route from which the road user's nearest can be reached.
    """
    index, along_m, right_m = locate(route, index, box.x, box.y)
    point = route[index]
    long_m, wide_m = half_extents(box, point.cos, point.sin)
    gap_m, aside_m = along_m - long_m - strip.along_m - strip.half_length_m, right_m - strip.right_m
    reach_m, speed_m_s = wide_m + strip.half_width_m + _SIDE_MARGIN_M, vx * point.cos + vy * point.sin
    if along_m > strip.along_m and abs(aside_m) < reach_m:
        return gap_m, speed_m_s
    closing_m_s = math.copysign(1.0, aside_m) * (vy * point.cos - vx * point.sin)
    if gap_m > 0 and closing_m_s > _CROSSING_M_S:
        enters_s, leaves_s = (abs(aside_m) - reach_m) / closing_m_s, (abs(aside_m) + reach_m) / closing_m_s
        arrives_s = gap_m / max(strip.speed_m_s, _SLOWEST_M_S)
        foresight_s = max(_FORESIGHT_S, strip.speed_m_s / _GENTLE_M_S2)
        if enters_s < min(arrives_s + _TIME_MARGIN_S, foresight_s) and leaves_s > arrives_s - _TIME_MARGIN_S:
            return gap_m, speed_m_s
    return math.inf, 0.0


@kernel
def room_ahead(
    bodies: Table[Body],
    first: int,
    route: Table[Point],
    along_m: float,
    right_m: float,
    sight_m: float = SIGHT_M,
) -> tuple[float, float]:
    """The least `gap_on_route` of the bodies from `first` on, up to `sight_m`, and that body's speed."""
    ego = bodies[EGO]
    strip = Strip(along_m, right_m, ego.length_m / 2, ego.width_m / 2, forward_speed(ego))
    nearest = sight_m, 0.0
    for body in bodies[first:]:
        distance_m = math.sqrt((body.shown_x - ego.shown_x) ** 2 + (body.shown_y - ego.shown_y) ** 2)
        ahead_m = in_box_axes(shown_box(ego), body.shown_x, body.shown_y)[0]
        if body.kind != ABSENT and distance_m < sight_m + 10 and ahead_m > 0:
            vx, vy = velocity_of(body)
            found = gap_on_route(route, strip, index_at(route, along_m + ahead_m), shown_box(body), vx, vy)
            nearest = found if found[0] < nearest[0] else nearest
    return nearest
