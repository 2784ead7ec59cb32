"""Resets and steps driving envs. Every env is in such a batch, on any engine: by default, alone."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from simdeck.backend import BatchResults, UserFunctions
from simdeck.core.batch import InfoColumns, Mask, OptionsByEnv, Seeds
from simdeck.core.info_keys import CHOICE
from simdeck.driving.simulator import Simulator, Start
from simdeck.kernels import Array, Table, kernel

Rows = NDArray[np.intp]


class DrivingBatch:
    """The `Batch` of a driving env. Its envs bring their episodes from the batches that they were in."""

    measured: ClassVar[np.dtype[np.void]]
    """The fields of what a user's functions are given."""
    choice_type: ClassVar[type] = np.int64

    def __init__(self, envs: Sequence[Any]) -> None:
        first = envs[0]
        self.count, self._functions = len(envs), first.functions
        self.simulator = self._open(first, self.count)
        self.outcomes = self.simulator.outcomes
        self.width = len(self.outcomes) // self.count
        """How many rows an env has."""
        self.has_scene = np.zeros(self.count, np.bool_)
        self._terminated = self.outcomes["terminated"][:: self.width]
        self._truncated = self.outcomes["truncated"][:: self.width]
        self.results = self.outcomes[["reward", "terminated", "truncated", *first.info_keys]]
        """What `step` returns of each row, as a view."""
        self._infos = {key: self.outcomes[key] for key in first.info_keys}
        self._choices: Array = np.zeros((self.count, self.width, len(first.choice_keys)), self.choice_type)
        by_row = self._choices.reshape(len(self.outcomes), -1)
        self._first_infos = self._infos | {CHOICE: dict(zip(first.choice_keys, by_row.T, strict=True))}
        self._has_functions = bool(self._functions)
        rows = len(self.outcomes) if self._has_functions else 0
        self._previous: Any = np.zeros(rows, self.measured)
        self._current: Any = self._previous.copy()
        self._total_costs = np.zeros(rows)
        # An env that is dropped must go at once: it may hold the process's only real engine.
        self._envs = [weakref.proxy(env) for env in envs]
        self._prepare()
        for position, env in enumerate(envs):
            env.join(self, position)
        if self.count > 1:
            self._functions.warn_if_plain()

    @classmethod
    def functions_of(cls, options: Any) -> UserFunctions:
        """The user's reward, cost and features."""
        raise NotImplementedError

    def reset(self, active: Mask, seeds: Seeds, options: OptionsByEnv, results: BatchResults) -> InfoColumns:
        envs = active.nonzero()[0].tolist()
        starts = {env: self._envs[env].draw_start(seeds.get(env), options.get(env)) for env in envs}
        if starts:
            self.start(starts, active, results.observations)
            self._choices[active] = [[start.choice] for start in starts.values()]
        return self._first_infos

    def step(self, actions: Any, active: Mask, results: BatchResults) -> InfoColumns:
        self.advance(self._controls(actions, active), active, results.observations)
        _copy_results(self.outcomes, active, results.rewards, results.terminated, results.truncated)
        return self._infos

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Any) -> None:
        """Begin the episodes of the active envs, which are the keys of `starts`."""
        self.has_scene[active] = False  # The old scenes are about to go, even if a new map fails.
        self.simulator.start(starts, active, _of_engine(observations))
        if self._has_functions:
            self._begin_trips(active.repeat(self.width).nonzero()[0], active, observations)
        self.has_scene[active] = True

    def advance(self, controls: Array, active: Mask, observations: Any) -> None:
        """Step the active envs with controls that have been checked. The rest is then in `outcomes`."""
        if self._has_functions:
            self._advance_with_functions(controls, active, observations)
        else:
            self.simulator.step(controls, active, observations)

    def is_running(self, env: int) -> bool:
        return bool(self.has_scene[env]) and not (self._terminated[env] or self._truncated[env])

    def rows_of(self, env: int) -> slice:
        return slice(env * self.width, (env + 1) * self.width)

    def saved(self, env: int) -> Any:
        """An env's episode, for `restore`."""
        kept = [table[self.rows_of(env)].copy() for table in self._kept()]
        return self.simulator.saved(env), self.has_scene[env], kept

    def restore(self, env: int, saved: Any) -> None:
        world, self.has_scene[env], kept = saved
        self.simulator.restore(env, world)
        for table, rows in zip(self._kept(), kept, strict=True):
            table[self.rows_of(env)] = rows

    def _open(self, env: Any, count: int) -> Simulator:
        """The engine for so many envs like this one."""
        raise NotImplementedError

    def _prepare(self) -> None:
        """Make what a subclass needs before the envs join."""

    def _kept(self) -> list[Array]:
        """What each row has beyond the simulator's state."""
        return [self._current, self._total_costs]

    def _controls(self, actions: Any, active: Mask) -> Array:
        """What the simulator takes for these actions. An active env's bad action raises `ValueError`."""
        raise NotImplementedError

    def _measure(self, rows: Rows, active: Mask, controls: Array | None) -> None:
        """Fill in these rows of `_current`. At a start there are no controls."""
        raise NotImplementedError

    def _advance_with_functions(self, controls: Array, active: Mask, observations: Any) -> None:
        rows = active.nonzero()[0]
        self.simulator.step(controls, active, _of_engine(observations))
        self._measure_step(rows, active, controls)
        self._call_functions(rows, observations)

    def _measure_step(self, rows: Rows, active: Mask, controls: Array) -> None:
        # The tables swap, which is quicker than a copy of each row. Only envs that rest need one.
        self._previous, self._current = self._current, self._previous
        if len(rows) < len(self.outcomes):
            _copy_resting(self._previous, self._current, active)
        self._measure(rows, active, controls)

    def _begin_trips(self, rows: Rows, active: Mask, observations: Any) -> None:
        self._measure(rows, active, None)
        self._total_costs[rows] = 0
        if (features := self._functions.features(self._current, rows)) is not None:
            columns = self._feature_columns(observations)
            _store(None, None, features, rows, self.outcomes, self._total_costs, columns)

    def _call_functions(self, rows: Rows, observations: Any) -> None:
        if len(rows):
            rewards, costs, features = self._functions.step(self._previous, self._current, rows)
            columns = None if features is None else self._feature_columns(observations)
            _store(rewards, costs, features, rows, self.outcomes, self._total_costs, columns)

    def _feature_columns(self, observations: Any) -> Any:
        if isinstance(observations, dict):
            return observations["features"]
        return observations[:, -self._functions.feature_count :]


def _of_engine(observations: Any) -> Any:
    """The part that the engine fills. A picture with features is in a dict."""
    return observations["observation"] if isinstance(observations, dict) else observations


@kernel
def _copy_results(
    outcomes: Table[Any], active: Mask, rewards: Array, terminated: Mask, truncated: Mask
) -> None:
    """Copy the rewards and endings of the active envs' rows."""
    width = len(outcomes) // len(active)
    for env in range(len(active)):
        if active[env]:
            for row in range(env * width, (env + 1) * width):
                outcome = outcomes[row]
                rewards[row] = outcome.reward
                terminated[row], truncated[row] = outcome.terminated, outcome.truncated


@kernel
def _copy_resting(previous: Array, current: Array, active: Mask) -> None:
    """Carry the measurements of the envs that were not stepped over to `current`."""
    width = len(current) // len(active)
    for env in range(len(active)):
        if not active[env]:
            for row in range(env * width, (env + 1) * width):
                current[row] = previous[row]


@kernel
def _store(
    rewards: Any,
    costs: Any,
    features: Any,
    rows: Rows,
    outcomes: Table[Any],
    total_costs: Array,
    columns: Any,
) -> None:
    """Put what a user's functions gave, each of which may be None, in these rows of the results."""
    for at, row in enumerate(rows):
        outcome = outcomes[row]
        if rewards is not None:
            outcome.reward = rewards[at]
        if costs is not None:
            total_costs[row] += costs[at]
            outcome.cost, outcome.total_cost = costs[at], total_costs[row]
        if features is not None:
            for number in range(features.shape[1]):
                columns[row, number] = features[at, number]
