"""Acts an episode's hazards out on the last bodies of a `World`.

An env without hazards has None for its stage, so that numba compiles none of this for it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from simdeck.driving.hazards.options import ACTORS, HazardOptions
from simdeck.driving.hazards.plan import ACTOR_MODELS, Course, plan_hazards
from simdeck.driving.hazards.script import DUE, OVER, SHOWN, EgoPlace, Hazard, skid_steering, step_hazard
from simdeck.driving.physics.bodies import (
    ABSENT,
    CAR,
    MODEL_BODIES,
    MODEL_NAMES,
    SCRIPTED_CAR,
    Body,
    forward_speed,
    place,
)
from simdeck.driving.physics.contacts import box_of, half_extents, in_box_axes
from simdeck.driving.physics.room import has_room
from simdeck.driving.physics.step import index_bodies
from simdeck.driving.roads.lanes import NONE, coordinates
from simdeck.driving.roads.polyline import Point, locate
from simdeck.driving.traffic.spawn import build
from simdeck.driving.world import EGO, SCRIPTED, World, remove
from simdeck.kernels import Table, inner, kernel, new_table

_MODELS = np.array([MODEL_NAMES.index(ACTOR_MODELS[actor]) for actor in ACTORS])
_LOOK_M, _STANDING_KMH = 25.0, 3.0


class Watch(Protocol):
    """The ego's place on the route, and what it has met."""

    index: int
    along_m: float
    right_m: float
    met: int


class Stage(NamedTuple):
    """An episode's hazards, with the route that they lie along."""

    hazards: Table[Hazard]
    route: Table[Point]
    watch: Table[Watch]
    """One row."""


def new_stage(wanted: str | Sequence[HazardOptions], course: Course, start_m: float, seed: int) -> Stage:
    """The stage for an ego that starts so far along the route."""
    return Stage(plan_hazards(wanted, course, start_m, seed), course.route, new_table(Watch))


def actor_count(stage: Stage | None) -> int:
    """How many rows of its world a stage needs."""
    return 0 if stage is None else len(stage.hazards)


@kernel
def set_stage(stage: Stage | None, world: World) -> None:
    """Make the actors' bodies, which are absent until they are due."""
    if stage is None:
        return
    first = len(world.bodies) - len(stage.hazards)
    for at in range(len(stage.hazards)):
        build(world, first + at, _MODELS[stage.hazards[at].actor], 0.0)
        remove(world, first + at)
    index_bodies(world.bodies)
    watch_ego(stage, world.bodies[EGO])


@kernel
def watch_ego(stage: Stage, ego: Body) -> None:
    """Bring the ego's place on the route up to date."""
    watch = stage.watch[0]
    watch.index, watch.along_m, watch.right_m = locate(stage.route, watch.index, ego.shown_x, ego.shown_y)


@kernel
def play_hazards(stage: Stage | None, world: World, step_s: float) -> None:
    """Give each actor the velocity for the next step, and add any skid to the ego's wheels."""
    if stage is None:
        return
    bodies, watch, first = world.bodies, stage.watch[0], len(world.bodies) - len(stage.hazards)
    watch_ego(stage, bodies[EGO])
    ego = EgoPlace(
        watch.along_m, watch.right_m, max(forward_speed(bodies[EGO]), 0.0), bodies[EGO].length_m / 2
    )
    watch.met = 0
    for at in range(len(stage.hazards)):
        hazard, body = stage.hazards[at], bodies[first + at]
        x, y = hazard.x, hazard.y
        is_there = body.kind != ABSENT
        if is_there and body.hit_car:
            hazard.phase = OVER
        step_hazard(hazard, stage.route, ego, _free_m(bodies, first + at) if is_there else 0.0, step_s)
        watch.met += hazard.was_triggered
        if hazard.phase == DUE:
            _try_to_show(hazard, world, first + at)
        elif hazard.phase == OVER:
            remove(world, first + at)
        elif is_there:
            place(body, x, y, 0.0, hazard.heading)
            body.vx = (hazard.x - x) / step_s
            body.vy = (hazard.y - y) / step_s
            body.speed_kmh = 3.6 * hazard.speed_m_s
            _find_lane(world, first + at)
    skid = skid_steering(stage.hazards)
    if skid:
        limit = world.cars[EGO].max_steering_rad
        bodies[EGO].steering_rad = min(max(bodies[EGO].steering_rad + skid * limit, -limit), limit)


@inner
def _try_to_show(hazard: Hazard, world: World, number: int) -> None:
    """Put an actor down, unless something is at its place."""
    body = world.bodies[number]
    if has_room(world.bodies, number, hazard.x, hazard.y, hazard.heading):
        kind = MODEL_BODIES[world.cars[number].model].kind
        body.kind = SCRIPTED_CAR if kind == CAR else kind
        world.cars[number].role = SCRIPTED
        hazard.phase = SHOWN
        place(body, hazard.x, hazard.y, 0.0, hazard.heading)
        _find_lane(world, number)


@inner
def _free_m(bodies: Table[Body], number: int) -> float:
    """How far an actor could go straight on. It pays no heed to an ego that moves."""
    own, free_m = box_of(bodies[number]), math.inf
    first = EGO + 1 if bodies[EGO].speed_kmh > _STANDING_KMH else EGO
    for other_number in range(first, len(bodies)):
        other = bodies[other_number]
        ahead_m, left_m = in_box_axes(own, other.x, other.y)
        if other.kind != ABSENT and other_number != number and 0 < ahead_m < _LOOK_M:
            long_m, wide_m = half_extents(box_of(other), own.cos, own.sin)
            if abs(left_m) < wide_m + own.half_width_m:
                free_m = min(free_m, ahead_m - long_m - own.half_length_m)
    return free_m


@inner
def _find_lane(world: World, number: int) -> None:
    """Note which lane of the ego's route an actor is in, if any, so that the traffic brakes for it."""
    car, body = world.cars[number], world.bodies[number]
    car.lane = car.target_lane = car.next_road = NONE
    for road in world.roads:
        if road.route_start_m < 0:
            continue
        leftmost = world.lanes[road.first_lane]
        along_m, lateral_m = coordinates(leftmost, body.x, body.y)
        place = round(lateral_m / leftmost.width_m)
        if 0 <= along_m <= leftmost.length_m and 0 <= place < road.lane_count:
            car.lane = car.target_lane = road.first_lane + place
            car.road, car.along_m = leftmost.road, coordinates(world.lanes[car.lane], body.x, body.y)[0]
            return
