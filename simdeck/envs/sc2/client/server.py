"""One game process, launched or attached to, and the connection to it."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from s2clientprotocol import sc2api_pb2 as sc_pb

from simdeck.envs.sc2.client.api import Client
from simdeck.envs.sc2.client.connection import Connection
from simdeck.envs.sc2.client.exchange import ExchangeWriter
from simdeck.envs.sc2.client.install import Build, Install
from simdeck.envs.sc2.options import ServerOptions
from simdeck.errors import SimulatorError
from simdeck.processes import LOOPBACK, Child
from simdeck.processes.launch import launch_server

_HANDSHAKE_TIMEOUT_S = 5.0
_PING_TIMEOUT_S = 5.0


class Server:
    """A running game and its client.

    Args:
        seat: Which of the option `ports` to attach to.
        build: What to launch, in place of the option `version`.
    """

    def __init__(self, options: ServerOptions, seat: int = 0, build: Build | None = None) -> None:
        self._options = options
        self._child: Child | None = None
        self._closed = False
        self._owner_pid = os.getpid()
        exchange = ExchangeWriter(options.exchange_dir) if options.exchange_dir else None
        if options.engine == "attach":
            self._name = f"StarCraft II at {options.host}:{options.ports[seat]}"
            connection = self._attach(options.ports[seat])
        else:
            self._name = "StarCraft II" if options.engine == "launch" else "the StarCraft II stand-in"
            connection = self._launch(build)
        self.client = Client(connection, options.timeout_s, self._failure, options.send_ahead, exchange)
        try:
            self.version: sc_pb.ResponsePing = self.client.call(options.launch_timeout_s, ping={})
        except BaseException:
            self.close()
            raise

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    @property
    def ready(self) -> bool:
        """Whether a request can be sent: the connection is open, and no response is outstanding."""
        return not self._closed and self.client.idle

    def responds(self) -> bool:
        """Whether it answers a ping, and so can start another game."""
        if self.ready:
            with suppress(SimulatorError):
                self.client.call(min(self._options.timeout_s, _PING_TIMEOUT_S), ping={})
                return True
        return False

    def close(self) -> None:
        """End a game that was launched here. One that was attached to runs on."""
        if not self._closed:
            self._closed = True
            # A forked copy shares the socket, and must not end its parent's game.
            self.client.close("quit" if self._child and os.getpid() == self._owner_pid else None)
        if self._child:
            self._child.stop()

    def _failure(self, what: str) -> SimulatorError:
        self._closed = True
        self.client.close()
        return self._child.failure(what) if self._child else SimulatorError(f"{self._name} {what}")

    def _attach(self, port: int) -> Connection:
        host = self._options.host
        try:
            return Connection(host, port, self._options.timeout_s)
        except OSError as error:
            raise SimulatorError(
                f"cannot attach to {self._name} ({error}). Start it with `-listen {host} -port {port}`; "
                "it takes one connection at a time"
            ) from None

    def _launch(self, build: Build | None) -> Connection:
        timeout_s = self._options.launch_timeout_s
        if self._options.engine == "standin":
            # -P keeps a user's files in the working folder from shadowing modules.
            program, environment = [sys.executable, "-P", "-m", "simdeck.standins.sc2"], None
        else:
            install = Install.find(self._options.game_dir)
            program = install.command(build or install.build(self._options.version))
            environment = install.environment

        def start(port: int) -> Child:
            def command(scratch: Path) -> list[str]:
                return [*program, "-listen", LOOPBACK, "-port", str(port), "-tempDir", f"{scratch}{os.sep}"]

            return Child(command, name=self._name, env=environment)

        def connect(port: int) -> Connection | None:
            with suppress(OSError):  # For a while the game listens but answers 404.
                return Connection(LOOPBACK, port, min(_HANDSHAKE_TIMEOUT_S, timeout_s))
            return None

        self._child, _, connection = launch_server(start, connect, timeout_s)
        return connection
