"""MetaDrive's traffic driver: the intelligent driver model, lane changes, and PID steering.

Its quirks are kept, because they shape the traffic: speeds enter the model in km/h, and a car that
reaches a new road aims at its leftmost lane for one step.
"""

import math

from simdeck.envs.metadrive.continuous.native.lanes import leads_into
from simdeck.envs.metadrive.continuous.native.tables import GONE, TIMER_DRAWS
from simdeck.envs.metadrive.maps.network import NONE, Row, Table, coordinates, wrapped
from simdeck.envs.metadrive.physics.bodies import speed_kmh
from simdeck.kernels import inner

Gaps = tuple[int, float, float]
"""The car ahead in a lane or NONE, the distance to it, and the distance to the car behind."""

CRUISE_KMH, _CREEP_KMH, _OPEN_ROAD_KMH = 30.0, 5.0, 100.0
_LOOK_M, _SEARCH_M = 30.0, 40.0
_SAFE_GAP_M, _MERGE_GAP_M = 15.0, 5.0
OVERTAKE_STEPS, _HELD_UP_KMH, _WORTH_OVERTAKING_KMH = 50, 3.0, 10.0
_STANDING_GAP_M, _HEADWAY, _BRAKING = 10.0, 1.5, 2 * math.sqrt(5)
_HEADING_PID, _LATERAL_PID = (1.7, 0.01, 3.5), (0.3, 0.002, 0.05)


@inner
def drive(rank: int, bodies: Table, cars: Table, lanes: Table, roads: Table) -> None:
    """Set the steering and throttle of the car that has this rank in the bodies' order."""
    number = bodies[rank].sweep_body
    car, body = cars[number], bodies[number]
    on_route = _follow_route(car, lanes, roads)
    lane, gaps = car.target_lane, _gaps(rank, car.target_lane, bodies, cars, lanes)
    if on_route:
        lane, gaps = _choose_lane(rank, gaps, bodies, cars, lanes, roads)
    car.steering = min(max(_steering(car, body, lane, lanes), -1.0), 1.0)
    car.throttle = max(_acceleration(car, body, gaps, bodies), -1.0)


@inner
def _follow_route(car: Row, lanes: Table, roads: Table) -> bool:
    """Keep the target lane on the route's present road. False if it cannot be."""
    road = roads[car.road]
    if car.target_lane == NONE:
        car.target_lane = car.lane
    elif lanes[car.target_lane].road != car.road:
        target = lanes[car.target_lane]
        for lane in range(road.first_lane, road.first_lane + road.lane_count):
            if roads[target.road].end_node == road.start_node or leads_into(target, lanes[lane]):
                car.target_lane = lane
                break
    elif lanes[car.lane].road == car.road and car.target_lane != car.lane:
        car.target_lane, car.overtake_timer = car.lane, car.timers[car.timers_used % TIMER_DRAWS]
        car.timers_used += 1
    return bool(lanes[car.target_lane].road == car.road)


@inner
def _choose_lane(
    rank: int, gaps: Gaps, bodies: Table, cars: Table, lanes: Table, roads: Table
) -> tuple[int, Gaps]:
    """The lane to steer for: leave one that ends, or overtake a slow car."""
    number = bodies[rank].sweep_body
    car = cars[number]
    lane, (lowest, highest) = car.target_lane, _through_lanes(car, lanes, roads)
    car.target_kmh = CRUISE_KMH
    if not lowest <= lane <= highest:
        beside = lane - 1 if lane > highest else lane + 1
        there = _gaps(rank, beside, bodies, cars, lanes)
        if there[2] >= _SAFE_GAP_M and there[1] >= _MERGE_GAP_M:
            return beside, there
        car.target_kmh = _CREEP_KMH
        return lane, gaps
    if gaps[0] != NONE and car.overtake_timer > OVERTAKE_STEPS:
        ahead_kmh = speed_kmh(bodies[gaps[0]])
        if min(abs(speed_kmh(bodies[number]) - CRUISE_KMH), abs(ahead_kmh - CRUISE_KMH)) > _HELD_UP_KMH:
            for beside in range(max(lane - 1, lowest), min(lane + 1, highest) + 1):
                there = gaps if beside == lane else _gaps(rank, beside, bodies, cars, lanes)
                if _pace_kmh(there, bodies) - ahead_kmh > _WORTH_OVERTAKING_KMH:
                    return beside, there
    car.overtake_timer += 1
    return lane, gaps


@inner
def _through_lanes(car: Row, lanes: Table, roads: Table) -> tuple[int, int]:
    """The first and the last lane of the present road that go on into the next."""
    road = roads[car.road]
    first, last = road.first_lane, road.first_lane + road.lane_count - 1
    ending = 0 if car.next_road == NONE else road.lane_count - roads[car.next_road].lane_count
    if ending <= 0:
        return first, last
    if leads_into(lanes[first], lanes[roads[car.next_road].first_lane]):
        return first, last - ending
    return first + ending, last


@inner
def _pace_kmh(gaps: Gaps, bodies: Table) -> float:
    if gaps[0] != NONE:
        return speed_kmh(bodies[gaps[0]])
    return _OPEN_ROAD_KMH if gaps[2] > _SAFE_GAP_M else -math.inf


@inner
def _gaps(rank: int, lane_number: int, bodies: Table, cars: Table, lanes: Table) -> Gaps:
    """Search that lane, and those that join it at either end, among the car's neighbours in the order."""
    number, lane = bodies[rank].sweep_body, lanes[lane_number]
    along_m = _coordinates_on(cars[number], bodies[number], lane_number, lanes)[0]
    ahead, ahead_m, behind_m = NONE, _LOOK_M, _LOOK_M
    for direction in (-1, 1):
        near = rank + direction
        while 0 <= near < len(bodies) and abs(bodies[near].sweep_m - bodies[rank].sweep_m) < _SEARCH_M:
            other_number = bodies[near].sweep_body
            other, near = cars[other_number], near + direction
            if other.role == GONE:
                continue
            offset_m = other.along_m - along_m
            if other.lane == lane_number:
                if offset_m < 0:
                    behind_m = min(behind_m, -offset_m)
            elif leads_into(lane, lanes[other.lane]):
                offset_m += lane.length_m
            else:
                if leads_into(lanes[other.lane], lane):
                    behind_m = min(behind_m, lanes[other.lane].length_m - offset_m)
                continue
            if 0 < offset_m < ahead_m:
                ahead, ahead_m = other_number, offset_m
    return ahead, ahead_m, behind_m


@inner
def _coordinates_on(car: Row, body: Row, lane_number: int, lanes: Table) -> tuple[float, float]:
    if lane_number == car.lane:
        return car.along_m, car.lateral_m
    return coordinates(lanes[lane_number], body.shown_x, body.shown_y)


@inner
def _steering(car: Row, body: Row, lane_number: int, lanes: Table) -> float:
    lane, (along_m, lateral_m) = lanes[lane_number], _coordinates_on(car, body, lane_number, lanes)
    heading_error = wrapped(lane.heading + lane.curvature * (along_m + 1) - body.shown_heading)
    car.heading_sum += heading_error
    car.lateral_sum += lateral_m
    steering = _pid(_HEADING_PID, heading_error, car.heading_sum, car.heading_error)
    steering += _pid(_LATERAL_PID, lateral_m, car.lateral_sum, car.lateral_error)
    car.heading_error, car.lateral_error = heading_error, lateral_m
    return steering


@inner
def _pid(gains: tuple[float, float, float], error: float, total: float, last_error: float) -> float:
    return gains[0] * error + gains[1] * total + gains[2] * (error - last_error)


@inner
def _acceleration(car: Row, body: Row, gaps: Gaps, bodies: Table) -> float:
    speed = speed_kmh(body)
    acceleration: float = 1 - (speed / car.target_kmh) ** 10
    if gaps[0] != NONE:
        ahead = bodies[gaps[0]]
        closing_m_s = (body.vx - ahead.vx) * body.shown_forward_x + (
            body.vy - ahead.vy
        ) * body.shown_forward_y
        wanted_m = _STANDING_GAP_M + speed * _HEADWAY + speed * 3.6 * closing_m_s / _BRAKING
        acceleration -= (wanted_m / max(gaps[1], 0.01)) ** 2
    return acceleration
