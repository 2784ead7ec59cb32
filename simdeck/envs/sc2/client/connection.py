"""A WebSocket on one blocking socket: no thread, no keep-alive pings, and a deadline on every wait."""

import logging
import socket
import time
from collections import deque
from collections.abc import Iterable

from websockets.client import ClientProtocol
from websockets.frames import DATA_OPCODES, Frame
from websockets.protocol import State
from websockets.uri import WebSocketURI

_READ_BYTES = 1 << 18
# At the level DEBUG, which PyMARL gives the root logger, websockets logs each frame.
_log = logging.getLogger(__name__)
_log.setLevel(logging.INFO)


class Connection:
    """A WebSocket to the game. Its faults are all `OSError`s, and a missed deadline is a `TimeoutError`."""

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        uri = WebSocketURI(secure=False, host=host, port=port, path="/sc2api", query="")
        self._protocol = ClientProtocol(uri, max_size=None, logger=_log)
        self._messages: deque[bytes] = deque()
        self._fragments: list[bytes] = []
        deadline = time.monotonic() + timeout_s
        self._socket = socket.create_connection((host, port), timeout_s)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._protocol.send_request(self._protocol.connect())
            self._flush()
            while self._protocol.state is not State.OPEN:
                self._read(deadline)
        except BaseException:
            self.close()
            raise

    def send(self, messages: Iterable[bytes], timeout_s: float) -> None:
        if self._protocol.state is not State.OPEN:
            raise ConnectionError("the connection is closed")
        for message in messages:
            self._protocol.send_binary(message)
        self._socket.settimeout(timeout_s)
        self._flush()

    def receive(self, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        while not self._messages:
            self._read(deadline)
        return self._messages.popleft()

    def close(self) -> None:
        self._socket.close()

    def _flush(self) -> None:
        if data := b"".join(self._protocol.data_to_send()):
            self._socket.sendall(data)

    def _read(self, deadline: float) -> None:
        if fault := self._protocol.handshake_exc or self._protocol.parser_exc:
            raise ConnectionError(str(fault))
        if (left_s := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left_s)
        data = self._socket.recv(_READ_BYTES) if self._protocol.close_rcvd is None else b""
        if not data:
            raise ConnectionError("the connection was closed")
        self._protocol.receive_data(data)
        self._flush()
        for event in self._protocol.events_received():
            if isinstance(event, Frame) and event.opcode in DATA_OPCODES:
                self._fragments.append(bytes(event.data))
                if event.fin:
                    self._messages.append(b"".join(self._fragments))
                    self._fragments.clear()
