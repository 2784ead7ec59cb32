"""TCP ports on loopback."""

import random
import socket
from contextlib import ExitStack

from simdeck.errors import SimulatorError

LOOPBACK = "127.0.0.1"
# Below the ephemeral range, so that no outgoing connection takes a port before its server binds it.
_PORTS = range(12_000, 32_000)
_ATTEMPTS = 200


def free_ports(count: int = 1) -> range:
    """Consecutive ports that nothing listens on."""
    rng = random.SystemRandom()  # Workers that share a seed must not share ports.
    for _ in range(_ATTEMPTS):
        first = rng.choice(_PORTS)
        with ExitStack() as sockets:
            try:
                for port in range(first, first + count):
                    sockets.enter_context(socket.socket()).bind((LOOPBACK, port))
            except OSError:
                continue
        return range(first, first + count)
    raise SimulatorError(f"found no {count} free ports in a row between {_PORTS.start} and {_PORTS.stop}")


def accepts_connections(host: str, port: int, timeout_s: float = 1.0) -> bool:
    """Whether a TCP connection to that port succeeds."""
    try:
        socket.create_connection((host, port), timeout_s).close()
    except OSError:
        return False
    return True
