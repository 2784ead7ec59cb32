"""Calls a user's reward, cost and features for one agent of `carla_multi`, in each world of a batch."""

from typing import Any

import numpy as np

from simdeck.backend import UserFunctions
from simdeck.core.batch import Mask
from simdeck.core.info_keys import COST
from simdeck.driving.surroundings import measure_among, poses_of
from simdeck.driving.task.measurements import example_of
from simdeck.envs.carla.actor_options import REWARD_NAMES, ActorSpec
from simdeck.envs.carla.measurements import MeasurementsWithSurroundings
from simdeck.envs.carla.world.episodes import Episodes
from simdeck.kernels import Array

_EXAMPLE = example_of(MeasurementsWithSurroundings)


def functions_of(spec: ActorSpec) -> UserFunctions:
    reward = None if spec.reward in REWARD_NAMES else spec.reward
    return UserFunctions(
        MeasurementsWithSurroundings, _EXAMPLE, reward=reward, cost=spec.cost, features=spec.features
    )


class AgentFunctions:
    """An agent's functions, with its last measurements and its costs in so many worlds."""

    def __init__(self, spec: ActorSpec, functions: UserFunctions, count: int) -> None:
        self._name, self._functions = spec.name, functions
        self._current = np.zeros(count, _EXAMPLE.dtype)
        self.costs = {COST: np.zeros(count), "total_cost": np.zeros(count)} if spec.cost else {}
        """Its part of the infos."""
        self.kept = [self._current, *self.costs.values()]
        """All that belongs to an episode, with a row for each world."""

    def after_reset(self, episodes: Episodes, active: Mask) -> Array | None:
        """Returns the features of the active worlds."""
        for column in self.costs.values():
            column[active] = 0
        return self._functions.features(self._current, self._measure(episodes, active))

    def after_step(self, episodes: Episodes, active: Mask) -> Array | None:
        """As `after_reset`. It also sets the costs, and replaces the rewards in the episodes' tables."""
        previous: Any = self._current.view(np.uint8).copy().view(self._current.dtype)
        rows = self._measure(episodes, active)
        rewards, costs, features = self._functions.step(previous, self._current, rows)
        if rewards is not None:
            episodes.worlds.trips["reward"][rows, episodes.rows[self._name]] = rewards
        if costs is not None:
            self.costs[COST][rows] = costs
            self.costs["total_cost"][rows] += costs
        return features

    def _measure(self, episodes: Episodes, active: Mask) -> Array:
        row, rows = episodes.rows[self._name], active.nonzero()[0]
        for key, column in episodes.measurements(row).items():
            self._current[key][rows] = column[rows]
        measure_among(self._current, rows, poses_of(episodes.worlds.users, row, active), row)
        return rows
