"""One env that lives in a worker, behind the interface that it would have here."""

from functools import partial
from typing import Any

import gymnasium
from pettingzoo import ParallelEnv

from simdeck.config import Config
from simdeck.core.step import SOLE_AGENT
from simdeck.errors import SimulatorError
from simdeck.workers.executors.process import ProcessExecutor
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Interrupted


def host(config: Config) -> "HostedEnv | HostedParallelEnv":
    pool = Pool([config], ProcessExecutor(config.vector), config.vector)
    return HostedParallelEnv(pool) if pool.descriptions[0].multi_agent else HostedEnv(pool)


class _Hosted:
    """Attributes and methods that it lacks are looked up in the worker, through the env's wrappers."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.metadata = pool.descriptions[0].metadata
        self.render_mode = pool.descriptions[0].render_mode

    def render(self) -> Any:
        return self._ask("render")

    def close(self) -> None:
        self._pool.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        is_method, value = self._ask("look_up", name)
        return partial(self._call, name) if is_method else value

    def _call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._ask("call", name, arguments, keywords)

    def _ask(self, method: str, *arguments: Any) -> Any:
        (result,) = self._pool.ask([(0, method, arguments)])
        if isinstance(result, Interrupted):
            raise SimulatorError(f"{result.cause}\nThe episode is lost; reset() starts another.")
        return result


class HostedEnv(_Hosted, gymnasium.Env[Any, Any]):
    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.observation_space = pool.descriptions[0].observation_spaces[SOLE_AGENT]
        self.action_space = pool.descriptions[0].action_spaces[SOLE_AGENT]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)
        return self._ask("reset", seed, options)

    def step(self, action: Any) -> Any:
        result = self._ask("step", action)
        if result[2] or result[3]:
            self._pool.finish_episode(0)
        return result

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if not force and not hasattr(self, name):
            return False
        self._pool.set_attr(name, [value])
        return True


class HostedParallelEnv(_Hosted, ParallelEnv[Any, Any, Any]):
    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.observation_spaces = pool.descriptions[0].observation_spaces
        self.action_spaces = pool.descriptions[0].action_spaces
        self.possible_agents = list(self.observation_spaces)
        self.agents: list[Any] = []

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result, self.agents = self._ask("reset", seed, options)
        return result

    def step(self, actions: dict[Any, Any]) -> Any:
        result, self.agents = self._ask("step", actions)
        if not self.agents:
            self._pool.finish_episode(0)
        return result

    def observation_space(self, agent: Any) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Any:
        return self._call("state")
