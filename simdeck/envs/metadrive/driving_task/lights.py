"""Traffic lights along a route, which MetaDrive's maps lack, and how the traffic obeys them."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from simdeck.driving.physics.bodies import Body
from simdeck.driving.roads.polyline import locate
from simdeck.driving.task.progress import GREEN, RED, YELLOW, RoutePoint, link_entries
from simdeck.driving.traffic.idm import Idm, braking_behind
from simdeck.kernels import Table, inner, kernel, new_table

_SPACING_M = (60.0, 160.0)
_GREEN_S, _YELLOW_S, _RED_S = 10.0, 3.0, 8.0
_CYCLE_S = _GREEN_S + _YELLOW_S + _RED_S
_JUNCTION_M = 3.0  # In CARLA a light is passed where its junction begins, this far beyond the stop line.
_IDM = Idm(acceleration=2.0, braking=2.5, headway_s=0.5, jam_gap_m=1.0)
_SIGHT_M, _HARDEST_BRAKING_M_S2, _FULL_THROTTLE_M_S2, _FULL_BRAKE_M_S2 = 40.0, 4.5, 2.0, 10.0


class RouteLight(Protocol):
    """A light across all the lanes of the ego's road."""

    index: int  # The point of the route at which it is passed.
    phase_s: float
    half_road_m: float  # No lane of the road is further than this from the route.


def place_lights(
    route: Table[RoutePoint], length_m: float, at_junctions_m: Sequence[float], road_m: float, seed: int
) -> Table[RouteLight]:
    """Put lights at some junctions and at random places, each at a random point of its cycle."""
    rng = np.random.default_rng(seed)
    places_m = np.cumsum(rng.uniform(*_SPACING_M, int(length_m / _SPACING_M[0]))) + _JUNCTION_M
    drawn = [
        each
        for each in places_m
        if each < length_m and all(abs(each - other) > _SIGHT_M for other in at_junctions_m)
    ]
    entries = route["along_m"].searchsorted(sorted([*drawn, *at_junctions_m]))
    route["light"][entries], route["setback_m"][entries] = np.arange(len(entries)), _JUNCTION_M
    link_entries(route)
    phases_s = rng.uniform(0, _CYCLE_S, len(entries))
    return new_table(RouteLight, len(entries), index=entries, phase_s=phases_s, half_road_m=road_m)  # type: ignore[no-any-return]


@inner
def colour_of(light: RouteLight, time_s: float) -> int:
    """GREEN, YELLOW or RED."""
    cycle_s = (time_s + light.phase_s) % _CYCLE_S
    if cycle_s < _GREEN_S:
        return GREEN
    return YELLOW if cycle_s < _GREEN_S + _YELLOW_S else RED


@kernel
def most_throttle(body: Body, route: Table[RoutePoint], lights: Table[RouteLight], time_s: float) -> float:
    """The most with which a car stops at a light ahead that is not green. One that is too near goes on."""
    throttle, speed_m_s = 1.0, body.speed_kmh / 3.6
    for light in lights:
        entry = route[light.index]
        if (
            colour_of(light, time_s) == GREEN
            or math.hypot(entry.x - body.shown_x, entry.y - body.shown_y) > _SIGHT_M
        ):
            continue
        index, along_m, right_m = locate(route, light.index, body.shown_x, body.shown_y)
        runs_along = route[index].cos * body.shown_forward_x + route[index].sin * body.shown_forward_y > 0.5
        gap_m = entry.along_m - along_m - body.length_m / 2
        if (
            runs_along
            and abs(right_m) < light.half_road_m
            and speed_m_s**2 < 2 * _HARDEST_BRAKING_M_S2 * gap_m
        ):
            wanted = _IDM.acceleration - braking_behind(_IDM, speed_m_s, speed_m_s, gap_m - _JUNCTION_M)
            throttle = min(
                throttle, max(wanted / (_FULL_THROTTLE_M_S2 if wanted > 0 else _FULL_BRAKE_M_S2), -1.0)
            )
    return throttle
