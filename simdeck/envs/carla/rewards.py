"""The named rewards. macad-gym's three have its coefficients, so that results stay comparable."""

from collections.abc import Callable
from typing import Any

from simdeck.driving.task.reward import driving_reward
from simdeck.envs.carla.measurements import Measurements
from simdeck.kernels import inner

RewardFunction = Callable[[Any, Any], float]


@inner
def corl2017(previous: Measurements, current: Measurements) -> float:
    return (
        _progress(previous, current)
        + 0.05 * (current.forward_speed - previous.forward_speed)
        - 0.00002 * (_collisions(current) - _collisions(previous))
        - 2 * (current.intersection_offroad - previous.intersection_offroad)
        - 2 * (current.intersection_otherlane - previous.intersection_otherlane)
    )


@inner
def lane_keep(previous: Measurements, current: Measurements) -> float:
    return _pace(current) - _crash(previous, current) - _crossings(current)


@inner
def custom(previous: Measurements, current: Measurements) -> float:
    driving = _progress(previous, current) + _pace(current) - 0.05 * _crossings(current)
    return driving - _crash(previous, current) + 100 * current.reached_goal


@inner
def _progress(previous: Measurements, current: Measurements) -> float:
    """Only gains are clipped. If the jump after a wrong turn were too, the detour would be paid for."""
    return min(10.0, previous.distance_to_goal - current.distance_to_goal)


@inner
def _pace(current: Measurements) -> float:
    return max(0.0, min(30.0, current.forward_speed)) / 10


@inner
def _crash(previous: Measurements, current: Measurements) -> float:
    return 100.0 if _collisions(current) != _collisions(previous) else 0.0


@inner
def _crossings(current: Measurements) -> int:
    return current.intersection_offroad + current.intersection_otherlane


@inner
def _collisions(current: Measurements) -> int:
    return current.collision_vehicles + current.collision_pedestrians + current.collision_other


@inner
def numbered_reward(number: int, previous: Any, current: Any) -> float:
    """The reward at a place in `REWARDS`, or else 0, for two rows with the fields of `Measurements`."""
    if number == 0:
        return corl2017(previous, current)
    if number == 1:
        return lane_keep(previous, current)
    if number == 2:
        return custom(previous, current)
    return driving_reward(previous, current) if number == 3 else 0.0


REWARDS: dict[str, RewardFunction] = {
    "corl2017": corl2017,
    "lane_keep": lane_keep,
    "custom": custom,
    "driving": driving_reward,
}
