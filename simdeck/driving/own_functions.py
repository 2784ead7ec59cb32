"""Calls a user's reward, cost and features for one road user, on a simulator that has no batch."""

import cmath
from collections.abc import Iterable, Mapping
from typing import Any, get_type_hints

import numpy as np

from simdeck.core.info_keys import COST
from simdeck.driving.scene import RoadUser, Search, same_level
from simdeck.driving.surroundings import CAR_RANGE_M, SURROUNDINGS, Y_TO_THE_RIGHT, measure_surroundings
from simdeck.user_functions import UserFunctions

_DTYPES = {float: "f8", int: "i8", bool: "?", str: "U16"}
_ONLY_ROW = np.zeros(1, np.intp)


class OneCarFunctions(UserFunctions):
    """`UserFunctions` that keep one car's last measurements and total cost.

    Args:
        kind: The class of their arguments. It takes the `SURROUNDINGS`, and its annotated numbers and texts.
        paths: `reward`, `cost` and `features`.
    """

    def __init__(self, kind: type, **paths: str | None) -> None:
        types = get_type_hints(kind).items()
        own = [(name, _DTYPES[each]) for name, each in types if each in _DTYPES]
        fields = {field[0]: field for field in (*own, *SURROUNDINGS)}
        self._current = np.zeros(1, np.dtype(list(fields.values()), align=True))
        self._total_cost, self._has_cost = 0.0, bool(paths.get("cost"))
        example = self._current.copy()
        example["forward_speed"], example["velocity_x"], example["cars_distance_m"] = 10.0, 10.0, np.inf
        example["route_length"], example["route_completion"] = 100.0, 0.5
        super().__init__(kind, example, **paths)

    def measure(self, fields: Mapping[str, Any], ego: RoadUser, near: Search) -> None:
        """Take in the car's fields after a reset or a step, and find the cars around it."""
        self._previous, self._current = self._current, np.zeros_like(self._current)
        row = self._current[0]
        for name, value in fields.items():
            row[name] = value
        poses = [_pose(each) for each in (ego, *_cars_around(ego, near))]
        measure_surroundings(row, np.array(poses), 0, Y_TO_THE_RIGHT)

    def after_reset(self, observation: Any, info: dict[str, Any]) -> Any:
        """The observation with its features. A cost of 0 goes into `info`."""
        self._total_cost = 0.0
        if self._has_cost:
            info[COST] = info["total_cost"] = 0.0
        features = self.features(self._current, _ONLY_ROW)
        return observation if features is None else self.with_features(observation, features[0])

    def after_step(self, observation: Any, reward: float, info: dict[str, Any]) -> tuple[Any, float]:
        """The observation and the reward as the functions make them. The cost goes into `info`."""
        rewards, costs, features = self.step(self._previous, self._current, _ONLY_ROW)
        if costs is not None:
            self._total_cost += costs.item()
            info[COST], info["total_cost"] = costs.item(), self._total_cost
        if features is not None:
            observation = self.with_features(observation, features[0])
        return observation, reward if rewards is None else rewards.item()


def _cars_around(ego: RoadUser, near: Search) -> Iterable[RoadUser]:
    for other in near(ego.point, CAR_RANGE_M):
        if (
            other is not ego
            and not other.is_walker
            and same_level(other, ego.z, abs(other.point - ego.point))
        ):
            yield other


def _pose(user: RoadUser) -> tuple[float, ...]:
    """Its `POSE_FIELDS`. Its velocity is taken to be along its heading."""
    velocity = user.speed_m_s * user.heading
    return user.point.real, user.point.imag, cmath.phase(user.heading), velocity.real, velocity.imag
