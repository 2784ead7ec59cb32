"""CARLA's own autopilot. It runs inside this process, and listens on all network interfaces."""

import logging
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import carla
import msgpack

from simdeck.envs.carla.driving.autopilot import BACKGROUND_PACE, GAP_M
from simdeck.processes import LOOPBACK, free_ports

_PATH_SPACING = 8
_STALL_S, _WAKE_TIMEOUT_S = 1.0, 10.0
_REQUEST, _REPLY_BYTES = 0, 1024  # Of msgpack-RPC.
_log = logging.getLogger(__name__)


@contextmanager
def deadlock_guard(port: int, world: Any) -> Iterator[None]:
    """Guard calls that tick the synchronous manager on this port.

    The client signals between the two threads without holding their lock. Now and then a signal is lost,
    and both wait for ever, whatever the timeout.
    """
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_STALL_S):
            if (frame := world.get_snapshot().frame) == first_frame:  # It is the server that is slow.
                continue
            try:
                # The server renders after it has sent the frame, and answers the manager's calls only then.
                # Waking a manager that is merely waiting would put it a step ahead for good.
                world.get_settings()
            except RuntimeError:  # The tick times out by itself.
                return
            if not done.wait(_STALL_S) and world.get_snapshot().frame == frame:
                _log.warning("CARLA's Traffic Manager stalled at frame %d, and was woken", frame)
                _wake(port)

    first_frame = world.get_snapshot().frame
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join(_WAKE_TIMEOUT_S)


def _wake(port: int) -> None:
    """Leaving synchronous mode signals again. The stalled tick holds the lock of the Python methods."""
    with socket.create_connection((LOOPBACK, port), _WAKE_TIMEOUT_S) as link:
        for synchronous in (False, True):
            link.sendall(msgpack.packb([_REQUEST, 0, "set_synchronous_mode", [synchronous]]))
            link.recv(_REPLY_BYTES)


class TrafficManager:
    """A synchronous Traffic Manager on a free port, and the vehicles that it drives."""

    def __init__(self, client: Any) -> None:
        self.port = free_ports()[0]
        self._manager = client.get_trafficmanager(self.port)
        self._manager.set_synchronous_mode(True)
        self._manager.set_global_distance_to_leading_vehicle(GAP_M)
        self._manager.global_percentage_speed_difference(100 * (1 - BACKGROUND_PACE))
        self._vehicles: dict[int, Any] = {}

    def seed(self, seed: int) -> None:
        self._manager.set_random_device_seed(seed)

    def drive(self, vehicle: Any) -> None:
        vehicle.set_autopilot(True, self.port)
        self._vehicles[vehicle.id] = vehicle

    def direct(self, vehicle: Any, route: Any, obeys_signals: bool) -> None:
        """Send a vehicle that it drives along the points of a route."""
        if not obeys_signals:
            self._manager.ignore_lights_percentage(vehicle, 100.0)
            self._manager.ignore_signs_percentage(vehicle, 100.0)
        places = route[["x", "y", "z"]][[*range(_PATH_SPACING, len(route) - 1, _PATH_SPACING), -1]].tolist()
        self._manager.set_path(vehicle, [carla.Location(x, -y, z) for x, y, z in places])

    def release(self, actor_ids: Iterable[int]) -> None:
        for actor_id in actor_ids:
            if actor_id in self._vehicles:
                self._vehicles.pop(actor_id).set_autopilot(False, self.port)

    def set_synchronous(self, synchronous: bool) -> None:
        self._manager.set_synchronous_mode(synchronous)

    def shut_down(self) -> None:
        self._manager.shut_down()
