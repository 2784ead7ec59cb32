"""Starts the env's server on demand, reports its failure, and replaces it."""

import gc
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.server.exposure import require_confined_manager
from simdeck.envs.carla.server.launch import AttachedServer, LaunchedServer, Server
from simdeck.envs.carla.server.session import Session
from simdeck.errors import SimulatorError

T = TypeVar("T")


class Supervisor:
    """Owns one env's server and the session with it."""

    def __init__(self, options: CarlaOptions) -> None:
        require_confined_manager(options)
        self._options = options
        self._owner = os.getpid()
        self.server = self._new_server()
        self.session: Session | None = None

    def set_up(self, build: Callable[[Session], T]) -> T:
        """Call `build` with a live session. A server that has died since the last step is replaced, once."""
        self._leave_to_parent()
        if self.session is not None:
            try:
                return self._attempt(build)
            except SimulatorError as error:
                warnings.warn(f"starting over, because {error}", stacklevel=3)
        return self._attempt(build)

    def call(self, function: Callable[[], T]) -> T:
        """Call a function that uses the server. If the client fails, drop the server and say why."""
        try:
            return function()
        except SimulatorError:
            raise
        except RuntimeError as error:
            self._disconnect(alive=False)
            cause = str(error).partition(", make sure the simulator is ready")[0]
            raise self.server.failure(f"failed ({cause})") from None

    def close(self) -> None:
        self._leave_to_parent()
        try:
            self._disconnect(alive=True)
        finally:
            self.server.close()

    def _attempt(self, build: Callable[[Session], T]) -> T:
        def connect_and_build() -> T:
            self.session = self.session or Session(self.server, self._options)
            return build(self.session)

        try:
            return self.call(connect_and_build)
        except KeyboardInterrupt:
            self.close()  # The server may hold actors whose ids never reached us.
            raise
        finally:
            if self.session is None and isinstance(self.server, LaunchedServer):
                self.server.close()

    def _new_server(self) -> Server:
        return (AttachedServer if self._options.engine == "attach" else LaunchedServer)(self._options)

    def _leave_to_parent(self) -> None:
        """In a forked child, set aside the parent's server and session, untouched."""
        if self._owner != os.getpid():
            # Their destructors would stop streams that the parent still reads. Only the collector frees a
            # cycle, and it passes over what is frozen, at exit too.
            kept: list[object] = [self.server, self.session]
            kept.append(kept)
            gc.freeze()
            self._owner, self.server, self.session = os.getpid(), self._new_server(), None

    def _disconnect(self, alive: bool) -> None:
        session, self.session = self.session, None
        if session is not None:
            with suppress(RuntimeError):
                session.disconnect(alive)
