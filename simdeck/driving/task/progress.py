"""A road user's place on its route, and the lights and stop signs that it comes to."""

import math
from typing import Any, Protocol

from numpy.typing import NDArray

from simdeck.driving.road_users import ABSENT, RoadUser, same_level, squared
from simdeck.driving.roads.polyline import Point, locate, point_at
from simdeck.kernels import Table, inlined, kernel

SIGNALS = ("none", "green", "yellow", "red", "stop_sign")
NO_SIGNAL, GREEN, YELLOW, RED, STOP_SIGN = range(5)
NO_LIGHT, SIGN = -1, -2
"""In place of a light's number."""
NO_ENTRY = -1
SIGHT_M = 40.0
FORESIGHT_M = 12.0
"""How far beyond the stretch in sight a driver looks for those who will cross it."""
STANDING_M_S = 0.1
STOP_SIGN_REACH_M = 4.0
"""A stop sign shows until the car has stood this near its line."""

_TAIL_SHARE = 0.8  # Of a vehicle's half length: the point behind its centre that must not pass a red light.
_SIDE_MARGIN_M = 0.3
_FORESIGHT_S = 2.0

Colours = NDArray[Any]
"""A world's traffic lights: `GREEN`, `YELLOW`, `RED` or `NO_SIGNAL` for each."""


class RoutePoint(Point, Protocol):
    """A point of a route. One with a light, a sign or a setback is an entry: there a junction begins."""

    setback_m: float
    """For an entry, how far before it the stop line is."""
    light: int
    """For an entry, the number of its light, `NO_LIGHT` or `SIGN`."""
    next_entry: int
    """The first entry after this point, or `NO_ENTRY`."""


class Progress(Protocol):
    """Where a road user is on its route, and its last control."""

    along_m: float
    offset_m: float
    """To the right."""
    stop_line_m: float
    """How far along the route the stop line of `signal` is."""
    uncleared_m: float
    """How far along `uncleared` and the last point are, so that a step need not fetch those points."""
    end_m: float
    stood_m: float
    """How far along its nose was when it last stood."""
    yaw_rate_rad_s: float
    """To the right."""
    throttle: float
    steer: float
    first_point: int
    """Its route is so many of the world's points, from this one on."""
    point_count: int
    index: int
    """The nearest point of its route."""
    uncleared: int
    """The first entry that its tail has not passed."""
    ahead: int
    """The first entry that its nose has not passed; it may be `NO_ENTRY` for one that is out of sight."""
    signal: int
    """What that entry shows, if it is in sight."""


@kernel
def link_entries(route: Table[RoutePoint]) -> None:
    """Set each point's `next_entry`."""
    entry = NO_ENTRY
    for index in range(len(route) - 1, -1, -1):
        route[index].next_entry = entry
        if _is_entry(route[index]):
            entry = index


@inlined
def _is_entry(point: RoutePoint) -> bool:
    """Whether a point of the route has a light or a stop line."""
    return point.light != NO_LIGHT or point.setback_m > 0


@inlined
def position_of(point: Point) -> complex:
    return complex(point.x, point.y)


@inlined
def direction_of(point: Point) -> complex:
    return complex(point.cos, point.sin)


@kernel(inline="always")  # Without reference counts, numba returns no slice.
def route_of(progress: Progress, points: Table[Any]) -> Table[Any]:
    """A road user's route, among all the points of its world."""
    return points[progress.first_point : progress.first_point + progress.point_count]


@kernel
def join_route(progress: Progress, user: RoadUser, route: Table[RoutePoint]) -> None:
    """Put a road user on a route that begins near it."""
    progress.index, progress.along_m, _ = locate(route, 0, user.position.real, user.position.imag)
    progress.stood_m = -math.inf
    entry = 0 if _is_entry(route[0]) else route[0].next_entry
    while entry != NO_ENTRY and route[entry].along_m <= progress.along_m - _TAIL_SHARE * user.half_length_m:
        entry = route[entry].next_entry
    progress.end_m = route[len(route) - 1].along_m
    _await_entry(progress, route, entry)


@inlined
def _await_entry(progress: Progress, route: Table[RoutePoint], entry: int) -> None:
    progress.uncleared = entry
    progress.uncleared_m = math.inf if entry == NO_ENTRY else route[entry].along_m


@inlined
def follow_route(progress: Progress, user: RoadUser, route: Table[RoutePoint], colours: Colours) -> int:
    """Bring the progress up to date. Returns the entry that its tail has just passed, or `NO_ENTRY`."""
    progress.index, along_m, offset_m = locate(route, progress.index, user.position.real, user.position.imag)
    progress.along_m, progress.offset_m = along_m, offset_m
    nose_m, passed = along_m + user.half_length_m, NO_ENTRY
    if abs(user.speed_m_s) < STANDING_M_S:
        progress.stood_m = nose_m
    if progress.uncleared_m <= along_m - _TAIL_SHARE * user.half_length_m:
        passed = progress.uncleared
        _await_entry(progress, route, route[passed].next_entry)
    entry = progress.uncleared if progress.uncleared_m - nose_m < SIGHT_M else NO_ENTRY
    while entry != NO_ENTRY and route[entry].along_m < nose_m:
        entry = route[entry].next_entry
    progress.ahead, progress.signal = entry, NO_SIGNAL
    if entry != NO_ENTRY and route[entry].along_m - nose_m < SIGHT_M:
        progress.stop_line_m = route[entry].along_m - route[entry].setback_m
        progress.signal = signal_at(route[entry], progress, colours, STOP_SIGN_REACH_M)
    return passed


@inlined
def signal_at(entry: RoutePoint, progress: Progress, colours: Colours, reach_m: float) -> int:
    """What an entry shows. A stop sign shows nothing to one who has stood within `reach_m` of its line."""
    if entry.light == SIGN:
        return NO_SIGNAL if progress.stood_m > entry.along_m - entry.setback_m - reach_m else STOP_SIGN
    return NO_SIGNAL if entry.light == NO_LIGHT else int(colours[entry.light])


@inlined
def gap_to(
    other: RoadUser, user: RoadUser, progress: Progress, route: Table[Point], right_m: float, foresees: bool
) -> tuple[float, float]:
    """From a road user's nose to another that is in its way, and that one's speed along the route.

    The way is a strip as wide as the road user, with its middle `right_m` beside the route. The gap is
    infinite for one that is not in it; or, if the road user `foresees`, will not be when it gets there.
    """
    ahead_m = ((other.position - user.position) * user.direction.conjugate()).real
    if ahead_m <= 0:
        return math.inf, 0.0
    hint = min(progress.index + int(ahead_m), len(route) - 1)  # Its points are about a metre apart.
    index, along_m, its_right_m = locate(route, hint, other.position.real, other.position.imag)
    unturn = direction_of(route[index]).conjugate()
    turned = other.direction * unturn
    cos, sin = abs(turned.real), abs(turned.imag)
    rear_m = along_m - other.half_length_m * cos - other.half_width_m * sin
    gap_m = rear_m - progress.along_m - user.half_length_m
    reach_m = user.half_width_m + _SIDE_MARGIN_M + other.half_length_m * sin + other.half_width_m * cos
    aside_m = later_m = its_right_m - right_m
    if foresees:
        passed_s = (gap_m + 2 * user.half_length_m) / max(user.speed_m_s, 1.0)
        later_m -= (other.velocity * unturn).imag * min(passed_s, _FORESIGHT_S)
    is_beside = min(aside_m, later_m) >= reach_m or max(aside_m, later_m) <= -reach_m
    if is_beside or not same_level(other.z, route[index].z, 0.0):
        return math.inf, 0.0
    return gap_m, other.speed_m_s * turned.real


@kernel
def gap_ahead(
    users: Table[RoadUser], user: RoadUser, progress: Progress, route: Table[Point], right_m: float
) -> tuple[float, float]:
    """The least `gap_to` any of the road users, with foresight and up to `SIGHT_M`; and that one's speed."""
    nearest_m, lead_m_s = SIGHT_M, 0.0
    x, y = point_at(route, progress.along_m + user.half_length_m + SIGHT_M / 2)
    for other in users:
        if (
            other.kind != ABSENT
            and squared(other.position - complex(x, y)) < (SIGHT_M / 2 + FORESIGHT_M) ** 2
        ):
            gap_m, speed_m_s = gap_to(other, user, progress, route, right_m, True)
            if gap_m < nearest_m:
                nearest_m, lead_m_s = gap_m, speed_m_s
    return nearest_m, lead_m_s
