"""Routes through a map of lanes, and a car's place on its route."""

import math

import numpy as np

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.hulls import nearest_lane
from simdeck.driving.roads.lanes import NONE, Lane, Road, coordinates, leads_into, point_on
from simdeck.driving.world import Car
from simdeck.kernels import Table, inlined, inner, kernel

LANE_OVERLAP_M = 0.6  # In DI-drive a lane reaches so far over its neighbour, and the right one counts.
_ENTERING_M = 5.0  # The route moves on only while a car is this near to the start of a road.


@kernel(allocates=True)
def find_ways(roads: Table[Road], node_count: int, goal: int, destination: int) -> None:
    """Give each road the way with the fewest roads to the node `goal`, by a search back from there."""
    leave_by, queue = np.full(node_count, NONE), [goal]
    for node in queue:
        for number in range(len(roads)):
            start = roads[number].start_node
            if roads[number].end_node == node and start != goal and leave_by[start] == NONE:
                leave_by[start] = number
                queue.append(start)
    for road in roads:
        if road.start_node != NONE:
            road.way_from_start[destination] = leave_by[road.start_node]
            road.way_from_end[destination] = leave_by[road.end_node]


@inner
def plan_route(car: Car, lane_number: int, destination: int, lanes: Table[Lane], roads: Table[Road]) -> None:
    """Head from the start of this lane's road for the goal. With no way there, the road is the route."""
    car.lane, car.on_lane, car.road, car.next_road = lane_number, True, lanes[lane_number].road, NONE
    car.destination = roads[car.road].destination if destination == NONE else destination
    first = roads[car.road].way_from_start[car.destination]
    if first != NONE and roads[first].way_from_end[car.destination] != NONE:
        car.road, car.next_road = first, roads[first].way_from_end[car.destination]
    car.last_road, car.route_length_m = car.road, lanes[roads[car.road].first_lane].length_m
    road = car.next_road
    while road != NONE:
        car.last_road, road = road, roads[road].way_from_end[car.destination]
        car.route_length_m += lanes[roads[car.last_road].first_lane].length_m


@inner
def localise(car: Car, body: Body, lanes: Table[Lane], roads: Table[Road]) -> None:
    """Find the car's lane as MetaDrive does: on its present road if it can, then the next, then anywhere."""
    for choice in range(3):
        road = car.road if choice == 0 else car.next_road
        if choice == 1 and road == NONE:
            continue
        first, count = (roads[road].first_lane, roads[road].lane_count) if choice < 2 else (0, len(lanes))
        lane, car.on_lane, car.along_m, car.lateral_m = nearest_lane(lanes, first, count, body)
        if lane != NONE:
            car.lane = lane
            break
    else:
        car.along_m, car.lateral_m = coordinates(lanes[car.lane], body.shown_x, body.shown_y)
    if car.along_m < _ENTERING_M and lanes[car.lane].road != car.road:
        _move_on(car, roads[lanes[car.lane].road].start_node, roads)


@inner
def _move_on(car: Car, node: int, roads: Table[Road]) -> None:
    road = car.next_road
    while road != NONE and roads[road].start_node != node:
        road = roads[road].way_from_end[car.destination]
    if road != NONE:
        car.road, car.next_road = road, roads[road].way_from_end[car.destination]


@inlined
def track(car: Car, body: Body, lanes: Table[Lane], roads: Table[Road]) -> None:
    """Find the car's lane as DI-drive does: always on its route. It costs less than `localise`."""
    x, y, road = body.shown_x, body.shown_y, roads[lanes[car.lane].road]
    # Measured on the leftmost lane, since a ramp's lane is shorter than its road.
    along_m, lateral_m = coordinates(lanes[road.first_lane], x, y)
    past_end = along_m > lanes[road.first_lane].length_m
    if past_end and road.onward[car.destination] != NONE:
        road, past_end = roads[int(road.onward[car.destination])], False
        onward = lanes[car.target_lane].onward[car.destination]
        # Lanes end on the right only, at ramps.
        car.target_lane = onward if onward != NONE else road.first_lane + road.lane_count - 1
        lateral_m = coordinates(lanes[road.first_lane], x, y)[1]
    width_m = lanes[road.first_lane].width_m
    place = math.floor((lateral_m + LANE_OVERLAP_M) / width_m + 0.5)
    car.lane = road.first_lane + min(max(place, 0), road.lane_count - 1)
    car.road, car.next_road = lanes[car.lane].road, road.onward[car.destination]
    car.along_m, car.lateral_m = coordinates(lanes[car.lane], x, y)
    car.on_lane = not past_end and abs(car.lateral_m) <= width_m


@inlined
def through_lanes(car: Car, lanes: Table[Lane], roads: Table[Road]) -> tuple[int, int]:
    """The first and the last lane of the car's road that go on into the next."""
    road = roads[car.road]
    first, last = road.first_lane, road.first_lane + road.lane_count - 1
    ending = 0 if car.next_road == NONE else road.lane_count - roads[car.next_road].lane_count
    if ending <= 0:
        return first, last
    if leads_into(lanes[first], roads[car.next_road].first_lane):
        return first, last - ending
    return first + ending, last


@inner
def checkpoint_lane(car: Car, second: int, roads: Table[Road]) -> int:
    """The leftmost lane of the route's present road, or of the next if `second` and there is one."""
    return roads[car.next_road if second and car.next_road != NONE else car.road].first_lane


@inner
def checkpoint(car: Car, lane: Lane, roads: Table[Road]) -> tuple[float, float]:
    """The middle of the end of that lane's road, taken to be as wide as the present one."""
    return point_on(lane, lane.length_m, (roads[car.road].lane_count - 1) / 2 * lane.width_m)
