"""Traffic lights along a route, which MetaDrive's maps lack."""

from typing import Any

import numpy as np

from simdeck.driving.task.progress import GREEN, NO_LIGHT, RED, YELLOW, link_entries
from simdeck.kernels import Array

_SPACING_M = (60.0, 160.0)
_GREEN_S, _YELLOW_S, _RED_S = 10.0, 3.0, 8.0
_CYCLE_S = _GREEN_S + _YELLOW_S + _RED_S
_JUNCTION_M = 3.0  # In CARLA a light is passed where its junction begins, this far beyond the stop line.


class RouteLights:
    """Stop lines at random places of a route, each with a light at a random point of its cycle."""

    def __init__(self, route: Any, length_m: float, rng: np.random.Generator) -> None:
        places_m = np.cumsum(rng.uniform(*_SPACING_M, int(length_m / _SPACING_M[0])))
        entries = route["along_m"].searchsorted(places_m[places_m < length_m] + _JUNCTION_M)
        self._phases_s = rng.uniform(0, _CYCLE_S, len(entries))
        route["light"] = NO_LIGHT
        route["light"][entries], route["setback_m"][entries] = np.arange(len(entries)), _JUNCTION_M
        link_entries(route)

    def colours(self, time_s: float) -> Array:
        times_s = (time_s + self._phases_s) % _CYCLE_S
        return np.where(times_s < _GREEN_S, GREEN, np.where(times_s < _GREEN_S + _YELLOW_S, YELLOW, RED))
