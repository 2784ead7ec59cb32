"""The state of one driving world: its bodies, what drives each, and its map of lanes.

The axes are MetaDrive's: seen from above, y is to the left of x, headings turn anticlockwise, and lateral
offsets grow to the right. Units are SI unless a name says otherwise.
"""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from simdeck.driving.physics.bodies import ABSENT, Body
from simdeck.driving.roads.conflicts import Approach
from simdeck.driving.roads.lanes import Lane, Road
from simdeck.kernels import Array, Table, inner, new_table

EGO = 0
"""A world's controlled cars are its first bodies."""

CONTROLLED, DRIVING, WAITING, PARKED, GONE, SCRIPTED, REPLAYED = range(7)
"""Who moves a body: an agent, a traffic model, that model once the ego is near, nobody, a hazard or a log."""

TIMER_DRAWS = 16


class Car(Approach, Protocol):
    """What a body has beyond its physics: its place on the map, its route, and its driver's memory."""

    role: int
    model: int  # Its index in `MODEL_NAMES`.
    engine_force: float
    brake_force: float
    max_steering_rad: float
    steering: float
    throttle: float

    lane: int
    on_lane: bool
    along_m: float
    lateral_m: float
    next_in_lane: int
    destination: int
    road: int
    next_road: int
    last_road: int
    route_along_m: float
    route_length_m: float
    # The pose before the last step.
    last_x: float
    last_y: float
    last_heading: float

    wake_road: int  # A waiting car sets off when the ego is on this road.
    target_lane: int
    target_kmh: float
    restraint: float  # A light keeps its throttle this far below 1.
    heading_error: float
    heading_sum: float
    lateral_error: float
    lateral_sum: float
    overtake_timer: int
    timers_used: int
    timers: Annotated[Array, "u1", TIMER_DRAWS]  # What `overtake_timer` starts from after each lane change.


class World(NamedTuple):
    """One env's road users, with a row of `cars` for each body. Worlds share a map, and never write to it."""

    bodies: Table[Body]
    cars: Table[Car]
    lanes: Table[Lane]
    roads: Table[Road]
    first_in_lane: Array
    """For each lane, the first of the cars that `next_in_lane` links."""


def new_world(count: int, lanes: Table[Lane], roads: Table[Road]) -> World:
    """A world with room for so many bodies, all absent."""
    return World(new_table(Body, count), new_table(Car, count), lanes, roads, np.empty(len(lanes), np.int32))


@inner
def remove(world: World, number: int) -> None:
    """Take a body out of the world. It keeps its row."""
    world.cars[number].role, world.bodies[number].kind = GONE, ABSENT
