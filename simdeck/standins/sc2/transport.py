"""A WebSocket endpoint on loopback that, like the game's, serves one client at a time."""

import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from http import HTTPStatus

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import ServerConnection, serve

from simdeck.processes import LOOPBACK

Answer = Callable[[bytes], bytes]
_HANDOVER_S = 2.0


class Endpoint:
    """A listening port. `attend` is entered for each client, and gives the function that answers it."""

    def __init__(self, port: int, attend: Callable[[], AbstractContextManager[Answer]]) -> None:
        self.port = port
        self._attend = attend
        self._busy = threading.Lock()
        self._server = serve(
            self._converse,
            LOOPBACK,
            port,
            origins=[None, re.compile(rf"http://(127\.0\.0\.1|localhost):{port}")],  # No web page.
            process_request=_check_path,
            compression=None,
            ping_interval=None,
            max_size=None,
        )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        threading.Thread(target=self._server.shutdown, daemon=True).start()  # It may wait for the client.

    def _converse(self, client: ServerConnection) -> None:
        if not self._busy.acquire(timeout=_HANDOVER_S):
            return
        try:
            with self._attend() as answer, suppress(ConnectionClosed):
                while True:
                    client.send(answer(client.recv(decode=False)))  # pysc2 sends protobuf in text frames.
        finally:
            self._busy.release()


def _check_path(client: ServerConnection, request: Request) -> Response | None:
    return None if request.path == "/sc2api" else client.respond(HTTPStatus.NOT_FOUND, "try /sc2api\n")
