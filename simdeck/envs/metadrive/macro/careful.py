"""The scripted driver for `ego_control: tactical`. It works from `info` alone."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from simdeck.envs.metadrive.macro.actions import FASTEST_TACTICAL_KMH, ROAD_SAMPLE_M, SPEED_STEP_KMH, Action

_BRAKING_M_S2, _GRIP_M_S2 = 2.6, 3.2  # One SLOWER in every step brakes at 3.1 m/s².
_REACTION_S, _STANDING_GAP_M = 1.0, 3.0
_JUNCTION_KMH, _CLEAR_OF_JUNCTION_M, _OVERTAKING_GAIN_KMH = 40.0, 45.0, 8.0
_LEFT, _OWN, _RIGHT = range(3)


def careful_action(info: Mapping[str, Any]) -> Action:
    """Keep to a speed from which it can stop in time, and overtake where there is room."""
    side = _OWN + int(np.clip(info["target_lane"] - info["lane"], -1, 1))
    safe_kmh = min(_road_limit_kmh(info), _behind_kmh(info, _OWN), _behind_kmh(info, side))
    if info["target_speed_kmh"] > safe_kmh:
        return Action.SLOWER
    if side == _OWN and abs(info["lateral_m"]) < 0.5 and info["junction_m"] > _CLEAR_OF_JUNCTION_M:
        for other, action in ((_LEFT, Action.LANE_LEFT), (_RIGHT, Action.LANE_RIGHT)):
            if _is_worth_changing(info, other):
                return action
    return Action.FASTER if info["target_speed_kmh"] + SPEED_STEP_KMH <= safe_kmh else Action.IDLE


def _approach_kmh(distance_m: float, then_m_s: float) -> float:
    """The fastest speed from which the ego can react, and slow to `then_m_s` within the distance."""
    lag_m_s = _BRAKING_M_S2 * _REACTION_S
    return 3.6 * (math.sqrt(lag_m_s**2 + then_m_s**2 + 2 * _BRAKING_M_S2 * max(distance_m, 0)) - lag_m_s)


def _road_limit_kmh(info: Mapping[str, Any]) -> float:
    limits = [
        FASTEST_TACTICAL_KMH,
        _approach_kmh(info["give_way_m"] - 1, 0),
        max(_JUNCTION_KMH, _approach_kmh(info["junction_m"], _JUNCTION_KMH / 3.6)),
    ]
    for number, curvature in enumerate(info["road_ahead"][:, 0].tolist()):
        if curvature:
            bend_m_s = math.sqrt(_GRIP_M_S2 / abs(curvature))
            limits.append(max(3.6 * bend_m_s, _approach_kmh(number * ROAD_SAMPLE_M, bend_m_s)))
    return min(limits)


def _behind_kmh(info: Mapping[str, Any], side: int) -> float:
    gap_m, leader_kmh = info["lane_gaps"][side, :2].tolist()
    return _approach_kmh(gap_m - _STANDING_GAP_M, leader_kmh / 3.6)


def _is_worth_changing(info: Mapping[str, Any], side: int) -> bool:
    ahead_m, _, behind_m, follower_kmh = info["lane_gaps"][side].tolist()
    here_kmh, there_kmh = (min(_behind_kmh(info, each), FASTEST_TACTICAL_KMH) for each in (_OWN, side))
    closing_m_s = max(follower_kmh - info["speed_kmh"], 0) / 3.6
    has_room = ahead_m > 8 and behind_m > 4 + 0.5 * follower_kmh / 3.6 + 3 * closing_m_s
    goes_on = info["lane"] + side - _OWN < info["road_ahead"][:, 2].min()
    return has_room and goes_on and there_kmh > max(here_kmh + _OVERTAKING_GAIN_KMH, info["speed_kmh"])
