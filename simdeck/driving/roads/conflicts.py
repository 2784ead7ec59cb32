"""Where the lanes of a junction or a roundabout cross or merge."""

import math
from typing import Annotated, Protocol

import numpy as np

from simdeck.driving.roads.lanes import Lane, Road, point_on
from simdeck.kernels import Array, Table, inner, kernel

MOST_LANES_IN_BLOCK = 22 * 8  # A roundabout of eight lanes.
_SAMPLE_M, _MOST_SAMPLES = 1.5, 160
_CLEARANCE_M = 3.1  # Between the middles of two trucks that pass each other on bends.


class Zone(Protocol):
    """The stretch of a lane that other lanes cross or join. It is empty if it ends at 0."""

    enter_m: float
    leave_m: float
    first_in_block: int  # The number of the junction's first lane.
    # For each lane of the junction, how far along this lane their conflict ends; 0 if they have none.
    clear_m: Annotated[Array, "u1", MOST_LANES_IN_BLOCK]


class Approach(Protocol):
    """How a car comes up to the next zone on its way, and its turn there."""

    zone_lane: int
    junction_m: float  # From its nose to the zone.
    give_way_m: float  # To where it must wait.
    own_length_m: float
    next_in_block: int
    turn: int
    is_committed: bool  # It can no longer stop before the zone.


@kernel(allocates=True)
def find_conflicts(members: Array, lanes: Table[Lane], roads: Table[Road], zones: Table[Zone]) -> None:
    """Fill in the zones of the lanes of one junction, whose numbers are `members`."""
    points, counts = np.empty((len(members), _MOST_SAMPLES, 2)), np.empty(len(members), np.int64)
    for row in range(len(members)):
        lane = lanes[int(members[row])]
        counts[row] = min(math.ceil(lane.length_m / _SAMPLE_M) + 1, _MOST_SAMPLES)
        for sample in range(counts[row]):
            along_m = min(sample * _SAMPLE_M, lane.length_m)
            points[row, sample, 0], points[row, sample, 1] = point_on(lane, along_m, 0.0)
    for row in range(len(members)):
        lane, path = lanes[int(members[row])], points[row, : counts[row]]
        reach_m = min(_CLEARANCE_M, 0.9 * lane.width_m)
        for other in range(len(members)):
            if _may_conflict(lane, lanes[int(members[other])], roads):
                its_path = points[other, : counts[other]]
                mark_conflict(zones, members[row], members[other], path, its_path, _SAMPLE_M, reach_m)


@kernel
def mark_conflict(
    zones: Table[Zone], lane: int, other: int, path: Array, its_path: Array, spacing_m: float, reach_m: float
) -> None:
    """Add to a lane's zone where it comes within reach of another. A path is even rows of x and y."""
    zone = zones[lane]
    for sample in range(len(path)):
        if _is_near(path[sample], its_path, reach_m):
            enter_m, leave_m = max(sample - 0.5, 0) * spacing_m, (sample + 0.5) * spacing_m
            zone.enter_m = min(zone.enter_m, enter_m) if zone.leave_m else enter_m
            zone.leave_m = max(zone.leave_m, leave_m)
            zone.clear_m[other - zone.first_in_block] = min(math.ceil(leave_m), 255)


@inner
def _may_conflict(lane: Lane, other: Lane, roads: Table[Road]) -> bool:
    """Not lanes that run side by side, follow one another, or branch from the same lane."""
    road, other_road = roads[lane.road], roads[other.road]
    in_a_row = road.end_node == other_road.start_node or other_road.end_node == road.start_node
    branching = road.start_node == other_road.start_node and lane.place == other.place
    return not (lane.road == other.road or in_a_row or branching)


@inner
def _is_near(point: Array, points: Array, reach_m: float) -> bool:
    for number in range(len(points)):
        if (points[number, 0] - point[0]) ** 2 + (points[number, 1] - point[1]) ** 2 < reach_m**2:
            return True
    return False
