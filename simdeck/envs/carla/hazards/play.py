"""Acts a world's hazards out on its road users. An engine then only puts their actors where they are."""

import cmath
import math

from simdeck.core.batch import Mask
from simdeck.driving.hazards.script import (
    DUE,
    OVER,
    SHOWN,
    TRIGGERED,
    EgoPlace,
    Hazard,
    goes_along,
    skid_steering,
    step_hazard,
)
from simdeck.driving.physics.carla_motion import first_overlap, overlap
from simdeck.driving.road_users import ABSENT, WALKER, RoadUser, same_level, squared
from simdeck.driving.roads.polyline import index_at, locate
from simdeck.driving.task.progress import GREEN
from simdeck.envs.carla.towns.tables import NONE
from simdeck.envs.carla.world.tables import Part, TownPoint, World, Worlds, world_of
from simdeck.kernels import Table, inner, kernel

_LOOK_M, _STANDING_M_S = 25.0, 0.8
_TOUCHING_M = 0.005


@kernel
def play_hazards(worlds: Worlds, active: Mask) -> None:
    """Give each actor its pose after the next step, and add any skid to the ego's steering."""
    for number in range(len(active)):
        world = world_of(worlds, number)
        count, row = world.clock.hazard_count, world.clock.ego
        if not (active[number] and count):
            continue
        trip, user, scripts = world.trips[row], world.users[row], worlds.scripts[number, :count]
        route = world.points[trip.first_point : trip.first_point + trip.point_count]
        _, along_m, right_m = locate(route, trip.nearest_point, user.position.real, user.position.imag)
        ego = EgoPlace(along_m, right_m, max(user.speed_m_s, 0.0), user.half_length_m)
        for at in range(count):
            if scripts[at].phase != OVER:
                _play(world, scripts[at], worlds.hazards[number, at], route, ego)
        world.drivers[row].steer_push = -skid_steering(scripts)


@kernel
def open_lights(worlds: Worlds, active: Mask) -> None:
    """While a hazard at a junction lasts, traffic that conflicts with the ego has green too."""
    for number in range(len(active)):
        colours = worlds.colours[number]
        for at in range(worlds.clocks[number].hazard_count if active[number] else 0):
            part: Part = worlds.hazards[number, at]
            is_on = part.own_light != NONE and worlds.scripts[number, at].phase == TRIGGERED
            if is_on and colours[part.own_light] == GREEN:
                colours[part.other_light] = GREEN


@inner
def _play(world: World, script: Hazard, part: Part, route: Table[TownPoint], ego: EgoPlace) -> None:
    user, was_triggered = world.users[part.row], script.was_triggered
    is_there = part.row != NONE and user.kind != ABSENT
    if is_there and overlap(user, world.users[world.clock.ego], _TOUCHING_M)[1]:
        script.phase = OVER
    step_hazard(script, route, ego, _free_m(world, part.row) if is_there else 0.0, world.clock.step_s)
    if script.was_triggered and not was_triggered and part.counter != NONE:
        world.clock.hazards_met[part.counter] += 1
    if part.row == NONE:
        return
    if script.phase == OVER:
        user.kind = ABSENT
    elif script.phase == DUE:  # It may have been there before.
        user.kind = ABSENT
        _move(user, script, route, math.inf)
        if first_overlap(user, world.users) < 0 and not _is_screened(world, script, route, ego):
            user.kind, script.phase = part.kind, SHOWN
    elif is_there:
        _move(user, script, route, world.clock.step_s)


@inner
def _move(user: RoadUser, script: Hazard, route: Table[TownPoint], step_s: float) -> None:
    position = complex(script.x, script.y)
    user.velocity = (position - user.position) * (1 / step_s)
    user.position, user.direction = position, cmath.rect(1.0, script.heading)
    user.speed_m_s, user.z = script.speed_m_s, route[index_at(route, script.along_m)].z


@inner
def _is_screened(world: World, script: Hazard, route: Table[TownPoint], ego: EgoPlace) -> bool:
    """A car that waits in the ego's lane must not hold up others, or the ego would never get to it."""
    if not goes_along(script) or abs(script.offset_m - ego.right_m) > script.lane_width_m / 2:
        return False
    middle = index_at(route, (ego.along_m + script.along_m) / 2)
    for row in range(len(world.users)):
        other = world.users[row]
        is_near = squared(other.position - complex(script.x, script.y)) < (script.along_m - ego.along_m) ** 2
        if is_near and other.kind != ABSENT and other.kind != WALKER and row != world.clock.ego:
            _, along_m, right_m = locate(route, middle, other.position.real, other.position.imag)
            if ego.along_m < along_m < script.along_m and abs(right_m) < script.lane_width_m / 2:
                return True
    return False


@inner
def _free_m(world: World, row: int) -> float:
    """How far an actor could go straight on. It pays no heed to an ego that moves."""
    own, free_m = world.users[row], math.inf
    for number in range(len(world.users)):
        other = world.users[number]
        local = (other.position - own.position) * own.direction.conjugate()
        is_ignored = other.kind == ABSENT or (number == world.clock.ego and other.speed_m_s > _STANDING_M_S)
        if 0 < local.real < _LOOK_M and not is_ignored and same_level(other.z, own.z, local.real):
            turned = other.direction * own.direction.conjugate()
            cos, sin = abs(turned.real), abs(turned.imag)
            if abs(local.imag) < other.half_length_m * sin + other.half_width_m * cos + own.half_width_m:
                long_m = other.half_length_m * cos + other.half_width_m * sin
                free_m = min(free_m, local.real - long_m - own.half_length_m)
    return free_m
