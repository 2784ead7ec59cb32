"""The rules by which a scripted driver steers along a route and chooses its speed."""

import math

from simdeck.driving.physics.bodies import Body
from simdeck.driving.physics.contacts import in_box_axes, shown_box
from simdeck.driving.roads.polyline import Point, index_at, point_at
from simdeck.kernels import Table, inner, kernel

_CORNERING_M_S2, _BRAKING_M_S2, _STANDING_GAP_M = 3.0, 2.5, 2.5
_BEND_SAMPLE_M, _BEND_SAMPLES = 5.0, 8


@kernel(forceinline=True)
def pursue(ahead_m: float, left_m: float, wheelbase_m: float) -> float:
    """The wheels' angle to the left that carries the rear axle through a point, which is seen from there."""
    return math.atan(2 * wheelbase_m * left_m / max(ahead_m * ahead_m + left_m * left_m, 1.0))


@kernel
def approach_speed(distance_m: float, then_m_s: float) -> float:
    """The most from which gentle braking gives `then_m_s` after a distance."""
    return math.sqrt(then_m_s**2 + 2 * _BRAKING_M_S2 * max(distance_m, 0.0))


@kernel
def bend_speed(curvature: float) -> float:
    """A comfortable speed in a bend."""
    return math.sqrt(_CORNERING_M_S2 / max(abs(curvature), 1e-6))


@inner
def steer_to_route(body: Body, route: Table[Point], along_m: float) -> float:
    """The wheels' angle that follows a route."""
    x, y = point_at(route, along_m + 2.0 + 0.35 * body.speed_kmh / 3.6)
    ahead_m, left_m = in_box_axes(shown_box(body), x, y)
    return pursue(ahead_m + body.rear_axle_m, left_m, body.front_axle_m + body.rear_axle_m)


@inner
def safe_speed(route: Table[Point], along_m: float, room_m: float, lead_m_s: float) -> float:
    """The most that the bends ahead allow, and what is `room_m` ahead at its own speed."""
    speed_m_s = approach_speed(room_m - _STANDING_GAP_M, 0.7 * max(lead_m_s, 0.0))
    near = route[index_at(route, along_m)]
    for sample in range(_BEND_SAMPLES):
        far = route[index_at(route, along_m + (sample + 1) * _BEND_SAMPLE_M)]
        curvature = (near.cos * far.sin - near.sin * far.cos) / _BEND_SAMPLE_M
        speed_m_s, near = min(speed_m_s, approach_speed(sample * _BEND_SAMPLE_M, bend_speed(curvature))), far
    return speed_m_s
