"""The interface between a pool and the place where its envs run."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

from simdeck.config import Config
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.protocol import Request

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


class Link(Protocol):
    """The connection to one env host, which answers every request once, in order."""

    def send(self, requests: Sequence[Request], eager: bool) -> None:
        """Unless `eager`, quick answers may be held back to travel together."""

    def receive(self) -> list[Any]:
        """The answers that have come. Raises `WorkerLostError` if the host is gone."""

    def discard_answers(self, timeout_s: float) -> bool:
        """Drop the answers to all requests so far, however far they have come. False if the host is lost."""

    def abandon(self, what: str) -> str:
        """End a host that has hung, and tell what happened to it."""

    def hang_up(self) -> None:
        """Have the host close its envs, without waiting for it."""

    def close(self) -> None: ...


class Executor(Protocol):
    """Starts env hosts, and waits for their answers."""

    memory: SharedMemory | None
    """What the hosts share with this process, if they can."""
    in_process: bool

    def place(self, configs: Sequence[Config]) -> list[list[int]]:
        """The envs of each host."""

    def pack(self, config: Config) -> Callable[[], Config]:
        """What gives the config again in the host."""

    def start(self, name: str, config: Config) -> Link: ...

    def wait(self, timeout_s: float) -> Sequence[Link]:
        """The links that have something to receive."""

    def close(self) -> None: ...


def thread_limits(threads: int) -> dict[str, str]:
    """Environment variables that keep each library from starting a thread for every core in every worker."""
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


def spread(configs: Sequence[Config], workers: int) -> list[list[int]]:
    """The envs of each worker: even shares, over more workers if the engines or runtimes need that."""
    groups: dict[Hashable, list[int]] = {}
    for env, config in enumerate(configs):
        needs = config.engine.requires if config.runtime.python == "managed" else None
        groups.setdefault((config.runtime, needs, config.engine.envs_per_process), []).append(env)
    shares = []
    for envs in groups.values():
        room = configs[envs[0]].engine.envs_per_process or len(envs)
        count = min(len(envs), max(workers * len(envs) // len(configs), -(-len(envs) // room)))
        shares += [envs[len(envs) * part // count : len(envs) * (part + 1) // count] for part in range(count)]
    return shares
