"""A driver that overtakes: it plans a few steps ahead on a rough model of the ego, from `info` alone."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simdeck.driving.physics.models import EGO_MODEL
from simdeck.driving.roads.navigation import LANE_OVERLAP_M
from simdeck.envs.metadrive.macro.actions import (
    CRUISE_KMH,
    EGO_GAINS,
    FRAMES_PER_STEP,
    ROAD_SAMPLE_M,
    SLOWEST_KMH,
    SPEED_STEP_KMH,
    Action,
)
from simdeck.envs.metadrive.macro.careful import careful_action

Column = NDArray[Any]

_DEPTH, _BEAM, _TICKS = 7, 100, 3
_TICK_S, _TICK_FRAMES = 0.9 / _TICKS, FRAMES_PER_STEP / _TICKS
_GAIN_KMH_PER_TICK = 2.8
_TURN_IN_M = 4.0  # The heading follows the controller with this lag.
_CLEAR_AHEAD_M, _CLEAR_BESIDE_M, _CLEAR_OF_EDGE_M = 7.0, 2.5, 0.3
_SWERVE_S = 2.0  # A car that moves sideways is taken to go on for this long, or to stop at any time.
_GRIP_M_S2 = 3.0
_BEND_SWING_M2 = 25.0  # Over the radius, how far the car strays in a bend.
_DANGER, _LANE_CHANGE = 2000.0, 5.0  # Each in metres of progress.


class _Plans(NamedTuple):
    """Sequences of actions, and where each leaves the ego, with a row for each."""

    first_action: Column
    score: Column
    ahead_m: Column
    lateral_m: Column
    drift: Column
    trim: Column
    speed_kmh: Column
    target_lane: Column
    target_kmh: Column

    def take(self, rows: Column) -> "_Plans":
        return _Plans(*(column[rows] for column in self))


class OvertakingPolicy:
    """Weaves through the traffic of `md_macro`, and slows for bends and for cars that it cannot pass.

    With `ego_control: tactical` it also stops and gives way.

    >>> policy = OvertakingPolicy(None, None, env.options.model_dump())  # doctest: +SKIP
    >>> action = policy.act(observation, info)  # doctest: +SKIP
    """

    def __init__(self, observation_space: Any, action_space: Any, env_options: Mapping[str, Any]) -> None:
        self._is_tactical = env_options["ego_control"] == "tactical"

    def reset(self, seed: int | None = None) -> None:
        """It has no memory and draws nothing."""

    def act(self, observation: Any, info: Mapping[str, Any]) -> int:
        if self._is_tactical:
            return int(careful_action(info))
        lateral_m = info["lane"] * info["lane_width_m"] + info["lateral_m"]
        keys = ("drift", "steering_trim", "speed_kmh", "target_lane", "target_speed_kmh")
        plans = _Plans(*np.array([[0], [0], [0], [lateral_m], *([info[key]] for key in keys)]))
        for depth in range(_DEPTH):
            plans = _branch(plans, info, first=depth == 0)
            for tick in range(_TICKS):
                plans = _roll(plans, info["lane_width_m"])
                time_s = (depth * _TICKS + tick + 1) * _TICK_S
                plans = plans._replace(score=plans.score - _danger(plans, info, time_s))
            plans = _best_of_each_kind(plans)
        return int(plans.first_action[0])


def _branch(plans: _Plans, info: Mapping[str, Any], first: bool) -> _Plans:
    """Every plan, followed by every action."""
    action = np.tile(np.arange(len(Action)), len(plans.score))
    plans = plans.take(np.repeat(np.arange(len(plans.score)), len(Action)))
    width_m, lane_count = info["lane_width_m"], _road_at(plans.ahead_m, info)[:, 1]
    lane = np.clip(np.floor((plans.lateral_m + LANE_OVERLAP_M) / width_m + 0.5), 0, lane_count - 1)
    wanted = lane + np.array([-1, 0, 1, 0, 0])[action]
    steers = (action <= Action.LANE_RIGHT) & (wanted >= 0) & (wanted < lane_count)
    target_lane = np.where(steers, wanted, plans.target_lane)
    target_kmh = np.maximum(
        plans.target_kmh + SPEED_STEP_KMH * np.array([0, 0, 0, 1, -1])[action], SLOWEST_KMH
    )
    target_kmh = np.where(action == Action.IDLE, CRUISE_KMH, target_kmh)

    penalty = _LANE_CHANGE * (target_lane != plans.target_lane) + _DANGER * (target_kmh > CRUISE_KMH)
    return plans._replace(
        first_action=action if first else plans.first_action,
        score=plans.score - penalty,
        target_lane=target_lane,
        target_kmh=target_kmh,
    )


def _roll(plans: _Plans, lane_width_m: float) -> _Plans:
    """Move a tick on. The heading tends to where the steering controller's terms cancel."""
    speed_kmh = np.minimum(plans.speed_kmh + _GAIN_KMH_PER_TICK, (plans.speed_kmh + plans.target_kmh) / 2)
    moved_m = (plans.speed_kmh + speed_kmh) / 2 / 3.6 * _TICK_S
    heading_gain, heading_sum_gain, _, lateral_gain, lateral_sum_gain, _ = EGO_GAINS
    offset_m = plans.lateral_m - plans.target_lane * lane_width_m + plans.drift * moved_m / 2
    balance = -(lateral_gain * offset_m + plans.trim) / heading_gain
    drift = balance + (plans.drift - balance) * np.exp(-moved_m / _TURN_IN_M)
    mean_drift = (plans.drift + drift) / 2
    return plans._replace(
        score=plans.score + moved_m,
        ahead_m=plans.ahead_m + moved_m,
        lateral_m=plans.lateral_m + mean_drift * moved_m,
        drift=drift,
        trim=plans.trim + _TICK_FRAMES * (heading_sum_gain * mean_drift + lateral_sum_gain * offset_m),
        speed_kmh=speed_kmh,
    )


def _danger(plans: _Plans, info: Mapping[str, Any], time_s: float) -> Column:
    """From traffic that keeps its speed, from bends, and from the road's edges."""
    other_ahead_m, other_lateral_m, other_kmh, other_swerve_kmh = info["traffic"].T
    swerve_m = np.clip(
        other_swerve_kmh / 3.6 * min(time_s, _SWERVE_S), -info["lane_width_m"], info["lane_width_m"]
    )
    lengthwise = np.abs(other_ahead_m + other_kmh / 3.6 * time_s - plans.ahead_m[:, None]) / _CLEAR_AHEAD_M
    beside_m = np.abs(other_lateral_m + swerve_m / 2 - plans.lateral_m[:, None]) - np.abs(swerve_m) / 2
    sideways = beside_m / _CLEAR_BESIDE_M
    closeness = np.clip(1.15 - np.maximum(lengthwise, sideways).min(axis=1), 0, 0.4) / 0.4
    curvature, _, lane_count = _road_at(plans.ahead_m, info).T
    skid = np.maximum((plans.speed_kmh / 3.6) ** 2 * np.abs(curvature) / _GRIP_M_S2 - 1, 0)
    half_road_m = lane_count * info["lane_width_m"] / 2
    to_edge_m = half_road_m - np.abs(plans.lateral_m + info["lane_width_m"] / 2 - half_road_m)
    wanted_m = EGO_MODEL.width_m / 2 + _CLEAR_OF_EDGE_M + _BEND_SWING_M2 * np.abs(curvature)
    over_edge = np.clip((wanted_m - to_edge_m) / _CLEAR_OF_EDGE_M, 0, 1)
    danger: Column = _DANGER * (closeness**2 + skid + over_edge**2) / (1 + time_s / 2)
    return danger


def _road_at(ahead_m: Column, info: Mapping[str, Any]) -> Column:
    samples: Column = info["road_ahead"]
    rows: NDArray[np.intp] = np.minimum(ahead_m // ROAD_SAMPLE_M, len(samples) - 1).astype(np.intp)
    return samples[rows]


def _best_of_each_kind(plans: _Plans) -> _Plans:
    """Best first. Slow plans score less at first, so each lane and speed keeps a few in the beam."""
    plans = plans.take(np.argsort(-plans.score, kind="stable"))
    kind = (plans.target_lane * 100 + plans.target_kmh // SPEED_STEP_KMH) * 100 + np.rint(plans.lateral_m)
    return plans.take(np.sort(np.unique(kind, return_index=True)[1])[:_BEAM])
