"""Who goes first at junctions and roundabouts.

A car takes a turn, like a numbered ticket, when a conflict zone comes into sight, and keeps it while any
is in sight, so cars on a roundabout go before those that arrive at it. A car waits before its zone for
every car on a conflicting lane that has an earlier turn or can no longer stop. No car has an earlier turn
than the one ahead of it, so cars do not wait for each other in a circle.
"""

from simdeck.envs.metadrive.maps.network import NONE, Row, Table
from simdeck.envs.metadrive.traffic.tracking import AWAKE, car_ahead
from simdeck.kernels import inner

FREE_M = 100.0  # The distance that stands for "none in sight".
_SIGHT_M = 40.0
_HARDEST_BRAKING_M_S2 = 4.5


@inner
def share_out_turns(
    cars: Table, lanes: Table, zones: Table, first_in_lane: Table, first_in_block: Table, now: int
) -> None:
    """Set each car's `junction_m` and `give_way_m`. `now` grows from call to call."""
    for lane in range(len(first_in_block)):
        first_in_block[lane] = NONE
    for number in range(len(cars)):
        car = cars[number]
        _find_zone(car, lanes, zones)
        if car.zone_lane == NONE:
            car.turn = 0
            continue
        leader, _ = car_ahead(car, car.lane, cars, lanes, first_in_lane, _SIGHT_M)
        car.turn = max(car.turn or now, 0 if leader == NONE else cars[leader].turn)
        block = zones[car.zone_lane].first_in_block
        car.next_in_block, first_in_block[block] = first_in_block[block], number
    for car in cars:
        car.give_way_m = FREE_M
        other = NONE if car.zone_lane == NONE else first_in_block[zones[car.zone_lane].first_in_block]
        while other != NONE:
            if _is_in_the_way(cars[other], car, zones) and _goes_first(cars[other], car, zones):
                car.give_way_m = max(car.junction_m, 0.0)
            other = cars[other].next_in_block


@inner
def _find_zone(car: Row, lanes: Table, zones: Table) -> None:
    """The first zone on the car's way that it has not left, and how far its nose is from it."""
    car.zone_lane, car.junction_m = NONE, FREE_M
    lane, start_m = car.lane if car.wake_road == AWAKE and not car.gone else NONE, -car.along_m
    while lane != NONE and start_m < _SIGHT_M:
        zone = zones[lane]
        if zone.leave_m and start_m + zone.leave_m + car.length_m / 2 > 0:
            car.zone_lane, car.junction_m = lane, start_m + zone.enter_m - car.length_m / 2
            return
        start_m += lanes[lane].length_m
        lane = lanes[lane].onward[car.destination]


@inner
def _is_in_the_way(car: Row, other: Row, zones: Table) -> bool:
    """Whether `car` has yet to clear the place where its lane meets the other's."""
    zone = zones[car.zone_lane]
    clear_m = zone.clear_m[other.zone_lane - zone.first_in_block]
    return bool(clear_m > 0 and zone.enter_m - car.junction_m - car.length_m < clear_m)


@inner
def _goes_first(car: Row, other: Row, zones: Table) -> bool:
    if not _is_in_the_way(other, car, zones):
        return False
    committed = _cannot_stop(car)
    if committed != _cannot_stop(other):
        return committed
    if committed or car.turn == other.turn:
        return bool(car.junction_m < other.junction_m)
    return bool(car.turn < other.turn)


@inner
def _cannot_stop(car: Row) -> bool:
    return bool(car.junction_m + 0.5 < (car.speed_kmh / 3.6) ** 2 / (2 * _HARDEST_BRAKING_M_S2))
