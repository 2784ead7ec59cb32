"""simdeck's vector env as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from simdeck.config import Overrides, Source, load_config
from simdeck.integrations.rows import Rows
from simdeck.libraries import SB3

SB3.require("simdeck.integrations.sb3")

from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv  # noqa: E402


def make_vec_env(config: Source, overrides: Overrides = None) -> "SB3VecEnv":
    """`vector.num_envs` supervised envs for any Stable-Baselines3 algorithm.

    >>> envs = make_vec_env("nes_demo", ["vector.num_envs=2"])
    >>> envs.reset().shape
    (2, 60, 64, 1)
    >>> envs.close()
    """
    return SB3VecEnv(Rows(load_config(config, overrides)))


class SB3VecEnv(VecEnv):  # type: ignore[misc]
    """Each agent of a multi-agent env is one of its envs. `info["episode"]` is as `Monitor` gives it.

    While an agent waits for the others, each of its steps is `done`, earns 0 and has `info["idle"]`.
    """

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._envs = rows.envs
        self._agents = self._envs.num_envs // self._envs.env_count
        self._actions: Any = None
        self._started = time.monotonic()
        super().__init__(rows.count, rows.observation_space, rows.action_space)
        self.metadata = {**self._envs.metadata, **self.metadata}  # type: ignore[has-type]

    def reset(self) -> Any:
        options = self._options[0]
        if any(each != options for each in self._options):
            raise ValueError("all the envs take the same reset options; vary them with vector.overrides")
        observations, self.reset_infos = self._rows.reset(self._seeds[:: self._agents], options or None)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, Any, Any, list[dict[str, Any]]]:
        step = self._rows.step(self._actions)
        for row, info in enumerate(step.infos):
            info["TimeLimit.truncated"] = bool(step.truncated[row] and not step.terminated[row])
            if not step.acted[row]:
                info["idle"] = True
        for row, observation in step.last_observations.items():
            step.infos[row]["terminal_observation"] = observation
        for row, info in step.first_infos.items():
            self.reset_infos[row] = info
        for row, (raw_return, steps) in step.games.items():
            step.infos[row]["episode"] = {"r": raw_return, "l": steps, "t": time.monotonic() - self._started}
        dones = step.terminated | step.truncated | ~step.acted
        return step.observations, step.rewards.astype(np.float32), dones, step.infos

    def close(self) -> None:
        self._rows.close()

    def get_images(self) -> Sequence[Any]:
        return self._envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        envs = self._envs_of(indices)
        if attr_name == "render_mode":
            return [self._envs.render_mode for _ in envs]
        values = self._envs.get_attr(attr_name)
        return [values[env] for env in envs]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        chosen, envs = set(self._envs_of(indices)), range(self._envs.env_count)
        kept = () if len(chosen) == len(envs) else self._envs.get_attr(attr_name)
        self._envs.set_attr(attr_name, [value if env in chosen else kept[env] for env in envs])

    def env_method(
        self, method_name: str, *arguments: Any, indices: Any = None, **keywords: Any
    ) -> list[Any]:
        envs = self._envs_of(indices)
        if len(set(envs)) < self._envs.env_count:
            raise ValueError("env_method calls every env; leave out `indices`")
        results = self._envs.call(method_name, *arguments, **keywords)
        return [results[env] for env in envs]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """`evaluate_policy` asks this to learn whether `info["episode"]` has the true returns."""
        return [wrapper_class is Monitor for _ in self._envs_of(indices)]

    def _envs_of(self, indices: Any) -> list[int]:
        return [range(self.num_envs)[row] // self._agents for row in self._get_indices(indices)]
