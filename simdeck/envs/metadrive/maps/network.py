"""A procedural map as tables of lanes and roads, with its blocks and obstacles."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.roads.conflicts import Zone, find_conflicts
from simdeck.driving.roads.hulls import fit_hull
from simdeck.driving.roads.lanes import (
    BACKWARD,
    CENTRE_LINE,
    FORWARD,
    MAX_BRANCHES,
    NONE,
    Lane,
    Line,
    Road,
    point_on,
)
from simdeck.driving.roads.navigation import find_ways
from simdeck.kernels import Array, Table, inner, kernel, new_table, table_of

ObstacleKind = Literal["cone", "warning", "barrier", "car"]

_JOINT_TOLERANCE_M = 0.1
_BACKWARD_GOAL = "->>"  # Oncoming cars leave before the ego's entrance, as in MetaDrive.
_BYTES_PER_OBJECT = 400  # Of the Python objects behind a block or an obstacle.


class NamedRoad(NamedTuple):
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


@dataclass(frozen=True)
class Network:
    """A map. Lanes are numbered through the roads in order, and the ego's route starts on road 0.

    The tapers of ramps come last, each as a road with one lane and no nodes.
    """

    lanes: Table[Lane]
    roads: Table[Road]
    route: NDArray[np.int32]
    blocks: Sequence[Block]
    """Without the first, on which the ego starts."""
    entrance_lanes: Sequence[int]
    node_names: NDArray[np.str_]
    obstacles: Sequence[Obstacle] = ()

    @property
    def route_length_m(self) -> float:
        last = self.roads[self.route][-1]
        return float(last["route_start_m"] + self.lanes["length_m"][last["first_lane"]])

    @property
    def nbytes(self) -> int:
        """About how much memory it takes."""
        arrays: tuple[Any, ...] = self.lanes, self.roads, self.route, self.node_names
        objects = len(arrays) + len(self.blocks) + len(self.obstacles)
        return sum(array.nbytes for array in arrays) + _BYTES_PER_OBJECT * objects

    def lanes_of(self, roads: Iterable[int]) -> list[int]:
        return _lanes_of(self.roads, roads)

    def arm_entrances(self) -> list[int]:
        """The road that leads into each arm of a crossroads, in MetaDrive's order."""
        block = self.blocks[0]
        starts = self.node_names[self.roads["start_node"]].tolist()
        ends = self.node_names[self.roads["end_node"][list(block.exit_roads)]]
        return [block.approach_road, *(starts.index(f"-{end}") for end in ends)]

    def conflict_zones(self) -> Table[Zone]:
        """A row for each lane. Roads that lie on no car's way have no conflicts."""
        zones: Table[Zone] = new_table(Zone, len(self.lanes))
        block_of = self.roads["block"][self.lanes["road"]]
        is_used = np.isin(self.lanes["road"], self.roads["way_from_start"])
        for number, block in enumerate(self.blocks, start=1):
            if block.letter in "XTO":
                members = np.flatnonzero(block_of == number)
                zones["first_in_block"][members] = members[0]
                find_conflicts(members[is_used[members]], self.lanes, self.roads, zones)
        return zones


def build_network(
    roads: Sequence[NamedRoad],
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
        road_rows.append((NONE, len(left_lines), len(lines) - 1, destination, *ends, block, NONE, NONE, NONE))
        left_lines += lines[:-1]
        right_lines += [Line.ABSENT] * (len(lines) - 2) + [lines[-1]]
    for number, taper in enumerate(tapers, start=len(left_lines)):
        road_rows.append((NONE, number, 1, FORWARD, NONE, NONE, taper.block, NONE, NONE, NONE))

    lane_table, road_table = new_table(Lane, len(centre_lines)), table_of(Road, road_rows)
    for field, column in zip(CENTRE_LINE, centre_lines.T, strict=True):
        lane_table[field] = column
    lane_table["width_m"] = width_m
    lane_table["left_line"] = left_lines + [Line.ABSENT] * len(tapers)
    lane_table["right_line"] = right_lines + [Line.SOLID] * len(tapers)
    lane_table["taper"][len(left_lines) :] = [taper.direction for taper in tapers]
    for destination, name in ((FORWARD, goal), (BACKWARD, _BACKWARD_GOAL)):
        find_ways(road_table, len(nodes), nodes[name], destination)
        _set_onward(road_table, nodes[name], destination)
    _join_lanes(lane_table, road_table)
    route = _measure_route(lane_table, road_table)
    entrance_lanes = _lanes_of(road_table, entrance_roads)
    return Network(lane_table, road_table, route, blocks, entrance_lanes, np.array(list(nodes)))


def _lanes_of(road_table: Table[Road], roads: Iterable[int]) -> list[int]:
    first, count = road_table["first_lane"], road_table["lane_count"]
    return [lane for road in roads for lane in range(first[road], first[road] + count[road])]


@kernel
def _set_onward(roads: Table[Road], goal: int, destination: int) -> None:
    """Fill in one column of the roads' `onward`."""
    for road in roads:
        road.onward[destination] = road.way_from_end[destination]
        if road.end_node not in (NONE, goal) and road.onward[destination] == NONE:
            road.onward[destination] = _first_leaving(roads, road.end_node)


@inner
def _first_leaving(roads: Table[Road], node: int) -> int:
    for number in range(len(roads)):
        if roads[number].start_node == node:
            return number
    return NONE


@kernel
def _join_lanes(lanes: Table[Lane], roads: Table[Road]) -> None:
    """Fill in what follows from the lanes' shapes and their roads."""
    for number in range(len(roads)):
        for place in range(roads[number].lane_count):
            lane = lanes[roads[number].first_lane + place]
            lane.road, lane.place = number, place
            lane.cos, lane.sin = math.cos(lane.heading), math.sin(lane.heading)
            fit_hull(lane)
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
def _join_to_road(lanes: Table[Lane], number: int, road: Road, following: Road) -> None:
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
def _append(slots: Array, value: int) -> None:
    for slot in range(len(slots)):
        if slots[slot] == NONE:
            slots[slot] = value
            return


def _measure_route(lanes: Table[Lane], roads: Table[Road]) -> NDArray[np.int32]:
    route, onward = [0], roads["onward"][:, FORWARD].tolist()
    while onward[route[-1]] != NONE:
        route.append(onward[route[-1]])
    lengths_m = lanes["length_m"][roads["first_lane"][route]]
    roads["route_start_m"][route] = np.cumsum(lengths_m) - lengths_m
    return np.array(route, np.int32)
