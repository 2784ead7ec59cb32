"""The five macro actions, and the targets that each gives the ego's controllers."""

from enum import IntEnum

CRUISE_KMH, SPEED_STEP_KMH, SLOWEST_KMH = 65.0, 10.0, 5.0
FRAMES_PER_STEP = 30
# In DI-drive each lane's surface reaches this far over its neighbour's, and the right one counts.
LANE_OVERLAP_M = 0.6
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


def retarget(
    action: int, lane: int, lane_count: int, target_lane: int, target_kmh: float
) -> tuple[int, float]:
    """The new target lane and speed. A lane change counts from the lane that the car is in."""
    match action:
        case Action.IDLE:
            return lane, CRUISE_KMH
        case Action.FASTER:
            return target_lane, target_kmh + SPEED_STEP_KMH
        case Action.SLOWER:
            return target_lane, max(target_kmh - SPEED_STEP_KMH, SLOWEST_KMH)
    wanted = lane - 1 if action == Action.LANE_LEFT else lane + 1
    return wanted if 0 <= wanted < lane_count else target_lane, target_kmh
