"""The five macro actions, and the targets that each gives the ego's controllers."""

from enum import IntEnum
from typing import Any

import numpy as np

CRUISE_KMH, SPEED_STEP_KMH, SLOWEST_KMH = 65.0, 10.0, 5.0
FIRST_TACTICAL_KMH, FASTEST_TACTICAL_KMH = 30.0, 60.0
FRAMES_PER_STEP, FRAMES_PER_PICTURE = 30, 2
WAIT = -1  # Before an episode starts, the ego brakes and nothing is measured.
# Proportional, integral and derivative gains: first on the heading error, then on the lateral offset.
EGO_GAINS = (1.5 * 1.7, 1.5 * 0.01, 1.5 * 3.5, 0.2, 0.002, 0.3)
ROAD_SAMPLE_M = 5.0  # Between the rows of `info["road_ahead"]`.


class Action(IntEnum):
    """The values of `md_macro`'s action space.

    >>> Action.FASTER.value
    3
    """

    LANE_LEFT = 0
    IDLE = 1
    LANE_RIGHT = 2
    FASTER = 3
    SLOWER = 4


def checked_action(action: Any) -> int:
    number = np.asarray(action)
    if number.ndim or number.dtype.kind not in "iu" or not 0 <= number < len(Action):
        raise ValueError(f"the action should be a whole number from 0 to {len(Action) - 1}, not {action!r}")
    return int(number)
