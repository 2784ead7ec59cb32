"""One driving task, which each simulator offers with the same spaces, reward, `info` and endings."""

from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.backend import UserFunctions
from simdeck.core.batch import BatchResults, InfoColumns, Mask, OptionsByEnv, Seeds
from simdeck.core.info_keys import COST
from simdeck.driving.batch import DrivingBatch, Rows
from simdeck.driving.member import OneCarEnv
from simdeck.driving.state import state_space
from simdeck.driving.surroundings import measure_among
from simdeck.driving.task.measurements import TaskMeasurements, example_of
from simdeck.driving.task.options import STEP_S, WAYPOINTS, TaskOptions
from simdeck.driving.task.picture import TaskPainter
from simdeck.driving.task.score import SCORE_KEYS
from simdeck.driving.task.simulator import TaskSimulator
from simdeck.kernels import Array

_INFO_KEYS = ("success", "crash", *SCORE_KEYS)


class TaskBatch(DrivingBatch):
    """The `Batch` of the driving task, over the engine that its envs open."""

    measured = example_of(TaskMeasurements).dtype
    choice_type = object
    simulator: TaskSimulator

    @classmethod
    def functions_of(cls, options: TaskOptions) -> UserFunctions:
        paths = {"reward": options.reward, "cost": options.cost, "features": options.features}
        return UserFunctions(TaskMeasurements, example_of(TaskMeasurements), **paths)

    def reset(self, active: Mask, seeds: Seeds, options: OptionsByEnv, results: BatchResults) -> InfoColumns:
        return {**super().reset(active, seeds, options, results), **self.simulator.engine.counters()}

    def step(self, actions: Any, active: Mask, results: BatchResults) -> InfoColumns:
        return {**super().step(actions, active, results), **self.simulator.engine.counters()}

    def _open(self, env: Any, count: int) -> TaskSimulator:
        return TaskSimulator(env.open_engine(count), env.options, count)

    def _controls(self, actions: Any, active: Mask) -> Array:
        if not np.abs(actions).max() <= 1:
            for action in actions[active]:
                _checked(action)
        controls: Array = actions.astype(np.float64)
        return controls

    def _measure(self, rows: Rows, active: Mask, controls: Array | None) -> None:
        for key in (*_INFO_KEYS, "steer", "throttle"):
            np.copyto(self._current[key], self.outcomes[key], where=active)
        measure_among(self._current, rows, self.simulator.poses(active)[0], self.simulator.engine.views.ego)


class DrivingTask(OneCarEnv):
    """Follow a route through traffic and lights. A simulator's subclass adds `open_engine` and `draw_start`.

    The action is steer (positive to the right) and throttle (negative brakes, and 0 holds the speed). A step
    is 0.1 s. An episode ends at the goal, at a crash, off the road or the route, or blocked.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_S)}
    batch_type = TaskBatch
    _batch: TaskBatch

    def __init__(self, options: TaskOptions) -> None:
        self.options, self.render_mode = options, options.render_mode
        self.info_keys = (*_INFO_KEYS, COST, "total_cost") if options.cost else _INFO_KEYS
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self._painter = TaskPainter()
        self.observation_space = self._open(options, state_space(WAYPOINTS, options.neighbours))

    def open_engine(self, count: int) -> Any:
        """A `TaskEngine` with so many worlds."""
        raise NotImplementedError

    def render(self) -> Any:
        """The scene from above, drawn alike on every simulator."""
        if self.render_mode is None:
            return None
        self._require_scene("render")
        engine, world = self._batch.simulator.engine, self._position
        outcome = self._batch.outcomes[world]
        return self._painter.picture(
            engine.views, engine.roads(world), world, outcome["steps"], outcome["crash"]
        )

    def _results(self, observations: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        results = super()._results(observations)
        for key, counts in self._batch.simulator.engine.counters().items():
            results[-1][key] = counts.item(self._position)
        return results

    def _controls(self, action: Any) -> Array:
        return _checked(action).astype(np.float32).astype(np.float64)[None]


def _checked(action: Any) -> Array:
    pair = np.asarray(action)
    if pair.shape != (2,) or pair.dtype.kind not in "fiu" or not (np.abs(pair) <= 1).all():
        raise ValueError(f"the action should be steer and throttle, each from -1 to 1, not {action!r}")
    return pair
