"""A car's lane and its place on its route, kept as MetaDrive's navigation module keeps them."""

from simdeck.envs.metadrive.continuous.native.lanes import nearest_lane
from simdeck.envs.metadrive.maps.network import NONE, Row, Table, coordinates, point_on
from simdeck.kernels import inner

_ENTERING_M = 5.0  # The route moves on only while a car is this near to the start of a road.


@inner
def plan_route(car: Row, lane_number: int, destination: int, lanes: Table, roads: Table) -> None:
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
def localise(car: Row, body: Row, lanes: Table, roads: Table) -> None:
    """Find the car's lane: on its route's present road if possible, then on the next, then anywhere."""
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
def _move_on(car: Row, node: int, roads: Table) -> None:
    road = car.next_road
    while road != NONE and roads[road].start_node != node:
        road = roads[road].way_from_end[car.destination]
    if road != NONE:
        car.road, car.next_road = road, roads[road].way_from_end[car.destination]


@inner
def checkpoint_lane(car: Row, second: int, roads: Table) -> int:
    """The leftmost lane of the route's present road, or of the next if `second` and there is one."""
    return int(roads[car.next_road if second and car.next_road != NONE else car.road].first_lane)


@inner
def checkpoint(car: Row, lane: Row, roads: Table) -> tuple[float, float]:
    """The middle of the end of that lane's road, taken to be as wide as the present one."""
    return point_on(lane, lane.length_m, (roads[car.road].lane_count - 1) / 2 * lane.width_m)
