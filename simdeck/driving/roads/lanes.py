"""Lanes that are straights or arcs, the roads that they make up, and their geometry."""

import math
from enum import IntEnum
from typing import Annotated, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from simdeck.kernels import Array, inlined, inner, kernel

NONE = -1
FORWARD, BACKWARD = 0, 1  # A car heads for the ego's goal, or for the place where the ego starts.
OPENS, CLOSES = 1, -1  # A taper's right edge moves out from its left edge, or in to it.
MAX_BRANCHES = MAX_DESTINATIONS = 4
CENTRE_LINE = ("x", "y", "heading", "curvature", "length_m")
"""The fields that give a lane's shape."""


class Line(IntEnum):
    """What is painted along one side of a lane."""

    ABSENT = 0
    BROKEN = 1
    SOLID = 2
    YELLOW = 3
    KERB = 4
    """A solid line with a sidewalk beyond it."""


class Lane(Protocol):
    """A straight or an arc, from its start. The curvature is one over the radius, and positive leftwards."""

    x: float
    y: float
    heading: float
    curvature: float
    length_m: float
    width_m: float
    cos: float
    sin: float
    road: int
    place: int  # From 0 on the left.
    left_line: int
    right_line: int  # Absent but on a road's last lane.
    taper: int
    successors: Annotated[Array, "i4", MAX_BRANCHES]
    predecessors: Annotated[Array, "i4", MAX_BRANCHES]
    onward: Annotated[Array, "i4", 2]  # For FORWARD and BACKWARD, the successor that leads there.
    # A circle around the lane, its lines and its sidewalk.
    middle_x: float
    middle_y: float
    reach_m: float
    # Its hull, as `hulls.fit_hull` lays it.
    tip_x: float
    tip_y: float
    tip_cos: float
    tip_sin: float
    overhang_m: float
    chord_x: float
    chord_y: float
    chord_m: float


class Road(Protocol):
    """Parallel lanes between two nodes. Its lanes are next to each other in their table."""

    route_start_m: float  # Negative off the ego's route.
    first_lane: int
    lane_count: int
    destination: int
    start_node: int
    end_node: int
    block: int
    # For each destination, the road by which a route leaves either node, or NONE.
    way_from_start: Annotated[Array, "i4", MAX_DESTINATIONS]
    way_from_end: Annotated[Array, "i4", MAX_DESTINATIONS]
    onward: Annotated[Array, "i4", 2]  # The same, but on a road that leads to neither, any that goes on.


def points_on(lanes: Any, along_m: Any, lateral_m: Any = 0.0) -> NDArray[np.float64]:
    """Rows of x, y and heading at these coordinates of the lanes, broadcast together."""
    turn = lanes["curvature"] * along_m
    chord_m = along_m * np.sinc(turn / (2 * math.pi))
    chord_heading, heading = lanes["heading"] + turn / 2, lanes["heading"] + turn
    x = lanes["x"] + chord_m * np.cos(chord_heading) + lateral_m * np.sin(heading)
    y = lanes["y"] + chord_m * np.sin(chord_heading) - lateral_m * np.cos(heading)
    return np.stack([x, y, heading], axis=-1)


def middle_points(lanes: Any) -> tuple[Array, Array]:
    """The x and y about every metre along lanes that follow each other, and the lane that each is on."""
    counts = np.ceil(lanes["length_m"]).astype(int)
    lane = np.append(np.repeat(np.arange(len(lanes)), counts), len(lanes) - 1)
    shapes = {name: lanes[name][lane] for name in CENTRE_LINE}
    shares = (np.arange(len(lane)) - (np.cumsum(counts) - counts)[lane]) / counts[lane]
    return points_on(shapes, shares * shapes["length_m"])[:, :2], lane


@kernel
def wrapped(angle: float) -> float:
    """The same angle, between -pi and pi."""
    return angle - math.floor(angle / math.tau + 0.5) * math.tau


@kernel
def coordinates(lane: Lane, x: float, y: float) -> tuple[float, float]:
    """How far along the lane a point is, and how far to the right of its middle."""
    dx, dy = x - lane.x, y - lane.y
    ahead_m, right_m = dx * lane.cos + dy * lane.sin, dx * lane.sin - dy * lane.cos
    bend = lane.curvature
    if bend == 0:
        return ahead_m, right_m
    across, outward = bend * ahead_m, 1 + bend * right_m
    half_turn = bend * lane.length_m / 2
    along_m = (half_turn + wrapped(math.atan2(across, outward) - half_turn)) / bend
    return along_m, (math.sqrt(across * across + outward * outward) - 1) / bend


@kernel
def point_on(lane: Lane, along_m: float, lateral_m: float) -> tuple[float, float]:
    """The x and y at these coordinates of the lane."""
    ahead_m, right_m = along_m, lateral_m
    if lane.curvature != 0:
        turn, radius_m = lane.curvature * along_m, 1 / lane.curvature
        ahead_m = (radius_m + lateral_m) * math.sin(turn)
        right_m = (radius_m + lateral_m) * math.cos(turn) - radius_m
    return lane.x + ahead_m * lane.cos + right_m * lane.sin, lane.y + ahead_m * lane.sin - right_m * lane.cos


@inner
def right_edge(lane: Lane, along_m: float) -> float:
    """How far the lane's right edge is from its middle. Only a taper's varies."""
    if not lane.taper:
        return lane.width_m / 2
    share = along_m / lane.length_m
    return lane.width_m * (share - 0.5 if lane.taper == OPENS else 0.5 - share)


@inner
def direction_at(lane: Lane, x: float, y: float) -> tuple[float, float]:
    """The way that the lane runs beside a point. On an arc this is not of unit length."""
    return lane.cos - lane.curvature * (y - lane.y), lane.sin + lane.curvature * (x - lane.x)


@inlined
def leads_into(lane: Lane, other: int) -> bool:
    """Whether the lane of that number starts where this one ends."""
    branches = lane.successors
    return other in (branches[0], branches[1], branches[2], branches[3])
