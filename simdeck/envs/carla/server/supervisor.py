"""Keeps a server for the env: starts it on demand, reports its death, and replaces it."""

import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.scenarios.builtin import DEMO_TOWN
from simdeck.envs.carla.server.launch import AttachedServer, LaunchedServer, Server
from simdeck.envs.carla.server.session import Session, find_town_file
from simdeck.errors import ConfigError, SimulatorError

T = TypeVar("T")


class Simulator:
    def __init__(self, options: CarlaOptions, towns: set[str]) -> None:
        if options.maps_dir is not None and not options.maps_dir.is_dir():
            raise ConfigError(f"maps_dir: there is no folder {options.maps_dir}")
        for town in sorted(towns - {DEMO_TOWN}) if options.engine == "standin" else ():
            if find_town_file(options.maps_dir, town) is None:
                raise ConfigError(f"maps_dir: {options.maps_dir} has no {town}.xodr or {town}.xodr.gz")
        self._options = options
        self._owner = os.getpid()
        self.server: Server = (
            AttachedServer(options) if options.engine == "attach" else LaunchedServer(options)
        )
        self.session: Session | None = None

    def begin(self, set_up: Callable[[Session], T]) -> T:
        """Run `set_up` on a live server. One that has died since the last step is replaced, once."""
        if self.session is not None:
            try:
                return set_up(self.session)
            except RuntimeError as error:
                warnings.warn(f"starting over, because {self.failure(error)}", stacklevel=3)
        try:
            self.session = Session(self.server, self._options)
            return set_up(self.session)
        except SimulatorError:
            raise
        except RuntimeError as error:
            raise self.failure(error) from None
        finally:
            if self.session is None and isinstance(self.server, LaunchedServer):
                self.server.close()  # Interrupted while it was starting.

    def failure(self, error: RuntimeError) -> SimulatorError:
        """Give up on the server, and describe what happened to it."""
        self._abandon(alive=False)
        cause = str(error).partition(", make sure the simulator is ready")[0]
        return self.server.failure(f"failed ({cause})")

    def close(self) -> None:
        if os.getpid() != self._owner:  # A forked copy of the owner is exiting.
            return
        try:
            self._abandon(alive=True)
        finally:
            self.server.close()

    def _abandon(self, alive: bool) -> None:
        session, self.session = self.session, None
        if session is not None:
            with suppress(RuntimeError):
                session.abandon(alive)
