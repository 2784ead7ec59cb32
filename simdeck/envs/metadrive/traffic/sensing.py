"""Kernels for what is asked about the ego once a step."""

import math

from simdeck.envs.metadrive.macro.actions import ROAD_SAMPLE_M
from simdeck.envs.metadrive.maps.network import FORWARD, NONE, Line, Row, Table, coordinates
from simdeck.envs.metadrive.traffic.tracking import EGO, car_ahead, car_behind
from simdeck.envs.metadrive.traffic.yielding import SIGHT_M, gap_between_m
from simdeck.kernels import inner, kernel

NEIGHBOUR_COUNT, ROAD_SAMPLE_COUNT = 24, 20
NOBODY_M = 1000.0
_AHEAD_M, _BEHIND_M = ROAD_SAMPLE_COUNT * ROAD_SAMPLE_M, 15.0
_HALF_LINE_WIDTH_M, _BROKEN = 0.075, int(Line.BROKEN)


@kernel
def touches_solid_line(car: Row, segments: Table, kinds: Table) -> bool:
    """Whether the car's outline meets a piece of solid line: no axis of either separates the two."""
    cos, sin = math.cos(car.heading), math.sin(car.heading)
    half_length_m, half_width_m = car.length_m / 2, car.width_m / 2 + _HALF_LINE_WIDTH_M
    for number in range(len(segments)):
        if kinds[number] == _BROKEN:
            continue
        x0, y0 = segments[number, 0, 0], segments[number, 0, 1]
        x1, y1 = segments[number, 1, 0], segments[number, 1, 1]
        dx, dy, half_x, half_y = (x0 + x1) / 2 - car.x, (y0 + y1) / 2 - car.y, (x1 - x0) / 2, (y1 - y0) / 2
        ahead, left = dx * cos + dy * sin, dy * cos - dx * sin
        reach_ahead, reach_left = half_x * cos + half_y * sin, half_y * cos - half_x * sin
        if (
            abs(ahead) <= half_length_m + abs(reach_ahead)
            and abs(left) <= half_width_m + abs(reach_left)
            and abs(ahead * reach_left - left * reach_ahead)
            <= half_length_m * abs(reach_left) + half_width_m * abs(reach_ahead)
        ):
            return True
    return False


@inner
def on_any_lane(car: Row, lanes: Table) -> bool:
    for lane in lanes:
        along_m, lateral_m = coordinates(lane, car.x, car.y)
        if 0 <= along_m <= lane.length_m and abs(lateral_m) <= lane.width_m / 2:
            return True
    return False


@inner
def route_distance_m(car: Row, lanes: Table, roads: Table) -> float:
    """How far along the ego's route a car on it is, measured on the leftmost lane."""
    road = roads[lanes[car.lane].road]
    return float(road.route_start_m + coordinates(lanes[road.first_lane], car.x, car.y)[0])


@inner
def find_traffic(cars: Table, lanes: Table, roads: Table, route: Table, found: Table) -> None:
    """Fill `found` with the cars on the route near the ego, from behind to ahead.

    A row has the distance ahead, the offset from the leftmost lane, and the speeds along and rightwards.
    """
    ego = cars[EGO]
    ego_m = route_distance_m(ego, lanes, roads)
    for row in found:
        row[0], row[1], row[2], row[3] = NOBODY_M, 0.0, 0.0, 0.0
    for car in cars[EGO + 1 :]:
        if car.absent or math.hypot(car.x - ego.x, car.y - ego.y) > _AHEAD_M:
            continue
        # By position rather than by lane, because at junctions other roads cross the route.
        for number in route:
            road = roads[number]
            lane = lanes[road.first_lane]
            along_m, lateral_m = coordinates(lane, car.x, car.y)
            ahead_m = road.route_start_m + along_m - ego_m
            on_road = 0 <= along_m <= lane.length_m and -1 < lateral_m / lane.width_m < road.lane_count
            if on_road and -_BEHIND_M < ahead_m < _AHEAD_M:
                askew = car.heading - lane.heading - lane.curvature * along_m
                along_kmh, right_kmh = car.speed_kmh * math.cos(askew), -car.speed_kmh * math.sin(askew)
                _insert(found, (ahead_m, lateral_m, along_kmh, right_kmh))
                break


@inner
def _insert(rows: Table, new: tuple[float, float, float, float]) -> None:
    """Keep the rows in the order of their first column. The last one drops out."""
    slot = len(rows)
    while slot > 0 and rows[slot - 1, 0] > new[0]:
        slot -= 1
    for row in range(len(rows) - 1, slot - 1, -1):
        for column in range(4):
            rows[row, column] = rows[row - 1, column] if row > slot else new[column]


@inner
def sample_road(ego: Row, lanes: Table, roads: Table, samples: Table) -> None:
    """For each 5 m from the ego on: the sharpest curvature, the lanes, and those of them that go through."""
    ego_m, road = route_distance_m(ego, lanes, roads), roads[lanes[ego.lane].road]
    for number in range(ROAD_SAMPLE_COUNT):
        samples[number, 0] = 0
        while True:
            bend = lanes[road.first_lane + min(lanes[ego.lane].place, road.lane_count - 1)].curvature
            if abs(bend) > abs(samples[number, 0]):
                samples[number, 0] = bend
            onward = road.onward[FORWARD]
            if onward == NONE or roads[onward].route_start_m > ego_m + (number + 1) * ROAD_SAMPLE_M:
                break
            road = roads[onward]
        samples[number, 1] = samples[number, 2] = road.lane_count
        if onward != NONE:
            samples[number, 2] = min(road.lane_count, roads[onward].lane_count)


@inner
def find_lane_gaps(cars: Table, lanes: Table, first_in_lane: Table, gaps: Table) -> None:
    """For the lane on the left, the ego's and the one on the right: the gap and speed ahead, then behind."""
    ego = cars[EGO]
    for side in range(3):
        lane, row = ego.lane + side - 1, gaps[side]
        row[0] = row[1] = row[2] = row[3] = 0.0
        if 0 <= lane < len(lanes) and lanes[lane].road == lanes[ego.lane].road:
            row[0], row[1] = _gap(ego, cars, car_ahead(ego, lane, cars, lanes, first_in_lane, SIGHT_M))
            row[2], row[3] = _gap(ego, cars, car_behind(ego, lane, cars, lanes, first_in_lane, SIGHT_M))


@inner
def _gap(ego: Row, cars: Table, found: tuple[int, float]) -> tuple[float, float]:
    number, distance_m = found
    if number == NONE:
        return _AHEAD_M, 0.0
    return gap_between_m(ego, cars[number], distance_m), cars[number].speed_kmh
