"""Starting a simulator's server on ports of its own, and waiting until it answers."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from simdeck.errors import SimulatorError
from simdeck.processes.child import Child
from simdeck.processes.ports import LOOPBACK, free_ports

T = TypeVar("T")

# Games sometimes crash as they start, and another program may take the port first.
_ATTEMPTS = 3
_PORT_DRAWS = 50


def launch_server(
    start: Callable[[int], Child], connect: Callable[[int], T | None], timeout_s: float, port_count: int = 1
) -> tuple[Child, int, T]:
    """Start a server on free loopback ports, and return it, its first port and the connection.

    One that crashes as it starts is tried again. No server is left if this raises `SimulatorError`.
    Both functions get the first port. `connect` is polled, and returns None while the server is not ready.
    """
    deadline = time.monotonic() + timeout_s
    for _ in range(_ATTEMPTS - 1):
        try:
            return _launch_once(start, connect, timeout_s, port_count)
        except SimulatorError:
            if time.monotonic() > deadline:  # It hung, and would only hang again.
                raise
    return _launch_once(start, connect, timeout_s, port_count)


def _launch_once(
    start: Callable[[int], Child], connect: Callable[[int], T | None], timeout_s: float, port_count: int
) -> tuple[Child, int, T]:
    with _reserved(port_count) as port:
        child = start(port)
        try:
            return child, port, child.wait_until(lambda: connect(port), timeout_s, "answer")
        except BaseException:
            child.stop()
            raise


@contextmanager
def _reserved(count: int) -> Iterator[int]:
    """Two launches that drew one port would both connect to whichever server opened it.

    So each holds the UDP ports of the same numbers, which leaves the TCP ones free for its server.
    """
    for _ in range(_PORT_DRAWS):
        ports = free_ports(count)
        with ExitStack() as held:
            try:
                for port in ports:
                    held.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((LOOPBACK, port))
            except OSError:
                continue
            yield ports[0]
            return
    raise SimulatorError(f"found no {count} ports in a row that another launch has not taken")
