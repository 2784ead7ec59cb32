"""Whether an env is built in this process or hosted by a worker."""

import threading
from dataclasses import replace
from typing import Any

from simdeck.build import build
from simdeck.config import Config
from simdeck.core.step import ResetOptions
from simdeck.processes import network
from simdeck.registry import Requirements
from simdeck.wrappers.base import NoOptions, Wrapper

_lock = threading.RLock()
_places: dict[tuple[str, Requirements], set[object]] = {}
"""For each engine that limits its envs, a token for each that is open here."""


def place(config: Config) -> Any:
    """The env itself if this process can hold it, and otherwise a proxy for it."""
    engine = config.engine
    if config.runtime.python != "current" or (engine.private_network and network.can_confine()):
        return _host(config)
    if engine.envs_per_process is None:
        return build(config)
    with _lock:
        taken = _places.setdefault((engine.name, engine.requires), set())
        if len(taken) < engine.envs_per_process:
            return _Counted(build(config), taken)
    return _host(config)


def place_for_pool(config: Config) -> Any:
    """As `place`, for an env of a pool. A proxy then does not restart its worker: the pool does that."""
    return place(replace(config, vector=config.vector.model_copy(update={"max_restarts": 0})))


def _host(config: Config) -> Any:
    from simdeck.workers.proxy import host  # Most programs need no worker, and start sooner without it.

    return host(config)


class _Counted(Wrapper[NoOptions]):
    """Counts an env against its engine's limit until `close`, and again from any later `reset`.

    An env that is dropped without `close` still counts: its engine may be running.
    """

    def __init__(self, env: Any, taken: set[object]) -> None:
        super().__init__(env)
        self._taken, self._token = taken, object()
        taken.add(self._token)

    def reset(self, seed: int | None = None, options: ResetOptions = None) -> Any:
        result = self.env.reset(seed=seed, options=options)
        self._taken.add(self._token)
        return result

    def step(self, action: Any) -> Any:
        return self.env.step(action)

    def close(self) -> None:
        self.env.close()
        self._taken.discard(self._token)

    def __getattr__(self, name: str) -> Any:
        """The env's attributes, as on the proxy that `place` may give instead."""
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)
