"""One driving task, which each simulator offers with the same spaces, reward, `info` and endings."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.core.info_keys import CHOICE
from simdeck.driving.own_functions import OneCarFunctions
from simdeck.driving.reward import driving_reward
from simdeck.driving.scene import Scene
from simdeck.driving.score import GRACE_S, SECONDS_PER_M, Score
from simdeck.driving.state import state_space, state_vector
from simdeck.driving.surroundings import Surroundings
from simdeck.driving.task_options import STEP_S, WAYPOINTS, TaskOptions

_STEER_PER_STEP = 0.2  # About as fast as the wheels of CARLA's cars turn.
_PICTURE_PIXELS, _PICTURE_PIXELS_PER_M = 320, 5

State = NDArray[np.float32]


class Moment(NamedTuple):
    """What a simulator reports after a reset or a step."""

    scene: Scene
    score: Score
    crash: bool


@dataclass(frozen=True, kw_only=True)
class TaskMeasurements(Surroundings):
    """What a user's functions are given: the step's `info`, and the controls that led there."""

    steer: float
    """As applied, after the limit on its change."""
    throttle: float
    success: bool
    crash: bool
    forward_speed: float
    route_length: float
    route_completion: float
    route_offset: float
    outside_lanes: float
    infractions_pedestrian: int
    infractions_vehicle: int
    infractions_static: int
    infractions_red_light: int
    off_road: bool
    off_route: bool
    blocked: bool
    driving_score: float


class DrivingTask(gymnasium.Env[State, Any]):
    """Follow a route through traffic and lights. A simulator's subclass adds `_start` and `_advance`.

    The action is steer (positive to the right) and throttle (negative brakes, and 0 holds the speed).
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": round(1 / STEP_S)}

    def __init__(self, options: TaskOptions) -> None:
        self.options, self.render_mode = options, options.render_mode
        self._own = OneCarFunctions(
            TaskMeasurements, reward=options.reward, cost=options.cost, features=options.features
        )
        self.observation_space = self._own.observation_space(state_space(WAYPOINTS, 0))
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self._scene: Scene | None = None
        self._info: dict[str, Any] = {}
        self._steps_left = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[State, dict[str, Any]]:
        """Start an episode on a new route."""
        super().reset(seed=seed)
        self._scene, self._steps_left = None, 0
        moment, choice = self._start(options)
        limit_s = moment.score.route_length * SECONDS_PER_M + GRACE_S
        self._steps_left = self.options.max_steps or math.ceil(limit_s / STEP_S)
        state = self._take(moment, 0.0, 0.0)
        info = self._info | {CHOICE: choice}
        return self._own.after_reset(state, info) if self._own else state, info

    def step(self, action: Any) -> tuple[State, float, bool, bool, dict[str, Any]]:
        """Drive for 0.1 s. It ends at the goal, at a crash, off the road or the route, or blocked."""
        if self._scene is None or not self._steps_left:
            raise ResetNeeded("no episode is running; call reset() before step()")
        pair = np.asarray(action)
        if pair.shape != (2,) or pair.dtype.kind not in "fiu" or not (np.abs(pair) <= 1).all():
            raise ValueError(f"the action should be steer and throttle, each from -1 to 1, not {action!r}")
        wanted, throttle = map(float, pair.tolist())
        steer = max(self._scene.steer - _STEER_PER_STEP, min(self._scene.steer + _STEER_PER_STEP, wanted))
        previous, steps_left, self._steps_left = self._info, self._steps_left - 1, 0
        state, info = self._take(self._advance(steer, throttle), steer, throttle), dict(self._info)
        ended = any(info[key] for key in ("success", "crash", "off_road", "off_route", "blocked"))
        self._steps_left = 0 if ended else steps_left
        reward = driving_reward(SimpleNamespace(**previous), SimpleNamespace(**info))
        if self._own:
            state, reward = self._own.after_step(state, reward, info)
        return state, reward, ended, not ended and not steps_left, info

    def render(self) -> Any:
        """The scene from above, drawn alike on every simulator."""
        if self.render_mode is None:
            return None
        if self._scene is None:
            raise ResetNeeded("there is nothing to draw; call reset() before render()")
        from simdeck.driving.topdown import TopDown

        view = TopDown(_PICTURE_PIXELS, _PICTURE_PIXELS, _PICTURE_PIXELS_PER_M)
        picture = view.picture(view.draw(self._scene))
        caption = f"{3.6 * self._scene.ego.speed_m_s:3.0f} km/h  {self._info['route_completion']:.0%}"
        return cv2.putText(
            picture, caption, (4, _PICTURE_PIXELS - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255,) * 3
        )

    def close(self) -> None:
        self._scene, self._steps_left = None, 0

    def _start(self, options: dict[str, Any] | None) -> tuple[Moment, dict[str, Any]]:
        """Begin an episode drawn with `np_random`. Also returns the options that would choose it again."""
        raise NotImplementedError

    def _advance(self, steer: float, throttle: float) -> Moment:
        raise NotImplementedError

    def _take(self, moment: Moment, steer: float, throttle: float) -> State:
        scene, score, crash = moment
        self._scene = scene._replace(steer=steer, throttle=throttle)
        outcome = {
            "success": score.route_completion == 1,
            "crash": crash,
            "forward_speed": scene.ego.speed_m_s,
        }
        self._info = outcome | score._asdict()
        if self._own:
            self._own.measure(self._info | {"steer": steer, "throttle": throttle}, scene.ego, scene.near)
        return state_vector(self._scene, WAYPOINTS, 0)
