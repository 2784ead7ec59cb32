"""`network_main.py PORTS COMMAND...` becomes the command, in a new network namespace that has only loopback.

PORTS is a JSON list. A connection to one of them on the outer loopback is passed on to the same port inside.
It is a script that imports no package, because a process that has threads cannot enter a user namespace.
"""

import ctypes
import fcntl
import json
import os
import signal
import socket
import struct
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NoReturn

_LOOPBACK = "127.0.0.1"
# CARLA's Traffic Manager learns its own address from the route to this one, and fails without a route.
_ROUTED_ADDRESS = "1.0.0.127"
_CLONE_NEWUSER, _CLONE_NEWNET = 0x1000_0000, 0x4000_0000
_SIOCSIFFLAGS, _SIOCSIFADDR, _IFF_UP = 0x8914, 0x8916, 1
_POLL_S = 0.02
_CHUNK_BYTES = 1 << 20


def main() -> None:
    ports, command = json.loads(sys.argv[1]), sys.argv[2:]
    outside = [socket.socket() for _ in ports]  # A socket stays in the namespace in which it was made.
    for listener, port in zip(outside, ports, strict=True):
        listener.bind((_LOOPBACK, port))
    _enter_namespace()
    _start_loopback()
    os.environ["SIMDECK_PRIVATE_NETWORK"] = str(Path("/proc/self/ns/net").readlink())
    if ports and not os.fork():  # It ends with the command's process group.
        _serve(outside, ports[0])
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(command[0], command)


def _enter_namespace() -> None:
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    if unshare(_CLONE_NEWNET) == 0:
        return
    # Any user but root needs a user namespace too. It keeps its own ids there, for Unreal refuses root.
    user, group = os.geteuid(), os.getegid()
    if unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
        raise OSError(f"unshare: {os.strerror(ctypes.get_errno())}")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _start_loopback() -> None:
    address = socket.inet_aton(_ROUTED_ADDRESS)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        fcntl.ioctl(control, _SIOCSIFADDR, struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, address))


def _serve(outside: list[socket.socket], first_port: int) -> NoReturn:
    """The ports open once the server has opened its first, so that a client can tell when it is there."""
    while (probe := _connect(first_port)) is None:
        time.sleep(_POLL_S)
    probe.close()
    for listener in outside[1:]:
        listener.listen()
        Thread(target=_accept, args=(listener,), daemon=True).start()
    outside[0].listen()
    _accept(outside[0])


def _connect(port: int) -> socket.socket | None:
    with suppress(ConnectionError):
        return socket.create_connection((_LOOPBACK, port))
    return None


def _accept(listener: socket.socket) -> NoReturn:
    while True:
        client, _ = listener.accept()
        if server := _connect(listener.getsockname()[1]):
            Thread(target=_join, args=(client, server)).start()
        else:
            client.close()


def _join(client: socket.socket, server: socket.socket) -> None:
    with client, server:
        replies = Thread(target=_copy, args=(server, client))
        replies.start()
        _copy(client, server)
        replies.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    chunk = memoryview(bytearray(_CHUNK_BYTES))
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while size := source.recv_into(chunk):
            target.sendall(chunk[:size])
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
