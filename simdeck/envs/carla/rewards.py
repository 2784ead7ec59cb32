"""The named rewards. macad-gym's three have its coefficients, so that results stay comparable."""

from collections.abc import Callable

from simdeck.driving.reward import driving_reward
from simdeck.envs.carla.measurements import Measurements

RewardFunction = Callable[[Measurements, Measurements], float]


def corl2017(previous: Measurements, current: Measurements) -> float:
    return (
        _progress(previous, current)
        + 0.05 * (current.forward_speed - previous.forward_speed)
        - 0.00002 * (current.collisions - previous.collisions)
        - 2 * (current.intersection_offroad - previous.intersection_offroad)
        - 2 * (current.intersection_otherlane - previous.intersection_otherlane)
    )


def lane_keep(previous: Measurements, current: Measurements) -> float:
    return _pace(current) - _crash(previous, current) - _crossings(current)


def custom(previous: Measurements, current: Measurements) -> float:
    driving = _progress(previous, current) + _pace(current) - 0.05 * _crossings(current)
    return driving - _crash(previous, current) + 100 * current.reached_goal


def _progress(previous: Measurements, current: Measurements) -> float:
    """Only gains are clipped. If the jump after a wrong turn were too, the detour would be paid for."""
    return min(10.0, previous.distance_to_goal - current.distance_to_goal)


def _pace(current: Measurements) -> float:
    return max(0.0, min(30.0, current.forward_speed)) / 10


def _crash(previous: Measurements, current: Measurements) -> float:
    return 100.0 * (current.collisions != previous.collisions)


def _crossings(current: Measurements) -> int:
    return current.intersection_offroad + current.intersection_otherlane


REWARDS: dict[str, RewardFunction] = {
    "corl2017": corl2017,
    "lane_keep": lane_keep,
    "custom": custom,
    "driving": driving_reward,
}
