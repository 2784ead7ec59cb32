"""Kernels for what is asked about the ego once a step."""

import math

from simdeck.driving.physics.bodies import ABSENT, Body
from simdeck.driving.physics.contacts import box_between, boxes_overlap, shown_box
from simdeck.driving.roads.lanes import FORWARD, NONE, Lane, coordinates
from simdeck.driving.traffic.neighbours import Neighbour, car_ahead, car_behind, gap_to, place_on
from simdeck.driving.traffic.yielding import SIGHT_M
from simdeck.driving.world import EGO, World
from simdeck.envs.metadrive.macro.actions import ROAD_SAMPLE_M
from simdeck.envs.metadrive.macro.episode import ROAD_SAMPLE_COUNT
from simdeck.kernels import Array, Table, inlined, inner, kernel

NOBODY_M = 1000.0
_AHEAD_M, _BEHIND_M = ROAD_SAMPLE_COUNT * ROAD_SAMPLE_M, 15.0
_HALF_LINE_WIDTH_M = 0.075


@kernel
def touches_line(body: Body, segments: Array) -> bool:
    """Whether a body's outline meets one of some pieces of line."""
    for ends in segments:
        if abs(ends[0, 0] - body.shown_x) + abs(ends[0, 1] - body.shown_y) < _BEHIND_M:
            piece = box_between((ends[0, 0], ends[0, 1]), (ends[1, 0], ends[1, 1]), _HALF_LINE_WIDTH_M)
            if boxes_overlap(shown_box(body), piece):
                return True
    return False


@inner
def on_any_lane(body: Body, lanes: Table[Lane]) -> bool:
    """Whether a body's centre is on a lane, of its route or not."""
    for lane in lanes:
        along_m, lateral_m = coordinates(lane, body.shown_x, body.shown_y)
        if 0 <= along_m <= lane.length_m and abs(lateral_m) <= lane.width_m / 2:
            return True
    return False


@inlined
def route_distance_m(world: World) -> float:
    """How far along its route the ego is, measured on the leftmost lane."""
    road = world.roads[world.cars[EGO].road]
    return road.route_start_m + place_on(world, EGO, road.first_lane)[0]


@inner
def find_traffic(world: World, route: Array, found: Array) -> None:
    """Fill `found` with the cars on the route near the ego, from behind to ahead.

    A row has the distance ahead, the offset from the leftmost lane, and the speeds along and rightwards.
    """
    ego, ego_m = world.bodies[EGO], route_distance_m(world)
    for row in found:
        row[0], row[1], row[2], row[3] = NOBODY_M, 0.0, 0.0, 0.0
    for body in world.bodies[EGO + 1 :]:
        if (
            body.kind == ABSENT
            or math.hypot(body.shown_x - ego.shown_x, body.shown_y - ego.shown_y) > _AHEAD_M
        ):
            continue
        # By position rather than by lane, because at junctions other roads cross the route.
        for number in route:
            road = world.roads[int(number)]
            lane = world.lanes[road.first_lane]
            along_m, lateral_m = coordinates(lane, body.shown_x, body.shown_y)
            ahead_m = road.route_start_m + along_m - ego_m
            on_road = 0 <= along_m <= lane.length_m and -1 < lateral_m / lane.width_m < road.lane_count
            if on_road and -_BEHIND_M < ahead_m < _AHEAD_M:
                askew = body.shown_heading - lane.heading - lane.curvature * along_m
                along_kmh, right_kmh = body.speed_kmh * math.cos(askew), -body.speed_kmh * math.sin(askew)
                _insert(found, (ahead_m, lateral_m, along_kmh, right_kmh))
                break


@inner
def _insert(rows: Array, new: tuple[float, float, float, float]) -> None:
    """Keep the rows in the order of their first column. The last one drops out."""
    slot = len(rows)
    while slot > 0 and rows[slot - 1, 0] > new[0]:
        slot -= 1
    for row in range(len(rows) - 1, slot - 1, -1):
        for column in range(4):
            rows[row, column] = rows[row - 1, column] if row > slot else new[column]


@inner
def sample_road(world: World, samples: Array) -> None:
    """For each 5 m from the ego on: the sharpest curvature, the lanes, and those of them that go through."""
    ego, lanes, roads = world.cars[EGO], world.lanes, world.roads
    ego_m, road = route_distance_m(world), roads[ego.road]
    for number in range(ROAD_SAMPLE_COUNT):
        samples[number, 0] = 0
        while True:
            bend = lanes[road.first_lane + min(lanes[ego.lane].place, road.lane_count - 1)].curvature
            if abs(bend) > abs(samples[number, 0]):
                samples[number, 0] = bend
            onward = int(road.onward[FORWARD])
            if onward == NONE or roads[onward].route_start_m > ego_m + (number + 1) * ROAD_SAMPLE_M:
                break
            road = roads[onward]
        samples[number, 1] = samples[number, 2] = road.lane_count
        if onward != NONE:
            samples[number, 2] = min(road.lane_count, roads[onward].lane_count)


@inner
def find_lane_gaps(world: World, gaps: Array) -> None:
    """For the lane on the left, the ego's and the one on the right: the gap and speed ahead, then behind."""
    ego = world.cars[EGO]
    for side in range(3):
        lane, row = ego.lane + side - 1, gaps[side]
        row[0] = row[1] = row[2] = row[3] = 0.0
        if 0 <= lane < len(world.lanes) and world.lanes[lane].road == ego.road:
            row[0], row[1] = _gap(world.bodies, car_ahead(world, EGO, lane, SIGHT_M))
            row[2], row[3] = _gap(world.bodies, car_behind(world, EGO, lane, SIGHT_M))


@inner
def _gap(bodies: Table[Body], other: Neighbour) -> tuple[float, float]:
    if other.number == NONE:
        return _AHEAD_M, 0.0
    return gap_to(bodies, EGO, other), bodies[other.number].speed_kmh
