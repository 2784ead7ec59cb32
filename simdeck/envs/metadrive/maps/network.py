"""A map as tables of lanes and roads, whichever engine made it.

The axes are MetaDrive 0.4.3's: headings turn anticlockwise, and lateral offsets grow to the right.
"""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Table = NDArray[Any]
"""A structured array. Kernels read its rows by field name."""

NONE = -1
FORWARD, BACKWARD = 0, 1  # A car heads for the ego's goal, or for the place where the ego starts.
MAX_BRANCHES = 4
_JOINT_TOLERANCE_M = 0.1


class Line(IntEnum):
    ABSENT = 0
    BROKEN = 1
    SOLID = 2
    YELLOW = 3


class Lane(NamedTuple):
    """A straight or an arc, from the middle of its near end."""

    x: float
    y: float
    heading: float
    curvature: float
    """One over the radius; positive turns left."""
    length_m: float
    width_m: float
    left_line: Line
    right_line: Line


class Road(NamedTuple):
    """Parallel lanes, leftmost first, between two named nodes."""

    start: str
    end: str
    lanes: Sequence[Lane]
    destination: int


class Block(NamedTuple):
    """One piece of a procedural map, as traffic sees it."""

    lanes: Sequence[int]
    oncoming_lanes: Sequence[int]
    approach_road: int
    distance_m: float


class Obstacle(NamedTuple):
    kind: Literal["cone", "warning", "barrier", "car"]
    lane: int
    x: float
    y: float
    heading: float


LANE = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "heading", "curvature", "length_m", "width_m")),
        *((name, "i4") for name in ("left_line", "right_line", "road", "place")),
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
        ("onward", "i4", 2),
    ],
    align=True,
)


@dataclass(frozen=True)
class Network:
    """Lanes are numbered through the roads in order. The ego's route starts on road 0."""

    lanes: Table
    roads: Table
    route: Sequence[int]
    blocks: Sequence[Block]
    entrance_lanes: Sequence[int]
    obstacles: Sequence[Obstacle]

    @property
    def route_length_m(self) -> float:
        last = self.roads[self.route[-1]]
        return float(last["route_start_m"] + self.lanes["length_m"][last["first_lane"]])


def build_network(
    roads: Sequence[Road],
    goals: tuple[str, str],
    blocks: Sequence[Block],
    entrance_lanes: Sequence[int],
    obstacles: Sequence[Obstacle] = (),
) -> Network:
    """Join the roads' lanes, and find the way from each road to the two goal nodes."""
    road_table = np.zeros(len(roads), ROAD)
    road_table["lane_count"] = counts = [len(road.lanes) for road in roads]
    road_table["first_lane"] = np.cumsum(counts) - counts
    road_table["destination"] = [road.destination for road in roads]
    road_table["onward"] = np.transpose([_next_roads(roads, goal) for goal in goals])
    unlinked = (NONE, NONE, NONE)
    lane_table = np.array(
        [
            (*lane, number, place, *unlinked)
            for number, road in enumerate(roads)
            for place, lane in enumerate(road.lanes)
        ],
        LANE,
    )
    _link_lanes(lane_table, road_table, roads)

    route = [0]
    while (onward := int(road_table["onward"][route[-1], FORWARD])) != NONE:
        route.append(onward)
    lengths_m = lane_table["length_m"][road_table["first_lane"][route]]
    road_table["route_start_m"] = NONE
    road_table["route_start_m"][route] = np.cumsum(lengths_m) - lengths_m
    return Network(lane_table, road_table, route, blocks, entrance_lanes, obstacles)


def points_on(lanes: Table, along_m: Any, lateral_m: Any = 0.0) -> NDArray[np.float64]:
    """Rows of x, y and heading at these coordinates of the lanes, broadcast together."""
    turn = lanes["curvature"] * along_m
    chord_m = along_m * np.sinc(turn / (2 * math.pi))
    chord_heading, heading = lanes["heading"] + turn / 2, lanes["heading"] + turn
    x = lanes["x"] + chord_m * np.cos(chord_heading) + lateral_m * np.sin(heading)
    y = lanes["y"] + chord_m * np.sin(chord_heading) - lateral_m * np.cos(heading)
    return np.stack([x, y, heading], axis=-1)


def _group(nodes: Iterable[str]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for number, node in enumerate(nodes):
        numbers[node].append(number)
    return numbers


def _next_roads(roads: Sequence[Road], goal: str) -> list[int]:
    """For each road, the one after it on the way to the goal that has the fewest roads."""
    arriving = _group(road.end for road in roads)
    leave_by = {goal: NONE}
    queue = deque([goal])
    while queue:
        for number in arriving[queue.popleft()]:
            if roads[number].start not in leave_by:
                leave_by[roads[number].start] = number
                queue.append(roads[number].start)
    for number, road in enumerate(roads):  # Past the last chance to turn, such as on an off-ramp.
        leave_by.setdefault(road.start, number)
    return [leave_by.get(road.end, NONE) for road in roads]


def _link_lanes(lanes: Table, road_table: Table, roads: Sequence[Road]) -> None:
    leaving = _group(road.start for road in roads for _ in road.lanes)
    starts = list(zip(lanes["x"].tolist(), lanes["y"].tolist(), strict=True))
    ends = points_on(lanes, lanes["length_m"])[:, :2].tolist()
    road_of = lanes["road"].tolist()
    successors, predecessors = lanes["successors"], lanes["predecessors"]
    outgoing, incoming = [0] * len(lanes), [0] * len(lanes)
    for lane, end in enumerate(ends):
        for other in leaving[roads[road_of[lane]].end]:
            if math.dist(end, starts[other]) < _JOINT_TOLERANCE_M:
                successors[lane, outgoing[lane]], predecessors[other, incoming[other]] = other, lane
                outgoing[lane] += 1
                incoming[other] += 1
    for destination in (FORWARD, BACKWARD):
        next_road = road_table["onward"][lanes["road"], destination]
        leads_there = lanes["road"][successors] == next_road[:, None]
        lanes["onward"][:, destination] = np.where(leads_there, successors, NONE).max(axis=1)
