"""Measures the named actors: their progress, their collisions, their rewards and the ends of their trips."""

import math

from simdeck.driving.road_users import ABSENT, CAR, OBSTACLE, WALKER, RoadUser
from simdeck.driving.roads.polyline import locate
from simdeck.driving.task.progress import NO_SIGNAL, STANDING_M_S, direction_of, route_of
from simdeck.driving.task.rules import LEADERBOARD_2_0
from simdeck.driving.task.score import compare_pace, start_score, time_limit_s, touch, update_score
from simdeck.envs.carla.driving.lane_keeping import LANE_REACH_M, count_crossings, nearest_node
from simdeck.envs.carla.driving.pedestrian import walk_towards
from simdeck.envs.carla.rewards import numbered_reward
from simdeck.envs.carla.towns.tables import NONE, Town
from simdeck.envs.carla.world.tables import (
    LANE_FOLLOW,
    PEDESTRIAN,
    REACH_GOAL,
    REMEMBERED_HITS,
    TRAFFIC_LIGHT,
    VEHICLE,
    Driver,
    TownPoint,
    Trip,
    World,
)
from simdeck.kernels import Table, inlined, inner, kernel

_ARRIVAL_M = 0.5
_OVERSHOOT_M = 5.0
_ALIGNED = math.cos(math.radians(45))
_LOST_M = 6.0
_REPLAN_EVERY_STEPS = 20
_ANNOUNCE_M = 15.0


@inner
def begin_trips(world: World) -> None:
    """Start each moving actor's score from where it stands."""
    for row in range(len(world.trips)):
        trip, driver, user = world.trips[row], world.drivers[row], world.users[row]
        trip.next_command, trip.last_direction = LANE_FOLLOW, user.direction
        if _moves(trip):
            route = route_of(driver, world.points)
            trip.first_point, trip.point_count = driver.first_point, driver.point_count
            trip.was_off_road = trip.was_over_edge = True  # Where it starts is not held against it.
            locate_goal(trip, route)
            start_score(trip, user, route, trip.goal_m, world.clock.rules, trip.blocked_s)


@kernel
def locate_goal(trip: Trip, route: Table[TownPoint]) -> None:
    """Set `goal_m` for a new route."""
    trip.goal_m = locate(route, len(route) - 1, trip.goal.real, trip.goal.imag)[1]


@kernel
def collide(trip: Trip, user: RoadUser, other: int, kind: int, time_s: float) -> None:
    """Take in a contact with a road user, or with a type of scenery, whose number is negative."""
    if trip.is_finished or not trip.collision_sensor:
        return
    touch(trip, user.position, other, kind, time_s)
    count = trip.collision_vehicles + trip.collision_pedestrians + trip.collision_other
    for earlier in range(min(count, REMEMBERED_HITS)):
        if trip.hits[earlier] == other:
            return
    trip.hits[count % REMEMBERED_HITS] = other
    trip.collision_pedestrians += kind == WALKER
    trip.collision_other += kind == OBSTACLE
    trip.collision_vehicles += kind != WALKER and kind != OBSTACLE


@inner
def measure_trips(world: World, town: Town, elapsed_s: float) -> bool:
    """Measure each actor whose trip goes on. Returns whether any `wants_plan`."""
    clock, movers, arrived, wants_plan = world.clock, 0, 0, False
    for row in range(len(world.trips)):
        trip = world.trips[row]
        if _moves(trip) and not trip.is_finished:
            _measure_mover(world, town, row, elapsed_s)
            wants_plan |= trip.wants_plan
        elif trip.actor == TRAFFIC_LIGHT:
            trip.light, trip.waiting_vehicles = world.colours[trip.own_light], _queue(world, trip.own_light)
        movers, arrived = movers + _moves(trip), arrived + (_moves(trip) and trip.terminated)
    for row in range(len(world.trips)):
        trip = world.trips[row]
        if not trip.is_finished:
            trip.terminated |= 0 < movers == arrived  # The lights have nobody left to direct.
            trip.step, trip.truncated = clock.step, clock.step >= clock.max_steps and not trip.terminated
            trip.reward = numbered_reward(trip.reward_number, world.previous[row], trip) if elapsed_s else 0.0
    return wants_plan


@inlined
def _moves(trip: Trip) -> bool:
    return trip.actor == VEHICLE or trip.actor == PEDESTRIAN


@inlined
def _measure_mover(world: World, town: Town, row: int, elapsed_s: float) -> None:
    """Bring the trip of a vehicle or a pedestrian up to date: its progress, score and ending."""
    trip, driver, user, clock = world.trips[row], world.drivers[row], world.users[row], world.clock
    route = route_of(driver, world.points)
    trip.distance_to_goal = trip.distance_to_goal_euclidean = abs(trip.goal - user.position)
    trip.next_command = LANE_FOLLOW
    if trip.actor == PEDESTRIAN:
        trip.reached_goal = trip.distance_to_goal <= _ARRIVAL_M
        driver.advised_throttle, driver.advised_steer = walk_towards(
            world.users, row, driver.facing, trip.goal
        )
    elif trip.planner:
        _follow_plan(trip, driver, user, route)
    else:
        trip.reached_goal = trip.distance_to_goal <= LANE_REACH_M
    if trip.actor == VEHICLE:
        trip.wants_plan = trip.replans and _is_lost_in_a_lane(trip, driver, user, town)
        if trip.lane_sensor:
            count_crossings(trip, town, user, driver, route[driver.index])
    first_route = world.points[trip.first_point : trip.first_point + trip.point_count]
    update_score(trip, user, first_route, clock.time_s, trip.reached_goal)
    if clock.rules >= LEADERBOARD_2_0 and trip.actor == VEHICLE:
        compare_pace(trip, _traffic_speed_m_s(world))
    if clock.has_growing_limit:
        clock.max_steps = max(clock.max_steps, math.ceil(time_limit_s(trip) / clock.step_s))
    _note_motion(trip, driver, user, elapsed_s)
    trip.next_command = REACH_GOAL if trip.reached_goal else trip.next_command
    trip.terminated = _has_ended(trip) or user.kind == ABSENT


@inlined
def _follow_plan(trip: Trip, driver: Driver, user: RoadUser, route: Table[TownPoint]) -> None:
    """Set the distance to the goal along the route, the arrival, and the command."""
    left_m, astray_m = trip.goal_m - driver.along_m, abs(driver.offset_m) - LANE_REACH_M
    is_aligned = (user.direction * direction_of(route[len(route) - 1]).conjugate()).real >= _ALIGNED
    trip.reached_goal = -_OVERSHOOT_M < left_m <= _ARRIVAL_M and astray_m <= 0 and is_aligned
    trip.distance_to_goal = 0.0 if trip.reached_goal else abs(left_m) + max(astray_m, 0.0)
    point = route[driver.index]
    if point.zone_start_m - driver.along_m - user.half_length_m < _ANNOUNCE_M:
        trip.next_command = point.command


@inlined
def _is_lost_in_a_lane(trip: Trip, driver: Driver, user: RoadUser, town: Town) -> bool:
    """True now and then after a wrong turn or a missed goal, if a new route could start where it is."""
    if abs(driver.offset_m) < _LOST_M and -_LOST_M < driver.along_m < trip.goal_m + _LOST_M:
        trip.steps_lost = 0
        return False
    trip.steps_lost += 1
    number = nearest_node(town, user) if trip.steps_lost % _REPLAN_EVERY_STEPS == 1 else NONE
    if number == NONE:
        return False
    node = town.nodes[number]
    is_facing = (node.direction * user.direction.conjugate()).real >= _ALIGNED
    return abs(node.position - user.position) < LANE_REACH_M and (is_facing or node.junction != NONE)


@inlined
def _note_motion(trip: Trip, driver: Driver, user: RoadUser, elapsed_s: float) -> None:
    """The pose is on CARLA's axes."""
    trip.x, trip.y = user.position.real, 0 - user.position.imag
    trip.z = user.z + (user.height_m / 2 if trip.actor == PEDESTRIAN else 0.0)
    trip.yaw = math.degrees(math.atan2(0 - user.direction.imag, user.direction.real))
    if elapsed_s:
        turn = trip.last_direction * user.direction.conjugate()
        driver.yaw_rate_rad_s = math.atan2(turn.imag, turn.real) / elapsed_s
        trip.acceleration = (user.velocity - trip.last_velocity) * (1 / elapsed_s)
    trip.last_direction, trip.last_velocity = user.direction, user.velocity
    trip.light, trip.throttle, trip.steer = driver.signal, driver.throttle, driver.steer
    trip.autopilot_throttle, trip.autopilot_steer = driver.advised_throttle, driver.advised_steer


@inlined
def _has_ended(trip: Trip) -> bool:
    return (
        trip.reached_goal
        or (trip.collided and trip.end_on_collision)
        or (trip.off_road and trip.end_on_off_road)
        or (trip.off_route and trip.end_on_off_route)
        or (trip.blocked and trip.end_on_blocked)
    )


@inlined
def _queue(world: World, light: int) -> int:
    """How many vehicles stand before a light."""
    count = 0
    for row in range(len(world.drivers)):
        driver = world.drivers[row]
        if driver.role and driver.signal != NO_SIGNAL and world.users[row].speed_m_s < STANDING_M_S:
            count += world.points[driver.first_point + driver.ahead].light == light
    return count if world.clock.step else 0


@inlined
def _traffic_speed_m_s(world: World) -> float:
    """The mean speed of the background cars."""
    total_m_s, count = 0.0, 0
    for row in range(len(world.trips), len(world.users)):
        if world.drivers[row].cruise_m_s and world.users[row].kind == CAR:
            total_m_s, count = total_m_s + abs(world.users[row].speed_m_s), count + 1
    return total_m_s / max(count, 1)
