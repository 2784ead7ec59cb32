"""`metadrive`: the simulator's own env, with Gymnasium's seeding."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import load_reward
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.envs.metadrive.continuous.record import RECORD
from simdeck.envs.metadrive.engines.guard import release_engine, start_engine
from simdeck.envs.metadrive.measurements import Measurements
from simdeck.envs.metadrive.seeding import DEFAULT_LANE_NUM, DEFAULT_LANE_WIDTH_M, choose_episode

Observation = NDArray[np.float32]

_NOT_PASSED_ON = {"engine", "render_mode", "reward", "max_steps", "map", "lane_num", "lane_width"}
_NOT_PASSED_ON |= {"start_seed", "num_scenarios", "random_traffic"}  # Each reset sees to the seeds.


class MetaDriveContinuousEnv(gymnasium.Env[Observation, Any]):
    """`MetaDriveEnv`: steering and throttle in [-1, 1], from the ego's state, its route and a lidar.

    >>> env = MetaDriveContinuousEnv(map="SC", num_scenarios=100)
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step([0.0, 1.0])
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10.0}

    def __init__(
        self, options: ContinuousOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self.options = ContinuousOptions.parse(options, **keywords)
        RECORD.engine(self.options.model_dump()).require()
        self.render_mode = self.options.render_mode
        step_s = self.options.decision_repeat * self.options.physics_world_step_size
        self.metadata = {**self.metadata, "render_fps": 1 / step_s}
        self._own_reward = load_reward(self.options.reward) if self.options.reward else None
        started = start_engine(self, _metadrive_config(self.options))
        from simdeck.envs.metadrive.continuous.stock import StockEnv

        self._stock: StockEnv | None = StockEnv(started)
        self.action_space = spaces.Box(-1, 1, (2,), np.float32)
        self.observation_space = spaces.Box(0, 1, started.observation_space.shape, np.float32)
        self._now: Measurements | None = None
        self._total_cost, self._over = 0.0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """`options` may give `map_seed` and `traffic_seed`; those left out are drawn."""
        if self._stock is None:
            raise ClosedEnvironmentError("the env is closed; make a new one")
        super().reset(seed=seed)
        maps = range(self.options.start_seed, self.options.start_seed + self.options.num_scenarios)
        choice = choose_episode(options, self.np_random, maps, self.options.random_traffic)
        self._now = None
        observation, info = self._stock.reset(choice)
        self._now, self._total_cost, self._over = self._stock.measure(info), 0.0, False
        return np.array(observation, np.float32), self._info(self._now, info) | {"choice": choice._asdict()}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._stock is None or self._now is None or self._over:
            raise ResetNeeded("no episode is running; call reset() before step()")
        controls = np.asarray(action)
        if controls.shape != (2,) or controls.dtype.kind not in "iuf" or not (np.abs(controls) <= 1).all():
            raise ValueError(f"the action should be steering and throttle, each from -1 to 1, not {action!r}")
        observation, reward, terminated, truncated, info = self._stock.step(controls.astype(float).tolist())
        previous, self._now = self._now, self._stock.measure(info)
        self._total_cost += info["cost"]
        self._over = terminated or truncated
        if self._own_reward:
            reward = self._own_reward(previous, self._now)
        ends = bool(terminated), bool(truncated and not terminated)
        return np.array(observation, np.float32), float(reward), *ends, self._info(self._now, info)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._stock is None or self._now is None:
            raise ResetNeeded("there is nothing to draw; call reset() before render()")
        return self._stock.picture()

    def close(self) -> None:
        if self._stock is not None:
            self._stock = None
            release_engine()

    def _info(self, now: Measurements, info: Mapping[str, Any]) -> dict[str, Any]:
        numbers = {key: float(info[key]) for key in ("step_reward", "cost", "route_completion")}
        return vars(now) | numbers | {"crash": bool(info["crash"]), "total_cost": self._total_cost}


def _metadrive_config(options: ContinuousOptions) -> dict[str, Any]:
    map_config = {
        "type": "block_num" if isinstance(options.map, int) else "block_sequence",
        "config": options.map,
        "lane_num": options.lane_num or DEFAULT_LANE_NUM,
        "lane_width": options.lane_width or DEFAULT_LANE_WIDTH_M,
    }
    return options.model_dump(exclude=_NOT_PASSED_ON) | {
        "map_config": map_config,
        "horizon": options.max_steps,
    }
