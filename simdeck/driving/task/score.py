"""Route completion, infractions and the driving score, by the rules of the CARLA leaderboard."""

import math
from typing import Protocol, get_type_hints

from simdeck.driving.road_users import OBSTACLE, WALKER, RoadUser, squared
from simdeck.driving.roads.polyline import locate
from simdeck.driving.task.progress import (
    RED,
    STANDING_M_S,
    STOP_SIGN,
    STOP_SIGN_REACH_M,
    Colours,
    Progress,
    RoutePoint,
    position_of,
    signal_at,
)
from simdeck.driving.task.rules import (
    FIRST_S,
    GRACE_S,
    LEADERBOARD_2_0,
    LEADERBOARD_2_1,
    LONGEST6,
    PENALTIES,
    SECONDS_PER_DRIVEN_M,
    SECONDS_PER_M,
    WEIGHTS,
)
from simdeck.kernels import Int64, Table, inner, kernel

SCENERY = -1
"""In place of a road user's number, as is any number below it."""

_OFF_ROUTE_M, _FAR_M, _FAR_SHARE = 30.0, 15.0, 0.3
_SAME_CRASH_M, _CRASH_FORGOTTEN_M, _SAME_ACTOR_S = 3.0, 5.0, 5.0
_FIRST_STOP_SIGN_REACH_M = 20.0  # In version 1.
_PACE_CHECKS, _SLOW_PENALTY, _SLOW_WEIGHT = 4, 0.7, 0.4  # In version 2.
_NOWHERE = complex(math.inf, 0)


class Standing(Protocol):
    """How a drive stands after a step. These are keys of `info`."""

    forward_speed: float
    route_length: float
    route_completion: float
    route_offset: float
    outside_lanes: float
    infractions_pedestrian: Int64
    infractions_vehicle: Int64
    infractions_static: Int64
    infractions_red_light: Int64
    infractions_stop_sign: Int64
    off_road: bool
    off_route: bool
    blocked: bool
    driving_score: float


class Score(Standing, Protocol):
    """One drive, and what is remembered to score it. An engine sets `off_road` and `is_outside_lanes`."""

    start_m: float
    done_m: float
    outside_m: float
    far_m: float
    moved_s: float
    blocked_s: float
    crash_site: complex
    earlier_crash_site: complex
    hit_s: float
    own_speeds: float
    """Summed since the last check of its pace, as is the next."""
    traffic_speeds: float
    slow_penalty: float
    slow_weight: float
    pace_checks: int
    last_hit: int
    nearest_point: int
    rules: int
    is_outside_lanes: bool
    collided: bool


SCORE_KEYS = tuple(get_type_hints(Standing))


@kernel
def start_score(
    score: Score, user: RoadUser, route: Table[RoutePoint], goal_m: float, rules: int, blocked_s: float
) -> None:
    """Begin a drive in a row of zeros, from where the road user is to `goal_m` along the route."""
    score.nearest_point, score.start_m, _ = locate(route, 0, user.position.real, user.position.imag)
    score.route_length, score.rules, score.blocked_s = max(goal_m - score.start_m, 1e-6), rules, blocked_s
    score.crash_site = score.earlier_crash_site = _NOWHERE
    score.last_hit, score.slow_penalty = SCENERY, 1.0


@kernel
def touch(score: Score, position: complex, other: int, kind: int, time_s: float) -> None:
    """Take in a contact with a road user of some kind, or `SCENERY`. It counts unless it goes on from one."""
    score.collided = True
    radius_m = _SAME_CRASH_M if score.rules < LEADERBOARD_2_0 else _CRASH_FORGOTTEN_M
    nearest = min(squared(position - score.crash_site), squared(position - score.earlier_crash_site))
    same_actor = other >= 0 and other == score.last_hit and time_s - score.hit_s <= _SAME_ACTOR_S
    is_blameless = score.rules >= LEADERBOARD_2_0 and abs(score.forward_speed) < STANDING_M_S
    if same_actor or nearest <= radius_m**2 or is_blameless:
        return
    if kind == WALKER:
        score.infractions_pedestrian += 1
    elif kind == OBSTACLE:
        score.infractions_static += 1
    else:
        score.infractions_vehicle += 1
    score.earlier_crash_site, score.crash_site = score.crash_site, position
    if other >= 0:
        score.last_hit, score.hit_s = other, time_s


@kernel
def pass_entry(score: Score, entry: RoutePoint, progress: Progress, colours: Colours) -> None:
    """Take in that the vehicle's tail has passed an entry, perhaps at red or without having stopped."""
    reach_m = _FIRST_STOP_SIGN_REACH_M if score.rules < LEADERBOARD_2_0 else STOP_SIGN_REACH_M
    signal = signal_at(entry, progress, colours, reach_m)
    score.infractions_red_light += signal == RED
    score.infractions_stop_sign += signal == STOP_SIGN and score.rules != LONGEST6


@inner
def compare_pace(score: Score, traffic_m_s: float) -> None:
    """Version 2 charges for each quarter of the route that is driven slower than the traffic's mean speed."""
    score.own_speeds += abs(score.forward_speed)
    score.traffic_speeds += traffic_m_s
    if score.route_completion * _PACE_CHECKS >= score.pace_checks + 1:
        shortfall = max(1 - score.own_speeds / score.traffic_speeds, 0.0) if score.traffic_speeds else 0.0
        score.slow_penalty *= 1 - (1 - _SLOW_PENALTY) * shortfall
        score.slow_weight += _SLOW_WEIGHT * shortfall
        score.pace_checks, score.own_speeds, score.traffic_speeds = score.pace_checks + 1, 0.0, 0.0
        score.driving_score = _driving_score(score)


@kernel
def update_score(
    score: Score, user: RoadUser, route: Table[RoutePoint], time_s: float, arrived: bool
) -> None:
    """Score a step. The leaderboard ends a drive that is off its route or blocked, so it gains no more."""
    index, along_m, offset_m = locate(route, score.nearest_point, user.position.real, user.position.imag)
    away_m = math.sqrt(squared(user.position - position_of(route[index])))
    score.nearest_point, score.forward_speed, score.route_offset = index, user.speed_m_s, offset_m
    if squared(user.position - score.crash_site) > _CRASH_FORGOTTEN_M**2:
        score.crash_site = _NOWHERE
    if squared(user.position - score.earlier_crash_site) > _CRASH_FORGOTTEN_M**2:
        score.earlier_crash_site = _NOWHERE
    if abs(user.speed_m_s) >= STANDING_M_S:
        score.moved_s = time_s
    score.blocked |= time_s - score.moved_s > score.blocked_s
    score.off_route |= away_m >= _OFF_ROUTE_M or score.far_m > _FAR_SHARE * score.route_length
    reached_m = score.route_length if arrived else min(along_m - score.start_m, score.route_length)
    gain_m = reached_m - score.done_m
    if gain_m > 0 and not (score.off_route or score.blocked):
        score.done_m = reached_m
        score.outside_m += gain_m * score.is_outside_lanes
        score.far_m += gain_m * (away_m >= _FAR_M)
    score.route_completion = score.done_m / score.route_length
    score.outside_lanes = score.outside_m / score.done_m if score.outside_m else 0.0
    score.driving_score = _driving_score(score)


@inner
def time_limit_s(score: Score) -> float:
    """The leaderboard's. In version 2 it grows as the car gets on."""
    if score.rules < LEADERBOARD_2_0:
        return SECONDS_PER_M * score.route_length + GRACE_S
    return FIRST_S + SECONDS_PER_DRIVEN_M * score.done_m


@inner
def infraction_counts(score: Standing) -> tuple[int, int, int, int, int]:
    """In the order of `INFRACTIONS`."""
    return (
        score.infractions_pedestrian,
        score.infractions_vehicle,
        score.infractions_static,
        score.infractions_red_light,
        score.infractions_stop_sign,
    )


@inner
def _driving_score(score: Score) -> float:
    penalty, weight = score.slow_penalty, score.slow_weight
    for kind, count in enumerate(infraction_counts(score)):
        penalty *= PENALTIES[kind] ** count
        weight += WEIGHTS[kind] * count
    if score.rules == LEADERBOARD_2_1:
        penalty = 1 / (1 + weight)
    return max(100 * score.route_completion * penalty * (1 - score.outside_lanes), 0.0)
