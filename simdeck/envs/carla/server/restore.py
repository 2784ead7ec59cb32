"""Gives an attached server back as it was found, even if this process is killed.

A janitor process reads what is owed from a pipe, and pays it if the pipe breaks.
"""

import json
import os
import subprocess
import sys
import tempfile
import uuid
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import carla
from filelock import FileLock, Timeout

from simdeck.errors import ConfigError

_SETTINGS = ("synchronous_mode", "fixed_delta_seconds", "no_rendering_mode")
# It imports nothing until it is needed.
_JANITOR = f"import sys; debts = sys.stdin.readlines(); import {__name__} as lease; lease.settle(debts[-1])"
_JANITOR_EXIT_TIMEOUT_S = 10.0


class Lease:
    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        address = uuid.uuid5(uuid.NAMESPACE_URL, f"{Path.home()}/{host}:{port}")
        self._lock = FileLock(
            Path(tempfile.gettempdir(), f"simdeck-carla-{address}.lock"), thread_local=False
        )
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise ConfigError(
                f"another env is attached to {host}:{port}, and two cannot step one world; "
                "with engine: launch each env gets a server of its own"
            ) from None
        self.role_name = f"simdeck-{uuid.uuid4().hex[:8]}"
        self._debt: dict[str, Any] = {"address": (host, port, timeout_s), "role_name": self.role_name}
        # Not a `Child`: it has to outlive this process, by as long as the cleaning takes.
        self._janitor = subprocess.Popen(
            [sys.executable, "-P", "-c", _JANITOR],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def begin(self, client: Any) -> None:
        if "settings" in self._debt:  # The last connection was lost with an episode under way.
            _pay(client, self._debt)
            return
        world = client.get_world()
        settings, weather = world.get_settings(), world.get_weather()
        fields = [
            name for name, value in vars(carla.WeatherParameters).items() if isinstance(value, property)
        ]
        self.owe(
            settings={name: getattr(settings, name) for name in _SETTINGS},
            weather={name: getattr(weather, name) for name in fields},
            light_times_s={},
        )

    def owe(self, **debts: Any) -> None:
        self._debt |= debts
        assert self._janitor.stdin is not None
        with suppress(BrokenPipeError):
            self._janitor.stdin.write(json.dumps(self._debt).encode() + b"\n")
            self._janitor.stdin.flush()

    def end(self) -> None:
        try:
            if "settings" in self._debt:
                _pay(_connect(self._debt), self._debt)
        except RuntimeError as error:
            warnings.warn(f"the CARLA server's settings could not be restored: {error}", stacklevel=2)
        finally:
            self._janitor.kill()
            self._janitor.communicate(timeout=_JANITOR_EXIT_TIMEOUT_S)
            self._lock.release()


def set_light_times(light: Any, times_s: list[float]) -> None:
    light.set_green_time(times_s[0])
    light.set_yellow_time(times_s[1])
    light.set_red_time(times_s[2])


def _connect(debt: dict[str, Any]) -> Any:
    host, port, timeout_s = debt["address"]
    client = carla.Client(host, port, worker_threads=1)
    client.set_timeout(timeout_s)
    return client


def _pay(client: Any, debt: dict[str, Any]) -> None:
    world = client.get_world()
    settings = world.get_settings()
    if settings.synchronous_mode:
        world.tick()  # A new client knows of no actor until it has seen a frame.
    actors = world.get_actors()
    ours = sorted(actor.id for actor in actors if actor.attributes.get("role_name") == debt["role_name"])
    client.apply_batch_sync([carla.command.DestroyActor(actor_id) for actor_id in reversed(ours)])
    for light in actors.filter("traffic.traffic_light"):
        if times_s := debt["light_times_s"].get(light.get_opendrive_id()):
            set_light_times(light, times_s)
    weather = carla.WeatherParameters()
    for target, values in ((weather, debt["weather"]), (settings, debt["settings"])):
        for name, value in values.items():
            setattr(target, name, value)
    world.set_weather(weather)
    world.apply_settings(settings)


def settle(debt_json: str) -> None:
    """The janitor's last act."""
    try:
        debt = json.loads(debt_json)
        _pay(_connect(debt), debt)
    finally:
        os._exit(0)  # The client's threads can hold up a normal exit.
