"""DI-drive's reward and cost, from a row of `OUTCOME` and one of `SETTINGS`."""

from simdeck.envs.metadrive.maps.network import Row
from simdeck.envs.metadrive.traffic.vehicles import TOP_SPEED_KMH
from simdeck.kernels import Number, inner

_REWARD_PER_M = 0.02
_SLOW_KMH = 60.0


@inner
def driving_reward(now: Row, gained_m: float, settings: Row) -> Number:
    centred = max(1 - 2 * abs(now.lateral_m) / now.lane_width_m, 0.0) if settings.use_lateral else 1.0
    return (
        settings.driving_reward * _REWARD_PER_M * centred * gained_m
        + settings.speed_reward * now.speed_kmh / TOP_SPEED_KMH
        - settings.slow_penalty * (now.speed_kmh < _SLOW_KMH)
        - settings.step_penalty
    )


@inner
def final_reward(now: Row, settings: Row) -> Number:
    """What replaces the driving reward in the step that ends an episode."""
    if now.arrive_dest:
        return settings.success_reward
    if now.out_of_road:
        return -settings.out_of_road_penalty
    return -settings.crash_vehicle_penalty if now.crash_vehicle else -settings.crash_object_penalty


@inner
def cost(now: Row, settings: Row) -> Number:
    if now.out_of_road:
        return settings.out_of_road_cost
    if now.crash_vehicle:
        return settings.crash_vehicle_cost
    return settings.crash_object_cost if now.crash_object else 0.0
