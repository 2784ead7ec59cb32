"""Where a step's time goes: the simulator, each wrapper, and the transport to a worker."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import wraps
from time import perf_counter
from typing import Any

from simdeck.api import make_vec
from simdeck.build import engine_env, obstacles_to_batching
from simdeck.config import Config, Spec, load_config
from simdeck.core.step import stack_of
from simdeck.vector.wrapping import as_env_wrappers
from simdeck.wrappers.base import NoOptions, Wrapper

_WARM_UP_STEPS = 10


@dataclass(frozen=True)
class Profile:
    """The mean time of a step, part by part, and of a reset."""

    steps: int
    step_s: list[tuple[str, float]]
    """The mean seconds that each part takes of a step, innermost first."""
    reset_s: float
    unbatched_by: tuple[str, ...] | None
    """What keeps a vector env from stepping its envs in one call; None if the engine cannot."""


class Probe(Wrapper[NoOptions]):
    """A wrapper that times every layer under it, in the process where they live."""

    def prepare(self) -> None:
        self._layers = list(stack_of(self))[::-1]
        self._own_s = [0.0] * len(self._layers)
        self._inner_s = 0.0
        for index, layer in enumerate(self._layers[:-1]):
            for method in ("step", "step_repeated", "step_rows", "repeat_rows"):
                if hasattr(type(layer), method):
                    setattr(layer, method, self._timed(getattr(layer, method), index))

    def take_times(self) -> list[tuple[str, float]]:
        """The seconds that each layer has spent in itself since this was last called."""
        names = [
            layer.registry_name() if isinstance(layer, Wrapper) else type(layer).__name__
            for layer in self._layers
        ]
        times, self._own_s = list(zip(names, self._own_s, strict=True))[:-1], [0.0] * len(self._layers)
        return times

    def reset_agents(self, seed: int | None, options: dict[str, Any] | None) -> Any:
        before = list(self._own_s)  # Some wrappers step while they reset.
        outcomes = self.reset_inner(seed, options)
        self._own_s = before
        return outcomes

    def _timed(self, step: Callable[..., Any], index: int) -> Callable[..., Any]:
        @wraps(step)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            earlier_s, self._inner_s = self._inner_s, 0.0
            start = perf_counter()
            result = step(*arguments, **keywords)
            spent_s = perf_counter() - start
            self._own_s[index] += spent_s - self._inner_s
            self._inner_s = earlier_s + spent_s
            return result

        return timed


def profile(config: Config, seconds: float) -> Profile:
    """Take random actions on one env in a worker for about `seconds`, and time each part of a step."""
    config = as_env_wrappers(config)
    probed = replace(config, seed=None, wrappers=(*config.wrappers, Spec(f"{__name__}:Probe", {})))
    executor = "ray" if config.vector.executor == "ray" else "process"
    alone = {"num_envs": 1, "workers": 1, "overrides": [], "executor": executor, "autoreset": "disabled"}
    with make_vec(load_config(probed, {"vector": alone})) as envs:
        envs.action_space.seed(config.seed or 0)
        envs.reset(seed=config.seed or 0)
        steps_s: list[float] = []
        resets_s: list[float] = []

        def reset() -> None:
            start = perf_counter()
            envs.reset()
            resets_s.append(perf_counter() - start)

        def step() -> None:
            actions, start = envs.action_space.sample(), perf_counter()
            _, _, terminated, truncated, infos = envs.step(actions)
            steps_s.append(perf_counter() - start)
            if not (infos["live"] if envs.agents else ~(terminated | truncated)).any():
                reset()

        for _ in range(_WARM_UP_STEPS):
            step()
        steps_s.clear()
        envs.call("take_times")
        deadline = perf_counter() + seconds
        while not steps_s or perf_counter() < deadline:
            step()
        (_, simulator_s), *wrappers = envs.call("take_times")[0]
        reset()
    parts = [(f"simulator ({config.engine.name})", simulator_s), *wrappers]
    parts.append((f"transport ({executor})", sum(steps_s) - sum(spent for _, spent in parts)))
    mean_parts = [(name, spent / len(steps_s)) for name, spent in parts]
    return Profile(len(steps_s), mean_parts, sum(resets_s) / len(resets_s), _unbatched_by(config))


def _unbatched_by(config: Config) -> tuple[str, ...] | None:
    if not config.engine.batch or config.runtime.python != "current":
        return None
    env, wrappers = engine_env(config)
    with closing(env):
        return obstacles_to_batching(env, wrappers)
