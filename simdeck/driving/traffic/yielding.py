"""Drivers that keep to their lane through bends, follow at a safe distance, merge and give way.

They follow by the intelligent driver model in SI units. They decide every few frames, and steer on each.
"""

import math

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.lanes import NONE, Lane, coordinates, wrapped
from simdeck.driving.roads.navigation import through_lanes
from simdeck.driving.traffic.idm import Idm, braking_behind
from simdeck.driving.traffic.neighbours import car_ahead, car_behind, gap_to
from simdeck.driving.traffic.right_of_way import FREE_M
from simdeck.driving.world import DRIVING, PARKED, WAITING, Car, World
from simdeck.kernels import Table, inlined, inner, kernel

FRAMES_PER_DECISION = 5
SIGHT_M = 60.0
IDM = Idm(acceleration=2.0, braking=2.5, headway_s=1.2, jam_gap_m=2.5)
_AT_LINE = IDM._replace(jam_gap_m=1.0)
_BEFORE_OBSTACLE = IDM._replace(jam_gap_m=10.0)  # To have room to steer round it.
_GRIP_M_S2, _JUNCTION_M_S = 2.3, 8.5
_SETTLING_FRAMES, _OVERTAKING_GAIN_M_S2 = 150, 0.6
_EGO_LAG_S, _EGO_BRAKING_M_S2, _HOLDING_BRAKE = 0.3, 5.0, 20.0

_CLOSING_RATE, _MOST_SIDEWAYS_M_S, _MOST_SLANT_RAD = 1.3, 2.0, 0.4
_PREVIEW_S, _TURN_IN_S, _SHORTEST_TURN_IN_M = 0.2, 0.4, 2.5
_TYRE_LAG_S = 0.12  # Bullet's tyres stop a sideways slide only over a few frames.


@inner
def drive_at_target(car: Car, body: Body, lanes: Table[Lane], braked: bool, frame_s: float) -> None:
    """Keep a controlled car at its target speed and in its target lane, whatever is ahead."""
    wanted_m_s2 = ((0.0 if braked else car.target_kmh) - body.speed_kmh) / 3.6 / _EGO_LAG_S
    _steer(car, body, lanes)
    _accelerate(car, body, max(wanted_m_s2, -_EGO_BRAKING_M_S2), frame_s)


@kernel
def drive_yielding(world: World, decides: bool, frame_s: float) -> None:
    """Set the controls of all the traffic. For a decision, chains and turns must be up to date."""
    for number in range(len(world.cars)):
        car, body = world.cars[number], world.bodies[number]
        if car.role == WAITING or car.role == PARKED:
            _accelerate(car, body, -IDM.braking, frame_s)
        elif car.role == DRIVING and not car.on_lane:
            _accelerate(car, body, 0.0, frame_s)
        elif car.role == DRIVING:
            if decides:
                _choose_lane(world, number)
                _accelerate(car, body, _choose_acceleration(world, number), frame_s)
            _steer(car, body, world.lanes)


@inlined
def _steer(car: Car, body: Body, lanes: Table[Lane]) -> None:
    """Follow the bend, and aim at the middle of the target lane."""
    lane, speed_m_s = lanes[car.target_lane], body.speed_kmh / 3.6
    along_m, lateral_m = car.along_m, car.lateral_m
    if car.target_lane != car.lane:
        along_m, lateral_m = coordinates(lane, body.shown_x, body.shown_y)
    bend, onward = lane.curvature, int(lane.onward[car.destination])
    if along_m + _PREVIEW_S * speed_m_s + 0.5 > lane.length_m and onward != NONE:
        bend = lanes[onward].curvature
    sideways_m_s = min(max(_CLOSING_RATE * lateral_m, -_MOST_SIDEWAYS_M_S), _MOST_SIDEWAYS_M_S)
    slant = min(max(sideways_m_s / max(speed_m_s, 3.0), -_MOST_SLANT_RAD), _MOST_SLANT_RAD)
    # In a bend a car's middle does not move the way that the car points.
    slip = lane.curvature * (_TYRE_LAG_S * speed_m_s - body.rear_axle_m)
    car.heading_error = wrapped(lane.heading + lane.curvature * along_m - body.shown_heading)
    curvature = bend + (car.heading_error + slant + slip) / max(_SHORTEST_TURN_IN_M, _TURN_IN_S * speed_m_s)
    steering_rad = math.atan(curvature * (body.front_axle_m + body.rear_axle_m))
    body.steering_rad = min(max(steering_rad, -car.max_steering_rad), car.max_steering_rad)


@inlined
def _accelerate(car: Car, body: Body, wanted_m_s2: float, frame_s: float) -> None:
    """Set the engine and the brakes for an acceleration."""
    per_wheel = wanted_m_s2 * body.mass_kg / 4
    body.engine_force = min(max(per_wheel, 0.0), car.engine_force)
    body.brake_impulse = min(max(-per_wheel * frame_s, 0.0), car.brake_force)
    if body.speed_kmh < 1 and wanted_m_s2 < 0.3:
        body.engine_force, body.brake_impulse = 0.0, min(_HOLDING_BRAKE, car.brake_force)


@inlined
def _choose_acceleration(world: World, number: int) -> float:
    """The least of what the speed limit, the cars ahead, a lane's end and the right of way allow."""
    car, body = world.cars[number], world.bodies[number]
    wanted = min(
        max((_speed_limit_m_s(car, world.lanes) - body.speed_kmh / 3.6) / 0.5, -4.0), IDM.acceleration
    )
    wanted = min(wanted, _behind_leader(world, number, car.lane))
    if car.target_lane != car.lane:
        wanted = min(wanted, _behind_leader(world, number, car.target_lane))
    elif _must_merge(world, car):
        wanted = min(wanted, _following(IDM, body, world.lanes[car.lane].length_m - car.along_m, 0.0))
    if car.give_way_m < FREE_M:
        wanted = min(wanted, _following(_AT_LINE, body, car.give_way_m, 0.0))
    return wanted


@inlined
def _speed_limit_m_s(car: Car, lanes: Table[Lane]) -> float:
    """The car's own pace, or less if it could not otherwise slow down for a bend or a junction."""
    limit_squared = min((car.target_kmh / 3.6) ** 2, _JUNCTION_M_S**2 + 3 * max(car.junction_m, 0.0))
    lane, start_m = car.lane, -car.along_m
    while lane != NONE and start_m < SIGHT_M:
        in_bend = _GRIP_M_S2 / max(abs(lanes[lane].curvature), 1e-6)
        limit_squared = min(limit_squared, in_bend + 3 * max(start_m - 4, 0.0))
        start_m += lanes[lane].length_m
        lane = lanes[lane].onward[car.destination]
    return math.sqrt(limit_squared)


@inlined
def _behind_leader(world: World, number: int, lane: int) -> float:
    """The acceleration that the next car in that lane allows."""
    leader, bodies = car_ahead(world, number, lane, SIGHT_M), world.bodies
    if leader.number == NONE:
        return IDM.acceleration
    is_blocked = world.cars[leader.number].role == PARKED and lane == world.cars[number].target_lane
    idm = _BEFORE_OBSTACLE if is_blocked else IDM
    return _following(idm, bodies[number], gap_to(bodies, number, leader), bodies[leader.number].speed_kmh)


@inlined
def _following(idm: Idm, body: Body, gap_m: float, leader_kmh: float) -> float:
    speed_m_s = body.speed_kmh / 3.6
    return idm.acceleration - braking_behind(idm, speed_m_s, speed_m_s - leader_kmh / 3.6, gap_m)


@inlined
def _must_merge(world: World, car: Car) -> bool:
    return car.lane > through_lanes(car, world.lanes, world.roads)[1]


@inlined
def _choose_lane(world: World, number: int) -> None:
    """Leave a lane that ends, or overtake away from junctions, if there is a gap. This is MOBIL's rule."""
    car = world.cars[number]
    car.overtake_timer = car.overtake_timer + FRAMES_PER_DECISION if car.lane == car.target_lane else 0
    must_merge = car.lane == car.target_lane and _must_merge(world, car)
    if not must_merge and (car.overtake_timer < _SETTLING_FRAMES or car.zone_lane != NONE):
        return
    if not must_merge and world.bodies[number].speed_kmh > car.target_kmh - 3:
        return
    _change_lane(world, number, must_merge)


@inner
def _change_lane(world: World, number: int, must_merge: bool) -> None:
    """Aim for a neighbouring lane that goes on, if it is better and has room."""
    car, here = world.cars[number], _behind_leader(world, number, world.cars[number].lane)
    if not must_merge and here > 0.3:
        return
    first, last = world.roads[car.road].first_lane, through_lanes(car, world.lanes, world.roads)[1]
    for side in (-1, 1):
        lane = car.lane + side
        if not first <= lane <= last or (not must_merge and _would_jump_queue(world, number, lane)):
            continue
        there = _behind_leader(world, number, lane)
        is_better = there > (-1.0 if must_merge else max(here + _OVERTAKING_GAIN_M_S2, 0.0))
        if is_better and _has_room(world, number, lane, side):
            car.target_lane = lane
            return


@inner
def _neighbours(world: World, number: int, lane: int) -> tuple[int, int]:
    """The cars just ahead and just behind in that lane."""
    ahead = car_ahead(world, number, lane, SIGHT_M / 2)
    return ahead.number, car_behind(world, number, lane, SIGHT_M / 2).number


@inner
def _would_jump_queue(world: World, number: int, lane: int) -> bool:
    """Whether cars in that lane hold turns. Among them, it could block one that they all wait for."""
    ahead, behind = _neighbours(world, number, lane)
    return (ahead != NONE and world.cars[ahead].turn > 0) or (behind != NONE and world.cars[behind].turn > 0)


@inner
def _has_room(world: World, number: int, lane: int, side: int) -> bool:
    """Whether nobody would have to brake hard, and nobody is moving into that lane from its other side."""
    follower, bodies = car_behind(world, number, lane, SIGHT_M), world.bodies
    if follower.number != NONE:
        gap_m = gap_to(bodies, number, follower)
        if _following(IDM, bodies[follower.number], gap_m, bodies[number].speed_kmh) < -0.5:
            return False
    if 0 <= lane + side < len(world.lanes) and world.lanes[lane + side].road == world.lanes[lane].road:
        for other in _neighbours(world, number, lane + side):
            if other != NONE and world.cars[other].target_lane != world.cars[other].lane:
                return False
    return True
