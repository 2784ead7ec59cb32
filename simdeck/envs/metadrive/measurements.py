"""What a user's `reward`, `cost` and `features` are given in the MetaDrive envs."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from simdeck.backend import UserFunctions
from simdeck.core.batch import Mask
from simdeck.driving.batch import DrivingBatch, Rows
from simdeck.driving.surroundings import SURROUNDINGS, Y_TO_THE_LEFT, Surroundings, measure_surroundings
from simdeck.envs.metadrive.options import RewardOptions
from simdeck.envs.metadrive.outcomes import Outcome
from simdeck.kernels import Array, Table, kernel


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
    crash_human: bool = False
    crash_building: bool = False
    route_completion: float = 0.0
    """The share of the route that is behind the car."""

    @property
    def crash(self) -> bool:
        return self.crash_vehicle | self.crash_object | self.crash_human | self.crash_building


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
    *((name, "?") for name in ("crash_human", "crash_building")),
)
"""The fields of `Measurements`, for a dtype."""


class MeasuredBatch(DrivingBatch):
    """Base class of the batches whose users' functions are given `Measurements`."""

    measurements: ClassVar[type[Measurements]]

    @classmethod
    def functions_of(cls, options: RewardOptions) -> UserFunctions:
        example = np.zeros(1, cls.measured)  # A car in town traffic, alone on its road.
        example["speed_kmh"], example["velocity_x"], example["lane_width_m"] = 36.0, 10.0, 3.5
        example["distance_m"], example["route_completion"], example["cars_distance_m"] = 50.0, 0.5, np.inf
        paths = {"reward": options.reward, "cost": options.cost, "features": options.features}
        return UserFunctions(cls.measurements, example, **paths)

    def _measure(self, rows: Rows, active: Mask, controls: Array | None) -> None:
        _measure_cars(self._current, rows, self.simulator.egos, *self.simulator.poses(active))


@kernel
def _measure_cars(current: Table[Any], rows: Rows, egos: Table[Outcome], poses: Array, counts: Array) -> None:
    """Fill in the `MEASURED` of these rows, from what the engine says of their cars and their worlds."""
    agents = len(current) // len(poses)
    row: int
    for row in rows:
        now, ego, world = current[row], egos[row], row // agents
        measure_surroundings(now, poses[world, : counts[world]], row % agents, Y_TO_THE_LEFT)
        now.speed_kmh, now.distance_m = ego.speed_kmh, ego.distance_m
        now.lane, now.lateral_m, now.lane_width_m = ego.lane, ego.lateral_m, ego.lane_width_m
        now.route_completion, now.arrive_dest = ego.route_completion, ego.arrive_dest
        now.out_of_road, now.crash_vehicle = ego.out_of_road, ego.crash_vehicle
        now.crash_object, now.crash_building = ego.crash_object, ego.crash_building
        now.crash_human = ego.crash_human
