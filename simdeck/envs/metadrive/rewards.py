"""What is measured of the ego at each step, and DI-drive's reward and cost."""

from dataclasses import dataclass

from simdeck.envs.metadrive.options import MacroOptions
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH

_REWARD_PER_M = 0.02
_SLOW_KMH, _SLOW_PENALTY = 60.0, 0.3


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


def driving_reward(previous: Measurements, current: Measurements, options: MacroOptions) -> float:
    centred = max(1 - 2 * abs(current.lateral_m) / current.lane_width_m, 0) if options.use_lateral else 1
    return (
        options.driving_reward * _REWARD_PER_M * centred * (current.distance_m - previous.distance_m)
        + options.speed_reward * current.speed_kmh / TOP_SPEED_KMH
        - _SLOW_PENALTY * (current.speed_kmh < _SLOW_KMH)
    )


def final_reward(current: Measurements, options: MacroOptions) -> float | None:
    """What replaces the driving reward if the episode ends here; None if it goes on."""
    if current.arrive_dest:
        return options.success_reward
    if current.out_of_road:
        return -options.out_of_road_penalty
    if current.crash_vehicle:
        return -options.crash_vehicle_penalty
    return -options.crash_object_penalty if current.crash_object else None


def cost(current: Measurements, options: MacroOptions) -> float:
    if current.out_of_road:
        return options.out_of_road_cost
    if current.crash_vehicle:
        return options.crash_vehicle_cost
    return options.crash_object_cost if current.crash_object else 0.0
