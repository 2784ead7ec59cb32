"""The tables of a batch of episodes. The road users are the named actors, then cars, walkers and hazards."""

from typing import Annotated, Any, NamedTuple, Protocol

import numpy as np

from simdeck.driving.nearby import Rank
from simdeck.driving.road_users import RoadUser
from simdeck.driving.roads.conflicts import Approach
from simdeck.driving.task.progress import Progress, RoutePoint
from simdeck.driving.task.score import Score
from simdeck.envs.carla.hazards.kinds import KINDS
from simdeck.kernels import Array, Int64, RandomState, Table, kernel

NOBODY, AGENT, AUTOPILOT, MANAGED, BACKGROUND, STROLLER = range(6)
"""Who controls a road user. The last two are the cars and the walkers that the scenario does not name."""
OFF_STAGE, VEHICLE, PEDESTRIAN, TRAFFIC_LIGHT, CAMERA = range(5)
"""What a named actor is in this episode."""
REACH_GOAL, GO_STRAIGHT, TURN_RIGHT, TURN_LEFT, LANE_FOLLOW = range(5)
"""The numbers of `COMMANDS`."""
REMEMBERED_HITS = 64


class Clock(Protocol):
    """One world's time, and what else it has only once."""

    time_s: float
    step_s: float
    random_state: RandomState
    step: Int64
    max_steps: Int64
    copies: Int64
    """How many copies of its road users it has made for `past`."""
    used_points: int
    rules: int
    hazard_count: int
    ego: int
    """The row of the agent whose route the hazards lie along."""
    hazards_met: Annotated[Array, np.int64, len(KINDS)]
    has_growing_limit: bool
    removes_finished: bool


class TownPoint(RoutePoint, Protocol):
    """A point of a route through a town. The last three are of the junction that it is in or comes to."""

    safe_speed_m_s: float
    """The most from which gentle braking is enough for every bend ahead."""
    half_width_m: float
    """Of its lane; 0 where the route changes lane."""
    node: int
    in_junction: bool
    zone_start_m: float
    zone: int
    command: int


class Driver(Progress, Approach, Protocol):
    """What controls the road user of the same row."""

    facing: complex
    """A pedestrian's direction. It is kept here because Unreal turns a walker only while it moves."""
    walk_m_s: complex
    """A walker's control."""
    cruise_m_s: float
    advised_throttle: float
    advised_steer: float
    steer_push: float
    """What a hazard adds to its steer."""
    idle_s: float
    """How long it has stood with no light or right of way to wait for."""
    role: int
    model: int
    """Of a background car, its place in `BACKGROUND_CARS`."""
    leader: int
    paving: int
    """The point of a pavement that a stroller heads for, and in `paving_step` which way it walks."""
    paving_step: int
    obeys_signals: bool


class Trip(Score, Protocol):
    """A named actor's `Measurements`, with numbers in place of names; and then its options and its memory."""

    step: Int64
    x: float
    y: float
    z: float
    pitch: float
    yaw: float
    roll: float
    distance_to_goal: float
    distance_to_goal_euclidean: float
    next_command: int
    reached_goal: bool
    collision_vehicles: Int64
    collision_pedestrians: Int64
    collision_other: Int64
    intersection_offroad: Int64
    intersection_otherlane: Int64
    light: int
    waiting_vehicles: Int64
    throttle: float
    steer: float
    autopilot_throttle: float
    autopilot_steer: float

    reward: float
    terminated: bool
    truncated: bool

    actor: int
    reward_number: int
    """Its place in `REWARDS`, or -1."""
    planner: bool
    replans: bool
    collision_sensor: bool
    lane_sensor: bool
    end_on_collision: bool
    end_on_off_road: bool
    end_on_off_route: bool
    end_on_blocked: bool

    goal: complex
    goal_m: float
    """How far along its present route the goal is."""
    last_direction: complex
    last_velocity: complex
    acceleration: complex
    first_point: int
    """The route that it is scored on, which is its first."""
    point_count: int
    own_light: int
    wanted_colour: int
    holds_junction: bool
    steps_lost: int
    wants_plan: bool
    was_off_road: bool
    was_over_edge: bool
    is_finished: bool
    hits: Annotated[Array, np.int32, REMEMBERED_HITS]


class Part(Protocol):
    """What a town adds to the `Hazard` of the same row of `scripts`."""

    row: int
    """Of its actor among the road users, or `NONE`."""
    kind: int
    """Of road user, once it is shown."""
    counter: int
    """Its place in `KINDS`, or `NONE` for a further part of a hazard."""
    own_light: int
    other_light: int


class Worlds(NamedTuple):
    """The tables of a `World` with one more axis in front; its hazards; and copies of its road users."""

    clocks: Any
    users: Any
    drivers: Any
    ranks: Any
    points: Any
    trips: Any
    previous: Any
    colours: Any
    first_in_block: Any
    scripts: Any
    hazards: Any
    past: Any
    past_s: Any


class World(NamedTuple):
    """One episode."""

    clock: Clock
    users: Table[RoadUser]
    drivers: Table[Driver]
    ranks: Table[Rank]
    points: Table[TownPoint]
    """All the routes."""
    trips: Table[Trip]
    previous: Table[Trip]
    """The trips of the step before."""
    colours: Array
    first_in_block: Array


@kernel(inline="always")  # numba cannot return a tuple that holds a row.
def world_of(worlds: Worlds, number: int) -> World:
    return World(
        worlds.clocks[number],
        worlds.users[number],
        worlds.drivers[number],
        worlds.ranks[number],
        worlds.points[number],
        worlds.trips[number],
        worlds.previous[number],
        worlds.colours[number],
        worlds.first_in_block[number],
    )
