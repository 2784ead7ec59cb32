"""Framed messages over a socket, at one system call each way for a small one."""

import os
import select
import socket
import struct

_HEADER = struct.Struct("<QI?")
_INITIAL_BYTES = 1 << 16
_SOCKET_BUFFER_BYTES = 1 << 22
_WHOLE_BYTES = 1 << 14  # A local socket takes a message of this size whole, or not at all.
_TOKEN_BYTES = 16

Frame = tuple[memoryview, int, bool]
"""A pickled list, its length, and whether each item is to be answered as soon as it is done.

With a length of 0 it is a token, which is sent back bare; see `Channel.resynchronize`.
"""


class Channel:
    """One end of a socket that carries frames. If it does not block, `flush` sends what `send` could not."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER_BYTES)
        self.unsent = memoryview(b"")
        self._inbox = memoryview(bytearray(_INITIAL_BYTES))
        self._start = self._end = 0
        self._sends_whole = True

    def send(self, payload: bytes, count: int, eager: bool = False) -> None:
        self._sends_whole = not self.unsent and len(payload) < _WHOLE_BYTES
        self.unsent = memoryview(b"".join((self.unsent, _HEADER.pack(len(payload), count, eager), payload)))
        self.flush()

    def flush(self) -> None:
        try:
            while self.unsent:
                self.unsent = self.unsent[self.socket.send(self.unsent) :]
        except BlockingIOError:
            pass

    def receive(self) -> list[Frame]:
        """Read once. The frames that this completes are valid until the next call."""
        if self._start == self._end:
            self._start = self._end = 0
        elif self._start:
            self._move_to(self._inbox)
        if self._end == len(self._inbox):
            self._move_to(memoryview(bytearray(_HEADER.size + _HEADER.unpack_from(self._inbox)[0])))
        try:
            received = self.socket.recv_into(self._inbox[self._end :])
        except BlockingIOError:
            return []
        if not received:
            raise EOFError
        self._end += received
        frames = []
        while (first := self._start + _HEADER.size) <= self._end:
            size, count, eager = _HEADER.unpack_from(self._inbox, self._start)
            if first + size > self._end:
                break
            frames.append((self._inbox[first : first + size], count, eager))
            self._start = first + size
        return frames

    def resynchronize(self, timeout_s: float) -> bool:
        """Drop all that the other end has sent or is working on. False if it is silent, gone or confused.

        Ctrl-C can lose the count of a `send` or of a `recv`, so this trusts neither: it sends a token, and
        reads until that comes back.
        """
        if self.unsent and not self._sends_whole:  # The other end may hold half a frame.
            return False
        token, tail = os.urandom(_TOKEN_BYTES), b""
        self.unsent, self._start, self._end = memoryview(b""), 0, 0
        readable = select.poll()
        readable.register(self.socket, select.POLLIN)
        try:
            self.send(token, 0)
            while tail != token:
                if not readable.poll(1000 * timeout_s) or not (received := self.socket.recv(_INITIAL_BYTES)):
                    return False
                tail = (tail + received)[-_TOKEN_BYTES:]
                self.flush()
        except ConnectionError:
            return False
        return True

    def _move_to(self, inbox: memoryview) -> None:
        length = self._end - self._start
        if length:
            inbox[:length] = self._inbox[self._start : self._end]
        self._inbox, self._start, self._end = inbox, 0, length
