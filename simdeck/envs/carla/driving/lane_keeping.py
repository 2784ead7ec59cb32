"""Where a vehicle is among a town's lanes.

It is found from the map. CARLA's lane sensor reports after the tick has returned, so its counts would depend
on timing.
"""

import math

from simdeck.driving.road_users import RoadUser, squared
from simdeck.driving.task.birds_eye import entries_near, rows_near
from simdeck.driving.task.rules import LEADERBOARD_2_0
from simdeck.envs.carla.towns.tables import NONE, SPACING_M, Node, Town
from simdeck.envs.carla.world.tables import Driver, TownPoint, Trip
from simdeck.kernels import inlined, inner

LANE_REACH_M = 2.0
_SEARCH_M = 10.0
_KERB_M = 0.3
_OUTSIDE_M, _OUTSIDE_IN_VERSION_2_M = 1.3, 0.5
_ONCOMING = math.cos(math.radians(120))


@inner
def nearest_node(town: Town, user: RoadUser) -> int:
    """The node of the lane whose middle is nearest, or `NONE` if there is none around."""
    nearest, least = NONE, _SEARCH_M**2
    for row in rows_near(user.position, _SEARCH_M):
        for entry in entries_near(town.cells, row, user.position, _SEARCH_M):
            node = town.nodes[town.nodes_by_cell[entry]]
            square = squared(_from_lane(node, user.position)) + (node.z - user.z) ** 2
            if square < least:
                nearest, least = int(town.nodes_by_cell[entry]), square
    return nearest


@inner
def count_crossings(trip: Trip, town: Town, user: RoadUser, driver: Driver, point: TownPoint) -> None:
    """Count each time that its side crosses a lane's edge, and that its centre leaves the road."""
    overhang_m = 0.0 if point.in_junction else user.half_width_m
    is_on_route = abs(driver.along_m - point.along_m) < SPACING_M
    off_road = over_edge = trip.is_outside_lanes = False
    if not (is_on_route and abs(driver.offset_m) + overhang_m < point.half_width_m):
        off_road, over_edge, trip.is_outside_lanes = _look(town, user, trip.rules)
    trip.intersection_offroad += off_road and not trip.was_off_road
    trip.intersection_otherlane += over_edge and not trip.was_over_edge
    trip.off_road, trip.was_off_road, trip.was_over_edge = off_road, off_road, over_edge


@inner
def _look(town: Town, user: RoadUser, rules: int) -> tuple[bool, bool, bool]:
    """Whether it is off the road, over its lane's edge, and outside the lanes as the leaderboard has it."""
    number = nearest_node(town, user)
    if number == NONE:
        return True, True, True
    node = town.nodes[number]
    local = _from_lane(node, user.position)
    away_m = abs(local)
    allowed_m = _OUTSIDE_M if rules < LEADERBOARD_2_0 else _OUTSIDE_IN_VERSION_2_M
    parking_m = node.parking_left_m - node.left_m if local.imag > 0 else node.parking_right_m - node.right_m
    is_beyond = away_m > node.half_width_m + parking_m + allowed_m
    if node.junction != NONE:  # It has no markings, and is paved between its lanes.
        return away_m > node.half_width_m + LANE_REACH_M, False, is_beyond
    is_oncoming = (user.direction * node.direction.conjugate()).real < _ONCOMING
    over_edge = abs(local.imag) + user.half_width_m > node.half_width_m
    return away_m > node.half_width_m + _KERB_M, over_edge, is_oncoming or is_beyond


@inlined
def _from_lane(node: Node, position: complex) -> complex:
    """How far ahead of a node's stretch of lane a position is, and how far to its left."""
    local = (position - node.position) * node.direction.conjugate()
    return complex(max(abs(local.real) - SPACING_M, 0.0), local.imag)
