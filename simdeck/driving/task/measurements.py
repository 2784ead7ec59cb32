"""What a user's reward, cost and features are given in the driving task, and in CARLA."""

from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np

from simdeck.driving.surroundings import SURROUNDINGS, Surroundings

_DTYPES = {float: "f8", int: "i8", bool: "?", str: "U16"}


@dataclass(frozen=True, kw_only=True)
class TaskMeasurements(Surroundings):
    """What a user's functions are given: the step's `info`, and the controls that led there."""

    steer: float
    """As applied, after the limit on its change."""
    throttle: float
    success: bool
    crash: bool
    forward_speed: float
    route_length: float
    route_completion: float
    route_offset: float
    outside_lanes: float
    infractions_pedestrian: int
    infractions_vehicle: int
    infractions_static: int
    infractions_red_light: int
    infractions_stop_sign: int
    off_road: bool
    off_route: bool
    blocked: bool
    driving_score: float


def example_of(kind: type) -> Any:
    """A plausible row of a class's annotated numbers and texts, and the `SURROUNDINGS`."""
    own = [(name, _DTYPES[each]) for name, each in get_type_hints(kind).items() if each in _DTYPES]
    fields = {field[0]: field for field in (*own, *SURROUNDINGS)}
    example = np.zeros(1, np.dtype(list(fields.values()), align=True))
    example["forward_speed"], example["velocity_x"], example["cars_distance_m"] = 10.0, 10.0, np.inf
    example["route_length"], example["route_completion"] = 100.0, 0.5
    return example
