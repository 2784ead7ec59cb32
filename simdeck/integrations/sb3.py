"""simdeck's vector env as a Stable-Baselines3 `VecEnv`."""

import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from simdeck.config import Overrides, Source, load_config
from simdeck.core import info_keys
from simdeck.core.masks import MASK_METHOD
from simdeck.core.step import Info
from simdeck.integrations.old_gym import TIME_LIMIT
from simdeck.integrations.rows import Rows, RowStep, row_infos
from simdeck.libraries import SB3

SB3.require("simdeck.integrations.sb3")

from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402


def make_vec_env(config: Source, overrides: Overrides = None) -> "SB3VecEnv":
    """`vector.num_envs` supervised envs for any Stable-Baselines3 algorithm.

    Args:
        config: A path, preset, registry name or mapping.
        overrides: Dotted overrides, as for `simdeck.make`.

    >>> envs = make_vec_env("nes_demo", ["vector.num_envs=2"])
    >>> envs.reset().shape
    (2, 60, 64, 1)
    >>> envs.close()
    """
    return SB3VecEnv(Rows(load_config(config, overrides)))


class SB3VecEnv(VecEnv):  # type: ignore[misc]
    """A `VecEnv` that behaves as a `DummyVecEnv` of envs in `Monitor` does.

    Each agent of a multi-agent env is one of its envs. While an agent waits for the others or for a trip,
    each of its steps is `done`, earns 0 and has `info["idle"]`. A trip's last step is `done` too.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._envs = rows.envs
        self._agents = self._envs.num_envs // self._envs.env_count
        self._started = time.monotonic()
        self.actions: Any = None
        super().__init__(rows.count, rows.observation_space, rows.action_space)
        self.metadata = {key: value for key, value in self._envs.metadata.items() if key != "autoreset_mode"}

    def reset(self) -> Any:
        options = [each or None for each in self._options[:: self._agents]]
        observations, infos = self._rows.reset(
            self._seeds[:: self._agents], options if any(options) else None
        )
        self.reset_infos = row_infos(infos, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[Info]]:
        step = self._rows.step(self.actions)
        infos = self._running_infos(step)
        for row, observation in step.last_observations.items():
            at_limit = bool(step.truncated[row] and not step.terminated[row])
            infos[row] = step.last_infos[row] | {TIME_LIMIT: at_limit, "terminal_observation": observation}
        for row in np.flatnonzero(~step.acted).tolist():
            infos[row] = infos[row] | {info_keys.IDLE: True}
        for row, game in step.games.items():
            seconds = round(time.monotonic() - self._started, 6)
            infos[row][info_keys.EPISODE] = {"r": round(game.raw_return, 6), "l": game.length, "t": seconds}
        dones = step.terminated | step.truncated | ~step.acted
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._rows.close()

    def get_images(self) -> Sequence[Any]:
        if self.render_mode != "rgb_array":
            warnings.warn(f"the render mode is {self.render_mode}, and pictures need rgb_array", stacklevel=2)
            return [None] * self.num_envs
        return [picture for picture in self._envs.render() for _ in range(self._agents)]

    def has_attr(self, attr_name: str) -> bool:
        """Whether every env has the attribute. A method is not called."""
        return (attr_name == MASK_METHOD and self._has_masks()) or super().has_attr(attr_name)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name == "render_mode":
            return [self._envs.render_mode for _ in self._chosen(indices)]
        return self._ask(indices, lambda envs: envs.look_up(attr_name))

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if envs := sorted({row // self._agents for row in self._chosen(indices)}):
            self._envs.select(envs).set_attr(attr_name, [value] * len(envs))

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        """Call a method of the envs. `action_masks` gives their masks, in whichever way they give them."""
        if method_name == MASK_METHOD and (masks := self._rows.action_masks()) is not None:
            return list(masks[self._chosen(indices)])
        if not all(map(callable, self.get_attr(method_name, self._chosen(indices)[:1]))):
            raise TypeError(f"the envs' {method_name} is not a method; use get_attr")
        return self._ask(indices, lambda envs: envs.call(method_name, *arguments, **keywords))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """Whether the envs have that wrapper. `Monitor` counts as there, since its returns are reported."""
        if wrapper_class is Monitor:
            return [True for _ in self._chosen(indices)]
        return self._ask(indices, lambda envs: envs.is_wrapped(wrapper_class))

    def _running_infos(self, step: RowStep) -> list[Info]:
        """An info for each row. `step_wait` replaces those of rows that ended or were idle."""
        infos = row_infos(step.infos, self.num_envs)
        for row in np.flatnonzero(step.began).tolist():
            self.reset_infos[row] = infos[row].copy()
        for info in infos:
            info[TIME_LIMIT] = False
        return infos

    def _has_masks(self) -> bool:
        space = self._envs.single_observation_space
        in_observation = isinstance(space, spaces.Dict) and info_keys.ACTION_MASK in space.spaces
        return in_observation or self._rows.action_masks() is not None

    def _chosen(self, indices: Any) -> list[int]:
        rows = range(self.num_envs)
        return [rows[row] for row in self._get_indices(indices)]

    def _ask(self, indices: Any, question: Callable[[Any], Sequence[Any]]) -> list[Any]:
        """Each chosen row's answer. An env is asked once, however many of its agents are chosen."""
        rows = self._chosen(indices)
        if len(set(rows)) < len(rows):
            return [self._ask(row, question)[0] for row in rows]
        envs = [row // self._agents for row in rows]
        distinct = sorted(set(envs))
        answers = dict(zip(distinct, question(self._envs.select(distinct)), strict=True)) if envs else {}
        return [answers[env] for env in envs]
