"""The global state of `metadrive_multi`, for a centralised critic."""

import math

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.physics.models import TOP_SPEED_KMH
from simdeck.envs.metadrive.continuous.rewards import Ego
from simdeck.envs.metadrive.multi.trips import Seat
from simdeck.kernels import Array, Table, kernel

PER_SEAT = 9
_PLACE_SCALE_M, _SPEED_SCALE_M_S = 100.0, TOP_SPEED_KMH / 3.6


@kernel(allocates=True)
def seat_states(seats: Table[Seat], egos: Table[Ego], poses: Array, counts: Array) -> NDArray[np.float32]:
    """A row for each world. A seat with no car on the map has zeros.

    Each seat has: whether its car drives, whether it is a wreck, x, y, the heading's cosine and sine,
    the velocity along x and y, and the route's completion.
    """
    count = len(seats) // len(poses)
    states = np.zeros((len(poses), count * PER_SEAT), np.float32)
    for row in range(len(seats)):
        x, y, heading, velocity_x, velocity_y = poses[row // count, row % count]
        if not counts[row // count] or math.isnan(x):
            continue
        out = states[row // count, row % count * PER_SEAT :]
        out[0], out[1] = not seats[row].seat_waiting, seats[row].seat_waiting
        out[2], out[3] = x / _PLACE_SCALE_M, y / _PLACE_SCALE_M
        out[4], out[5] = math.cos(heading), math.sin(heading)
        out[6], out[7] = velocity_x / _SPEED_SCALE_M_S, velocity_y / _SPEED_SCALE_M_S
        out[8] = egos[row].route_completion
    return states
