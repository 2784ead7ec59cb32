"""`md_macro`: five macro actions and a top-down view."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from numpy.typing import NDArray

from simdeck.backend import load_reward
from simdeck.envs.metadrive.engines.base import World
from simdeck.envs.metadrive.engines.bullet import BulletWorld
from simdeck.envs.metadrive.macro import rewards
from simdeck.envs.metadrive.macro.actions import FRAMES_PER_STEP, Action
from simdeck.envs.metadrive.macro.episode import Episode
from simdeck.envs.metadrive.macro.options import MacroOptions
from simdeck.envs.metadrive.macro.record import RECORD
from simdeck.envs.metadrive.render import CHANNELS, SIZE_PX
from simdeck.envs.metadrive.seeding import choose_episode


class MetaDriveMacroEnv(gymnasium.Env[NDArray[Any], Any]):
    """DI-drive's macro-action task: change lane, speed up or slow down, every 0.9 s.

    >>> env = MetaDriveMacroEnv(engine="bullet", traffic_density=0.2)
    >>> observation, info = env.reset(seed=0)
    >>> observation, reward, terminated, truncated, info = env.step(Action.FASTER)
    >>> observation.shape, info["lane"]
    ((200, 200, 5), 2)
    >>> env.close()
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 1 / 0.9}

    def __init__(self, options: MacroOptions | Mapping[str, Any] | None = None, /, **keywords: Any) -> None:
        self.options = MacroOptions.parse(options, **keywords)
        RECORD.engine(self.options.model_dump()).require()
        self.render_mode = self.options.render_mode
        step_s = FRAMES_PER_STEP * self.options.physics_world_step_size
        self.metadata = {**self.metadata, "render_fps": 1 / step_s}
        self.action_space = spaces.Discrete(len(Action))
        shape = (SIZE_PX, SIZE_PX, CHANNELS)
        self.observation_space = (
            spaces.Box(0, 1, shape, np.float32)
            if self.options.rgb_clip
            else spaces.Box(0, 255, shape, np.uint8)
        )
        self._own_reward = load_reward(self.options.reward) if self.options.reward else None
        self._episode: Episode | None = None
        self._steps, self._over = 0, False
        self._world: World | None = _open_world(self.options.engine)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """`options` may give `map_seed` and `traffic_seed`; those left out are drawn."""
        if self._world is None:
            raise ClosedEnvironmentError("the env is closed; make a new one")
        super().reset(seed=seed)
        maps = range(self.options.start_seed, self.options.start_seed + self.options.environment_num)
        choice = choose_episode(options, self.np_random, maps, self.options.random_traffic)
        self._episode = None  # Its bodies are about to be destroyed, even if the new map fails.
        self._episode = episode = Episode(self._world, self.options, choice)
        self._steps, self._over = 0, False
        return self._observe(episode), self._info(episode, step_reward=0.0) | {"choice": choice._asdict()}

    def step(self, action: Any) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        episode = self._episode
        if episode is None or self._over:
            raise ResetNeeded("no episode is running; call reset() before step()")
        number = np.asarray(action)
        if number.ndim or number.dtype.kind not in "iu" or not 0 <= number < len(Action):
            raise ValueError(
                f"the action should be a whole number from 0 to {len(Action) - 1}, not {action!r}"
            )
        previous = episode.now
        episode.step(int(number))
        self._steps += 1

        step_reward = rewards.driving_reward(previous, episode.now, self.options)
        final_reward = rewards.final_reward(episode.now, self.options)
        terminated = final_reward is not None
        truncated = not terminated and self._steps == self.options.max_steps
        self._over = terminated or truncated
        reward = step_reward if final_reward is None else final_reward
        if self._own_reward:
            reward = self._own_reward(previous, episode.now)
        return self._observe(episode), reward, terminated, truncated, self._info(episode, step_reward)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._episode is None:
            raise ResetNeeded("there is nothing to draw; call reset() before render()")
        return self._episode.view.picture()

    def close(self) -> None:
        world, self._world, self._episode = self._world, None, None
        if world is not None:
            world.close()

    def _observe(self, episode: Episode) -> NDArray[Any]:
        image = episode.view.observation()
        return np.divide(image, np.float32(255), dtype=np.float32) if self.options.rgb_clip else image

    def _info(self, episode: Episode, step_reward: float) -> dict[str, Any]:
        now = episode.now
        cost = rewards.cost(now, self.options)
        # Whatever has a cost also ends the episode.
        scores = {"crash": now.crash, "step_reward": step_reward, "cost": cost, "total_cost": cost}
        return vars(now) | scores | episode.outlook()


def _open_world(engine: str) -> World:
    if engine == "bullet":
        return BulletWorld()
    from simdeck.envs.metadrive.engines.metadrive import MetaDriveWorld

    return MetaDriveWorld()
