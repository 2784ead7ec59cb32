"""Proxies: an env that lives in a worker, behind the interface that it would have in this process."""

from functools import partial
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from simdeck.config import Config
from simdeck.core.step import SOLE_AGENT
from simdeck.errors import SimulatorError
from simdeck.workers.executors.process import ProcessExecutor
from simdeck.workers.pool import Pool
from simdeck.workers.protocol import Interrupted


def host(config: Config) -> "HostedEnv | HostedParallelEnv":
    """Build the env in a worker, and return its proxy."""
    pool = _open(config)
    return (HostedParallelEnv if pool.descriptions[0].multi_agent else HostedEnv)(config, pool)


def _open(config: Config) -> Pool:
    return Pool([config], ProcessExecutor(config.vector), config.vector)


class _Hosted:
    """What both proxies share. Attributes that a proxy lacks are read and set in the worker."""

    def __init__(self, config: Config, pool: Pool, **own: Any) -> None:
        description = pool.descriptions[0]
        vars(self).update(own, metadata=description.metadata, render_mode=description.render_mode)
        self._config = config
        self._pool: Pool | None = pool
        self._attributes: dict[str, Any] = {}

    def render(self) -> Any:
        return self._ask("render")

    def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> Any:
        self.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self._pool is None:
            raise AttributeError(f"{name} is in the env's worker, which is closed until the next reset()")
        is_method, value = self._ask("look_up", name)
        return partial(self._call, name) if is_method else value

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or name in vars(self) or hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self._set_in_worker(name, value)

    def __reduce__(self) -> Any:
        raise SimulatorError("an env that lives in a worker cannot be copied or pickled; make another")

    def _set_in_worker(self, name: str, value: Any) -> None:
        self._running().set_attr(name, {0: value})
        self._attributes[name] = value

    def _reset(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        if self._pool is None:
            self._pool = _open(self._config)
            for name, value in self._attributes.items():
                self._pool.set_attr(name, {0: value})
        return self._ask("reset", seed, options)

    def _call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return self._ask("call", name, arguments, keywords)

    def _running(self) -> Pool:
        if self._pool is None:
            raise ResetNeeded("the env has been closed; reset() starts it again")
        return self._pool

    def _ask(self, method: str, *arguments: Any) -> Any:
        (result,) = self._running().ask([(0, method, arguments)])
        if isinstance(result, Interrupted):
            raise SimulatorError(f"{result.cause}\nThe episode is lost; reset() starts another.")
        return result


class HostedEnv(_Hosted, gymnasium.Env[Any, Any]):
    """The proxy of a Gymnasium env."""

    def __init__(self, config: Config, pool: Pool) -> None:
        description = pool.descriptions[0]
        super().__init__(
            config,
            pool,
            observation_space=description.observation_spaces[SOLE_AGENT],
            action_space=description.action_spaces[SOLE_AGENT],
        )

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        super().reset(seed=seed)  # Gymnasium's checker looks for a seeded generator on this object.
        return self._reset(seed, options)

    def step(self, action: Any) -> Any:
        result = self._ask("step", action)
        if result[2] or result[3]:
            self._running().finish_episode(0)
        return result

    @property
    def np_random(self) -> np.random.Generator:
        """Wrappers in this process draw from it. The env has its own, which setting this replaces too."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._ask("set_attr", "np_random", generator)

    @property
    def np_random_seed(self) -> int:
        seed: int = self._call("np_random_seed")
        return seed

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        if not force and not hasattr(self, name):
            return False
        self._set_in_worker(name, value)
        if name in vars(self):
            vars(self)[name] = value
        return True


class HostedParallelEnv(_Hosted, ParallelEnv[Any, Any, Any]):
    """The proxy of a PettingZoo parallel env."""

    def __init__(self, config: Config, pool: Pool) -> None:
        description = pool.descriptions[0]
        super().__init__(
            config,
            pool,
            observation_spaces=description.observation_spaces,
            action_spaces=description.action_spaces,
            possible_agents=list(description.observation_spaces),
            agents=[],
        )

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result, self.agents = self._reset(seed, options)
        return result

    def step(self, actions: dict[Any, Any]) -> Any:
        result, self.agents = self._ask("step", actions)
        if not self.agents:
            self._running().finish_episode(0)
        return result

    def observation_space(self, agent: Any) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: Any) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Any:
        return self._call("state")
