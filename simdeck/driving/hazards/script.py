"""What a hazard's actor does, step by step. It reads only the route, so any engine can act it out."""

import math
from typing import NamedTuple, Protocol

from simdeck.driving.hazards.options import BEHAVIOURS, SIDES
from simdeck.driving.roads.lanes import wrapped
from simdeck.driving.roads.polyline import Point, index_at, point_at
from simdeck.driving.traffic.idm import Idm, braking_behind, free_acceleration
from simdeck.kernels import Table, inner, kernel

PENDING, DUE, SHOWN, TRIGGERED, LEAVING, OVER = range(6)
"""A hazard's phases. An engine moves it from DUE to SHOWN when its place is free, and ends it at a hit."""

_OWN_LANE, _LEFT_LANE, _RIGHT_LANE, _NEXT_LANE, _LEFT_KERB, _RIGHT_KERB = range(len(SIDES))
_CROSS, _CUT_IN, _BRAKE, SKID, _DRIVE, COME_ON = range(len(BEHAVIOURS) + 1)
"""The last is no option: a car comes against the route from `until_m`, and again once it has passed."""
_APPEAR_M, _APPEAR_S = 55.0, 7.0  # Beyond a lidar's reach.
_SET_OFF_M, _SET_OFF_S, _UNDER_WAY_SHARE = 45.0, 5.0, 0.8
_TOO_LATE_M, _BEHIND_M, _BEYOND_KERB_M = 8.0, 30.0, 1.0
_FLOW_AHEAD_M, _FLOW_BEHIND_M = 60.0, 20.0
_HARD_BRAKING_M_S2, _LEAVING_M_S, _LINGER_S = 8.0, 14.0, 3.0
_IDM = Idm(acceleration=2.5, braking=4.0, headway_s=0.5, jam_gap_m=2.0)


class Hazard(Protocol):
    """One hazard of an episode: what `HazardOptions` says of it, and then its state."""

    actor: int  # In `ACTORS`.
    side: int
    behaviour: int
    at_m: float
    facing_m: float  # It crosses at right angles to the route's direction here.
    right_m: float
    cruise_m_s: float
    duration_s: float
    steering: float
    trigger_m: float
    trigger_s: float
    until_m: float  # If not 0, it is also triggered when it has got so far itself.
    collision_course: bool
    half_length_m: float
    lane_width_m: float

    phase: int
    was_triggered: bool
    triggered_s: float  # How long ago.
    along_m: float
    offset_m: float
    offset_rate: float  # Rightwards: in m/s for one that cuts in, and 1 or -1 for one that crosses.
    speed_m_s: float
    x: float
    y: float
    heading: float


class EgoPlace(NamedTuple):
    """Where the ego is on its route."""

    along_m: float
    right_m: float
    speed_m_s: float
    half_length_m: float


@kernel
def step_hazard(hazard: Hazard, route: Table[Point], ego: EgoPlace, free_m: float, step_s: float) -> None:
    """Move a hazard on by a step.

    Args:
        free_m: How far its actor could go straight on. An ego that moves does not count as in the way.
    """
    if hazard.phase <= DUE:
        _wait(hazard, route, ego)
        return
    if hazard.phase == OVER:
        return
    if hazard.phase == SHOWN and _is_triggered(hazard, ego):
        hazard.phase, hazard.was_triggered = TRIGGERED, True
        if hazard.behaviour == _CUT_IN:
            hazard.offset_rate = (_ego_lane_m(hazard, route, ego) - hazard.offset_m) / hazard.duration_s
    if hazard.behaviour == _CROSS:
        _cross(hazard, ego, free_m, step_s)
    elif hazard.behaviour == COME_ON:
        _come_on(hazard, route, free_m, step_s)
    elif hazard.behaviour != SKID:
        _drive(hazard, route, ego, free_m, step_s)
    if hazard.was_triggered:
        hazard.triggered_s += step_s
    if _is_over(hazard, route, ego):
        hazard.phase = OVER


@inner
def skid_steering(hazards: Table[Hazard]) -> float:
    """What is added to the ego's steering now, as a share of full lock to the left."""
    steering = 0.0
    for hazard in hazards:
        if hazard.phase == TRIGGERED:
            steering += hazard.steering
    return steering


@inner
def goes_along(hazard: Hazard) -> bool:
    """Whether its actor heads the route's way."""
    return hazard.behaviour in (_CUT_IN, _BRAKE, _DRIVE)


@inner
def _wait(hazard: Hazard, route: Table[Point], ego: EgoPlace) -> None:
    """Once the ego is near, find the actor's first pose."""
    ahead_m = hazard.at_m - ego.along_m
    if ahead_m > max(_APPEAR_M, _APPEAR_S * ego.speed_m_s):
        return
    hazard.along_m = hazard.at_m
    if hazard.behaviour == SKID:
        hazard.phase = SHOWN
        return
    if hazard.behaviour == COME_ON:
        hazard.phase = DUE if ahead_m > -_FLOW_BEHIND_M else OVER
        hazard.along_m, hazard.offset_m = hazard.until_m, -hazard.lane_width_m
        _come_on(hazard, route, 0.0, 0.0)
        return
    hazard.phase = DUE if ahead_m > _TOO_LATE_M else OVER
    lane_m = _ego_lane_m(hazard, route, ego)
    hazard.offset_m = _side_m(hazard, route[index_at(route, hazard.at_m)], lane_m) + hazard.right_m
    (x, y), (cos, sin) = point_at(route, hazard.at_m), _direction_at(route, hazard.facing_m)
    hazard.x, hazard.y = x + sin * hazard.offset_m, y - cos * hazard.offset_m
    hazard.heading = math.atan2(sin, cos)
    if hazard.behaviour == _CROSS:
        hazard.offset_rate = math.copysign(1.0, lane_m - hazard.offset_m)
        hazard.heading -= hazard.offset_rate * math.pi / 2


@inner
def _ego_lane_m(hazard: Hazard, route: Table[Point], ego: EgoPlace) -> float:
    """The offset of the middle of the ego's lane, or of the nearest that there is at the hazard."""
    point, width_m = route[index_at(route, hazard.along_m)], hazard.lane_width_m
    nearest_m = round(ego.right_m / width_m) * width_m
    return min(max(nearest_m, min(width_m / 2 - point.left_m, 0.0)), max(point.right_m - width_m / 2, 0.0))


@inner
def _side_m(hazard: Hazard, point: Point, lane_m: float) -> float:
    """The offset that a hazard's `side` stands for."""
    if hazard.side == _LEFT_KERB:
        return -point.left_m - _BEYOND_KERB_M
    if hazard.side == _RIGHT_KERB:
        return point.right_m + _BEYOND_KERB_M
    if hazard.side == _OWN_LANE:
        return lane_m
    has_left_lane = lane_m - hazard.lane_width_m > -point.left_m
    is_left = hazard.side == _LEFT_LANE or (hazard.side == _NEXT_LANE and has_left_lane)
    return lane_m - hazard.lane_width_m if is_left else lane_m + hazard.lane_width_m


@inner
def _direction_at(route: Table[Point], along_m: float) -> tuple[float, float]:
    """The route's direction, which turns smoothly where its own segments have corners."""
    (x0, y0), (x1, y1) = point_at(route, along_m - 1.5), point_at(route, along_m + 1.5)
    length_m = max(math.hypot(x1 - x0, y1 - y0), 1e-9)
    return (x1 - x0) / length_m, (y1 - y0) / length_m


@inner
def _is_triggered(hazard: Hazard, ego: EgoPlace) -> bool:
    """Whether one of the trigger's conditions holds. One that drives must be under way first."""
    if 0 < hazard.until_m <= hazard.along_m:
        return True
    gap_m = hazard.along_m - ego.along_m - ego.half_length_m
    if hazard.behaviour != _CROSS:
        gap_m -= hazard.half_length_m
        if hazard.speed_m_s < _UNDER_WAY_SHARE * hazard.cruise_m_s:
            return False
    if (
        hazard.collision_course
        and gap_m * hazard.cruise_m_s <= abs(hazard.offset_m - ego.right_m) * ego.speed_m_s
    ):
        return True
    closing_m_s = max(ego.speed_m_s - hazard.speed_m_s, 0.0)
    return gap_m <= hazard.trigger_m or (hazard.trigger_s > 0 and gap_m <= hazard.trigger_s * closing_m_s)


@inner
def _cross(hazard: Hazard, ego: EgoPlace, free_m: float, step_s: float) -> None:
    """Go straight on once triggered, but not into anything that stands there.

    On a collision course, it adapts its pace to the ego's until it is about to reach the ego's lane.
    """
    hazard.speed_m_s = hazard.cruise_m_s
    aside_m = (ego.right_m - hazard.offset_m) * hazard.offset_rate
    gap_m = hazard.along_m - ego.along_m - ego.half_length_m
    if hazard.collision_course and gap_m > 0 and aside_m > hazard.half_length_m + hazard.lane_width_m:
        meeting_m_s = aside_m * ego.speed_m_s / gap_m
        hazard.speed_m_s = min(max(meeting_m_s, 0.6 * hazard.cruise_m_s), 1.2 * hazard.cruise_m_s)
    if hazard.phase != TRIGGERED or free_m < 0.5 + hazard.speed_m_s * step_s:
        hazard.speed_m_s = 0.0
    hazard.offset_m += hazard.offset_rate * hazard.speed_m_s * step_s
    hazard.x += math.cos(hazard.heading) * hazard.speed_m_s * step_s
    hazard.y += math.sin(hazard.heading) * hazard.speed_m_s * step_s


@inner
def _come_on(hazard: Hazard, route: Table[Point], free_m: float, step_s: float) -> None:
    """Drive against the route, and start over once past the hazard's place."""
    hazard.speed_m_s = hazard.cruise_m_s if free_m > _IDM.jam_gap_m else 0.0
    hazard.along_m -= hazard.speed_m_s * step_s
    if hazard.along_m < hazard.at_m - _FLOW_BEHIND_M:
        hazard.phase = DUE
        hazard.along_m = hazard.until_m = hazard.at_m + _FLOW_AHEAD_M
    (x, y), (cos, sin) = point_at(route, hazard.along_m), _direction_at(route, hazard.along_m)
    hazard.x, hazard.y = x + sin * hazard.offset_m, y - cos * hazard.offset_m
    hazard.heading = math.atan2(-sin, -cos)


@inner
def _drive(hazard: Hazard, route: Table[Point], ego: EgoPlace, free_m: float, step_s: float) -> None:
    """Set off along the route as the ego nears, misbehave, and then drive away."""
    is_acting = hazard.phase == TRIGGERED and hazard.triggered_s < hazard.duration_s - step_s / 2
    linger_s = _LINGER_S if hazard.behaviour == _CUT_IN else 0.0
    if hazard.triggered_s >= hazard.duration_s + linger_s:
        hazard.phase = LEAVING
    wanted_m_s = max(hazard.cruise_m_s, _LEAVING_M_S) if hazard.phase == LEAVING else hazard.cruise_m_s
    is_near = hazard.at_m - ego.along_m < max(_SET_OFF_M, _SET_OFF_S * ego.speed_m_s)
    acceleration = -_HARD_BRAKING_M_S2
    if wanted_m_s and (is_near or hazard.was_triggered) and not (is_acting and hazard.behaviour == _BRAKE):
        acceleration = free_acceleration(_IDM, hazard.speed_m_s, wanted_m_s)
        acceleration -= braking_behind(_IDM, hazard.speed_m_s, hazard.speed_m_s / 2, free_m)
    hazard.speed_m_s = max(hazard.speed_m_s + max(acceleration, -_HARD_BRAKING_M_S2) * step_s, 0.0)
    if not hazard.speed_m_s and not (is_acting and hazard.offset_rate):
        return
    cos, sin = _direction_at(route, hazard.along_m)
    next_cos, next_sin = _direction_at(route, hazard.along_m + 1)
    curvature = cos * next_sin - sin * next_cos
    hazard.along_m += hazard.speed_m_s * step_s / max(1 + curvature * hazard.offset_m, 0.3)
    rightwards_m_s = hazard.offset_rate * is_acting
    hazard.offset_m += rightwards_m_s * step_s
    (x, y), (cos, sin) = point_at(route, hazard.along_m), _direction_at(route, hazard.along_m)
    hazard.x, hazard.y = x + sin * hazard.offset_m, y - cos * hazard.offset_m
    aim = math.atan2(sin, cos) - math.atan2(rightwards_m_s, max(hazard.speed_m_s, 4.0))
    hazard.heading += wrapped(aim - hazard.heading) * min(step_s / 0.25, 1.0)


@inner
def _is_over(hazard: Hazard, route: Table[Point], ego: EgoPlace) -> bool:
    """Whether it has done its part, or is too far from the ego to matter."""
    if not goes_along(hazard):
        return hazard.triggered_s > hazard.duration_s or ego.along_m > hazard.at_m + _BEHIND_M
    ahead_m = hazard.along_m - ego.along_m
    has_left = hazard.phase == LEAVING and ahead_m > _APPEAR_M
    return has_left or ahead_m < -_BEHIND_M or hazard.along_m > route[len(route) - 1].along_m
