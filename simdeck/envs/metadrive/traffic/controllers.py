"""Kernels for the controllers that run on every frame, with DI-drive's constants.

Its IDM takes speeds in km/h where the textbook has m/s, so cars keep far apart.
"""

import math

from simdeck.envs.metadrive.macro.actions import EGO_GAINS
from simdeck.envs.metadrive.maps.network import NONE, Row, Table, coordinates, wrapped
from simdeck.envs.metadrive.traffic.tracking import (
    AWAKE,
    EGO,
    car_ahead,
    car_behind,
)
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH
from simdeck.kernels import inner, kernel

_TRAFFIC_GAINS = (1.7, 0.01, 3.5, 0.3, 0.002, 0.05)
_ROLLING_BRAKE = 2.0

_JAM_DISTANCE_M, _HEADWAY, _BRAKING_TERM = 10.0, 1.5, 2 * math.sqrt(5)
_CREEP_KMH, _FREE_LANE_KMH = 5.0, 100.0
_SPEED_TOLERANCE_KMH, _OVERTAKING_GAIN_KMH = 3.0, 10.0
_SIGHT_M, _SAFE_GAP_M, _MERGING_GAP_M = 30.0, 15.0, 5.0
LANE_CHANGE_FRAMES = 300


@inner
def drive_ego(ego: Row, lanes: Table, braked: bool) -> None:
    steering = _steer(ego, lanes[ego.target_lane], EGO_GAINS)
    _actuate(ego, steering, -1.0 if braked else _free_throttle(ego))


@kernel
def drive_traffic(cars: Table, car_count: int, lanes: Table, first_in_lane: Table) -> None:
    for number in range(EGO + 1, car_count):
        car, steering, throttle = cars[number], 0.0, 0.0
        if car.wake_road == AWAKE and not car.absent:
            lane, leader, gap_m = _choose_lane(car, cars, lanes, first_in_lane)
            steering, throttle = _steer(car, lanes[lane], _TRAFFIC_GAINS), _free_throttle(car)
            if leader != NONE:
                throttle -= _crowding(car, cars[leader], gap_m)
        _actuate(car, steering, throttle)


@inner
def _steer(car: Row, lane: Row, gains: tuple[float, ...]) -> float:
    along_m, lateral_m = coordinates(lane, car.x, car.y)
    error = wrapped(lane.heading + lane.curvature * (along_m + 1) - car.heading)
    car.heading_sum += error
    car.lateral_sum += lateral_m
    steering = gains[0] * error + gains[1] * car.heading_sum + gains[2] * (error - car.heading_error)
    steering += gains[3] * lateral_m + gains[4] * car.lateral_sum + gains[5] * (lateral_m - car.lateral_error)
    car.heading_error, car.lateral_error = error, lateral_m
    return float(steering)


@inner
def _free_throttle(car: Row) -> float:
    return float(1 - (car.speed_kmh / car.target_kmh) ** 10)


@inner
def _crowding(car: Row, leader: Row, gap_m: float) -> float:
    closing_kmh = car.speed_kmh - leader.speed_kmh * math.cos(leader.heading - car.heading)
    wanted_m = _JAM_DISTANCE_M + car.speed_kmh * (_HEADWAY + closing_kmh / _BRAKING_TERM)
    return float((wanted_m / max(gap_m, 0.01)) ** 2)


@inner
def _actuate(car: Row, steering: float, throttle: float) -> None:
    car.steering_deg = min(max(steering, -1.0), 1.0) * car.max_steering_deg
    pulling = throttle >= 0 and car.speed_kmh <= TOP_SPEED_KMH
    car.applied_engine = throttle * car.engine_force if pulling else 0.0
    car.applied_brake = _ROLLING_BRAKE if throttle >= 0 else min(-throttle, 1.0) * car.brake_force


@inner
def _choose_lane(car: Row, cars: Table, lanes: Table, first_in_lane: Table) -> tuple[int, int, float]:
    """The lane to steer for on this frame, the car to follow there, and the gap to it."""
    if car.lane != car.target_lane:
        car.target_lane, car.frames_in_lane = car.lane, car.head_start_frames
    own = lanes[car.lane]
    car.target_kmh = 18.0 if own.place == 0 else 15.0 if own.place % 2 else 21.0
    leader, gap_m = car_ahead(car, car.lane, cars, lanes, first_in_lane, _SIGHT_M)
    must_merge = own.place > 0 and ends_early(car, car.lane, lanes)
    if must_merge or (leader != NONE and _is_held_up(car, cars[leader])):
        for lane in (car.lane - 1, car.lane + 1):
            if not 0 <= lane < len(lanes) or lanes[lane].road != own.road or ends_early(car, lane, lanes):
                continue
            other, ahead_m = car_ahead(car, lane, cars, lanes, first_in_lane, _SIGHT_M)
            room_behind = car_behind(car, lane, cars, lanes, first_in_lane, _SIGHT_M)[1] > _SAFE_GAP_M
            if must_merge:
                go = ahead_m > _MERGING_GAP_M
            else:
                lane_kmh = _FREE_LANE_KMH if other == NONE else cars[other].speed_kmh
                go = lane_kmh - cars[leader].speed_kmh > _OVERTAKING_GAIN_KMH
            if go and room_behind:
                return lane, other, ahead_m
    if must_merge:
        car.target_kmh = _CREEP_KMH
    car.frames_in_lane += 1
    return car.lane, leader, gap_m


@inner
def ends_early(car: Row, lane: int, lanes: Table) -> bool:
    """Whether the lane stops where the leftmost lane of its road goes on."""
    leftmost = lanes[lane - lanes[lane].place]
    return bool(lanes[lane].onward[car.destination] == NONE and leftmost.onward[car.destination] != NONE)


@inner
def _is_held_up(car: Row, leader: Row) -> bool:
    return bool(
        car.frames_in_lane > LANE_CHANGE_FRAMES
        and abs(car.speed_kmh - car.target_kmh) > _SPEED_TOLERANCE_KMH
        and abs(leader.speed_kmh - car.target_kmh) > _SPEED_TOLERANCE_KMH
    )
