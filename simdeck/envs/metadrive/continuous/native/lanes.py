"""A map as the native engine holds it, and which lanes lie under a point.

MetaDrive finds a car's lane by casting a ray at each lane's convex hull. On a bend that hull takes in
the ground inside the arc, and it overhangs both ends, so the same hull is used here.
"""

import math
from typing import NamedTuple

import numpy as np

from simdeck.envs.metadrive.continuous.native.tables import LANE, MAX_DESTINATIONS, ROAD
from simdeck.envs.metadrive.maps.cache import RecentMaps
from simdeck.envs.metadrive.maps.generate import generate_network
from simdeck.envs.metadrive.maps.network import (
    NONE,
    OPENS,
    Line,
    Network,
    Row,
    Table,
    coordinates,
    find_ways,
    point_on,
)
from simdeck.envs.metadrive.seeding import MapSpec
from simdeck.kernels import inner, kernel

_HULL_MARGIN_M, _ARC_OVERHANG_M = 0.04, 1.0
_BEYOND_EDGE_M = 3.0  # Past the sidewalk and the overhangs.
_JOINT_M = 0.1


class Map(NamedTuple):
    """A network, with its lanes and roads in the native engine's tables."""

    network: Network
    lanes: Table
    roads: Table

    @property
    def nbytes(self) -> int:
        return self.network.nbytes + self.lanes.nbytes + self.roads.nbytes


def _build_map(spec: MapSpec) -> Map:
    network = generate_network(spec)
    built = Map(network, np.zeros(len(network.lanes), LANE), np.zeros(len(network.roads), ROAD))
    leave_by = _ways_to_arms(network) if spec.crossroads else network.leave_by
    _tabulate(network.lanes, network.roads, leave_by, built.lanes, built.roads)
    built.lanes["edge_m"] = spec.region_m / 2
    return built


def arm_entrances(network: Network) -> list[int]:
    """The road that leads into each arm of a crossroads, in MetaDrive's order."""
    block, roads = network.blocks[0], network.roads
    starts = network.node_names[roads["start_node"]].tolist()
    ends = network.node_names[roads["end_node"][list(block.exit_roads)]]
    return [block.approach_road, *(starts.index(f"-{end}") for end in ends)]


def _ways_to_arms(network: Network) -> Table:
    """As `Network.leave_by`, with the far end of each arm for a destination."""
    names = network.node_names.tolist()
    leave_by = np.full((len(names), MAX_DESTINATIONS), NONE, np.int32)
    for destination, entrance in enumerate(arm_entrances(network)):
        start = names[network.roads["start_node"][entrance]]
        goal = start[1:] if start.startswith("-") else f"-{start}"
        find_ways(network.roads, names.index(goal), destination, leave_by)
    return leave_by


recent_map = RecentMaps(_build_map)


@kernel
def _tabulate(given_lanes: Table, given_roads: Table, leave_by: Table, lanes: Table, roads: Table) -> None:
    for number in range(len(roads)):
        road, given = roads[number], given_roads[number]
        road.first_lane, road.lane_count = given.first_lane, given.lane_count
        road.start_node, road.end_node, road.destination = given.start_node, given.end_node, given.destination
        for goal in range(leave_by.shape[1]):
            road.way_from_start[goal] = NONE if given.start_node == NONE else leave_by[given.start_node, goal]
            road.way_from_end[goal] = NONE if given.end_node == NONE else leave_by[given.end_node, goal]
    for number in range(len(lanes)):
        lane, given = lanes[number], given_lanes[number]
        lane.x, lane.y, lane.heading, lane.cos, lane.sin = (
            given.x,
            given.y,
            given.heading,
            given.cos,
            given.sin,
        )
        lane.curvature, lane.length_m, lane.width_m = given.curvature, given.length_m, given.width_m
        lane.taper, lane.road, lane.place, lane.left_line = (
            given.taper,
            given.road,
            given.place,
            given.left_line,
        )
        is_last = lane.place == roads[lane.road].lane_count - 1
        lane.right_line = given.right_line if is_last else Line.ABSENT.value
        lane.end_x, lane.end_y = point_on(given, lane.length_m, 0.0)
        lane.middle_x, lane.middle_y = point_on(given, lane.length_m / 2, 0.0)
        lane.reach_m = (lane.length_m + lane.width_m) / 2 + _BEYOND_EDGE_M
        _fit_hull(lane, given)


@inner
def _fit_hull(lane: Row, given: Row) -> None:
    """The hull ends at the lane's tip, a whole number of metres along it. A chord closes an arc's."""
    tip_m = float(math.ceil(lane.length_m))
    turn = lane.curvature * tip_m
    lane.tip_x, lane.tip_y = point_on(given, tip_m, 0.0)
    lane.tip_cos, lane.tip_sin = math.cos(lane.heading + turn), math.sin(lane.heading + turn)
    lane.overhang_m = _HULL_MARGIN_M
    if turn == 0:
        return
    lane.overhang_m += _ARC_OVERHANG_M if abs(turn) < math.pi else math.inf
    outwards, middle_heading = math.copysign(1.0, turn), lane.heading + turn / 2
    lane.chord_x, lane.chord_y = outwards * math.sin(middle_heading), -outwards * math.cos(middle_heading)
    corner_m = lane.width_m / 2 * abs(math.cos(turn / 2)) + _ARC_OVERHANG_M * abs(math.sin(turn / 2))
    lane.chord_m = lane.x * lane.chord_x + lane.y * lane.chord_y - corner_m - _HULL_MARGIN_M


@inner
def in_hull(lane: Row, x: float, y: float) -> bool:
    dx, dy = x - lane.x, y - lane.y
    ahead_m, right_m = dx * lane.cos + dy * lane.sin, dx * lane.sin - dy * lane.cos
    outside_m = max(-ahead_m, (x - lane.tip_x) * lane.tip_cos + (y - lane.tip_y) * lane.tip_sin)
    if outside_m > lane.overhang_m:
        return False
    if lane.curvature == 0:
        right_edge_m = right_edge(lane, ahead_m)
        return bool(-lane.width_m / 2 - _HULL_MARGIN_M <= right_m <= right_edge_m + _HULL_MARGIN_M)
    if x * lane.chord_x + y * lane.chord_y < lane.chord_m:
        return False
    radius_m = 1 / lane.curvature
    outer_m = abs(radius_m) + lane.width_m / 2 + _HULL_MARGIN_M
    overhang_m = min(max(outside_m, 0.0), _ARC_OVERHANG_M) if lane.overhang_m < math.inf else 0.0
    return bool(ahead_m**2 + (right_m + radius_m) ** 2 <= outer_m**2 + overhang_m**2)


@inner
def right_edge(lane: Row, along_m: float) -> float:
    """How far the lane's right edge is from its middle. Only a taper's varies."""
    if not lane.taper:
        return float(lane.width_m / 2)
    share = along_m / lane.length_m
    return float(lane.width_m * (share - 0.5 if lane.taper == OPENS else 0.5 - share))


@inner
def direction_at(lane: Row, x: float, y: float) -> tuple[float, float]:
    """The way that the lane runs beside a point. On an arc this is not of unit length."""
    return lane.cos - lane.curvature * (y - lane.y), lane.sin + lane.curvature * (x - lane.x)


@inner
def nearest_lane(lanes: Table, first: int, count: int, body: Row) -> tuple[int, bool, float, float]:
    """Among some lanes, the nearest that is under the body and runs its way, or NONE.

    Also whether any is under it at all, and the body's coordinates on that nearest one.
    """
    x, y = body.shown_x, body.shown_y
    best, best_m, covered, along_m, lateral_m = NONE, math.inf, False, 0.0, 0.0
    for number in range(first, first + count):
        lane = lanes[number]
        if in_hull(lane, x, y):
            covered = True
            along_x, along_y = direction_at(lane, x, y)
            if along_x * body.shown_forward_x + along_y * body.shown_forward_y > 0:
                along, lateral = coordinates(lane, x, y)
                distance_m = abs(lateral) + max(along - lane.length_m, 0.0) + max(-along, 0.0)
                if distance_m < best_m:
                    best, best_m, along_m, lateral_m = number, distance_m, along, lateral
    return best, covered, along_m, lateral_m


@inner
def leads_into(lane: Row, other: Row) -> bool:
    return bool((lane.end_x - other.x) ** 2 + (lane.end_y - other.y) ** 2 < _JOINT_M**2)
