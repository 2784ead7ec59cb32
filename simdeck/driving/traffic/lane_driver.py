"""MetaDrive's traffic driver, of which DI-drive's is a variant: it keeps a lane, merges and overtakes.

Its quirks are kept, because they shape the traffic. A car that reaches a new road aims at its leftmost lane
for one step, and none gives way at a junction.
"""

import math
from typing import NamedTuple

from simdeck.driving.roads.lanes import NONE, Lane, Road, leads_into
from simdeck.driving.roads.navigation import through_lanes
from simdeck.driving.traffic.controls import apply_controls, idm_throttle, steer_along
from simdeck.driving.traffic.neighbours import Neighbour, car_ahead, car_behind
from simdeck.driving.world import DRIVING, TIMER_DRAWS, Car, World
from simdeck.kernels import Table, inlined, inner, kernel


class Habits(NamedTuple):
    """Where the two references differ."""

    cruise_kmh: tuple[float, float, float]
    """In the leftmost lane, and then in the others by turns."""
    patience: int
    """The decisions for which it keeps a lane before it overtakes."""
    looks_on: bool
    """Whether it sees beyond the next lane on its way."""
    always_looks_behind: bool
    """Otherwise it pulls out behind a faster car without a look."""


METADRIVE_HABITS = Habits((30.0, 30.0, 30.0), 50, False, False)
DI_DRIVE_HABITS = Habits((18.0, 15.0, 21.0), 300, True, True)

_CREEP_KMH, _OPEN_ROAD_KMH, _HELD_UP_KMH, _WORTH_OVERTAKING_KMH = 5.0, 100.0, 3.0, 10.0
_SIGHT_M, _SAFE_GAP_M, _MERGE_GAP_M = 30.0, 15.0, 5.0
_GAINS = (1.7, 0.01, 3.5, 0.3, 0.002, 0.05)


@kernel
def drive_traffic(world: World, habits: Habits) -> None:
    """Set the controls of every car that the model drives. The lanes' chains must be up to date."""
    for number in range(len(world.cars)):
        car = world.cars[number]
        if car.role != DRIVING:
            continue
        on_route = _follow_route(car, world.lanes, world.roads)
        lane = car.target_lane
        leader = car_ahead(world, number, lane, _SIGHT_M, habits.looks_on)
        if on_route:
            lane = _choose_lane(world, number, leader, habits)
        if lane != car.target_lane:
            leader = car_ahead(world, number, lane, _SIGHT_M, habits.looks_on)
        car.steering = steer_along(world, number, lane, _GAINS)
        throttle = idm_throttle(world.bodies, number, car.target_kmh, leader.number, leader.distance_m)
        car.throttle = min(throttle, 1 - car.restraint)
        apply_controls(car, world.bodies[number], False)


@inlined
def _follow_route(car: Car, lanes: Table[Lane], roads: Table[Road]) -> bool:
    """Keep the target lane on the route's present road. False if it cannot be."""
    road, target = roads[car.road], lanes[car.target_lane]
    if target.road != car.road:
        for lane in range(road.first_lane, road.first_lane + road.lane_count):
            if roads[target.road].end_node == road.start_node or leads_into(target, lane):
                car.target_lane = lane
                break
    elif lanes[car.lane].road == car.road and car.target_lane != car.lane:
        car.target_lane, car.overtake_timer = car.lane, car.timers[car.timers_used % TIMER_DRAWS]
        car.timers_used += 1
    return lanes[car.target_lane].road == car.road


@inlined
def _choose_lane(world: World, number: int, leader: Neighbour, habits: Habits) -> int:
    """The lane to steer for: leave one that ends, or overtake a slow car. It also sets the target speed."""
    car, body = world.cars[number], world.bodies[number]
    lane, (lowest, highest) = car.target_lane, through_lanes(car, world.lanes, world.roads)
    place = world.lanes[lane].place
    car.target_kmh = habits.cruise_kmh[2 - place % 2 if place else 0]
    if not lowest <= lane <= highest:
        beside = lane - 1 if lane > highest else lane + 1
        if _can_merge(world, number, beside, habits):
            return beside
        car.target_kmh = _CREEP_KMH
        return lane
    if leader.number != NONE and car.overtake_timer > habits.patience:
        leader_kmh = world.bodies[leader.number].speed_kmh
        if min(abs(body.speed_kmh - car.target_kmh), abs(leader_kmh - car.target_kmh)) > _HELD_UP_KMH:
            for beside in (lane - 1, lane + 1):
                is_open = lowest <= beside <= highest
                if is_open and _pace_kmh(world, number, beside, habits) - leader_kmh > _WORTH_OVERTAKING_KMH:
                    return beside
    car.overtake_timer += 1
    return lane


@inner
def _can_merge(world: World, number: int, lane: int, habits: Habits) -> bool:
    """Whether that lane has a gap beside the car."""
    if car_behind(world, number, lane, _SIGHT_M).distance_m < _SAFE_GAP_M:
        return False
    return car_ahead(world, number, lane, _SIGHT_M, habits.looks_on).distance_m >= _MERGE_GAP_M


@inner
def _pace_kmh(world: World, number: int, lane: int, habits: Habits) -> float:
    """How fast the car could go in that lane. It is minus infinity if another comes up behind."""
    leader = car_ahead(world, number, lane, _SIGHT_M, habits.looks_on).number
    looks_behind = leader == NONE or habits.always_looks_behind
    if looks_behind and car_behind(world, number, lane, _SIGHT_M).distance_m <= _SAFE_GAP_M:
        return -math.inf
    return _OPEN_ROAD_KMH if leader == NONE else world.bodies[leader].speed_kmh
