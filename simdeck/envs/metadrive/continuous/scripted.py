"""The policy `scripted`: a careful driver that keeps its lane and its distance."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from simdeck.core.info_keys import SEAT_WAITING
from simdeck.driving.autopilot import approach_speed, bend_speed
from simdeck.driving.physics.models import EGO_MODEL
from simdeck.envs.metadrive.continuous.drivers import require_usual_interface
from simdeck.envs.metadrive.continuous.observations import CHECKPOINT_M, RADIUS_SCALE_M, ROAD_SCALE_M

_STATE_SIZE = 19
_WHEELBASE_M = EGO_MODEL.front_axle_m + EGO_MODEL.rear_axle_m
_CRUISE_M_S = 9.0
_STANDING_GAP_M, _HALF_PATH_M = 5.5, 1.45
_BESIDE_M = (-7.0, 9.0)  # A lane is free if nothing in it is this far behind or ahead.


class _Road(NamedTuple):
    """The route's present road, as the observation describes it."""

    lane_count: int
    right_m: float
    """The ego's offset from the middle of the leftmost lane."""
    askew_rad: float
    """How far the ego points to the right of the road."""
    curvature: float
    next_curvature: float
    end_m: float


class LanePolicy:
    """Follows the route at about 30 km/h, slows for bends, and brakes for what the lidar sees in its path.

    It works towards the second lane from the left, or the only one, where few lanes end and few cars join.

    Args:
        env_options: The env's options, as `env.options.model_dump()` gives them.

    Raises:
        ConfigError: The env has no lidar, has other sensors in place of the offsets, or other actions.
    """

    reads_env_observation = True

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        env_options: Mapping[str, Any],
    ) -> None:
        lidar = require_usual_interface("scripted", action_space, env_options)
        self._reach_m = lidar.distance
        first = _STATE_SIZE + lidar.num_others * (8 if lidar.add_others_navi else 4)
        self._ranges = slice(first, first + lidar.rays)  # A user's features may follow.
        self._rays = self._reach_m * np.exp(1j * np.arange(lidar.rays) * math.tau / lidar.rays)

    def reset(self, seed: int | None = None) -> None:
        """It has no memory and draws nothing."""

    def act(self, observation: NDArray[np.float32], info: Mapping[str, Any]) -> NDArray[np.float32]:
        if info.get(SEAT_WAITING):
            return np.zeros(2, np.float32)
        width_m, speed_m_s = info["lane_width_m"], info["speed_kmh"] / 3.6
        road = _read_road(observation[:_STATE_SIZE].tolist(), width_m)
        ahead_m, right_m = _lidar_points(observation[self._ranges], self._rays, road)
        lane = min(max(round(road.right_m / width_m), 0), road.lane_count - 1)
        wanted = lane + int(np.sign(min(1, road.lane_count - 1) - lane))
        beside = (np.abs(right_m - wanted * width_m) < width_m / 2) & (ahead_m > _BESIDE_M[0])
        target_m = width_m * (lane if (beside & (ahead_m < _BESIDE_M[1])).any() else wanted)

        low_m, high_m = sorted((road.right_m, target_m))
        in_path = (ahead_m > 0) & (right_m > low_m - _HALF_PATH_M) & (right_m < high_m + _HALF_PATH_M)
        gap_m = float(ahead_m[in_path].min(initial=self._reach_m)) - _STANDING_GAP_M
        gap_m = min(gap_m, info.get("room_m", math.inf) - _STANDING_GAP_M / 2)  # It foresees what crosses.
        throttle = 0.5 * (_safe_speed_m_s(road, gap_m) - speed_m_s)
        return np.array([_steering(road, target_m, speed_m_s), throttle], np.float32).clip(-1, 1)


def _read_road(state: list[float], width_m: float) -> _Road:
    left_m, right_m = state[0] * ROAD_SCALE_M, state[1] * ROAD_SCALE_M
    lane_count = max(round((left_m + right_m) / width_m), 1)

    def curvature(radius: float, clockwise: float) -> float:
        return (1 - 2 * clockwise) / (radius * (RADIUS_SCALE_M + lane_count * width_m)) if radius else 0.0

    end_m = CHECKPOINT_M * math.hypot(2 * state[9] - 1, 2 * state[10] - 1)
    bends = curvature(*state[11:13]), curvature(*state[16:18])
    return _Road(lane_count, left_m - width_m / 2, math.asin(2 * state[2] - 1), *bends, end_m)


def _lidar_points(
    ranges: NDArray[np.float32], rays: NDArray[Any], road: _Road
) -> tuple[NDArray[Any], NDArray[Any]]:
    """How far along the road each hit is, and how far to the right of its leftmost lane."""
    hit = ranges < 1
    points = ranges[hit] * rays[hit] * complex(math.cos(road.askew_rad), -math.sin(road.askew_rad))
    ahead_m, right_m = points.real, road.right_m - points.imag
    if not road.curvature:
        return ahead_m, right_m
    across, outward = road.curvature * ahead_m, 1 + road.curvature * right_m
    return np.arctan2(across, outward) / road.curvature, (np.hypot(across, outward) - 1) / road.curvature


def _safe_speed_m_s(road: _Road, gap_m: float) -> float:
    next_bend_m_s = approach_speed(road.end_m, bend_speed(road.next_curvature))
    return min(_CRUISE_M_S, approach_speed(gap_m, 0.0), bend_speed(road.curvature), next_bend_m_s)


def _steering(road: _Road, target_m: float, speed_m_s: float) -> float:
    """The bend's own angle, and a correction that aims at the target lane some way ahead."""
    bend = road.curvature / (1 + road.curvature * road.right_m)
    aim_rad = math.atan2(road.right_m - target_m, 6 + 0.6 * speed_m_s)
    # The car's centre is ahead of its rear axle, so in a bend it points outwards.
    wheels_rad = math.atan(_WHEELBASE_M * bend) + aim_rad + road.askew_rad - EGO_MODEL.rear_axle_m * bend
    return wheels_rad / math.radians(EGO_MODEL.max_steering_deg)
