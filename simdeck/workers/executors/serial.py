"""`executor: serial`: one host, in this process."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from simdeck.config import Config
from simdeck.workers.buffers.memory import SharedMemory
from simdeck.workers.env_host import EnvHost
from simdeck.workers.env_slot import Builder
from simdeck.workers.executors.base import Link
from simdeck.workers.protocol import HOST, Request


class SerialExecutor:
    """Runs one env host in this process, and is its own link to it. Requests run when they are awaited."""

    memory: SharedMemory | None = None
    in_process = True

    def __init__(self, build: Builder) -> None:
        self.host = EnvHost(build)
        self._queue: deque[tuple[Request, bool]] = deque()
        self._results: list[Any] = []

    def place(self, configs: Sequence[Config]) -> list[list[int]]:
        return [list(range(len(configs)))]

    def pack(self, config: Config) -> Callable[[], Config]:
        return lambda: config

    def start(self, name: str, config: Config) -> Link:
        return self

    def wait(self, timeout_s: float) -> list[Link]:
        return [self]

    def send(self, requests: Sequence[Request], eager: bool) -> None:
        self._queue.extend([(request, eager) for request in requests])

    def receive(self) -> list[Any]:
        eager = False
        while self._queue and not eager:
            request, eager = self._queue[0]  # It stays queued until it is answered, in case of Ctrl-C.
            self._results.append(self.host.answer(request))
            self._queue.popleft()
        results, self._results = self._results, []
        return results

    def discard_answers(self, timeout_s: float) -> bool:
        for request, _ in self._queue:
            if request[0] == HOST:
                self.host.answer(request)
        self._queue.clear()
        self._results = []
        return True

    def abandon(self, what: str) -> str:
        raise AssertionError("this process cannot miss its own deadline")

    def hang_up(self) -> None:
        self._queue.clear()

    def close(self) -> None:
        self.host.close()
