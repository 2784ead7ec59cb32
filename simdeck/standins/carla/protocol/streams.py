"""The streaming port: a client connects once for each stream, sends its id, and then only reads."""

import logging
from collections import deque

from simdeck.standins.carla.protocol import wire
from simdeck.standins.carla.protocol.network import Connection

_BACKLOG_BYTES = 1 << 28
_HELD_MESSAGES = 32
_log = logging.getLogger(__name__)


class Streams:
    """The world's and the sensors' streams, and the clients that read each."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._readers: dict[int, list[Connection]] = {}
        self._held: dict[int, deque[bytes]] = {}
        self._snapshot = b""
        self.joined = False
        """Whether a client has subscribed to the world since the episode began."""

    def token(self, stream_id: int) -> bytes:
        return wire.token(stream_id, self._port)

    def expect(self, stream_id: int) -> None:
        """`listen` returns before the client has connected, so hold what it would miss."""
        self._held.setdefault(stream_id, deque(maxlen=_HELD_MESSAGES))

    def forget(self, stream_id: int) -> None:
        """Its readers stay connected: a client whose stream is closed reconnects in a busy loop."""
        self._held.pop(stream_id, None)

    def wanted(self, stream_id: int) -> bool:
        return stream_id in self._readers or stream_id in self._held

    def start_episode(self, snapshot: bytes) -> None:
        self._held.clear()
        self._snapshot, self.joined = snapshot, False

    def publish_snapshot(self, snapshot: bytes) -> None:
        self._snapshot = snapshot
        self.publish(wire.WORLD_STREAM_ID, snapshot)

    def publish(self, stream_id: int, message: bytes) -> None:
        if stream_id in self._held:
            self._held[stream_id].append(message)
        for reader in self._readers.get(stream_id, ()):
            if len(reader.unsent) > _BACKLOG_BYTES:
                _log.warning("a client does not read stream %d; dropped a message", stream_id)
            else:
                reader.write(message)

    def subscribe(self, stream_id: int, reader: Connection) -> None:
        self._readers.setdefault(stream_id, []).append(reader)
        if stream_id == wire.WORLD_STREAM_ID:
            self.joined = True
            reader.write(self._snapshot)
        for message in self._held.pop(stream_id, ()):
            reader.write(message)

    def unsubscribe(self, stream_id: int, reader: Connection) -> None:
        self._readers[stream_id].remove(reader)
        if not self._readers[stream_id]:
            del self._readers[stream_id]


class Subscription:
    """One connection to the streaming port."""

    def __init__(self, streams: Streams, connection: Connection) -> None:
        self._streams, self._connection = streams, connection
        self._request = b""
        self._stream_id: int | None = None

    def received(self, data: bytes) -> None:
        if self._stream_id is None:
            self._request += data
            if len(self._request) >= wire.STREAM_ID.size:
                self._stream_id = stream_id = wire.STREAM_ID.unpack_from(self._request)[0]
                self._streams.subscribe(stream_id, self._connection)

    def closed(self) -> None:
        if self._stream_id is not None:
            self._streams.unsubscribe(self._stream_id, self._connection)
