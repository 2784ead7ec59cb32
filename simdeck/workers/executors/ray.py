"""`executor: ray`: hosts in actors on the user's cluster."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import ray

from simdeck.config import Config
from simdeck.config.vector import RayOptions, VectorOptions
from simdeck.errors import ConfigError
from simdeck.workers import pickling
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.env_host import EnvHost
from simdeck.workers.executors.base import Link, spread, thread_limits
from simdeck.workers.placement import place_for_pool
from simdeck.workers.protocol import Failure, Request, WorkerLostError, dump_results, load_results
from simdeck.workers.recipes import Recipe

_CLOSE_TIMEOUT_S = 10.0
_PACKAGE = Path(__file__).parents[2]
_users: set[object] = set()
"""Who is using the connection, if simdeck made it."""
_reserved: WeakKeyDictionary["RayExecutor", dict[str, float]] = WeakKeyDictionary()
"""What this program's open envs hold. Ray's own count of what is free lags by seconds."""


@contextlib.contextmanager
def connected(options: RayOptions) -> Iterator[None]:
    """Be connected to Ray. A connection made here ends with its last user, and the program's own stays."""
    user = object()
    if not ray.is_initialized():
        _connect(options.address)
        _users.clear()
        _users.add(user)
    elif _users:
        _users.add(user)
    try:
        yield
    finally:
        if _users == {user}:
            ray.shutdown()
        _users.discard(user)


class RayExecutor:
    """Runs each env host in a Ray actor."""

    memory: SharedMemory | None = None
    in_process = False

    def __init__(self, options: VectorOptions) -> None:
        self._options = options
        self._links: list[RayLink] = []
        self._connection = contextlib.ExitStack()
        self._connection.enter_context(connected(options.ray))

    def place(self, configs: Sequence[Config]) -> list[list[int]]:
        asked = self._options.ray
        needs = _needs(asked)
        resources = {
            name: max(0, total - sum(held.get(name, 0) for held in _reserved.values()))
            for name, total in ray.cluster_resources().items()
        }
        fitting = min((int(resources.get(name, 0) / need) for name, need in needs.items()), default=0)
        shares = spread(configs, self._options.workers or fitting or len(configs))
        if asked.address == "local":  # Any other cluster may grow to meet the demand.
            require_room(asked, len(shares), resources)
        _reserved[self] = {name: len(shares) * need for name, need in needs.items()}
        return shares

    def pack(self, config: Config) -> Recipe:
        """The actor opens another runtime on its own node, as `make` would."""
        return Recipe.of(config, "runtime", "vector")

    def start(self, name: str, config: Config) -> Link:
        asked = self._options.ray
        actor = ray.remote(SimdeckWorker).options(
            num_cpus=asked.num_cpus,
            num_gpus=asked.num_gpus,
            resources=asked.resources,
            runtime_env={"env_vars": thread_limits(self._options.threads)},
        )
        self._links = [*(link for link in self._links if not link.closed), RayLink(name, actor.remote())]
        return self._links[-1]

    def wait(self, timeout_s: float) -> list[Link]:
        awaited = {link.calls[0]: link for link in self._links if link.calls}
        ray.wait(list(awaited), timeout=timeout_s)
        return [awaited[call] for call in _finished(list(awaited))]

    def close(self) -> None:
        _reserved.pop(self, None)
        self._connection.close()


class RayLink:
    """The connection to one actor. Each request is a call of its own, so that each has its own deadline."""

    def __init__(self, name: str, actor: Any) -> None:
        self._name = name
        self._actor = actor
        self._closing: Any = None
        self._answered = False
        self.calls: deque[Any] = deque()
        self.closed = False

    def send(self, requests: Sequence[Request], eager: bool) -> None:
        payloads = [pickling.dumps(request) for request in requests]
        self.calls.extend(self._actor.answer.remote(payload) for payload in payloads)

    def receive(self) -> list[Any]:
        try:
            payload = ray.get(self.calls[0], timeout=_CLOSE_TIMEOUT_S)
        except ray.exceptions.RayError as error:
            raise WorkerLostError(self._end(f"was lost: {error}")) from None
        self.calls.popleft()
        self._answered = True
        return load_results(payload, 1)

    def discard_answers(self, timeout_s: float) -> bool:
        self.calls.clear()
        return not self.closed

    def abandon(self, what: str) -> str:
        return self._end(what if self._answered else f"{what}; the cluster may have no room for it")

    def hang_up(self) -> None:
        if not self.closed and self._answered and ray.is_initialized():
            self._closing = self._actor.close.remote()

    def close(self) -> None:
        if not self.closed and ray.is_initialized():
            if self._closing is not None:
                with contextlib.suppress(ray.exceptions.RayError):
                    ray.get(self._closing, timeout=_CLOSE_TIMEOUT_S)
            ray.kill(self._actor)
        self.closed = True
        self.calls.clear()

    def _end(self, what: str) -> str:
        self.close()
        return f"{self._name} {what}"


class SimdeckWorker:
    """The actor that holds an env host. Ray's dashboard shows it by this name."""

    def __init__(self) -> None:
        self._host = EnvHost(place_for_pool)

    def answer(self, payload: bytes) -> bytes:
        try:
            request = pickling.loads(payload)
        except Exception as error:
            return dump_results([Failure(error)])
        return dump_results([self._host.answer(request)])

    def close(self) -> None:
        self._host.close()


def _finished(calls: list[Any]) -> list[Any]:
    return list(ray.wait(calls, num_returns=len(calls), timeout=0)[0])


def _connect(address: str) -> None:
    # Actors' prints are not forwarded, since Ray would put them on stdout, which may be a JSON document.
    if address == "local":
        ray.init(address="local", include_dashboard=False, log_to_driver=False)
        return
    if address == "auto" and os.environ.get("RAY_ADDRESS") == "local":
        raise ConfigError(
            "RAY_ADDRESS=local would start a cluster; if that is meant, set vector.ray.address=local"
        )
    try:
        # Every node then runs this simdeck's code. Its dependencies are the node's own.
        ray.init(address=address, log_to_driver=False, runtime_env={"py_modules": [str(_PACKAGE)]})
    except (ConnectionError, ValueError) as error:
        raise ConfigError(
            f"vector.ray.address: found no cluster at {address}; `local` starts one here ({error})"
        ) from None


def _needs(asked: RayOptions) -> dict[str, float]:
    needs = {"CPU": asked.num_cpus, "GPU": asked.num_gpus, **asked.resources}
    return {name: amount for name, amount in needs.items() if amount}


def require_room(asked: RayOptions, workers: int, resources: dict[str, float]) -> None:
    for name, amount in _needs(asked).items():
        if workers * amount > resources.get(name, 0):
            raise ConfigError(
                f"vector.ray: {workers} workers need {workers * amount:g} {name}, "
                f"and the cluster has {resources.get(name, 0):g} to spare; "
                "ask for less for each, or for fewer workers"
            )
