"""Which cars are ahead of a car and behind it, along a lane."""

from typing import NamedTuple

import numpy as np

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.lanes import NONE, coordinates
from simdeck.driving.world import GONE, Car, World
from simdeck.kernels import Table, inlined, inner, kernel


class Neighbour(NamedTuple):
    """The number of a car, or NONE, and the distance between the centres, or else how far the search went."""

    number: int
    distance_m: float


@kernel
def chain_by_lane(world: World) -> None:
    """Link the cars of each lane in a list, so that a search never visits the whole fleet."""
    world.first_in_lane[:] = NONE
    for number in range(len(world.cars)):
        car = world.cars[number]
        if car.role != GONE and car.lane != NONE:
            car.next_in_lane = world.first_in_lane[car.lane]
            world.first_in_lane[car.lane] = number


@inlined
def place_on(world: World, number: int, lane: int) -> tuple[float, float]:
    """A car's coordinates on a lane, which need not be its own."""
    car, body = world.cars[number], world.bodies[number]
    if lane == car.lane:
        return car.along_m, car.lateral_m
    return coordinates(world.lanes[lane], body.shown_x, body.shown_y)


@inlined
def car_ahead(world: World, number: int, lane: int, sight_m: float, looks_on: bool = True) -> Neighbour:
    """The nearest car in sight along a lane and those that follow it: all, or unless `looks_on` the next."""
    start_m = -place_on(world, number, lane)[0]
    nearest = _nearest(world.cars, world.first_in_lane[lane], start_m, 1.0, Neighbour(NONE, sight_m))
    while nearest.number == NONE and lane != NONE and start_m < sight_m:
        start_m += world.lanes[lane].length_m
        for branch in world.lanes[lane].successors:  # A car that has just turned off still blocks the way.
            if branch != NONE:
                nearest = _nearest(world.cars, world.first_in_lane[branch], start_m, 1.0, nearest)
        lane = world.lanes[lane].onward[world.cars[number].destination] if looks_on else NONE
    return nearest


@inner
def car_behind(world: World, number: int, lane: int, sight_m: float) -> Neighbour:
    """The nearest car in sight behind, on a lane or on one that leads into it."""
    start_m = -place_on(world, number, lane)[0]
    nearest = _nearest(world.cars, world.first_in_lane[lane], start_m, -1.0, Neighbour(NONE, sight_m))
    for branch in world.lanes[lane].predecessors:
        if branch != NONE:
            branch_start_m = start_m - world.lanes[int(branch)].length_m
            nearest = _nearest(world.cars, world.first_in_lane[branch], branch_start_m, -1.0, nearest)
    return nearest


@inner
def gap_to(bodies: Table[Body], number: int, other: Neighbour) -> float:
    """The distance between the bumpers."""
    return other.distance_m - (bodies[number].length_m + bodies[other.number].length_m) / 2


@inlined
def _nearest(cars: Table[Car], first: int, start_m: float, direction: float, best: Neighbour) -> Neighbour:
    """Improve on `best` with the list from `first` on, whose lane starts `start_m` ahead."""
    number = int(np.int64(first))
    while number != NONE:
        distance_m = direction * (start_m + cars[number].along_m)
        if 0 < distance_m < best.distance_m:
            best = Neighbour(number, distance_m)
        number = cars[number].next_in_lane
    return best
