"""Keeps the maps and scenes that were used lately, up to an amount of memory."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

MAX_BYTES = 64 * 2**20


class _Sized(Protocol):
    """Anything that knows how much memory it takes."""

    @property
    def nbytes(self) -> int: ...


K = TypeVar("K")
M = TypeVar("M", bound=_Sized)


class RecentCache(Generic[K, M]):
    """`build`, with a cache that drops the least recently used maps beyond `max_bytes`.

    All the envs of a process can share one, on any thread, so they must not write to the maps.
    """

    def __init__(self, build: Callable[[K], M], max_bytes: int = MAX_BYTES) -> None:
        self._build, self._max_bytes = build, max_bytes
        self._maps: OrderedDict[K, M] = OrderedDict()
        self._lock = threading.Lock()
        self.nbytes = 0

    def __call__(self, spec: K) -> M:
        with self._lock:
            if spec in self._maps:
                self._maps.move_to_end(spec)
                return self._maps[spec]
            self._maps[spec] = built = self._build(spec)
            self.nbytes += built.nbytes
            while self.nbytes > self._max_bytes:
                self.nbytes -= self._maps.popitem(last=False)[1].nbytes
            return built
