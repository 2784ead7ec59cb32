"""The guard against the Traffic Manager's deadlock, on doubles: the real one stalls only by chance."""

import socket
import threading
import time
from types import SimpleNamespace

import msgpack
import pytest

from simdeck.envs.carla.server import traffic_manager
from simdeck.processes import LOOPBACK


@pytest.fixture
def world(monkeypatch):
    monkeypatch.setattr(traffic_manager, "_STALL_S", 0.05)
    snapshot = SimpleNamespace(frame=7)
    return SimpleNamespace(get_snapshot=lambda: snapshot, get_settings=lambda: None)


@pytest.fixture
def manager():
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.settimeout(30)
        yield listener


def test_a_tick_that_goes_on_after_its_frame_wakes_the_manager(world, manager, caplog):
    calls = []
    with traffic_manager.deadlock_guard(manager.getsockname()[1], world):
        world.get_snapshot().frame += 1
        with manager.accept()[0] as link:
            link.settimeout(30)
            for _ in range(2):
                calls.append(msgpack.unpackb(link.recv(1024))[2:])
                link.sendall(msgpack.packb([1, 0, None, None]))
    assert calls == [["set_synchronous_mode", [False]], ["set_synchronous_mode", [True]]]
    assert "stalled at frame 8" in caplog.text


def test_a_slow_server_leaves_the_manager_alone(world, manager):
    with traffic_manager.deadlock_guard(manager.getsockname()[1], world):
        time.sleep(0.3)
    manager.setblocking(False)
    with pytest.raises(BlockingIOError):
        manager.accept()


def test_a_frame_that_is_slow_to_render_leaves_the_manager_alone(world, manager):
    rendered = threading.Event()
    world.get_settings = rendered.wait  # The server answers no call while it renders.
    with traffic_manager.deadlock_guard(manager.getsockname()[1], world):
        world.get_snapshot().frame += 1
        time.sleep(0.3)
        manager.setblocking(False)
        try:
            with pytest.raises(BlockingIOError):
                manager.accept()
        finally:
            rendered.set()
