"""The observation `route`: the road and the traffic as they bear on the car's own path. Both engines use it.

The path is the route, at the car's present distance from the leftmost lane. Every entry is from -1 to 1,
and left is positive, as it is for the steering.
"""

import math
from typing import Any, Protocol

import numpy as np

from simdeck.core.batch import Mask
from simdeck.core.entries import Entry
from simdeck.driving.physics.bodies import ABSENT, CAR, Body, forward_speed, velocity_of
from simdeck.driving.physics.contacts import Box, half_extents, shown_box
from simdeck.driving.roads.lanes import NONE, Lane, Line, Road, coordinates, direction_at, point_on
from simdeck.driving.sensors.rays import Fan, cast, directions
from simdeck.driving.world import Car, World
from simdeck.kernels import Array, Table, inlined, inner, kernel, record_dtype

_OWN = ("speed", "yaw_rate", "heading", "lane_offset", "room_left", "room_right", "edge_left", "edge_right")
_PREVIEW_M = (3.0, 6.0, 10.0, 16.0, 24.0, 35.0, 50.0)
_TRACKS = {"left": 3.5, "half_left": 1.5, "own": 0.0, "half_right": -1.5, "right": -3.5}
_PLANS = {"braking": -4.0, "holding": 0.0, "speeding": 2.5}
_OF_TRACK = ("ahead_near", "ahead_closing", "behind_near", "behind_closing")
_THREATS, _RAYS = 4, 16
_OF_JUNCTION = ("near", "inside", "entry_x", "entry_y", "exit_x", "exit_y")

_NAMES = (
    *_OWN,
    *(f"path_{ahead_m:.0f}m_{each}" for ahead_m in _PREVIEW_M for each in ("bearing", "bend")),
    *(f"{track}_{each}" for track in _TRACKS for each in _OF_TRACK),
    *(f"risk_{plan}_{when}" for plan in _PLANS for when in ("soon", "later")),
    *(f"threat{n}_{each}" for n in range(_THREATS) for each in ("level", "x", "y", "vx", "vy")),
    *(f"ray{number}" for number in range(_RAYS)),
    *(f"junction_{each}" for each in _OF_JUNCTION),
)
ROUTE_ENTRIES = tuple(Entry(name, scale=0.4) for name in _NAMES)

_TRACKS_LEFT_M, _PLANS_M_S2 = tuple(_TRACKS.values()), tuple(_PLANS.values())
_AT_PREVIEW = len(_OWN)
_AT_TRACKS = _AT_PREVIEW + 2 * len(_PREVIEW_M)
_AT_RISKS = _AT_TRACKS + 4 * len(_TRACKS)
_AT_THREATS = _AT_RISKS + 2 * len(_PLANS)
_AT_RAYS = _AT_THREATS + 5 * _THREATS
_AT_JUNCTION = _AT_RAYS + _RAYS
_SIZE = len(_NAMES)

SIGHT_M, MOST_ROADS = 50.0, 8
_SPEED_M_S, _RELATIVE_M_S, _ROOM_M, _TIGHT_RADIUS_M = 20.0, 12.0, 7.0, 5.0
_TICK_S, _TICKS, _SOON_TICKS = 0.35, 8, 3
_MARGIN_M, _HARMLESS_M = 0.25, 2.5
_MOST_TURN_RAD_S = 0.6
_RAY_M, _DIRECTIONS = 12.0, directions(_RAYS)
_SOLID = Line.SOLID.value


class _Stretch(Protocol):
    """The path's part on one road, beside that road's leftmost lane."""

    lane: int
    lateral_m: float
    start_m: float
    scale: float  # Its length over the lane's.
    wide_m: float


_STRETCH = record_dtype(_Stretch)
_POSE = np.dtype([(name, "f8") for name in ("x", "y", "cos", "sin")])


@kernel(allocates=True)
def observe_routes(episodes: list[Any], observers: Mask, observations: Array) -> None:
    """Write the observation of each controlled car whose row is marked in `observers`."""
    agents = len(observers) // len(episodes)
    for row in range(len(observers)):
        if observers[row]:
            observe_route(episodes[row // agents].world, row % agents, observations[row])


@kernel(allocates=True)
def observe_route(world: World, number: int, observation: Array) -> None:
    """Write one car's observation."""
    stretches: Any = np.empty(MOST_ROADS, _STRETCH)
    _observe(world, number, stretches, np.empty((_TICKS, len(_PLANS_M_S2)), _POSE), observation[:_SIZE])


@inner
def _observe(world: World, number: int, stretches: Table[_Stretch], plans: Array, out: Array) -> None:
    bodies, lanes, roads, car = world.bodies, world.lanes, world.roads, world.cars[number]
    own, road = bodies[number], roads[car.road]
    lane = lanes[road.first_lane]
    along_m, lateral_m = coordinates(lane, own.shown_x, own.shown_y)
    path = stretches[: _lay_path(car, along_m, lateral_m, lanes, roads, stretches)]
    speed_m_s = forward_speed(own)
    out[:] = 0
    _write_own(own, speed_m_s, lane, road.lane_count, lateral_m, out)
    _write_preview(own, path, lanes, out[_AT_PREVIEW:])
    _write_junction(own, path, lanes, out[_AT_JUNCTION:])
    ranges = out[_AT_RAYS:_AT_JUNCTION]
    ranges[:] = 1
    _lay_plans(max(speed_m_s, 0.0), path, lanes, plans)
    for other_number in range(len(bodies)):
        other = bodies[other_number]
        if other_number == number or other.kind == ABSENT:
            continue
        squared = (other.shown_x - own.shown_x) ** 2 + (other.shown_y - own.shown_y) ** 2
        if squared < SIGHT_M**2:
            _note_on_tracks(own, speed_m_s, other, path, lanes, out[_AT_TRACKS:])
            risk = _note_risks(own, other, plans, out[_AT_RISKS:])
            level = 0.7 * risk + 0.3 * _nearness(math.sqrt(squared))
            _note_threat(own, other, level, out[_AT_THREATS:_AT_RAYS])
            _note_on_rays(own, other, ranges)
    _write_clearances(own, ranges)
    for entry in range(len(out)):
        out[entry] = min(max(out[entry], -1.0), 1.0)


@inner
def _lay_path(
    car: Car, along_m: float, lateral_m: float, lanes: Table[Lane], roads: Table[Road], path: Table[_Stretch]
) -> int:
    """Fill in the stretches within sight, and return their count. Distances start at the car."""
    road, following, start_m = car.road, car.next_road, 0.0
    for count in range(1, MOST_ROADS + 1):
        stretch, lane = path[count - 1], lanes[roads[road].first_lane]
        stretch.lane, stretch.wide_m = roads[road].first_lane, roads[road].lane_count * lane.width_m
        stretch.lateral_m = min(max(lateral_m, 0.0), stretch.wide_m - lane.width_m)
        stretch.scale = max(1 + lane.curvature * stretch.lateral_m, 0.1)
        stretch.start_m = -along_m * stretch.scale if count == 1 else start_m
        start_m = stretch.start_m + lane.length_m * stretch.scale
        if following == NONE or start_m > SIGHT_M:
            return count
        road, following = following, roads[following].way_from_end[car.destination]
    return MOST_ROADS


@inlined
def _on_path(path: Table[_Stretch], lanes: Table[Lane], ahead_m: float) -> tuple[float, float, int]:
    """The point so far ahead, and the number of the leftmost lane there."""
    at = 0
    while at + 1 < len(path) and path[at + 1].start_m <= ahead_m:
        at += 1
    stretch = path[at]
    x, y = point_on(lanes[stretch.lane], (ahead_m - stretch.start_m) / stretch.scale, stretch.lateral_m)
    return x, y, stretch.lane


@inlined
def _tangent(lane: Lane, x: float, y: float) -> tuple[float, float]:
    """A lane's direction beside a point, of length 1."""
    along_x, along_y = direction_at(lane, x, y)
    per_length = 1 / max(math.sqrt(along_x**2 + along_y**2), 1e-9)
    return along_x * per_length, along_y * per_length


@inlined
def _in_own_axes(own: Body, x: float, y: float) -> tuple[float, float]:
    """A vector in a body's axes: ahead, and to the left."""
    cos, sin = own.shown_forward_x, own.shown_forward_y
    return x * cos + y * sin, y * cos - x * sin


@inlined
def _squashed(value: float, half: float) -> float:
    """Between -1 and 1, and finest near 0. It is 0.5 at `half`."""
    return value / (abs(value) + half)


@inlined
def _nearness(gap_m: float) -> float:
    """1 at no distance, 0.5 at about 7 m, and 0 at the limit of sight."""
    gap_m = min(max(gap_m, 0.0), SIGHT_M)
    return (1 - gap_m / SIGHT_M) / (1 + gap_m / 10)


@inner
def _write_own(
    own: Body, speed_m_s: float, lane: Lane, lane_count: int, lateral_m: float, out: Array
) -> None:
    along_x, along_y = _tangent(lane, own.shown_x, own.shown_y)
    road_leftwards = _in_own_axes(own, along_x, along_y)[1]
    left_m = lateral_m + (lane.width_m - own.width_m) / 2
    right_m = lane_count * lane.width_m - own.width_m - left_m
    out[0] = speed_m_s / _SPEED_M_S
    out[1], out[2] = _squashed(own.yaw_rate, 0.5), _squashed(-road_leftwards, 0.2)
    out[3] = -0.5 * math.sin(math.tau * lateral_m / lane.width_m)  # With no jump between two lanes.
    out[4], out[5] = left_m / _ROOM_M, right_m / _ROOM_M
    out[6], out[7] = 1 - _squashed(max(left_m, 0.0), 0.7), 1 - _squashed(max(right_m, 0.0), 0.7)


@inner
def _write_preview(own: Body, path: Table[_Stretch], lanes: Table[Lane], out: Array) -> None:
    for number in range(len(_PREVIEW_M)):
        x, y, lane = _on_path(path, lanes, _PREVIEW_M[number])
        left_m = _in_own_axes(own, x - own.shown_x, y - own.shown_y)[1]
        out[2 * number] = _squashed(left_m / _PREVIEW_M[number], 0.3)
        curvature = lanes[lane].curvature
        out[2 * number + 1] = math.copysign(math.sqrt(abs(curvature) * _TIGHT_RADIUS_M), curvature)


@inner
def _write_junction(own: Body, path: Table[_Stretch], lanes: Table[Lane], out: Array) -> None:
    """The next stretches with no solid line on their left: how near, and where it ends and resumes."""
    first = 0
    while first < len(path) and lanes[path[first].lane].left_line >= _SOLID:
        first += 1
    if first == len(path):
        return
    last = first
    while last + 1 < len(path) and lanes[path[last + 1].lane].left_line < _SOLID:
        last += 1
    out[0], out[1] = _nearness(path[first].start_m), first == 0
    for end in range(2):
        lane = lanes[path[last if end else first].lane]
        x, y = point_on(lane, end * lane.length_m, -lane.width_m / 2)
        ahead_m, left_m = _in_own_axes(own, x - own.shown_x, y - own.shown_y)
        out[2 + 2 * end], out[3 + 2 * end] = out[0] * _squashed(ahead_m, 8.0), out[0] * _squashed(left_m, 8.0)


@inner
def _note_on_rays(own: Body, other: Body, ranges: Array) -> None:
    fan = Fan(own.shown_x, own.shown_y, own.shown_forward_x, own.shown_forward_y, _RAY_M)
    x, y, cos, sin, half_length_m, half_width_m = shown_box(other)
    # A little larger, or a cone would slip between two rays.
    cast(
        fan, _DIRECTIONS, Box(x, y, cos, sin, max(half_length_m, 0.6), max(half_width_m, 0.6)), False, ranges
    )


@inner
def _write_clearances(own: Body, ranges: Array) -> None:
    """Turn each ray's range into how near a body is to the car's own outline: 1 at a touch, 0 for none."""
    for ray in range(_RAYS):
        cos, sin = abs(_DIRECTIONS[ray, 0]), abs(_DIRECTIONS[ray, 1])
        outline_m = 0.5 / max(cos / own.length_m, sin / own.width_m)
        gap_m = max(ranges[ray] * _RAY_M - outline_m, 0.0)
        ranges[ray] = (1 - gap_m / (_RAY_M - outline_m)) / (1 + gap_m / 2)


@inner
def _note_on_tracks(
    own: Body, speed_m_s: float, other: Body, path: Table[_Stretch], lanes: Table[Lane], out: Array
) -> None:
    """Keep the nearest body ahead and behind on each track: a strip beside the path, as wide as the car."""
    for at in range(len(path)):
        stretch, lane = path[at], lanes[path[at].lane]
        along_m, lateral_m = coordinates(lane, other.shown_x, other.shown_y)
        is_beside = (along_m >= 0 or at == 0) and (along_m <= lane.length_m or at == len(path) - 1)
        if is_beside and -1.0 < lateral_m + lane.width_m / 2 < stretch.wide_m + lane.width_m:
            break
    else:
        return
    along_x, along_y = _tangent(lane, other.shown_x, other.shown_y)
    long_m, wide_m = half_extents(shown_box(other), along_x, along_y)
    ahead_m, (vx, vy) = stretch.start_m + along_m * stretch.scale, velocity_of(other)
    near = _nearness(abs(ahead_m) - long_m - own.length_m / 2)
    closing = math.copysign(1.0, ahead_m) * (speed_m_s - vx * along_x - vy * along_y) / _RELATIVE_M_S
    for track in range(len(_TRACKS_LEFT_M)):
        entry = 4 * track + 2 * (ahead_m < 0)
        apart_m = abs(stretch.lateral_m - lateral_m - _TRACKS_LEFT_M[track])
        if apart_m < wide_m + own.width_m / 2 + _MARGIN_M and near > out[entry]:
            out[entry], out[entry + 1] = near, closing * math.sqrt(near)


@inner
def _lay_plans(speed_m_s: float, path: Table[_Stretch], lanes: Table[Lane], plans: Array) -> None:
    """Where the car will be at each tick, if it follows the path under each plan's acceleration."""
    for plan in range(len(_PLANS_M_S2)):
        ahead_m, now_m_s = 0.0, speed_m_s
        for tick in range(_TICKS):
            next_m_s = max(now_m_s + _PLANS_M_S2[plan] * _TICK_S, 0.0)
            ahead_m, now_m_s = ahead_m + (now_m_s + next_m_s) / 2 * _TICK_S, next_m_s
            pose = plans[tick, plan]
            pose.x, pose.y, lane = _on_path(path, lanes, ahead_m)
            pose.cos, pose.sin = _tangent(lanes[lane], pose.x, pose.y)


@inner
def _note_risks(own: Body, other: Body, plans: Array, out: Array) -> float:
    """Keep how near each plan comes to a body that holds its speed and turn. Returns the body's worst."""
    x, y, cos, sin, half_length_m, half_width_m = shown_box(other)
    vx, vy = velocity_of(other)
    turn = min(max(other.yaw_rate, -_MOST_TURN_RAD_S), _MOST_TURN_RAD_S) * _TICK_S * (other.kind == CAR)
    turn_cos, worst = 1 - turn * turn / 2, 0.0
    reach_squared = (own.reach_m + other.reach_m + _HARMLESS_M) ** 2
    for tick in range(_TICKS):
        next_vx, next_vy = vx * turn_cos - vy * turn, vy * turn_cos + vx * turn
        x, y = x + (vx + next_vx) / 2 * _TICK_S, y + (vy + next_vy) / 2 * _TICK_S
        vx, vy, cos, sin = next_vx, next_vy, cos * turn_cos - sin * turn, sin * turn_cos + cos * turn
        for plan in range(len(_PLANS_M_S2)):
            pose = plans[tick, plan]
            dx, dy = x - pose.x, y - pose.y
            if dx * dx + dy * dy > reach_squared:
                continue
            long_m, wide_m = half_extents(
                Box(x, y, cos, sin, half_length_m, half_width_m), pose.cos, pose.sin
            )
            gap_ahead_m = abs(dx * pose.cos + dy * pose.sin) - long_m - own.length_m / 2
            gap_beside_m = abs(dy * pose.cos - dx * pose.sin) - wide_m - own.width_m / 2
            closeness = 1 - min(max(gap_ahead_m, 1.5 * gap_beside_m, 0.0) / _HARMLESS_M, 1.0)
            risk = closeness * (1 - 0.5 * tick / _TICKS)
            entry = 2 * plan + (tick >= _SOON_TICKS)
            out[entry], worst = max(out[entry], risk), max(worst, risk)
    return worst


@inner
def _note_threat(own: Body, other: Body, level: float, out: Array) -> None:
    """Keep the bodies of the highest levels, in order."""
    at = len(out)
    while at and out[at - 5] < level:
        at -= 5
    if at == len(out):
        return
    for entry in range(len(out) - 1, at + 4, -1):
        out[entry] = out[entry - 5]
    ahead_m, left_m = _in_own_axes(own, other.shown_x - own.shown_x, other.shown_y - own.shown_y)
    vx, vy = velocity_of(other)
    ahead_m_s, left_m_s = _in_own_axes(own, vx, vy)
    weight = math.sqrt(level)  # So that a body fades in, and does not appear at once.
    out[at] = level
    out[at + 1], out[at + 2] = weight * _squashed(ahead_m, 5.0), weight * _squashed(left_m, 3.0)
    out[at + 3], out[at + 4] = weight * ahead_m_s / _RELATIVE_M_S, weight * left_m_s / _RELATIVE_M_S
