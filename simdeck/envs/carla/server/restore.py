"""Restores an attached server's settings and removes our actors, even if this process is killed.

A watchdog process reads the original state from a pipe, and restores it if the pipe breaks.
"""

import json
import os
import subprocess
import sys
import uuid
import warnings
from contextlib import suppress
from typing import Any

import carla
from filelock import Timeout

from simdeck.envs.carla.server.locks import user_lock
from simdeck.errors import ConfigError

_SETTINGS = ("synchronous_mode", "fixed_delta_seconds", "no_rendering_mode")
# It imports nothing until it is needed.
_WATCHDOG = f"import sys; sent = sys.stdin.readlines(); import {__name__} as m; m.restore_and_exit(sent[-1])"
_WATCHDOG_EXIT_TIMEOUT_S = 10.0


class Restorer:
    """Exclusive use of an attached server, with a record of what to restore on it."""

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self._lock = user_lock(f"{host}:{port}")
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise ConfigError(
                f"another env is attached to {host}:{port}, and two cannot step one world; "
                "with engine: launch each env gets a server of its own"
            ) from None
        self.role_name = f"simdeck-{uuid.uuid4().hex[:8]}"
        self._original: dict[str, Any] = {"address": (host, port, timeout_s), "role_name": self.role_name}
        # Not a `Child`: it has to outlive this process, by as long as the cleaning takes.
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", "-c", _WATCHDOG],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def begin(self, client: Any) -> None:
        """Record the server's state, or restore it after a lost connection."""
        if "settings" in self._original:  # The last connection was lost with an episode under way.
            _restore(client, self._original)
            return
        world = client.get_world()
        settings, weather = world.get_settings(), world.get_weather()
        fields = [
            name for name, value in vars(carla.WeatherParameters).items() if isinstance(value, property)
        ]
        self.remember(
            settings={name: getattr(settings, name) for name in _SETTINGS},
            weather={name: getattr(weather, name) for name in fields},
            light_times_s={},
        )

    def remember(self, **entries: Any) -> None:
        """Add to the original state, and tell the watchdog."""
        self._original |= entries
        assert self._watchdog.stdin is not None
        with suppress(BrokenPipeError):
            self._watchdog.stdin.write(json.dumps(self._original).encode() + b"\n")
            self._watchdog.stdin.flush()

    def end(self) -> None:
        """Restore the server, and let another env attach."""
        try:
            if "settings" in self._original:
                _restore(_connect(self._original), self._original)
        except RuntimeError as error:
            warnings.warn(f"the CARLA server's settings could not be restored: {error}", stacklevel=2)
        finally:
            self._watchdog.kill()
            self._watchdog.communicate(timeout=_WATCHDOG_EXIT_TIMEOUT_S)
            self._lock.release()


def set_light_times(light: Any, times_s: list[float]) -> None:
    light.set_green_time(times_s[0])
    light.set_yellow_time(times_s[1])
    light.set_red_time(times_s[2])


def _connect(original: dict[str, Any]) -> Any:
    host, port, timeout_s = original["address"]
    client = carla.Client(host, port, worker_threads=1)
    client.set_timeout(timeout_s)
    return client


def _restore(client: Any, original: dict[str, Any]) -> None:
    world = client.get_world()
    settings = world.get_settings()
    if settings.synchronous_mode:
        world.tick()  # A new client knows of no actor until it has seen a frame.
    actors = world.get_actors()
    roles = {actor.id: actor.attributes.get("role_name", "") for actor in actors}
    ours = sorted(actor_id for actor_id, role in roles.items() if role.startswith(original["role_name"]))
    client.apply_batch_sync([carla.command.DestroyActor(actor_id) for actor_id in reversed(ours)])
    for light in actors.filter("traffic.traffic_light"):
        if times_s := original["light_times_s"].get(light.get_opendrive_id()):
            set_light_times(light, times_s)
    weather = carla.WeatherParameters()
    for target, values in ((weather, original["weather"]), (settings, original["settings"])):
        for name, value in values.items():
            setattr(target, name, value)
    world.set_weather(weather)
    world.apply_settings(settings)


def restore_and_exit(original_json: str) -> None:
    """Run by the watchdog once its owner has died."""
    try:
        original = json.loads(original_json)
        _restore(_connect(original), original)
    finally:
        os._exit(0)  # The client's threads can hold up a normal exit.
