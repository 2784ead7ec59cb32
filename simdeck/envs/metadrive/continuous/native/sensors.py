"""MetaDrive's observation: the ego's state, two checkpoints, the nearest cars, and the lidar."""

import math

from simdeck.envs.metadrive.continuous.native.lanes import direction_at
from simdeck.envs.metadrive.continuous.native.lines import detect_lines
from simdeck.envs.metadrive.continuous.native.navigation import checkpoint, checkpoint_lane
from simdeck.envs.metadrive.continuous.native.rays import Directions, cast
from simdeck.envs.metadrive.continuous.observations import (
    CHECKPOINT_M,
    LANE_SCALE_M,
    RADIUS_SCALE_M,
    ROAD_SCALE_M,
    TURN_SCALE_RAD,
    Observation,
    add_noise,
)
from simdeck.envs.metadrive.maps.network import NONE, Row, Table, coordinates, wrapped
from simdeck.envs.metadrive.physics.bodies import ABSENT, POST, axes_of, is_car, speed_kmh
from simdeck.envs.metadrive.physics.contacts import box_of, in_box_axes
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH
from simdeck.kernels import inner

_LENGTH_SCALE_M, _WIDTH_SCALE_M, _STEERING_SCALE, _YAW_SCALE_RAD = 10.0, 2.5, 60.0, 0.1
_LIDAR_HEIGHT_M = 1.2


@inner
def observe(
    ego: Row,
    number: int,
    bodies: Table,
    cars: Table,
    lanes: Table,
    roads: Table,
    settings: Row,
    rays: Directions,
    out: Observation,
) -> None:
    """Write one car's observation. `rays` has the lidar's, then the side and the lane line detector's."""
    if not len(out):  # The env has the observation `route` in its place.
        return
    car, body, at = cars[number], bodies[number], 0
    road, x, y = roads[car.road], body.shown_x, body.shown_y
    if settings.shows_size:
        out[0], out[1], at = body.length_m / _LENGTH_SCALE_M, body.width_m / _WIDTH_SCALE_M, 2
    side_from = settings.lidar_rays
    line_from = side_from + settings.side_rays
    if settings.side_rays:
        fan = x, y, -body.shown_forward_y, body.shown_forward_x, settings.side_m
        detect_lines(fan, rays[side_from:line_from], lanes, False, out[at : at + settings.side_rays])
    else:
        left_m, right_m = route_margins_m(body, lanes[road.first_lane], road)
        out[at], out[at + 1] = _unit(left_m / ROAD_SCALE_M), _unit(right_m / ROAD_SCALE_M)
    at += settings.side_rays or 2
    at += _motion(car, body, lanes[road.first_lane + road.lane_count - 1], out[at:])
    if settings.lane_line_rays:
        fan = x, y, -body.shown_forward_y, body.shown_forward_x, settings.lane_line_m
        detect_lines(fan, rays[line_from:], lanes, True, out[at : at + settings.lane_line_rays])
    else:
        out[at] = _signed(2 * car.lateral_m / LANE_SCALE_M)
    at += settings.lane_line_rays or 1
    for second in range(2):
        at += _road_ahead(car, body, lanes[checkpoint_lane(car, second, roads)], roads, out[at:])
    lidar_from = len(out) - settings.lidar_rays
    _nearest_cars(number, bodies, cars, lanes, roads, settings, out[at:lidar_from])
    _lidar(number, bodies, rays[:side_from], settings.lidar_m, out[lidar_from:])
    if settings.gaussian_noise > 0 or settings.dropout_prob > 0:
        add_noise(out[lidar_from:], ego, settings.gaussian_noise, settings.dropout_prob)


@inner
def route_margins_m(body: Row, leftmost: Row, road: Row) -> tuple[float, float]:
    """How far the body's centre is inside the left and the right edge of the road."""
    left_m = coordinates(leftmost, body.shown_x, body.shown_y)[1] + leftmost.width_m / 2
    return left_m, road.lane_count * leftmost.width_m - left_m


@inner
def _unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inner
def _signed(value: float) -> float:
    return _unit((value + 1) / 2)


@inner
def _motion(car: Row, body: Row, lane: Row, out: Observation) -> int:
    along_x, along_y = direction_at(lane, body.shown_x, body.shown_y)
    rightwards = body.shown_forward_x * along_y - body.shown_forward_y * along_x
    out[0] = _signed(rightwards / math.sqrt(along_x**2 + along_y**2))
    out[1] = _unit((speed_kmh(body) + 1) / (TOP_SPEED_KMH + 1))
    out[2], out[3], out[4] = (
        _signed(car.steering / _STEERING_SCALE),
        _signed(car.steering),
        _signed(car.throttle),
    )
    out[5] = _unit(abs(wrapped(body.shown_heading - car.last_heading)) / _YAW_SCALE_RAD)
    return 6


@inner
def _write_vector(body: Row, x: float, y: float, scale: float, out: Observation, at: int) -> None:
    """Write a level vector as the tilted body sees it: forwards, and to the left."""
    right, forward, _ = axes_of(body.shown_qw, body.shown_qx, body.shown_qy, body.shown_qz)
    out[at] = _signed((x * forward[0] + y * forward[1]) / scale)
    out[at + 1] = _signed(-(x * right[0] + y * right[1]) / scale)


@inner
def _write_bearing(body: Row, point: tuple[float, float], limit_m: float, out: Observation, at: int) -> None:
    dx, dy = point[0] - body.shown_x, point[1] - body.shown_y
    _write_vector(body, dx, dy, max(math.sqrt(dx * dx + dy * dy), limit_m), out, at)


@inner
def _road_ahead(car: Row, body: Row, lane: Row, roads: Table, out: Observation) -> int:
    _write_bearing(body, checkpoint(car, lane, roads), CHECKPOINT_M, out, 0)
    out[2], out[3], out[4] = 0.0, 0.5, 0.5
    if lane.curvature != 0:
        out[2] = _unit(1 / abs(lane.curvature) / (RADIUS_SCALE_M + roads[car.road].lane_count * lane.width_m))
        out[3], out[4] = lane.curvature < 0, _signed(abs(lane.curvature) * lane.length_m / TURN_SCALE_RAD)
    return 5


@inner
def _nearest_cars(
    number: int, bodies: Table, cars: Table, lanes: Table, roads: Table, settings: Row, out: Observation
) -> None:
    out[:] = 0
    body, last = bodies[number], (-1.0, NONE)
    for at in range(0, len(out), 8 if settings.add_others_navi else 4):
        last = _next_nearest(number, bodies, math.floor(settings.lidar_m), last)
        if last[1] == NONE:
            return
        other, car = bodies[last[1]], cars[last[1]]
        _write_vector(
            body, other.shown_x - body.shown_x, other.shown_y - body.shown_y, settings.lidar_m, out, at
        )
        _write_vector(body, other.vx - body.vx, other.vy - body.vy, TOP_SPEED_KMH / 3.6, out, at + 2)
        for second in range(2 * settings.add_others_navi):
            point = checkpoint(car, lanes[checkpoint_lane(car, second, roads)], roads)
            _write_bearing(body, point, settings.lidar_m, out, at + 4 + 2 * second)


@inner
def _next_nearest(number: int, bodies: Table, reach_m: int, last: tuple[float, int]) -> tuple[float, int]:
    """The squared distance and the number of the car that follows `last`, of those partly within reach."""
    x, y, best = bodies[number].shown_x, bodies[number].shown_y, (math.inf, NONE)
    for other_number in range(len(bodies)):
        other = bodies[other_number]
        found = (other.shown_x - x) ** 2 + (other.shown_y - y) ** 2, other_number
        if is_car(other) and other_number != number and last < found < best:
            ahead_m, left_m = in_box_axes(box_of(other), x, y)
            gap = max(abs(ahead_m) - other.length_m / 2, 0.0), max(abs(left_m) - other.width_m / 2, 0.0)
            if gap[0] ** 2 + gap[1] ** 2 < reach_m**2:
                best = found
    return best


@inner
def _lidar(number: int, bodies: Table, rays: Directions, reach_m: float, out: Observation) -> None:
    body = bodies[number]
    fan = body.shown_x, body.shown_y, body.shown_forward_x, body.shown_forward_y, reach_m
    out[:] = 1
    for other_number in range(len(bodies) if len(rays) else 0):
        other = bodies[other_number]
        if other_number != number and other.kind != ABSENT and other.z < _LIDAR_HEIGHT_M:
            cast(fan, rays, box_of(other), other.kind == POST, out)
