"""`metadrive`: MetaDrive's own driving task, on the simulator itself or on the native engine."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import load_reward
from simdeck.core.info_keys import CHOICE
from simdeck.envs.metadrive.continuous.actions import Actions
from simdeck.envs.metadrive.continuous.observations import Observation, observation_size
from simdeck.envs.metadrive.continuous.options import ContinuousOptions
from simdeck.envs.metadrive.continuous.record import RECORD
from simdeck.envs.metadrive.continuous.render import Outline, Painter
from simdeck.envs.metadrive.continuous.rewards import INFO_KEYS, measurements
from simdeck.envs.metadrive.engines.guard import import_metadrive
from simdeck.envs.metadrive.maps.network import Network, Row
from simdeck.envs.metadrive.seeding import Choice, choose_episode


class Simulator(Protocol):
    """What the env needs of an engine."""

    @property
    def ego(self) -> Row:
        """The row of `rewards.EGO` that the last reset or step has filled in and judged."""

    def reset(self, choice: Choice, noise_seed: int) -> Observation: ...

    def step(self, controls: NDArray[np.float64]) -> Observation: ...

    def network(self) -> Network: ...

    def outlines(self) -> Sequence[Outline]: ...

    def close(self) -> None:
        """Free what it holds, until the next reset."""


class MetaDriveContinuousEnv(gymnasium.Env[Observation, Any]):
    """MetaDrive's `MetaDriveEnv`: drive to the end of a route, from the ego's state, its route and a lidar.

    The action is steering (positive to the left) and throttle (negative brakes), each from -1 to 1.

    Args:
        options: The env's options, as a mapping or as keywords.

    >>> env = MetaDriveContinuousEnv(engine="native", map="SC", num_scenarios=100)
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step([0.0, 1.0])
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(
        self, options: ContinuousOptions | Mapping[str, Any] | None = None, /, **keywords: Any
    ) -> None:
        self.options = ContinuousOptions.parse(options, **keywords)
        RECORD.engine(self.options.model_dump()).require()
        self.render_mode = self.options.render_mode
        self.metadata = {**self.metadata, "render_fps": self.options.steps_per_second}
        self._own_reward = load_reward(self.options.reward) if self.options.reward else None
        self._actions = Actions(self.options)
        self.action_space = self._actions.space
        self.observation_space = spaces.Box(0, 1, (observation_size(self.options),), np.float32)
        self._painter: Painter | None = None
        self._has_scene = False
        self.simulator = _open_simulator(self, self.options)
        """The engine. On the real one, `simulator.stock` is MetaDrive's own env."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode. `options` may give `map_seed` and `traffic_seed`; those left out are drawn."""
        super().reset(seed=seed)
        choice = choose_episode(options, self.np_random, self.options.map_seeds, self.options.random_traffic)
        noise_seed = int(self.np_random.integers(2**63)) if self.options.vehicle_config.lidar.is_noisy else 0
        self._has_scene, self._painter = False, None
        observation = self.simulator.reset(choice, noise_seed)
        self._has_scene = True
        return observation, _info(self.simulator.ego.item()) | {CHOICE: choice._asdict()}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        ego = self.simulator.ego
        if not self._has_scene or ego["terminated"] or ego["truncated"]:
            raise ResetNeeded("no episode is running; call reset() before step()")
        previous = measurements(ego) if self._own_reward else None
        observation = self.simulator.step(self._actions.controls(action))
        values = ego.item()
        reward, terminated, truncated = values[-3:]
        if self._own_reward:
            reward = self._own_reward(previous, measurements(ego))
        return observation, reward, terminated, truncated, _info(values)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if not self._has_scene:
            raise ResetNeeded("there is nothing to draw; call reset() before render()")
        self._painter = self._painter or Painter(self.simulator.network())
        return self._painter.picture(self.simulator.outlines())

    def close(self) -> None:
        self._has_scene = False
        self.simulator.close()


def _open_simulator(owner: object, options: ContinuousOptions) -> Simulator:
    if options.engine == "native":
        from simdeck.envs.metadrive.continuous.native.simulator import NativeSimulator

        return NativeSimulator(options)
    import_metadrive()
    from simdeck.envs.metadrive.continuous.stock import StockSimulator

    return StockSimulator(owner, options)


def _info(ego_values: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(INFO_KEYS, ego_values, strict=False))
