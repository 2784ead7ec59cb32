"""The tables of a town. Points are complex numbers on the world's axes: CARLA's x, and minus its y."""

from typing import NamedTuple, Protocol

from simdeck.driving.road_users import RoadUser
from simdeck.driving.roads.conflicts import Zone
from simdeck.driving.task.birds_eye import RoadMap
from simdeck.kernels import Array, Table

NONE = -1
SPACING_M = 1.0


class Node(Protocol):
    """A point in the middle of a driving lane. A lane's nodes are in a row, about a metre apart."""

    position: complex
    direction: complex
    z: float
    slope: float
    half_width_m: float
    # How far the edges of the carriageway are, and those of the parking lanes beside it.
    left_m: float
    right_m: float
    parking_left_m: float
    parking_right_m: float
    zone_m: float
    """In a junction, how far along its `zone` it is."""
    setback_m: float
    """With a `light`, how far before it the stop line is."""
    light: int
    """For the last node before a junction: the number of its light, `NO_LIGHT` or `SIGN`."""
    junction: int
    zone: int
    """Which way through a junction it is on, or `NONE`."""
    lane: int
    first_successor: int
    successor_count: int
    is_clear: bool
    """Whether it is well away from any junction."""
    has_left_lane: bool
    """Whether the lane to its left runs the same way."""
    broken_left: bool
    broken_right: bool


class LaneChange(Protocol):
    """A way from a node into the next lane, with what the planner adds to its length."""

    node: int
    landing: int
    toll_m: float


class Light(Protocol):
    """A traffic light. The phases of its junction take turns."""

    position: complex
    direction: complex
    """Of the traffic that it stops."""
    z: float
    junction: int
    phase: int
    phase_count: int


class Paving(Protocol):
    """A point in the middle of a pavement, which is the points from `first` to `last`."""

    position: complex
    direction: complex
    z: float
    first: int
    last: int


class Town(NamedTuple):
    """All that does not change in a town. Every env of a process shares it, and none writes to it."""

    nodes: Table[Node]
    successors: Array
    zones: Table[Zone]
    lights: Table[Light]
    pavements: Table[Paving]
    fixtures: Table[RoadUser]
    """The poles of the lights, and DemoTown's buildings."""
    cells: Array
    """The cell of each of `nodes_by_cell`, in rising order."""
    nodes_by_cell: Array


class Survey(NamedTuple):
    """What is read from a town's file, and cached: its tables, and those that no kernel of a step needs."""

    town: Town
    roads: RoadMap
    lane_changes: Table[LaneChange]
    light_ids: Array
    """Each light's id in the file, by which a server knows it."""
    geography: Array
    """The coefficients of the latitude and the longitude, for `geography_terms`."""
