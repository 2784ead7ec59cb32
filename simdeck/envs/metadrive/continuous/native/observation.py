"""MetaDrive's observation: the ego's state, two checkpoints, the nearest cars, and the lidar."""

import math
from typing import Any, Protocol

import numpy as np

from simdeck.driving.physics.bodies import Body, axes_of, is_car
from simdeck.driving.physics.contacts import box_of, in_box_axes
from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.driving.roads.lanes import NONE, Lane, Road, coordinates, direction_at, wrapped
from simdeck.driving.roads.navigation import checkpoint, checkpoint_lane
from simdeck.driving.sensors.lines import detect_lines
from simdeck.driving.sensors.rays import Directions, Fan, directions, scan_bodies
from simdeck.driving.world import Car, World
from simdeck.envs.metadrive.continuous.observations import (
    CHECKPOINT_M,
    LANE_SCALE_M,
    RADIUS_SCALE_M,
    ROAD_SCALE_M,
    TURN_SCALE_RAD,
    Observation,
    add_noise,
)
from simdeck.envs.metadrive.continuous.options import VehicleOptions
from simdeck.envs.metadrive.continuous.rewards import Ego
from simdeck.kernels import Table, inner, row_of

_LENGTH_SCALE_M, _WIDTH_SCALE_M, _STEERING_SCALE, _YAW_SCALE_RAD = 10.0, 2.5, 60.0, 0.1


class Sensors(Protocol):
    """The options that shape the observation."""

    size: int  # 0 if the env has the observation `route` in its place.
    shows_size: bool
    lidar_rays: int
    lidar_m: float
    num_others: int
    add_others_navi: bool
    gaussian_noise: float
    dropout_prob: float
    side_rays: int
    side_m: float
    lane_line_rays: int
    lane_line_m: float
    edge_m: float  # MetaDrive builds no lines or sidewalks further than this from either axis.


def sensors_of(
    car: VehicleOptions, size: int, region_m: float, shows_size: bool
) -> tuple[Table[Sensors], Directions]:
    """A table of one row, and the rays of the lidar, the side detector and the lane line detector."""
    fields = dict[str, Any](size=size, edge_m=region_m / 2, shows_size=shows_size)
    by_name = {"lidar": car.lidar, "side": car.side_detector, "lane_line": car.lane_line_detector}
    for name, sensor in by_name.items():
        fields |= {f"{name}_rays": sensor.rays, f"{name}_m": sensor.distance}
    rays = np.concatenate([directions(sensor.rays) for sensor in by_name.values()])
    return row_of(Sensors, car.lidar, **fields), rays


@inner
def observe(
    world: World, number: int, ego: Ego, sensors: Sensors, rays: Directions, out: Observation
) -> None:
    """Write one car's observation."""
    if not sensors.size:
        return
    car, body, lanes, at = world.cars[number], world.bodies[number], world.lanes, 0
    road, side_from = world.roads[car.road], sensors.lidar_rays
    line_from = side_from + sensors.side_rays
    if sensors.shows_size:
        at += write_size(body, out)
    if sensors.side_rays:
        fan, ranges = leftwards_fan(body, sensors.side_m), out[at : at + sensors.side_rays]
        detect_lines(fan, rays[side_from:line_from], lanes, sensors.edge_m, False, ranges)
    else:
        left_m, right_m = route_margins_m(body, lanes[road.first_lane], road)
        out[at], out[at + 1] = unit(left_m / ROAD_SCALE_M), unit(right_m / ROAD_SCALE_M)
    at += sensors.side_rays or 2
    along_x, along_y = direction_at(lanes[road.first_lane + road.lane_count - 1], body.shown_x, body.shown_y)
    at += write_motion(car, body, along_x, along_y, out[at:])
    if sensors.lane_line_rays:
        fan, ranges = leftwards_fan(body, sensors.lane_line_m), out[at : at + sensors.lane_line_rays]
        detect_lines(fan, rays[line_from:], lanes, sensors.edge_m, True, ranges)
    else:
        out[at] = signed(2 * car.lateral_m / LANE_SCALE_M)
    at += sensors.lane_line_rays or 1
    for second in range(2):
        at += _road_ahead(car, body, lanes[checkpoint_lane(car, second, world.roads)], world.roads, out[at:])
    write_lidar(world, number, ego, sensors, rays, out[at : sensors.size])


@inner
def write_size(body: Body, out: Observation) -> int:
    """Write the car's length and width, and return their count."""
    out[0], out[1] = body.length_m / _LENGTH_SCALE_M, body.width_m / _WIDTH_SCALE_M
    return 2


@inner
def leftwards_fan(body: Body, reach_m: float) -> Fan:
    """A detector's rays, of which the first points to the left."""
    return Fan(body.shown_x, body.shown_y, -body.shown_forward_y, body.shown_forward_x, reach_m)


@inner
def write_lidar(
    world: World, number: int, ego: Any, sensors: Sensors, rays: Directions, out: Observation
) -> None:
    """Write the nearest cars, and then the lidar's ranges."""
    ranges = out[len(out) - sensors.lidar_rays :]
    _nearest_cars(world, number, sensors, out[: len(out) - sensors.lidar_rays])
    scan_bodies(world.bodies, number, rays[: sensors.lidar_rays], sensors.lidar_m, ranges)
    if sensors.gaussian_noise > 0 or sensors.dropout_prob > 0:
        add_noise(ranges, ego, sensors.gaussian_noise, sensors.dropout_prob)


@inner
def route_margins_m(body: Body, leftmost: Lane, road: Road) -> tuple[float, float]:
    """How far the body's centre is inside the left and the right edge of the road."""
    left_m = coordinates(leftmost, body.shown_x, body.shown_y)[1] + leftmost.width_m / 2
    return left_m, road.lane_count * leftmost.width_m - left_m


@inner
def unit(value: float) -> float:
    """Clipped to between 0 and 1."""
    return min(max(value, 0.0), 1.0)


@inner
def signed(value: float) -> float:
    """From between -1 and 1 to between 0 and 1."""
    return unit((value + 1) / 2)


@inner
def write_motion(car: Car, body: Body, along_x: float, along_y: float, out: Observation) -> int:
    """Write the heading against the road's direction, the speed, the controls and the turn; six in all."""
    rightwards = body.shown_forward_x * along_y - body.shown_forward_y * along_x
    out[0] = signed(rightwards / math.sqrt(along_x**2 + along_y**2))
    out[1] = unit((body.speed_kmh + 1) / (TOP_SPEED_KMH + 1))
    out[2] = signed(car.steering / _STEERING_SCALE)
    out[3], out[4] = signed(car.steering), signed(car.throttle)
    out[5] = unit(abs(wrapped(body.shown_heading - car.last_heading)) / _YAW_SCALE_RAD)
    return 6


@inner
def _write_vector(body: Body, x: float, y: float, scale: float, out: Observation, at: int) -> None:
    """Write a level vector as the tilted body sees it: forwards, and to the left."""
    right, forward, _ = axes_of(body.shown_qw, body.shown_qx, body.shown_qy, body.shown_qz)
    out[at] = signed((x * forward[0] + y * forward[1]) / scale)
    out[at + 1] = signed(-(x * right[0] + y * right[1]) / scale)


@inner
def write_bearing(body: Body, point: tuple[float, float], limit_m: float, out: Observation, at: int) -> None:
    """Write where a point is, as a share of a distance that it is brought within."""
    dx, dy = point[0] - body.shown_x, point[1] - body.shown_y
    _write_vector(body, dx, dy, max(math.sqrt(dx * dx + dy * dy), limit_m), out, at)


@inner
def _road_ahead(car: Car, body: Body, lane: Lane, roads: Table[Road], out: Observation) -> int:
    """Write the five numbers of a checkpoint."""
    write_bearing(body, checkpoint(car, lane, roads), CHECKPOINT_M, out, 0)
    out[2], out[3], out[4] = 0.0, 0.5, 0.5
    if lane.curvature != 0:
        out[2] = unit(1 / abs(lane.curvature) / (RADIUS_SCALE_M + roads[car.road].lane_count * lane.width_m))
        out[3], out[4] = lane.curvature < 0, signed(abs(lane.curvature) * lane.length_m / TURN_SCALE_RAD)
    return 5


@inner
def _nearest_cars(world: World, number: int, sensors: Sensors, out: Observation) -> None:
    """Write the place and velocity of each, and perhaps its checkpoints."""
    out[:] = 0
    bodies, cars, lanes, roads, _ = world
    body, last = bodies[number], (-1.0, NONE)
    for at in range(0, len(out), 8 if sensors.add_others_navi else 4):
        last = _next_nearest(number, bodies, math.floor(sensors.lidar_m), last)
        if last[1] == NONE:
            return
        other, car = bodies[last[1]], cars[last[1]]
        _write_vector(
            body, other.shown_x - body.shown_x, other.shown_y - body.shown_y, sensors.lidar_m, out, at
        )
        _write_vector(body, other.vx - body.vx, other.vy - body.vy, TOP_SPEED_KMH / 3.6, out, at + 2)
        for second in range(2 * sensors.add_others_navi):
            point = checkpoint(car, lanes[checkpoint_lane(car, second, roads)], roads)
            write_bearing(body, point, sensors.lidar_m, out, at + 4 + 2 * second)


@inner
def _next_nearest(
    number: int, bodies: Table[Body], reach_m: int, last: tuple[float, int]
) -> tuple[float, int]:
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
