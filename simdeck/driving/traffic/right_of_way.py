"""Who goes first at junctions and roundabouts.

A car takes a turn, like a numbered ticket, when a conflict zone comes into sight, and keeps it while any
is in sight, so cars on a roundabout go before those that arrive at it. A car waits before its zone for
every car on a conflicting lane that has an earlier turn or can no longer stop. No car has an earlier turn
than the one ahead of it, so cars do not wait for each other in a circle.
"""

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.conflicts import Zone
from simdeck.driving.roads.lanes import NONE, Lane
from simdeck.driving.traffic.neighbours import car_ahead
from simdeck.driving.world import DRIVING, Car, World
from simdeck.kernels import Array, Table, inlined, kernel

FREE_M = 100.0  # The distance that stands for "none in sight".
_SIGHT_M = 40.0
_HARDEST_BRAKING_M_S2 = 4.5


@kernel
def share_out_turns(world: World, zones: Table[Zone], first_in_block: Array, now: int) -> None:
    """Set each car's `junction_m` and `give_way_m`. `now` grows from call to call."""
    cars, bodies = world.cars, world.bodies
    first_in_block[:] = NONE
    for number in range(len(cars)):
        car = cars[number]
        _find_zone(car, bodies[number], world.lanes, zones)
        if car.zone_lane == NONE:
            car.turn = 0
            continue
        leader = car_ahead(world, number, car.lane, _SIGHT_M).number
        car.turn = max(car.turn or now, 0 if leader == NONE else cars[leader].turn)
        block = zones[car.zone_lane].first_in_block
        car.next_in_block, first_in_block[block] = first_in_block[block], number
    for number in range(len(cars)):
        car = cars[number]
        car.give_way_m = FREE_M
        other = NONE if car.zone_lane == NONE else first_in_block[zones[car.zone_lane].first_in_block]
        while other != NONE:
            if _goes_first(cars[other], bodies[other], car, bodies[number], zones):
                car.give_way_m = max(car.junction_m, 0.0)
            other = cars[other].next_in_block


@inlined
def _find_zone(car: Car, body: Body, lanes: Table[Lane], zones: Table[Zone]) -> None:
    """The first zone on the car's way that it has not left, and how far its nose is from it."""
    car.zone_lane, car.junction_m = NONE, FREE_M
    lane, start_m = car.lane if car.role <= DRIVING and car.on_lane else NONE, -car.along_m
    while lane != NONE and start_m < _SIGHT_M:
        zone = zones[lane]
        if zone.leave_m and start_m + zone.leave_m + body.length_m / 2 > 0:
            car.zone_lane, car.junction_m = lane, start_m + zone.enter_m - body.length_m / 2
            return
        start_m += lanes[lane].length_m
        lane = lanes[lane].onward[car.destination]


@inlined
def _is_in_the_way(car: Car, body: Body, other: Car, zones: Table[Zone]) -> bool:
    """Whether `car` has yet to clear the place where its lane meets the other's."""
    zone = zones[car.zone_lane]
    clear_m = zone.clear_m[other.zone_lane - zone.first_in_block]
    return bool(clear_m > 0 and zone.enter_m - car.junction_m - body.length_m < clear_m)


@inlined
def _goes_first(car: Car, body: Body, other: Car, other_body: Body, zones: Table[Zone]) -> bool:
    """Whether the other must wait for `car`."""
    if not (_is_in_the_way(car, body, other, zones) and _is_in_the_way(other, other_body, car, zones)):
        return False
    committed = _cannot_stop(car, body)
    if committed != _cannot_stop(other, other_body):
        return committed
    if committed or car.turn == other.turn:
        return car.junction_m < other.junction_m
    return car.turn < other.turn


@inlined
def _cannot_stop(car: Car, body: Body) -> bool:
    return car.junction_m + 0.5 < (body.speed_kmh / 3.6) ** 2 / (2 * _HARDEST_BRAKING_M_S2)
