"""Road users that follow a log, as in MetaDrive's ScenarioEnv, and cars that leave it to react to the ego.

Track n has the body n + 1. A track is seen for one or more stretches of frames.
"""

import math
from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np

from simdeck.driving.physics.bodies import (
    ABSENT,
    BARRIER,
    CYCLIST,
    MODEL_NAMES,
    POST,
    SCRIPTED_CAR,
    Body,
    place,
)
from simdeck.driving.physics.contacts import Box, in_box_axes, shown_box
from simdeck.driving.physics.models import EGO_MODEL, MODELS
from simdeck.driving.physics.step import advance, index_bodies
from simdeck.driving.physics.vehicle import GRAVITY
from simdeck.driving.roads.lanes import NONE, wrapped
from simdeck.driving.roads.polyline import Point, coordinates_on, index_at
from simdeck.driving.traffic.controls import apply_controls, idm_throttle, pid_steering
from simdeck.driving.traffic.spawn import build
from simdeck.driving.world import DRIVING, EGO, GONE, PARKED, REPLAYED, SCRIPTED, World, remove
from simdeck.kernels import Array, Table, inlined, inner, kernel, record_dtype

_AHEAD_CLEAR_M, _BESIDE_CLEAR_M = 8.0, 2.0  # No car appears this near to the ego.
_REACT_BEHIND_M, _REACT_BESIDE_M, _REACT_LEAST_M = 1.0, 15.0, 5.0
_CRUISE_KMH, _SIGHT_M, _HALF_PATH_M, _ARRIVAL_M, _DECIDES_EVERY = 40.0, 20.0, 1.0, 2.0, 5
_GAINS = (1.2, 0.1, 3.5, 0.3, 0.0, 0.0)
_CONTACT_RANGE_M = 5.0  # More than two bodies close in a step.
LOG_STEP_S = 0.1
_BODY = record_dtype(Body)


class Track(Protocol):
    """One logged road user or object."""

    model: int
    first_stretch: int
    end_stretch: int
    is_parked: bool
    names_model: bool


class Stretch(Protocol):
    """Frames in a row in which a track is seen."""

    first_frame: int
    end_frame: int
    first_state: int
    # For a moving car, its way as a part of `Log.paths`.
    first_point: int
    end_point: int


class LoggedState(Protocol):
    """A track in one frame."""

    x: Annotated[float, "f4"]
    y: Annotated[float, "f4"]
    cos: Annotated[float, "f4"]
    sin: Annotated[float, "f4"]
    heading: Annotated[float, "f4"]
    vx: Annotated[float, "f4"]
    vy: Annotated[float, "f4"]


class Log(NamedTuple):
    """What was recorded of all road users but the ego."""

    tracks: Table[Track]
    stretches: Table[Stretch]
    states: Table[LoggedState]
    paths: Table[Point]


class Casting(Protocol):
    """The options that say who appears, and who reacts."""

    no_static_vehicles: bool
    filter_overlapping_car: bool
    reactive_traffic: bool
    default_vehicle_in_traffic: bool


class Player(Protocol):
    """Where a track has got to in its log."""

    stretch: int  # Counted from its first.
    followed: int  # The stretch whose path a reacting car follows.
    appeared_at: int
    decides_at: int


class Census(Protocol):
    """How many have appeared so far, and how many of those react."""

    appeared: int
    reacting: int


class Replay(NamedTuple):
    """A log while it is played."""

    log: Log
    players: Table[Player]
    census: Table[Census]
    powers: Array
    """For each object in the order of appearing, where in its range a car's engine lies."""


_DEFAULT_CAR = MODEL_NAMES.index(EGO_MODEL.name)


@kernel
def replay_frame(replay: Replay, world: World, frame: int, casting: Casting) -> None:
    """Put every replayed body where the log has it in that frame, and let bodies appear and go."""
    log = replay.log
    for at in range(len(log.tracks)):
        track, player, role = log.tracks[at], replay.players[at], world.cars[at + 1].role
        if role == DRIVING and not world.cars[at + 1].on_lane:
            remove(world, at + 1)
        if role in (DRIVING, PARKED):
            continue
        number = track.first_stretch + player.stretch
        if number < track.end_stretch and frame >= log.stretches[number].end_frame:
            player.stretch, number = player.stretch + 1, number + 1
        if number == track.end_stretch or frame < log.stretches[number].first_frame:
            if role != GONE:
                remove(world, at + 1)
            continue
        state = log.states[log.stretches[number].first_state + frame - log.stretches[number].first_frame]
        if role == GONE:
            _appear(replay, world, at, state, frame, casting)
        if world.cars[at + 1].role == REPLAYED:
            _follow(world.bodies[at + 1], state, (frame - player.appeared_at) * LOG_STEP_S)


@inlined
def _follow(body: Body, state: LoggedState, age_s: float) -> None:
    """Move a body to its logged state. A new car falls, and a lidar passes under a truck until it has."""
    body.x = body.shown_x = state.x
    body.y = body.shown_y = state.y
    body.forward_x = body.shown_forward_x = state.cos
    body.forward_y = body.shown_forward_y = state.sin
    body.shown_heading = state.heading
    body.vx, body.vy, body.yaw_rate = state.vx, state.vy, 0.0
    body.z = max(body.height_m / 2 - GRAVITY / 2 * age_s**2, 0.0)


@inner
def _appear(replay: Replay, world: World, at: int, state: LoggedState, frame: int, casting: Casting) -> None:
    """Give a track its body, unless the options keep it out."""
    track, player, census = replay.log.tracks[at], replay.players[at], replay.census[0]
    car, body, ego = world.cars[at + 1], world.bodies[at + 1], world.bodies[EGO]
    is_vehicle, (ahead_m, left_m) = track.model < len(MODELS), in_box_axes(shown_box(ego), state.x, state.y)
    on_ego = (
        casting.filter_overlapping_car and abs(ahead_m) < _AHEAD_CLEAR_M and abs(left_m) < _BESIDE_CLEAR_M
    )
    if is_vehicle and (on_ego or (casting.no_static_vehicles and track.is_parked)):
        return
    model = (
        _DEFAULT_CAR
        if is_vehicle and casting.default_vehicle_in_traffic and not track.names_model
        else track.model
    )
    build(world, at + 1, model, replay.powers[census.appeared % len(replay.powers)])
    place(body, state.x, state.y, body.height_m / 2 if is_vehicle else 0.0, state.heading)
    census.appeared, player.appeared_at, player.followed = (
        census.appeared + 1,
        frame,
        track.first_stretch + player.stretch,
    )
    stretch = replay.log.stretches[player.followed]
    last = replay.log.states[stretch.first_state + stretch.end_frame - stretch.first_frame - 1]
    goes_on = (
        stretch.end_point > stretch.first_point
        and math.hypot(last.x - state.x, last.y - state.y) > _REACT_LEAST_M
    )
    is_behind = ahead_m < -_REACT_BEHIND_M and abs(left_m) < _REACT_BESIDE_M
    runs_alike = state.cos * ego.shown_forward_x + state.sin * ego.shown_forward_y > 0
    if casting.reactive_traffic and goes_on and is_behind and runs_alike:
        player.decides_at, census.reacting = census.reacting % _DECIDES_EVERY, census.reacting + 1
        car.role, car.on_lane, car.throttle = DRIVING, True, 0.0
        car.heading_error = car.heading_sum = car.lateral_error = 0.0
    elif body.kind == POST or body.kind == BARRIER:
        car.role = PARKED
    else:
        car.role, body.kind = REPLAYED, SCRIPTED_CAR if is_vehicle else body.kind
        if body.kind == CYCLIST:  # MetaDrive's box for a cyclist lies across its heading.
            body.length_m, body.width_m = body.width_m, body.length_m


@kernel
def drive_reacting(replay: Replay, world: World, frame: int) -> None:
    """Set the controls of each car that reacts: it keeps to its logged path, behind whatever is on that."""
    for at in range(len(replay.players) if replay.census[0].reacting else 0):
        car, body, player = world.cars[at + 1], world.bodies[at + 1], replay.players[at]
        if car.role != DRIVING:
            continue
        stretch = replay.log.stretches[player.followed]
        path = replay.log.paths[stretch.first_point : stretch.end_point]
        end = path[len(path) - 1]
        car.on_lane = math.hypot(end.x - body.shown_x, end.y - body.shown_y) >= _ARRIVAL_M
        if not car.on_lane:
            continue
        along_m, lateral_m = coordinates_on(path, body.shown_x, body.shown_y)
        if frame % _DECIDES_EVERY == player.decides_at:
            leader, gap_m = _leader_on(path, world.bodies, at + 1, along_m)
            car.throttle = idm_throttle(world.bodies, at + 1, _CRUISE_KMH, leader, gap_m)
        ahead = path[index_at(path, along_m + 1)]
        heading_error = wrapped(math.atan2(ahead.sin, ahead.cos) - body.shown_heading)
        car.steering = pid_steering(car, _GAINS, heading_error, lateral_m)
        apply_controls(car, body, False)


@inner
def _leader_on(path: Table[Point], bodies: Table[Body], number: int, along_m: float) -> tuple[int, float]:
    """The nearest body ahead that has a corner on the path, or NONE, and the distance between the centres."""
    own, leader, gap_m = bodies[number], NONE, _SIGHT_M
    for other_number in range(len(bodies)):
        other = bodies[other_number]
        squared = (other.shown_x - own.shown_x) ** 2 + (other.shown_y - own.shown_y) ** 2
        if other.kind == ABSENT or other_number == number or squared > _SIGHT_M**2:
            continue
        ahead_m = coordinates_on(path, other.shown_x, other.shown_y)[0] - along_m
        if 0 < ahead_m < gap_m and _has_corner_on(path, shown_box(other)):
            leader, gap_m = other_number, ahead_m
    return leader, gap_m


@inner
def _has_corner_on(path: Table[Point], box: Box) -> bool:
    for ahead_m in (-box.half_length_m, box.half_length_m):
        for left_m in (-box.half_width_m, box.half_width_m):
            x, y = box.x + ahead_m * box.cos - left_m * box.sin, box.y + ahead_m * box.sin + left_m * box.cos
            along_m, lateral_m = coordinates_on(path, x, y)
            if abs(lateral_m) < _HALF_PATH_M and -1 < along_m < math.ceil(path[len(path) - 1].along_m) + 1:
                return True
    return False


@kernel(allocates=True)
def advance_near_drivers(world: World, frame_s: float, frames: int) -> None:
    """`advance` the bodies that the log does not move, with those that a driven car could touch."""
    bodies, roles = world.bodies, world.cars["role"]
    driven = [number for number in range(len(bodies)) if roles[number] <= DRIVING]
    moved = driven.copy()
    for number in range(len(bodies)):
        if roles[number] > DRIVING and roles[number] != GONE:
            is_near = roles[number] == SCRIPTED
            for other in driven:
                squared = (bodies[number].x - bodies[other].x) ** 2 + (
                    bodies[number].y - bodies[other].y
                ) ** 2
                is_near |= squared < (bodies[number].reach_m + bodies[other].reach_m + _CONTACT_RANGE_M) ** 2
            if is_near:
                moved.append(number)
    near: Any = np.empty(len(moved), _BODY)
    for at, number in enumerate(moved):
        near[at] = bodies[number]
    index_bodies(near)
    advance(near, frame_s, frames)
    for at, number in enumerate(moved):
        bodies[number] = near[at]
