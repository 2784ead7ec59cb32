"""Drivers that keep to their lane through bends, follow at a safe distance, merge and give way.

They follow by the intelligent driver model in SI units. They decide every few frames, and steer on each.
"""

import math

from simdeck.envs.metadrive.maps.network import NONE, Row, Table, coordinates, wrapped
from simdeck.envs.metadrive.traffic.controllers import ends_early
from simdeck.envs.metadrive.traffic.right_of_way import FREE_M
from simdeck.envs.metadrive.traffic.tracking import AWAKE, PARKED, car_ahead, car_behind
from simdeck.kernels import inner

FRAMES_PER_DECISION = 5
SIGHT_M = 60.0
_ACCELERATION_M_S2, _BRAKING_M_S2, _GRIP_M_S2 = 2.0, 2.5, 2.3
_HEADWAY_S, _JAM_GAP_M, _GAP_TO_OBSTACLE_M = 1.2, 2.5, 10.0
_JUNCTION_M_S = 8.5
_SETTLING_FRAMES, _OVERTAKING_GAIN_M_S2 = 150, 0.6
_EGO_LAG_S, _EGO_BRAKING_M_S2, _HOLDING_BRAKE = 0.3, 5.0, 20.0

_CLOSING_RATE, _MOST_SIDEWAYS_M_S, _MOST_SLANT_RAD = 1.3, 2.0, 0.4
_PREVIEW_S, _TURN_IN_S, _SHORTEST_TURN_IN_M = 0.2, 0.4, 2.5
_TYRE_LAG_S = 0.12  # Bullet's tyres stop a sideways slide only over a few frames.


@inner
def drive_ego(ego: Row, lanes: Table, braked: bool, frame_s: float) -> None:
    wanted_m_s2 = ((0.0 if braked else ego.target_kmh) - ego.speed_kmh) / 3.6 / _EGO_LAG_S
    _steer(ego, lanes)
    _accelerate(ego, max(wanted_m_s2, -_EGO_BRAKING_M_S2), frame_s)


@inner
def drive_car(
    car: Row, cars: Table, lanes: Table, first_in_lane: Table, decides: bool, frame_s: float
) -> None:
    if car.wake_road != AWAKE or car.gone:
        _accelerate(car, -_BRAKING_M_S2 if car.wake_road != AWAKE else 0.0, frame_s)
        return
    if decides:
        _choose_lane(car, cars, lanes, first_in_lane)
        _accelerate(car, _choose_acceleration(car, cars, lanes, first_in_lane), frame_s)
    _steer(car, lanes)


@inner
def _steer(car: Row, lanes: Table) -> None:
    """Follow the bend, and aim at the middle of the target lane."""
    lane, speed_m_s = lanes[car.target_lane], car.speed_kmh / 3.6
    along_m, lateral_m = coordinates(lane, car.x, car.y)
    bend, onward = lane.curvature, lane.onward[car.destination]
    if along_m + _PREVIEW_S * speed_m_s + 0.5 > lane.length_m and onward != NONE:
        bend = lanes[onward].curvature
    sideways_m_s = min(max(_CLOSING_RATE * lateral_m, -_MOST_SIDEWAYS_M_S), _MOST_SIDEWAYS_M_S)
    slant = min(max(sideways_m_s / max(speed_m_s, 3.0), -_MOST_SLANT_RAD), _MOST_SLANT_RAD)
    # In a bend a car's middle does not move the way that the car points.
    slip = lane.curvature * (_TYRE_LAG_S * speed_m_s - car.rear_axle_m)
    car.heading_error = wrapped(lane.heading + lane.curvature * along_m - car.heading)
    curvature = bend + (car.heading_error + slant + slip) / max(_SHORTEST_TURN_IN_M, _TURN_IN_S * speed_m_s)
    steering_deg = math.degrees(math.atan(curvature * (car.front_axle_m + car.rear_axle_m)))
    car.steering_deg = min(max(steering_deg, -car.max_steering_deg), car.max_steering_deg)


@inner
def _accelerate(car: Row, wanted_m_s2: float, frame_s: float) -> None:
    per_wheel = wanted_m_s2 * car.mass_kg / 4
    car.applied_engine = min(max(per_wheel, 0.0), car.engine_force)
    car.applied_brake = min(max(-per_wheel * frame_s, 0.0), car.brake_force)
    if car.speed_kmh < 1 and wanted_m_s2 < 0.3:
        car.applied_engine, car.applied_brake = 0.0, min(_HOLDING_BRAKE, car.brake_force)


@inner
def _choose_acceleration(car: Row, cars: Table, lanes: Table, first_in_lane: Table) -> float:
    wanted = min(max((_speed_limit_m_s(car, lanes) - car.speed_kmh / 3.6) / 0.5, -4.0), _ACCELERATION_M_S2)
    wanted = min(wanted, _behind_leader(car, car.lane, cars, lanes, first_in_lane))
    if car.target_lane != car.lane:
        wanted = min(wanted, _behind_leader(car, car.target_lane, cars, lanes, first_in_lane))
    elif _must_merge(car, lanes):
        wanted = min(wanted, _following(car, lanes[car.lane].length_m - car.along_m, 0.0, _JAM_GAP_M))
    if car.give_way_m < FREE_M:
        wanted = min(wanted, _following(car, car.give_way_m, 0.0, 1.0))
    return float(wanted)


@inner
def _speed_limit_m_s(car: Row, lanes: Table) -> float:
    """The car's own pace, or less if it could not otherwise slow down for a bend or a junction."""
    limit_squared = min((car.target_kmh / 3.6) ** 2, _JUNCTION_M_S**2 + 3 * max(car.junction_m, 0.0))
    lane, start_m = car.lane, -car.along_m
    while lane != NONE and start_m < SIGHT_M:
        in_bend = _GRIP_M_S2 / max(abs(lanes[lane].curvature), 1e-6)
        limit_squared = min(limit_squared, in_bend + 3 * max(start_m - 4, 0.0))
        start_m += lanes[lane].length_m
        lane = lanes[lane].onward[car.destination]
    return math.sqrt(limit_squared)


@inner
def _behind_leader(car: Row, lane: int, cars: Table, lanes: Table, first_in_lane: Table) -> float:
    number, distance_m = car_ahead(car, lane, cars, lanes, first_in_lane, SIGHT_M)
    if number == NONE:
        return _ACCELERATION_M_S2
    leader = cars[number]
    # A car waits well short of an obstacle, to have room to steer round it.
    jam_gap_m = _GAP_TO_OBSTACLE_M if leader.wake_road == PARKED and lane == car.target_lane else _JAM_GAP_M
    return _following(car, gap_between_m(car, leader, distance_m), leader.speed_kmh / 3.6, jam_gap_m)


@inner
def gap_between_m(car: Row, other: Row, distance_m: float) -> float:
    return float(distance_m - (car.length_m + other.length_m) / 2)


@inner
def _following(car: Row, gap_m: float, leader_m_s: float, jam_gap_m: float) -> float:
    speed_m_s = car.speed_kmh / 3.6
    closing_s = (speed_m_s - leader_m_s) / (2 * math.sqrt(_ACCELERATION_M_S2 * _BRAKING_M_S2))
    wanted_m = jam_gap_m + speed_m_s * max(_HEADWAY_S + closing_s, 0.0)
    return float(_ACCELERATION_M_S2 * (1 - (wanted_m / max(gap_m, 0.1)) ** 2))


@inner
def _must_merge(car: Row, lanes: Table) -> bool:
    return bool(lanes[car.lane].place > 0 and ends_early(car, car.lane, lanes))


@inner
def _choose_lane(car: Row, cars: Table, lanes: Table, first_in_lane: Table) -> None:
    """Leave a lane that ends, or overtake away from junctions, if there is a gap."""
    car.frames_in_lane = car.frames_in_lane + FRAMES_PER_DECISION if car.lane == car.target_lane else 0
    must_merge = car.lane == car.target_lane and _must_merge(car, lanes)
    if not must_merge and (car.frames_in_lane < _SETTLING_FRAMES or car.zone_lane != NONE):
        return
    here = _behind_leader(car, car.lane, cars, lanes, first_in_lane)
    if not must_merge and (here > 0.3 or car.speed_kmh > car.target_kmh - 3):
        return
    for side in (-1, 1):
        lane = car.lane + side
        if not _is_on_road(lane, car, lanes) or ends_early(car, lane, lanes):
            continue
        if not must_merge and _would_jump_queue(car, lane, cars, lanes, first_in_lane):
            continue
        there = _behind_leader(car, lane, cars, lanes, first_in_lane)
        is_better = there > (-1.0 if must_merge else max(here + _OVERTAKING_GAIN_M_S2, 0.0))
        if is_better and _has_room(car, lane, side, cars, lanes, first_in_lane):
            car.target_lane = lane
            return


@inner
def _would_jump_queue(car: Row, lane: int, cars: Table, lanes: Table, first_in_lane: Table) -> bool:
    """Whether cars in that lane hold turns. Among them, it could block one that they all wait for."""
    ahead, _ = car_ahead(car, lane, cars, lanes, first_in_lane, SIGHT_M / 2)
    behind, _ = car_behind(car, lane, cars, lanes, first_in_lane, SIGHT_M / 2)
    return bool((ahead != NONE and cars[ahead].turn) or (behind != NONE and cars[behind].turn))


@inner
def _is_on_road(lane: int, car: Row, lanes: Table) -> bool:
    return bool(0 <= lane < len(lanes) and lanes[lane].road == lanes[car.lane].road)


@inner
def _has_room(car: Row, lane: int, side: int, cars: Table, lanes: Table, first_in_lane: Table) -> bool:
    """Whether nobody would have to brake hard, and nobody is moving into that lane from its other side."""
    number, distance_m = car_behind(car, lane, cars, lanes, first_in_lane, SIGHT_M)
    if number != NONE:
        gap_m = gap_between_m(car, cars[number], distance_m)
        if _following(cars[number], gap_m, car.speed_kmh / 3.6, _JAM_GAP_M) < -0.5:
            return False
    if _is_on_road(lane + side, car, lanes):
        ahead, _ = car_ahead(car, lane + side, cars, lanes, first_in_lane, SIGHT_M / 2)
        behind, _ = car_behind(car, lane + side, cars, lanes, first_in_lane, SIGHT_M / 2)
        for other in (ahead, behind):
            if other != NONE and cars[other].target_lane != cars[other].lane:
                return False
    return True
