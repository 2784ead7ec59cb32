"""A car's pose and the cars around it, as a user's functions see them in every driving env."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.road_users import CAR, CYCLIST, RoadUser, same_level
from simdeck.kernels import inlined, kernel

CAR_COUNT, CAR_RANGE_M = 8, 50.0
"""So many of the nearest cars are listed, of those whose centres are this near."""

POSE_FIELDS = ("x", "y", "heading", "velocity_x", "velocity_y")
CAR_FIELDS = ("cars_distance_m", "cars_ahead_m", "cars_right_m", "cars_ahead_m_s", "cars_right_m_s")
SURROUNDINGS = (*((name, "f8") for name in POSE_FIELDS), *((name, "f8", (CAR_COUNT,)) for name in CAR_FIELDS))
"""The fields that `measure_surroundings` fills in, for an env's dtype of measurements."""

_MOST_CARS, _TICKS_PER_M2 = 2**16, 2**24  # With the range's 12 bits, a key fits a float's 53.

Y_TO_THE_RIGHT, Y_TO_THE_LEFT = 1.0, -1.0
"""Where a map's y lies from its x, seen from above: as in CARLA, and as in MetaDrive."""


_ZEROS, _INFINITE = partial(np.zeros, CAR_COUNT), partial(np.full, CAR_COUNT, np.inf)


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """A car's pose on its simulator's map, and the 8 nearest cars within 50 m, nearest first.

    The places and velocities of those are relative to the car. An empty place has the distance infinity.
    """

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    """In radians, from x towards y."""
    velocity_x: float = 0.0
    velocity_y: float = 0.0
    cars_distance_m: NDArray[np.float64] = field(default_factory=_INFINITE, compare=False)
    """Between the cars' centres."""
    cars_ahead_m: NDArray[np.float64] = field(default_factory=_ZEROS, compare=False)
    cars_right_m: NDArray[np.float64] = field(default_factory=_ZEROS, compare=False)
    cars_ahead_m_s: NDArray[np.float64] = field(default_factory=_ZEROS, compare=False)
    cars_right_m_s: NDArray[np.float64] = field(default_factory=_ZEROS, compare=False)


@kernel
def measure_surroundings(row: Any, poses: NDArray[np.float64], own: int, y_side: float) -> None:
    """Fill in a row's `SURROUNDINGS`: the nearest cars first, and relative to the car itself.

    An empty place has the distance infinity, and 0 in the other fields.

    Args:
        poses: A row of `POSE_FIELDS` for each car, in metres, radians and seconds. An absent one's x is NaN.
        own: The row of `poses` that is the car's own.
        y_side: `Y_TO_THE_RIGHT` or `Y_TO_THE_LEFT`.
    """
    row.x, row.y, row.heading = poses[own, 0], poses[own, 1], poses[own, 2]
    row.velocity_x, row.velocity_y = poses[own, 3], poses[own, 4]
    keys = row.cars_distance_m  # Until a place is filled in.
    _sort_nearest(poses, own, keys)
    cos, sin = math.cos(row.heading), math.sin(row.heading)
    for place in range(CAR_COUNT):
        other = own if keys[place] == math.inf else int(keys[place]) % _MOST_CARS
        dx, dy = poses[other, 0] - row.x, poses[other, 1] - row.y
        dvx, dvy = poses[other, 3] - row.velocity_x, poses[other, 4] - row.velocity_y
        row.cars_distance_m[place] = math.inf if other == own else math.sqrt(dx * dx + dy * dy)
        row.cars_ahead_m[place], row.cars_right_m[place] = dx * cos + dy * sin, y_side * (dy * cos - dx * sin)
        row.cars_ahead_m_s[place] = dvx * cos + dvy * sin
        row.cars_right_m_s[place] = y_side * (dvy * cos - dvx * sin)


@kernel(allocates=True)
def poses_of(users: Any, own: int, active: Any) -> NDArray[np.float64]:
    """The `POSE_FIELDS` of each active world's `RoadUser`s, on CARLA's axes, as row `own` sees them."""
    poses = np.empty((users.shape[0], users.shape[1], len(POSE_FIELDS)))
    for world in active.nonzero()[0]:
        ego: RoadUser = users[world, own]
        for number in range(users.shape[1]):
            user: RoadUser = users[world, number]
            is_car = user.kind in (CAR, CYCLIST) and same_level(
                user.z, ego.z, abs(user.position - ego.position)
            )
            pose, direction = poses[world, number], user.direction.conjugate()
            pose[0], pose[1] = user.position.real if is_car or number == own else np.nan, -user.position.imag
            pose[2] = math.atan2(direction.imag, direction.real)
            pose[3], pose[4] = user.speed_m_s * direction.real, user.speed_m_s * direction.imag
    return poses


@kernel
def measure_among(current: Any, rows: Any, poses: NDArray[np.float64], own: int) -> None:
    """Fill in the `SURROUNDINGS` of some rows, each from its world of `poses_of`."""
    for row in rows:
        measure_surroundings(current[row], poses[row], own, Y_TO_THE_RIGHT)


@inlined
def _sort_nearest(poses: NDArray[np.float64], own: int, keys: NDArray[np.float64]) -> None:
    """Each key has a car's squared distance and its row, so that a sort needs no branch to mispredict."""
    for place in range(CAR_COUNT):
        keys[place] = math.inf
    x, y = poses[own, 0], poses[own, 1]
    for other in range(len(poses)):
        square = (poses[other, 0] - x) ** 2 + (poses[other, 1] - y) ** 2
        if square < CAR_RANGE_M**2 and other != own:
            key = float(int(square * _TICKS_PER_M2) * _MOST_CARS + other)
            for place in range(CAR_COUNT):
                held = keys[place]
                keys[place], key = held if held < key else key, held if held > key else key
