"""A map as tables of lanes and roads, and the geometry of a lane.

The axes are MetaDrive 0.4.3's: headings turn anticlockwise, and lateral offsets grow to the right.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.kernels import inner, kernel

Table = NDArray[Any]
"""A structured array. Kernels read its rows by field name."""
Row = Any
"""One row of a table."""
ObstacleKind = Literal["cone", "warning", "barrier", "car"]

NONE = -1
FORWARD, BACKWARD = 0, 1  # A car heads for the ego's goal, or for the place where the ego starts.
OPENS, CLOSES = 1, -1  # A taper's right edge moves out from its left edge, or in to it.
MAX_BRANCHES = 4
_JOINT_TOLERANCE_M = 0.1
_BACKWARD_GOAL = "->>"  # Oncoming cars leave before the ego's entrance, as in MetaDrive.
_BYTES_PER_OBJECT = 400  # Of the Python objects behind a block or an obstacle.


class Line(IntEnum):
    """What is painted along one side of a lane."""

    ABSENT = 0
    BROKEN = 1
    SOLID = 2
    YELLOW = 3
    KERB = 4
    """A solid line with a sidewalk beyond it."""


class Road(NamedTuple):
    """Parallel lanes between two nodes with MetaDrive's names."""

    start: str
    end: str
    lines: Sequence[Line]
    """From left to right: one more than there are lanes."""
    block: int


class Taper(NamedTuple):
    """The wedge with which a ramp's lane begins or ends."""

    direction: int
    """OPENS or CLOSES."""
    block: int


class Block(NamedTuple):
    """One piece of a procedural map, with roads by their numbers."""

    letter: str
    spawn_roads: Sequence[int]
    """Those that start with traffic, in MetaDrive's order."""
    oncoming_roads: Sequence[int]
    """Those that `need_inverse_traffic` adds."""
    approach_road: int
    exit_roads: Sequence[int]
    distance_m: float
    """From the ego's start, in a straight line."""


class Obstacle(NamedTuple):
    """One object of an accident scene."""

    kind: ObstacleKind
    lane: int
    x: float
    y: float
    heading: float


CENTRE_LINE = ("x", "y", "heading", "curvature", "length_m")
"""A straight or an arc, from its start. The curvature is one over the radius, and positive to the left."""
LANE = np.dtype(
    [
        *((name, "f8") for name in (*CENTRE_LINE, "width_m", "cos", "sin")),
        *((name, "i4") for name in ("left_line", "right_line", "taper", "road", "place")),
        ("successors", "i4", MAX_BRANCHES),
        ("predecessors", "i4", MAX_BRANCHES),
        ("onward", "i4", 2),  # For each destination, the successor that leads there.
    ],
    align=True,
)
ROAD = np.dtype(
    [
        ("route_start_m", "f8"),  # Negative off the ego's route.
        *((name, "i4") for name in ("first_lane", "lane_count", "destination")),
        *((name, "i4") for name in ("start_node", "end_node", "block")),
        ("onward", "i4", 2),  # Where no way leads to a destination, as on an off-ramp, any road that goes on.
    ],
    align=True,
)


@dataclass(frozen=True)
class Network:
    """A map. Lanes are numbered through the roads in order, and the ego's route starts on road 0.

    The tapers of ramps come last, each as a road with one lane and no nodes.
    """

    lanes: Table
    roads: Table
    leave_by: NDArray[np.int32]
    """For each node and destination, the first road of the way with the fewest roads, or NONE."""
    route: NDArray[np.int32]
    blocks: Sequence[Block]
    """Without the first, on which the ego starts."""
    entrance_lanes: Sequence[int]
    node_names: NDArray[np.str_]
    obstacles: Sequence[Obstacle] = ()

    @property
    def route_length_m(self) -> float:
        last = self.roads[self.route[-1]]
        return float(last["route_start_m"] + self.lanes["length_m"][last["first_lane"]])

    @property
    def nbytes(self) -> int:
        """About how much memory it takes."""
        arrays = self.lanes, self.roads, self.leave_by, self.route, self.node_names
        objects = len(arrays) + len(self.blocks) + len(self.obstacles)
        return sum(array.nbytes for array in arrays) + _BYTES_PER_OBJECT * objects

    def lanes_of(self, roads: Iterable[int]) -> list[int]:
        return _lanes_of(self.roads, roads)


def build_network(
    roads: Sequence[Road],
    tapers: Sequence[Taper],
    centre_lines: NDArray[np.float64],
    width_m: float,
    goal: str,
    blocks: Sequence[Block],
    entrance_roads: Sequence[int],
) -> Network:
    """Make the tables, join the lanes, and find the ways to both destinations.

    Args:
        roads: With those that leave one node next to each other.
        centre_lines: A row of `CENTRE_LINE` for each lane of the roads, and then for each taper.
        goal: The node at which the ego's route ends.
    """
    nodes: dict[str, int] = {}
    road_rows: list[tuple[int, ...]] = []
    left_lines: list[Line] = []
    right_lines: list[Line] = []
    for start, end, lines, block in roads:
        ends = nodes.setdefault(start, len(nodes)), nodes.setdefault(end, len(nodes))
        destination = BACKWARD if end.startswith("-") else FORWARD
        road_rows.append((NONE, len(left_lines), len(lines) - 1, destination, *ends, block, NONE))
        left_lines += lines[:-1]
        right_lines += lines[1:]
    for number, taper in enumerate(tapers, start=len(left_lines)):
        road_rows.append((NONE, number, 1, FORWARD, NONE, NONE, taper.block, NONE))

    lane_table, road_table = np.zeros(len(centre_lines), LANE), np.array(road_rows, ROAD)
    for field, column in zip(CENTRE_LINE, centre_lines.T, strict=True):
        lane_table[field] = column
    lane_table["width_m"] = width_m
    lane_table["left_line"] = left_lines + [Line.ABSENT] * len(tapers)
    lane_table["right_line"] = right_lines + [Line.SOLID] * len(tapers)
    lane_table["taper"][len(left_lines) :] = [taper.direction for taper in tapers]
    leave_by = np.full((len(nodes), 2), NONE, np.int32)
    for destination, name in ((FORWARD, goal), (BACKWARD, _BACKWARD_GOAL)):
        find_ways(road_table, nodes[name], destination, leave_by)
        _set_onward(road_table, nodes[name], destination, leave_by)
    _join_lanes(lane_table, road_table)
    route = _measure_route(lane_table, road_table)
    entrance_lanes = _lanes_of(road_table, entrance_roads)
    return Network(lane_table, road_table, leave_by, route, blocks, entrance_lanes, np.array(list(nodes)))


def points_on(lanes: Table, along_m: Any, lateral_m: Any = 0.0) -> NDArray[np.float64]:
    """Rows of x, y and heading at these coordinates of the lanes, broadcast together."""
    turn = lanes["curvature"] * along_m
    chord_m = along_m * np.sinc(turn / (2 * math.pi))
    chord_heading, heading = lanes["heading"] + turn / 2, lanes["heading"] + turn
    x = lanes["x"] + chord_m * np.cos(chord_heading) + lateral_m * np.sin(heading)
    y = lanes["y"] + chord_m * np.sin(chord_heading) - lateral_m * np.cos(heading)
    return np.stack([x, y, heading], axis=-1)


@kernel
def wrapped(angle: float) -> float:
    """The same angle, between -pi and pi."""
    return angle - math.floor(angle / math.tau + 0.5) * math.tau


@kernel
def coordinates(lane: Row, x: float, y: float) -> tuple[float, float]:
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
def point_on(lane: Row, along_m: float, lateral_m: float) -> tuple[float, float]:
    """The x and y at these coordinates of the lane."""
    ahead_m, right_m = along_m, lateral_m
    if lane.curvature != 0:
        turn, radius_m = lane.curvature * along_m, 1 / lane.curvature
        ahead_m = (radius_m + lateral_m) * math.sin(turn)
        right_m = (radius_m + lateral_m) * math.cos(turn) - radius_m
    return lane.x + ahead_m * lane.cos + right_m * lane.sin, lane.y + ahead_m * lane.sin - right_m * lane.cos


def _lanes_of(road_table: Table, roads: Iterable[int]) -> list[int]:
    first, count = road_table["first_lane"], road_table["lane_count"]
    return [lane for road in roads for lane in range(first[road], first[road] + count[road])]


@kernel(allocates=True)
def find_ways(roads: Table, goal: int, destination: int, leave_by: Table) -> None:
    """Fill in one column of `leave_by`, by a search breadth first back from the goal's node."""
    queue, visited, queued = np.empty(len(leave_by), np.int64), 0, 1
    queue[0] = goal
    while visited < queued:
        for number in range(len(roads)):
            start, end = roads[number].start_node, roads[number].end_node
            if end == queue[visited] and start != goal and leave_by[start, destination] == NONE:
                leave_by[start, destination], queue[queued] = number, start
                queued += 1
        visited += 1


@kernel
def _set_onward(roads: Table, goal: int, destination: int, leave_by: Table) -> None:
    for road in roads:
        goes_on = road.end_node != NONE and road.end_node != goal
        onward = leave_by[road.end_node, destination] if goes_on else NONE
        road.onward[destination] = (
            _first_leaving(roads, road.end_node) if goes_on and onward == NONE else onward
        )


@inner
def _first_leaving(roads: Table, node: int) -> int:
    for number in range(len(roads)):
        if roads[number].start_node == node:
            return number
    return NONE


@kernel
def _join_lanes(lanes: Table, roads: Table) -> None:
    for number in range(len(roads)):
        for place in range(roads[number].lane_count):
            lane = lanes[roads[number].first_lane + place]
            lane.road, lane.place = number, place
            lane.cos, lane.sin = math.cos(lane.heading), math.sin(lane.heading)
            for slot in range(MAX_BRANCHES):
                lane.successors[slot] = lane.predecessors[slot] = NONE
            lane.onward[FORWARD] = lane.onward[BACKWARD] = NONE
    for road in roads:
        following = NONE if road.end_node == NONE else _first_leaving(roads, road.end_node)
        while 0 <= following < len(roads) and roads[following].start_node == road.end_node:
            for number in range(road.first_lane, road.first_lane + road.lane_count):
                _join_to_road(lanes, number, road, roads[following])
            following += 1


@inner
def _join_to_road(lanes: Table, number: int, road: Row, following: Row) -> None:
    lane = lanes[number]
    x, y = point_on(lane, lane.length_m, 0.0)
    for other in range(following.first_lane, following.first_lane + following.lane_count):
        if math.hypot(lanes[other].x - x, lanes[other].y - y) < _JOINT_TOLERANCE_M:
            _append(lane.successors, other)
            _append(lanes[other].predecessors, number)
            for destination in range(2):
                if road.onward[destination] == lanes[other].road:
                    lane.onward[destination] = other


@inner
def _append(slots: Table, value: int) -> None:
    for slot in range(len(slots)):
        if slots[slot] == NONE:
            slots[slot] = value
            return


def _measure_route(lanes: Table, roads: Table) -> NDArray[np.int32]:
    route, onward = [0], roads["onward"][:, FORWARD].tolist()
    while onward[route[-1]] != NONE:
        route.append(onward[route[-1]])
    lengths_m = lanes["length_m"][roads["first_lane"][route]]
    roads["route_start_m"][route] = np.cumsum(lengths_m) - lengths_m
    return np.array(route, np.int32)
