"""Whether an env is built in this process or hosted by a worker."""

import threading
from dataclasses import replace
from functools import wraps
from typing import Any

from simdeck.build import build
from simdeck.config import Config
from simdeck.processes import network
from simdeck.registry import Requirements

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
            return _hold_until_closed(build(config), taken)
    return _host(config)


def place_for_pool(config: Config) -> Any:
    """As `place`, for an env of a pool. A proxy then does not restart its worker: the pool does that."""
    return place(replace(config, vector=config.vector.model_copy(update={"max_restarts": 0})))


def _host(config: Config) -> Any:
    from simdeck.workers.proxy import host  # Most programs need no worker, and start sooner without it.

    return host(config)


def _hold_until_closed(env: Any, taken: set[object]) -> Any:
    """Count the env against its engine's limit until `close`, and again from any later `reset`.

    An env that is dropped without `close` still counts: its engine may be running. The methods are replaced
    on the instance, because a wrapper would change the class that `make` returns.
    """
    token, inner = object(), env.unwrapped
    close, reset = inner.close, inner.reset

    @wraps(close)
    def close_and_release() -> None:
        close()
        taken.discard(token)

    @wraps(reset)
    def reset_and_hold(*arguments: Any, **keywords: Any) -> Any:
        result = reset(*arguments, **keywords)
        taken.add(token)
        return result

    taken.add(token)
    inner.close, inner.reset = close_and_release, reset_and_hold
    return env
