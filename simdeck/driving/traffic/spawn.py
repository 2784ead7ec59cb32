"""Puts cars and obstacles on their lanes, and sets waiting cars going."""

import math
from typing import Annotated, Protocol

import numpy as np

from simdeck.driving.physics.bodies import CAR, MODEL_BODIES, place
from simdeck.driving.physics.models import MODELS
from simdeck.driving.physics.room import remove_if_crowded
from simdeck.driving.physics.step import index_bodies
from simdeck.driving.roads.lanes import Lane, point_on
from simdeck.driving.roads.navigation import plan_route
from simdeck.driving.traffic.controls import apply_controls
from simdeck.driving.world import DRIVING, GONE, TIMER_DRAWS, WAITING, Car, World
from simdeck.kernels import Array, Table, inner, kernel

_FORCES = np.array([(*each.engine_force, *each.brake_force, each.max_steering_deg) for each in MODELS], float)


class Spawn(Protocol):
    """A body that an episode starts with, or a place where a car that has left the map comes back."""

    model: int
    role: int
    lane: int
    along_m: float
    lateral_m: float
    power: float  # Where in their ranges its engine and brakes lie, from 0 to 1.
    destination: int  # With NONE, it heads the way that its road runs.
    wake_road: int
    needs_room: bool  # It is left out where it has none.
    first_timer: int
    timers: Annotated[Array, "u1", TIMER_DRAWS]


@kernel
def start_bodies(world: World, spawns: Table[Spawn], drop_m: float) -> None:
    """Put down the first bodies of a new world, one for each spawn. Cars fall from a height."""
    for number in range(len(spawns)):
        build(world, number, spawns[number].model, spawns[number].power)
        world.cars[number].role, world.cars[number].wake_road = spawns[number].role, spawns[number].wake_road
        put_on_lane(world, number, spawns[number], drop_m)
    for number in range(len(spawns) - 1, -1, -1):
        if spawns[number].needs_room and remove_if_crowded(world.bodies, number):
            world.cars[number].role = GONE
    index_bodies(world.bodies)


@kernel
def build(world: World, number: int, model: int, power: float) -> None:
    """Make a row a body of that model. Call `index_bodies` before the next step."""
    world.bodies[number] = MODEL_BODIES[model]
    world.cars[number].model = model
    if model < len(_FORCES):
        set_power(world.cars[number], power)


@inner
def set_power(car: Car, power: float) -> None:
    """Give a car the engine, brakes and steering of its model."""
    least_engine, most_engine, least_brake, most_brake, steering_deg = _FORCES[car.model]
    car.engine_force = least_engine + power * (most_engine - least_engine)
    car.brake_force = least_brake + power * (most_brake - least_brake)
    car.max_steering_rad = math.radians(steering_deg)


@inner
def pose_of(spawn: Spawn, lanes: Table[Lane]) -> tuple[float, float, float]:
    """The x, y and heading of a spawn."""
    lane = lanes[spawn.lane]
    x, y = point_on(lane, spawn.along_m, spawn.lateral_m)
    return x, y, lane.heading + lane.curvature * spawn.along_m


@kernel
def put_on_lane(world: World, number: int, spawn: Spawn, drop_m: float) -> None:
    """Put a body down at rest, with a route, and with a driver who remembers nothing."""
    car, body = world.cars[number], world.bodies[number]
    x, y, heading = pose_of(spawn, world.lanes)
    place(body, x, y, body.height_m / 2 + drop_m if body.kind == CAR else 0.0, heading)
    car.along_m, car.lateral_m, car.target_lane = spawn.along_m, spawn.lateral_m, spawn.lane
    plan_route(car, spawn.lane, spawn.destination, world.lanes, world.roads)
    car.last_x, car.last_y, car.last_heading, car.route_along_m = x, y, body.shown_heading, 0.0
    car.heading_error = car.heading_sum = car.lateral_error = car.lateral_sum = 0.0
    car.overtake_timer, car.timers_used = spawn.first_timer, 0
    for draw in range(TIMER_DRAWS):
        car.timers[draw] = spawn.timers[draw]
    car.steering = car.throttle = 0.0
    apply_controls(car, body, False)


@inner
def wake_traffic(cars: Table[Car], ego_road: int) -> None:
    """Set going the cars that wait for the ego to reach this road."""
    for car in cars:
        if car.role == WAITING and car.wake_road == ego_road:
            car.role = DRIVING
