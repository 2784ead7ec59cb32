"""What is measured of the ego at each step."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """The ego after a step. The option `reward` names a function of two of these.

    >>> def progress(previous: Measurements, current: Measurements) -> float:
    ...     return current.distance_m - previous.distance_m - 50 * current.crash
    """

    speed_kmh: float
    distance_m: float
    """Along the route, from its start."""
    lane: int
    """0 is leftmost."""
    lateral_m: float
    """To the right of the lane's middle."""
    lane_width_m: float
    arrive_dest: bool = False
    out_of_road: bool = False
    crash_vehicle: bool = False
    crash_object: bool = False
    crash_building: bool = False

    @property
    def crash(self) -> bool:
        return self.crash_vehicle or self.crash_object or self.crash_building
