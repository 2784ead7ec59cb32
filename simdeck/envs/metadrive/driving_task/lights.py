"""Traffic lights along a route, which MetaDrive's maps lack."""

import numpy as np

from simdeck.driving.state import SIGHT_M

_SPACING_M = (60.0, 160.0)
_GREEN_S, _YELLOW_S, _RED_S = 10.0, 3.0, 8.0
_CYCLE_S = _GREEN_S + _YELLOW_S + _RED_S
_JUNCTION_M = 3.0  # In CARLA a light is passed where its junction begins, this far beyond the stop line.


class RouteLights:
    """Stop lines at random places, each with a light at a random point of its cycle."""

    def __init__(self, length_m: float, rng: np.random.Generator) -> None:
        places_m = np.cumsum(rng.uniform(*_SPACING_M, int(length_m / _SPACING_M[0])))
        self._ahead = [(each, rng.uniform(0, _CYCLE_S)) for each in places_m.tolist() if each < length_m]

    def next_light(self, nose_m: float, time_s: float) -> tuple[str, float]:
        """The colour and the stop line of the light ahead; `none` if it is out of sight."""
        for line_m, phase_s in self._ahead:
            if -_JUNCTION_M <= line_m - nose_m < SIGHT_M:
                return _colour(time_s + phase_s), line_m
        return "none", 0.0

    def passes_red(self, tail_m: float, time_s: float) -> bool:
        """Call it at each step. True if the car's tail has just passed a red light."""
        if self._ahead and tail_m >= self._ahead[0][0] + _JUNCTION_M:
            return _colour(time_s + self._ahead.pop(0)[1]) == "red"
        return False


def _colour(time_s: float) -> str:
    time_s %= _CYCLE_S
    return "green" if time_s < _GREEN_S else "yellow" if time_s < _GREEN_S + _YELLOW_S else "red"
