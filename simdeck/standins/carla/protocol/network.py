"""Loopback sockets served from one thread. asyncio's own work would be a third of a small world's tick."""

import logging
import socket
from collections.abc import Callable
from selectors import EVENT_READ, EVENT_WRITE, DefaultSelector
from typing import Protocol

from simdeck.processes import LOOPBACK

_READ_BYTES = 1 << 16
_log = logging.getLogger(__name__)


class Handler(Protocol):
    """What reads one connection's bytes."""

    def received(self, data: bytes) -> None: ...

    def closed(self) -> None: ...


class Connection:
    """One client's socket. Writing never blocks: a client may wait for a reply before it reads its images."""

    def __init__(self, peer: socket.socket, selector: DefaultSelector, handler: "HandlerFactory") -> None:
        peer.setblocking(False)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._peer, self._selector = peer, selector
        self.unsent = bytearray()
        self._handler = handler(self)
        selector.register(peer, EVENT_READ, self._ready)

    def write(self, data: bytes) -> None:
        if self.unsent:
            self.unsent += data
        elif (sent := self._send(data)) < len(data):
            self.unsent += memoryview(data)[sent:]
            self._selector.modify(self._peer, EVENT_READ | EVENT_WRITE, self._ready)

    def _send(self, data: bytes | bytearray) -> int:
        try:
            return self._peer.send(data)
        except BlockingIOError:
            return 0
        except OSError:  # The client has gone, which the next read finds out.
            return len(data)

    def _ready(self, events: int) -> None:
        if events & EVENT_WRITE:
            del self.unsent[: self._send(self.unsent)]
            if not self.unsent:
                self._selector.modify(self._peer, EVENT_READ, self._ready)
        if events & EVENT_READ and not self._read():
            self._selector.unregister(self._peer)
            self._peer.close()
            self._handler.closed()

    def _read(self) -> bool:
        """Whether the connection goes on."""
        try:
            data = self._peer.recv(_READ_BYTES)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        try:
            self._handler.received(data)
        except Exception:  # One client's nonsense must not end the server for the others.
            _log.exception("hung up on a client after this error")
            return False
        return bool(data)


HandlerFactory = Callable[[Connection], Handler]


class Network:
    """The listening sockets and their event loop."""

    def __init__(self) -> None:
        self._selector = DefaultSelector()

    def listen(self, port: int, handler: HandlerFactory) -> None:
        listener = socket.create_server((LOOPBACK, port))
        listener.setblocking(False)

        def accept(_events: int) -> None:
            try:
                Connection(listener.accept()[0], self._selector, handler)
            except (BlockingIOError, ConnectionError):
                _log.debug("a client left before it was accepted")

        self._selector.register(listener, EVENT_READ, accept)

    def serve(self, timeout_s: float | None) -> None:
        """Wait for something to happen, and deal with it."""
        for key, events in self._selector.select(timeout_s):
            key.data(events)
