"""The route follower: it keeps its lane and its distance, obeys signals, and gives way in junctions."""

import math

from simdeck.driving.autopilot import pursue
from simdeck.driving.nearby import ranks_near
from simdeck.driving.physics.carla_car import WHEELBASE_PER_HALF_LENGTH, holding_throttle
from simdeck.driving.road_users import ABSENT, RoadUser, squared
from simdeck.driving.task.progress import (
    FORESIGHT_M,
    NO_ENTRY,
    STANDING_M_S,
    YELLOW,
    direction_of,
    gap_to,
    position_of,
)
from simdeck.driving.traffic.idm import Idm, braking_behind, free_acceleration
from simdeck.driving.traffic.right_of_way import FREE_M, approach, cannot_stop_within, take_turn
from simdeck.envs.carla.driving.routes import BRAKING_M_S2, RENEW_ROUTE_M, STOP_LINE_M
from simdeck.envs.carla.towns.tables import NONE, Town
from simdeck.envs.carla.world.tables import BACKGROUND, Driver, TownPoint, World
from simdeck.kernels import Table, inlined

GAP_M = 2.5
BACKGROUND_PACE = 0.7

_IDM = Idm(acceleration=2.5, braking=3.0, headway_s=0.8, jam_gap_m=GAP_M)
_PEDAL_M_S2, _BRAKE_SHARE = 6.0, 0.6  # The brakes are stronger than the engine.
_FULL_LOCK_RAD = math.radians(54)  # What a control of 1 would give, by the slope in ordinary bends.
_CENTRING = 0.3  # Pure pursuit alone runs wide in a car that steers less than it assumes.
_NO_ROOM_M = 0.3
_RUN_OUT_M = 4.0
_LONGEST_HALF_LENGTH_M = 4.0
_TAIL_POINTS = 3
_PATIENCE_S, _STUCK_S = 3.0, 10.0
_GRIDLOCK_S = 90.0  # After as long, CARLA's Traffic Manager removes a car too.


@inlined
def come_to_junction(
    world: World, town: Town, number: int, route: Table[TownPoint], elapsed_s: float
) -> None:
    """Take a turn at the junction in sight. Nobody waits for one who is held by a signal, or stands idle."""
    driver, user = world.drivers[number], world.users[number]
    is_held = _stops_for_signal(driver, user, route)
    is_idle = user.speed_m_s < STANDING_M_S and not is_held and driver.give_way_m == FREE_M
    driver.idle_s = driver.idle_s + elapsed_s if is_idle else 0.0
    point = route[driver.index]
    if driver.zone_lane != point.zone and driver.zone_lane != NONE:  # Its tail may still be in the last one.
        point = route[max(driver.index - _TAIL_POINTS, 0)]
    zone, junction_m = point.zone, point.zone_start_m - driver.along_m - user.half_length_m
    if junction_m > _sight_m(user.speed_m_s) + _RUN_OUT_M or (is_held and junction_m > 0):
        zone = NONE
    is_queuing = driver.role == BACKGROUND and junction_m < 0  # In the junction, which stays its own.
    if zone != NONE and ((driver.idle_s > _PATIENCE_S and not is_queuing) or not town.zones[zone].leave_m):
        zone = NONE
    approach(driver, zone, junction_m, 2 * user.half_length_m, max(user.speed_m_s, 0.0))
    take_turn(world.drivers, number, driver.leader, town.zones, world.first_in_block, world.clock.step + 1)


@inlined
def advise(world: World, place: int, route: Table[TownPoint]) -> None:
    """Set the control that the autopilot would apply to the vehicle at a place in the world's ranks."""
    number = world.ranks[place].user
    driver, user = world.drivers[number], world.users[number]
    speed_m_s = max(user.speed_m_s, 0.0)
    gap_m, lead_m_s = _leader(world, place, route, _sight_m(speed_m_s))
    room_m = _room_m(driver, user, route)
    driver.advised_steer = _steer(driver, user, route, speed_m_s)
    if min(gap_m - GAP_M, room_m) < _NO_ROOM_M:
        driver.advised_throttle = -1.0
        return
    wanted_m_s = min(driver.cruise_m_s, route[driver.index].safe_speed_m_s)
    braking = braking_behind(_IDM, speed_m_s, speed_m_s - lead_m_s, gap_m)
    if room_m < _sight_m(speed_m_s):  # As if a car stood just beyond it.
        braking = max(braking, braking_behind(_IDM, speed_m_s, speed_m_s, room_m + GAP_M))
    acceleration = max(free_acceleration(_IDM, speed_m_s, wanted_m_s), -_IDM.braking) - braking
    pedal = holding_throttle(speed_m_s) + acceleration / _PEDAL_M_S2
    driver.advised_throttle = min(pedal, 1.0) if pedal > 0 else max(_BRAKE_SHARE * pedal, -1.0)


@inlined
def is_stuck(world: World, number: int) -> bool:
    """Whether a car will never move again: at a dead end, in the way of its own leader, or in gridlock."""
    driver = world.drivers[number]
    if driver.idle_s < _STUCK_S:
        return False
    is_locked = driver.leader != NONE and world.drivers[driver.leader].leader == number
    is_in_gridlock = driver.idle_s > _GRIDLOCK_S and driver.zone_lane != NONE
    return is_locked or is_in_gridlock or driver.along_m > driver.end_m


@inlined
def _sight_m(speed_m_s: float) -> float:
    """How far ahead a driver looks: its stopping distance and a margin."""
    return 6.0 + speed_m_s * (0.5 + speed_m_s / (2 * BRAKING_M_S2))


@inlined
def _ahead_on(route: Table[TownPoint], driver: Driver, ahead_m: float) -> complex:
    """The route's points are about a metre apart, so the one at a distance needs no search."""
    point = route[min(driver.index + int(ahead_m), len(route) - 1)]
    return position_of(point) + direction_of(point) * (driver.along_m + ahead_m - point.along_m)


@inlined
def _leader(world: World, place: int, route: Table[TownPoint], sight_m: float) -> tuple[float, float]:
    """Set the driver's `leader`, and return the gap to it and its speed."""
    number = world.ranks[place].user
    driver, user = world.drivers[number], world.users[number]
    foresees = driver.role != BACKGROUND
    # A car slows for a bend, so this circle holds all of the route that is in sight.
    middle = user.position + user.direction * (user.half_length_m + sight_m / 4)
    radius_m = 0.75 * sight_m + (FORESIGHT_M if foresees else _LONGEST_HALF_LENGTH_M)
    last_leader, driver.leader, nearest_m, lead_m_s = driver.leader, NONE, sight_m, 0.0
    if last_leader != NONE and world.users[last_leader].kind != ABSENT:
        gap_m, speed_m_s = gap_to(world.users[last_leader], user, driver, route, 0.0, foresees)
        if gap_m < nearest_m:  # As a rule it still leads, and then only those who are nearer need a look.
            driver.leader, nearest_m, lead_m_s = last_leader, gap_m, speed_m_s
            radius_m -= 0.0 if foresees else (sight_m - max(gap_m, 0.0)) / 2
    for other in ranks_near(world.ranks, place, middle, radius_m):
        rank = world.ranks[other]
        if other != place and rank.user != last_leader and squared(rank.position - middle) < radius_m**2:
            gap_m, speed_m_s = gap_to(world.users[rank.user], user, driver, route, 0.0, foresees)
            if gap_m < nearest_m:
                driver.leader, nearest_m, lead_m_s = rank.user, gap_m, speed_m_s
    return math.inf if driver.leader == NONE else nearest_m, lead_m_s


@inlined
def _stops_for_signal(driver: Driver, user: RoadUser, route: Table[TownPoint]) -> bool:
    """Whether the next signal says to stop, and the driver obeys it and still can."""
    if driver.signal < YELLOW or not driver.obeys_signals:
        return False
    entry_m = route[driver.ahead].along_m - driver.along_m - user.half_length_m
    return not cannot_stop_within(entry_m, user.speed_m_s)


@inlined
def _room_m(driver: Driver, user: RoadUser, route: Table[TownPoint]) -> float:
    """From its nose to where it has to stand: at a signal, to give way, or where its route ends."""
    room_m = driver.end_m + _RUN_OUT_M - driver.along_m
    if driver.role == BACKGROUND and room_m > RENEW_ROUTE_M / 2:  # Or else it has come to a dead end.
        room_m = math.inf
    if driver.signal < YELLOW and driver.give_way_m == FREE_M:
        return room_m
    if driver.ahead == NO_ENTRY:
        return min(room_m, driver.give_way_m)
    entry = route[driver.ahead]
    setback_m = max(entry.setback_m, STOP_LINE_M)
    if driver.give_way_m != FREE_M:
        room_m = min(room_m, driver.give_way_m - setback_m)
    if _stops_for_signal(driver, user, route):
        room_m = min(room_m, entry.along_m - setback_m - driver.along_m - user.half_length_m)
    return room_m


@inlined
def _steer(driver: Driver, user: RoadUser, route: Table[TownPoint], speed_m_s: float) -> float:
    """Pure pursuit, from the rear axle."""
    wheelbase_m = WHEELBASE_PER_HALF_LENGTH * user.half_length_m
    target = _ahead_on(route, driver, 2.2 + 0.3 * speed_m_s)
    local = (target - user.position) * user.direction.conjugate()
    ahead_m = local.real + wheelbase_m / 2
    left_m = local.imag + _CENTRING * max(-1.0, min(1.0, driver.offset_m))
    if ahead_m <= 0:
        return math.copysign(1.0, -left_m)
    return max(-1.0, min(1.0, -pursue(ahead_m, left_m, wheelbase_m) / _FULL_LOCK_RAD))
