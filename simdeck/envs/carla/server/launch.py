"""Launching a server, or attaching to one that runs."""

import os
import sys
from pathlib import Path
from typing import Any

import carla
from filelock import BaseFileLock

from simdeck.envs.carla.options import CarlaOptions
from simdeck.envs.carla.server.exposure import must_confine_server
from simdeck.envs.carla.server.locks import claim_gpu
from simdeck.envs.carla.server.restore import Restorer
from simdeck.errors import ConfigError, SimulatorError
from simdeck.processes import LOOPBACK, Child, accepts_connections
from simdeck.processes.launch import launch_server
from simdeck.processes.network import in_private_network

_SERVER_PORTS = 3  # RPC, streaming, and the one for secondary servers.
_PROBE_TIMEOUT_S = 2.0
_RENDERER_SETTING = "-ini:[/Script/Engine.RendererSettings]:r."
_LOW_QUALITY = "-quality-level=low"


def launch_command(options: CarlaOptions) -> list[str]:
    """The command of the real binary or the stand-in, without its port."""
    if options.engine == "standin":
        maps = ["--maps-dir", str(options.maps_dir)] if options.maps_dir else []
        # -P keeps a user's files in the working folder from shadowing modules.
        return [sys.executable, "-P", "-m", "simdeck.standins.carla", *maps]
    binary = options.server.binary or os.environ.get("CARLA_SERVER")
    if not binary:
        raise ConfigError(
            "engine: launch needs CARLA's start script; set CARLA_SERVER or server.binary to CarlaUE4.sh. "
            "Without CARLA, use engine: standin"
        )
    path = Path(binary).expanduser().absolute()
    if not path.is_file() or not os.access(path, os.X_OK):
        source = "server.binary" if options.server.binary else "CARLA_SERVER"
        raise ConfigError(f"{source} is {path}, which is not an executable file; it should be CarlaUE4.sh")
    return [str(path), *options.server.args]


def _client(host: str, port: int, timeout_s: float) -> Any:
    # With one thread, messages reach their callbacks in the order of their arrival. Collisions rely on it.
    client = carla.Client(host, port, worker_threads=1)
    client.set_timeout(timeout_s)
    return client


class LaunchedServer:
    """A server that we start and stop: CARLA itself or the stand-in."""

    restorer = None

    def __init__(self, options: CarlaOptions) -> None:
        self._command = launch_command(options)
        self._confined = must_confine_server(options)
        self._timeout_s = options.server.start_timeout_s
        gpu = options.server.gpu
        self._gpus = (gpu,) if isinstance(gpu, int) else tuple(gpu or ())
        self._gpu_lock: BaseFileLock | None = None
        self._gpu_flags: list[str] = []
        self.child: Child | None = None
        self.port = 0

    def connect(self) -> Any:
        self.close()
        if self._gpus:
            gpu, self._gpu_lock = claim_gpu(self._gpus)
            # Unreal reads one or the other, depending on the build.
            self._gpu_flags = [f"-graphicsadapter={gpu}", f"{_RENDERER_SETTING}GraphicsAdapter={gpu}"]
        self.child, self.port, client = launch_server(
            self._start, self._answering, self._timeout_s, _SERVER_PORTS
        )
        return client

    def failure(self, what: str) -> SimulatorError:
        assert self.child is not None
        if _LOW_QUALITY in map(str.lower, self._command):
            what += f"; {_LOW_QUALITY} is known to crash CARLA as it loads a town, so try without it"
        return self.child.failure(what)

    def close(self) -> None:
        if self.child is not None:
            self.child.stop()
        if self._gpu_lock is not None:
            self._gpu_lock.release()

    def _start(self, port: int) -> Child:
        command = [
            *self._command,
            *self._gpu_flags,
            f"-carla-rpc-port={port}",
            "-RenderOffScreen",
            "-nosound",
        ]
        ports = range(port, port + _SERVER_PORTS)
        return Child(
            in_private_network(command, ports) if self._confined else command, name="the CARLA server"
        )

    def _answering(self, port: int) -> Any:
        if not accepts_connections(LOOPBACK, port):
            return None
        try:
            client = _client(LOOPBACK, port, min(_PROBE_TIMEOUT_S, self._timeout_s))
            client.get_server_version()
        except RuntimeError:  # Unreal opens the port well before it answers.
            return None
        return client


class AttachedServer:
    """A server that was already running. What we change on it is restored at `close`."""

    def __init__(self, options: CarlaOptions) -> None:
        self._options = options.server
        self._name = f"the CARLA server at {self._options.host}:{self._options.port}"
        self.restorer: Restorer | None = None

    def connect(self) -> Any:
        host, port, timeout_s = self._options.host, self._options.port, self._options.timeout_s
        if not accepts_connections(host, port, timeout_s):
            raise SimulatorError(
                f"nothing listens at {host}:{port}; start CARLA there, or use engine: launch"
            )
        client = _client(host, port, timeout_s)
        self.restorer = self.restorer or Restorer(host, port, timeout_s)
        self.restorer.begin(client)
        return client

    def failure(self, what: str) -> SimulatorError:
        return SimulatorError(f"{self._name} {what}")

    def close(self) -> None:
        restorer, self.restorer = self.restorer, None
        if restorer is not None:
            restorer.end()


Server = LaunchedServer | AttachedServer
