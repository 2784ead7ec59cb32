"""Kernels that find where each car is on its route, and which cars are next to it."""

import math

import numpy as np

from simdeck.envs.metadrive.macro.actions import LANE_OVERLAP_M
from simdeck.envs.metadrive.maps.network import NONE, Row, Table, coordinates
from simdeck.kernels import inner, kernel

EGO = 0
AWAKE, PARKED = -1, -2  # Otherwise `wake_road` is the road on which the ego sets the car going.

_BUILD = ("length_m", "width_m", "mass_kg", "front_axle_m", "rear_axle_m")
_LIMITS = ("engine_force", "brake_force", "max_steering_deg")
_MOTION = ("x", "y", "heading", "speed_kmh", "along_m", "lateral_m")
_CONTROLS = ("target_kmh", "steering_deg", "applied_engine", "applied_brake")
_JUNCTION = ("junction_m", "give_way_m")  # To the next conflict zone, and to where it must wait.
_PID = ("heading_error", "heading_sum", "lateral_error", "lateral_sum")
CAR = np.dtype(
    [
        *((name, "f8") for name in (*_BUILD, *_LIMITS, *_MOTION, *_CONTROLS, *_PID, *_JUNCTION)),
        *((name, "i4") for name in ("model", "lane", "target_lane", "destination", "wake_road")),
        *((name, "i4") for name in ("next_in_lane", "frames_in_lane", "head_start_frames")),
        *((name, "i4") for name in ("zone_lane", "next_in_block", "turn")),
        ("gone", "?"),  # It is off its lane, or past the end of its route.
        ("absent", "?"),  # It was gone at the end of a step, and has no body now.
        ("entering", "?"),  # The engine has yet to put down its body.
    ],
    align=True,
)


@inner
def track(cars: Table, car_count: int, lanes: Table, roads: Table) -> None:
    """Bring each car's place on its route up to date with its position."""
    for number in range(car_count):
        car = cars[number]
        if not car.absent:
            _follow_route(car, lanes, roads)
            if car.wake_road == lanes[cars[EGO].lane].road:
                car.wake_road = AWAKE


@inner
def _follow_route(car: Row, lanes: Table, roads: Table) -> None:
    road = roads[lanes[car.lane].road]
    # Measured on the leftmost lane, since a ramp's lane is shorter than its road.
    along_m, lateral_m = coordinates(lanes[road.first_lane], car.x, car.y)
    past_end = along_m > lanes[road.first_lane].length_m
    if past_end and road.onward[car.destination] != NONE:
        road, past_end = roads[road.onward[car.destination]], False
        car.target_lane = _lane_after(lanes[car.target_lane], road, car.destination)
        lateral_m = coordinates(lanes[road.first_lane], car.x, car.y)[1]
    width_m = lanes[road.first_lane].width_m
    place = math.floor((lateral_m + LANE_OVERLAP_M) / width_m + 0.5)
    car.lane = road.first_lane + min(max(place, 0), road.lane_count - 1)
    car.along_m, car.lateral_m = coordinates(lanes[car.lane], car.x, car.y)
    car.gone = past_end or abs(car.lateral_m) > width_m


@inner
def _lane_after(lane: Row, next_road: Row, destination: int) -> int:
    onward: int = lane.onward[destination]
    # Lanes end on the right only, at ramps.
    return onward if onward != NONE else next_road.first_lane + next_road.lane_count - 1


@kernel
def chain_by_lane(cars: Table, first_in_lane: Table) -> None:
    """Link the cars of each lane in a list, so that a search never visits the whole fleet."""
    for lane in range(len(first_in_lane)):
        first_in_lane[lane] = NONE
    for number in range(len(cars)):
        car = cars[number]
        if not car.gone:
            car.next_in_lane = first_in_lane[car.lane]
            first_in_lane[car.lane] = number


@kernel
def car_ahead(
    car: Row, lane_number: int, cars: Table, lanes: Table, first_in_lane: Table, sight_m: float
) -> tuple[int, float]:
    """The nearest car in sight along that lane of the car's road, or NONE, and the distance to it."""
    start_m = -_along(car, lane_number, lanes)
    nearest, gap_m = _nearest(cars, first_in_lane[lane_number], start_m, 1.0, NONE, sight_m)
    while nearest == NONE and lane_number != NONE and start_m < sight_m:
        lane = lanes[lane_number]
        start_m += lane.length_m
        # A car that has just turned off still blocks the way.
        for branch in lane.successors:
            if branch != NONE:
                nearest, gap_m = _nearest(cars, first_in_lane[branch], start_m, 1.0, nearest, gap_m)
        lane_number = lane.onward[car.destination]
    return nearest, gap_m


@kernel
def car_behind(
    car: Row, lane_number: int, cars: Table, lanes: Table, first_in_lane: Table, sight_m: float
) -> tuple[int, float]:
    start_m = -_along(car, lane_number, lanes)
    nearest, gap_m = _nearest(cars, first_in_lane[lane_number], start_m, -1.0, NONE, sight_m)
    for branch in lanes[lane_number].predecessors:
        if branch != NONE:
            branch_start_m = start_m - lanes[branch].length_m
            nearest, gap_m = _nearest(cars, first_in_lane[branch], branch_start_m, -1.0, nearest, gap_m)
    return nearest, gap_m


@inner
def _along(car: Row, lane_number: int, lanes: Table) -> float:
    along_m: float = car.along_m
    return along_m if lane_number == car.lane else coordinates(lanes[lane_number], car.x, car.y)[0]


@inner
def _nearest(
    cars: Table, number: int, start_m: float, direction: float, nearest: int, gap_m: float
) -> tuple[int, float]:
    """Improve on `nearest` with the list from `number` on, whose lane starts `start_m` ahead."""
    while number != NONE:
        distance_m = direction * (start_m + cars[number].along_m)
        if 0 < distance_m < gap_m:
            nearest, gap_m = number, distance_m
        number = cars[number].next_in_lane
    return nearest, gap_m
