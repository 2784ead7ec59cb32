"""The driving task over any engine: the limit on steering, the reward, the endings and the observation."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from simdeck.core.batch import Mask
from simdeck.driving.simulator import Poses, Start
from simdeck.driving.surroundings import poses_of
from simdeck.driving.task.birds_eye import RoadMap
from simdeck.driving.task.options import STEP_S, WAYPOINTS, TaskOptions
from simdeck.driving.task.progress import Progress
from simdeck.driving.task.reward import driving_reward
from simdeck.driving.task.score import Score, Standing, time_limit_s
from simdeck.driving.task.state_vector import write_states
from simdeck.driving.task.views import Views
from simdeck.kernels import Array, Int64, Table, inlined, kernel, new_table

_STEER_PER_STEP = 0.2  # About as fast as the wheels of CARLA's cars turn.


class TaskEngine(Protocol):
    """What the task needs of a simulator. After `start` and `step`, its tables are up to date."""

    @property
    def views(self) -> Views: ...

    @property
    def scores(self) -> Table[Score]:
        """The ego's, in each world."""

    def counters(self) -> Mapping[str, Array]:
        """More whole numbers for the info, such as `hazards_met`, with one for each world."""

    def start(self, starts: Mapping[int, Start], active: Mask) -> None:
        """Begin an episode in each active world."""

    def step(self, controls: Array, active: Mask) -> None:
        """Drive for `STEP_S`, with a steer to the right and a throttle for each world."""

    def roads(self, world: int) -> RoadMap:
        """A world's map, for its picture."""

    def saved(self, world: int) -> Any: ...

    def restore(self, world: int, saved: Any) -> None: ...

    def close(self) -> None: ...


class Outcome(Standing, Protocol):
    """One env's step."""

    success: bool
    crash: bool
    cost: float
    total_cost: float
    steer: float
    throttle: float
    reward: float
    steps: Int64
    terminated: bool
    truncated: bool


class TaskSimulator:
    """The `Simulator` of the driving task."""

    def __init__(self, engine: TaskEngine, options: TaskOptions, count: int) -> None:
        self.engine, self._neighbours, self._max_steps = engine, options.neighbours, options.max_steps or 0
        self.outcomes = self.egos = new_table(Outcome, count)
        self._applied = np.zeros((count, 2))

    def start(self, starts: Mapping[int, Start], active: Mask, observations: Array) -> None:
        self.engine.start(starts, active)
        self.outcomes[active] = 0
        self._observe(active, observations)

    def step(self, controls: Array, active: Mask, observations: Array) -> None:
        _take_controls(self.outcomes, controls, active, self._applied)
        try:
            self.engine.step(self._applied, active)
        except BaseException:
            self.outcomes["truncated"][active] = True  # After any error, only a reset will do.
            raise
        self._observe(active, observations)

    def poses(self, active: Mask) -> Poses:
        users = self.engine.views.users
        return poses_of(users, self.engine.views.ego, active), np.full(len(users), users.shape[1])

    def world(self, world: int) -> Any:
        return self.engine

    def saved(self, world: int) -> Any:
        return self.engine.saved(world), self.outcomes[world].copy()

    def restore(self, world: int, saved: Any) -> None:
        self.engine.restore(world, saved[0])
        self.outcomes[world] = saved[1]

    def close(self) -> None:
        self.engine.close()

    def _observe(self, active: Mask, observations: Array) -> None:
        views = self.engine.views
        _judge(self.outcomes, self.engine.scores, views.progress, active, self._max_steps)
        write_states(observations, views, active, WAYPOINTS, self._neighbours)


@kernel
def _take_controls(outcomes: Table[Outcome], controls: Array, active: Mask, applied: Array) -> None:
    """Count the step, and limit how fast the steer changes."""
    for world in range(len(active)):
        if active[world]:
            outcome = outcomes[world]
            least, most = outcome.steer - _STEER_PER_STEP, outcome.steer + _STEER_PER_STEP
            outcome.steer, outcome.throttle = max(least, min(most, controls[world, 0])), controls[world, 1]
            applied[world, 0], applied[world, 1] = outcome.steer, outcome.throttle
            outcome.steps += 1


@kernel
def _judge(
    outcomes: Table[Outcome], scores: Table[Score], progress: Table[Progress], active: Mask, max_steps: int
) -> None:
    """Set the reward, the info and the endings. With no `max_steps`, the limit is the leaderboard's."""
    for world in range(len(active)):
        if active[world]:
            outcome, score = outcomes[world], scores[world]
            progress[world].steer, progress[world].throttle = outcome.steer, outcome.throttle
            outcome.reward = driving_reward(outcome, score) if outcome.steps else 0.0
            _copy_standing(score, outcome)
            outcome.success, outcome.crash = score.route_completion == 1, score.collided
            has_ended = outcome.success or outcome.crash or score.off_road or score.off_route or score.blocked
            outcome.terminated = has_ended and outcome.steps > 0
            limit = max_steps or math.ceil(time_limit_s(score) / STEP_S)
            outcome.truncated = outcome.steps >= limit and not outcome.terminated


@inlined
def _copy_standing(source: Standing, target: Standing) -> None:
    target.forward_speed, target.driving_score = source.forward_speed, source.driving_score
    target.route_length, target.route_completion = source.route_length, source.route_completion
    target.route_offset, target.outside_lanes = source.route_offset, source.outside_lanes
    target.infractions_pedestrian = source.infractions_pedestrian
    target.infractions_vehicle = source.infractions_vehicle
    target.infractions_static = source.infractions_static
    target.infractions_red_light = source.infractions_red_light
    target.infractions_stop_sign = source.infractions_stop_sign
    target.off_road, target.off_route, target.blocked = source.off_road, source.off_route, source.blocked
