"""DI-drive's reward and cost."""

from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.measurements import Measurements
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH

_REWARD_PER_M = 0.02
_SLOW_KMH, _SLOW_PENALTY = 60.0, 0.3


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
