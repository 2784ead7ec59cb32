"""What a user's `reward`, `cost` and `features` are given in the MetaDrive envs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.surroundings import SURROUNDINGS, Y_TO_THE_LEFT, Surroundings, measure_surroundings
from simdeck.envs.metadrive.maps.network import Table
from simdeck.kernels import kernel


@dataclass(frozen=True, kw_only=True)
class Measurements(Surroundings):
    """A car after a step. For a `simdeck.batched` function, each field is an array with a row for each car.

    >>> def progress(previous: Measurements, current: Measurements) -> float:
    ...     return current.distance_m - previous.distance_m - 50 * current.crash
    """

    speed_kmh: float
    distance_m: float
    """Along the route, from its start."""
    lane: int
    """0 is leftmost."""
    lateral_m: float
    """To the right of the lane's middle."""
    lane_width_m: float
    arrive_dest: bool = False
    out_of_road: bool = False
    crash_vehicle: bool = False
    crash_object: bool = False
    crash_building: bool = False
    route_completion: float = 0.0
    """The share of the route that is behind the car."""

    @property
    def crash(self) -> bool:
        return self.crash_vehicle | self.crash_object | self.crash_building


@dataclass(frozen=True, kw_only=True)
class SteeringMeasurements(Measurements):
    """With the action that led there, which is 0 at the start."""

    steering: float = 0.0
    """Positive to the left."""
    throttle: float = 0.0


MEASURED = (
    *SURROUNDINGS,
    *((name, "f8") for name in ("speed_kmh", "distance_m", "lateral_m", "lane_width_m", "route_completion")),
    ("lane", "i8"),
    *((name, "?") for name in ("arrive_dest", "out_of_road", "crash_vehicle", "crash_object")),
    ("crash_building", "?"),
)
"""The fields of `Measurements`, for a dtype."""

Poses = tuple[NDArray[np.float64], NDArray[np.int64]]
"""For each world, the `POSE_FIELDS` of its cars, the controlled ones first; and their count."""


@kernel
def measure_cars(current: Table, rows: NDArray[np.intp], egos: Table, poses: Table, counts: Table) -> None:
    """Fill in the `MEASURED` of these rows.

    Args:
        egos: What the engine says of each row's car.
        poses: With `counts`, as `Poses` has them.
    """
    agents = len(current) // len(poses)
    for row in rows:
        now, ego, world = current[row], egos[row], row // agents
        measure_surroundings(now, poses[world, : counts[world]], row % agents, Y_TO_THE_LEFT)
        now.speed_kmh, now.distance_m = ego.speed_kmh, ego.distance_m
        now.lane, now.lateral_m, now.lane_width_m = ego.lane, ego.lateral_m, ego.lane_width_m
        now.route_completion, now.arrive_dest = ego.route_completion, ego.arrive_dest
        now.out_of_road, now.crash_vehicle = ego.out_of_road, ego.crash_vehicle
        now.crash_object, now.crash_building = ego.crash_object, ego.crash_building


def example_row(dtype: np.dtype[np.void]) -> Table:
    """A car in town traffic, alone on its road."""
    row = np.zeros(1, dtype)
    row["speed_kmh"], row["velocity_x"], row["lane_width_m"] = 36.0, 10.0, 3.5
    row["distance_m"], row["route_completion"], row["cars_distance_m"] = 50.0, 0.5, np.inf
    return row
