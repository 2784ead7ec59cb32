"""The halves of a step that every engine shares: choosing the controls, and taking in where all have gone."""

import cmath
import math

from simdeck.core.batch import Mask
from simdeck.driving.nearby import sort_ranks
from simdeck.driving.road_users import ABSENT, WALKER
from simdeck.driving.task.progress import NO_ENTRY, follow_route, join_route, route_of
from simdeck.driving.task.score import pass_entry
from simdeck.driving.traffic.right_of_way import FREE_M, give_way
from simdeck.envs.carla.driving.autopilot import advise, come_to_junction, is_stuck
from simdeck.envs.carla.driving.pedestrian import WALKER_SPEED_M_S, WALKER_TURN_DEG, stroll
from simdeck.envs.carla.towns.tables import NONE, Town
from simdeck.envs.carla.world.populate import renew_route
from simdeck.envs.carla.world.tables import (
    AUTOPILOT,
    BACKGROUND,
    NOBODY,
    PEDESTRIAN,
    STROLLER,
    World,
    Worlds,
    world_of,
)
from simdeck.envs.carla.world.trips import begin_trips, measure_trips
from simdeck.kernels import inlined, inner, kernel


@kernel
def begin(worlds: Worlds, number: int) -> None:
    """Put everyone on their routes, once they stand where they start. `measure` must follow."""
    world = world_of(worlds, number)
    for row in range(len(world.users)):
        driver = world.drivers[row]
        world.ranks[row].user, driver.leader, driver.zone_lane, driver.give_way_m = row, NONE, NONE, FREE_M
        if driver.point_count:
            join_route(driver, world.users[row], route_of(driver, world.points))
    begin_trips(world)


@kernel
def choose_controls(worlds: Worlds, town: Town, active: Mask) -> None:
    """Set the control of all but the agents, which have theirs, and stop those whose trips have ended."""
    for number in range(len(active)):
        if not active[number]:
            continue
        world = world_of(worlds, number)
        for row in range(len(world.drivers)):
            driver = world.drivers[row]
            if driver.role == BACKGROUND or driver.role == AUTOPILOT:
                driver.throttle, driver.steer = driver.advised_throttle, driver.advised_steer
            elif driver.role == STROLLER:
                stroll(driver, world.users[row], town.pavements)
        for row in range(len(world.trips)):
            _control_actor(world, row)


@kernel
def measure(worlds: Worlds, town: Town, active: Mask, elapsed_s: float) -> bool:
    """Take in the road users' poses and the lights after a step, or with no time elapsed at the start.

    Returns whether any vehicle `wants_plan`.
    """
    wants_plan = False
    for number in range(len(active)):
        if active[number]:
            world = world_of(worlds, number)
            world.clock.time_s += elapsed_s
            world.clock.step += elapsed_s > 0
            _drive_on(world, town, elapsed_s)
            wants_plan |= measure_trips(world, town, elapsed_s)
            _remember(worlds, number)
    return wants_plan


@inlined
def _control_actor(world: World, row: int) -> None:
    """Stop an actor whose trip has ended, turn a walker, and keep the trip as it is before the step."""
    trip, driver = world.trips[row], world.drivers[row]
    if trip.terminated and not trip.is_finished:
        trip.is_finished, driver.role, driver.zone_lane = True, NOBODY, NONE
        driver.throttle, driver.steer = -1.0, 0.0
        if world.clock.removes_finished:
            world.users[row].kind = ABSENT
    if trip.actor == PEDESTRIAN:
        driver.facing *= cmath.rect(1.0, -math.radians(WALKER_TURN_DEG * driver.steer))
        driver.walk_m_s = driver.facing * (WALKER_SPEED_M_S * max(driver.throttle, 0.0))
    world.previous[row] = trip


@inner
def _drive_on(world: World, town: Town, elapsed_s: float) -> None:
    """Move each driver along its route, share out the right of way, and advise each vehicle.

    A background car that is stuck for good is taken out of the world.
    """
    sort_ranks(world.ranks, world.users)
    world.first_in_block[: len(town.zones)] = NONE
    for row in range(len(world.drivers)):
        driver, user = world.drivers[row], world.users[row]
        if driver.role == NOBODY or not driver.point_count or user.kind == ABSENT:
            driver.zone_lane = NONE
            continue
        if driver.role == BACKGROUND:
            if is_stuck(world, row):
                user.kind, driver.role, driver.leader, driver.zone_lane = ABSENT, NOBODY, NONE, NONE
                continue
            renew_route(world, town, driver, user)
        route = route_of(driver, world.points)
        passed = follow_route(driver, user, route, world.colours)
        if driver.role == BACKGROUND:  # Also on a server, so that the engines agree.
            user.z = route[driver.index].z
        if passed != NO_ENTRY and row < len(world.trips):
            pass_entry(world.trips[row], route[passed], driver, world.colours)
        come_to_junction(world, town, row, route, elapsed_s)
    give_way(world.drivers, town.zones, world.first_in_block)
    for place in range(len(world.ranks)):
        row = world.ranks[place].user
        driver, kind = world.drivers[row], world.users[row].kind
        if driver.role != NOBODY and driver.point_count and kind != ABSENT and kind != WALKER:
            advise(world, place, route_of(driver, world.points))


@inlined
def _remember(worlds: Worlds, number: int) -> None:
    """Copy the road users for the bird's-eye view, at most once for the time of a step."""
    clock, past, past_s = worlds.clocks[number], worlds.past[number], worlds.past_s[number]
    if not len(past):
        return
    if not clock.copies or clock.time_s - past_s[(clock.copies - 1) % len(past)] > 0.99 * clock.step_s:
        place = clock.copies % len(past)
        past_s[place], clock.copies = clock.time_s, clock.copies + 1
        for row in range(past.shape[1]):
            past[place, row] = worlds.users[number, row]
