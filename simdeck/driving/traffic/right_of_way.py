"""Who goes first at junctions and roundabouts.

A car takes a turn, like a numbered ticket, when a conflict zone comes into sight, and keeps it while any
is in sight, so cars on a roundabout go before those that arrive at it. A car waits before its zone for
every car on a conflicting lane that has an earlier turn or can no longer stop. No car has an earlier turn
than the one ahead of it, so cars do not wait for each other in a circle.
"""

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.conflicts import Approach, Zone
from simdeck.driving.roads.lanes import NONE, Lane
from simdeck.driving.traffic.neighbours import car_ahead
from simdeck.driving.world import DRIVING, Car, World
from simdeck.kernels import Array, Table, inlined, kernel

FREE_M = 100.0  # The distance that stands for "none in sight".
_SIGHT_M = 40.0
_HARDEST_BRAKING_M_S2 = 4.5


@kernel
def share_out_turns(world: World, zones: Table[Zone], first_in_block: Array, now: int) -> None:
    """On a map of arc lanes, set each car's `junction_m` and `give_way_m`. `now` grows from call to call."""
    first_in_block[:] = NONE
    for number in range(len(world.cars)):
        car, body = world.cars[number], world.bodies[number]
        lane, junction_m = _find_zone(car, body, world.lanes, zones)
        approach(car, lane, junction_m, body.length_m, body.speed_kmh / 3.6)
        leader = NONE if lane == NONE else car_ahead(world, number, car.lane, _SIGHT_M).number
        take_turn(world.cars, number, leader, zones, first_in_block, now)
    give_way(world.cars, zones, first_in_block)


@inlined
def approach(car: Approach, zone_lane: int, junction_m: float, length_m: float, speed_m_s: float) -> None:
    """Note the zone that a car has in sight, or `NONE`, and how far its nose is from it."""
    car.zone_lane, car.junction_m, car.own_length_m = zone_lane, junction_m, length_m
    car.is_committed = cannot_stop_within(junction_m + 0.5, speed_m_s)


@inlined
def take_turn(
    cars: Table[Approach], number: int, leader: int, zones: Table[Zone], first_in_block: Array, now: int
) -> None:
    """After `approach`, list a car at its junction. Those lists, `first_in_block`, start as `NONE`."""
    car = cars[number]
    if car.zone_lane == NONE:
        car.turn = 0
        return
    car.turn = max(car.turn or now, 0 if leader == NONE else cars[leader].turn)
    block = zones[car.zone_lane].first_in_block
    car.next_in_block, first_in_block[block] = first_in_block[block], number


@inlined
def give_way(cars: Table[Approach], zones: Table[Zone], first_in_block: Array) -> None:
    """Once all have taken their turns, set each car's `give_way_m`."""
    for car in cars:
        car.give_way_m = FREE_M
        other = NONE if car.zone_lane == NONE else first_in_block[zones[car.zone_lane].first_in_block]
        while other != NONE:
            if _goes_first(cars[other], car, zones):
                car.give_way_m = max(car.junction_m, 0.0)
            other = cars[other].next_in_block


@inlined
def cannot_stop_within(distance_m: float, speed_m_s: float) -> bool:
    return distance_m < speed_m_s**2 / (2 * _HARDEST_BRAKING_M_S2)


@inlined
def _find_zone(car: Car, body: Body, lanes: Table[Lane], zones: Table[Zone]) -> tuple[int, float]:
    """The first zone on the car's way that it has not left, and how far its nose is from it."""
    lane, start_m = car.lane if car.role <= DRIVING and car.on_lane else NONE, -car.along_m
    while lane != NONE and start_m < _SIGHT_M:
        zone = zones[lane]
        if zone.leave_m and start_m + zone.leave_m + body.length_m / 2 > 0:
            return lane, start_m + zone.enter_m - body.length_m / 2
        start_m += lanes[lane].length_m
        lane = lanes[lane].onward[car.destination]
    return NONE, FREE_M


@inlined
def _is_in_the_way(car: Approach, other: Approach, zones: Table[Zone]) -> bool:
    """Whether `car` has yet to clear the place where its lane meets the other's."""
    zone = zones[car.zone_lane]
    clear_m = zone.clear_m[other.zone_lane - zone.first_in_block]
    return bool(clear_m > 0 and zone.enter_m - car.junction_m - car.own_length_m < clear_m)


@inlined
def _goes_first(car: Approach, other: Approach, zones: Table[Zone]) -> bool:
    """Whether the other must wait for `car`."""
    if not (_is_in_the_way(car, other, zones) and _is_in_the_way(other, car, zones)):
        return False
    if car.is_committed != other.is_committed:
        return car.is_committed
    if car.is_committed or car.turn == other.turn:
        return car.junction_m < other.junction_m
    return car.turn < other.turn
