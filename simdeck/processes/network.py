"""Private networks, for programs that listen on all interfaces and cannot be told not to."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from simdeck.processes.child import Command

_PROBE_TIMEOUT_S = 60.0


def in_private_network(command: Command, ports: Sequence[int] = ()) -> Command:
    """The command, run where loopback is the only network. Its `ports` are also on the outer loopback."""
    script = Path(__file__).with_name("network_main.py")
    return [sys.executable, "-I", "-S", script, json.dumps(list(ports)), *command]


def is_private() -> bool:
    """Whether this process is out of other machines' reach already."""
    if sys.platform != "linux":
        return False
    # Some kernels give each new namespace idle tunnel devices, so ours are known by name.
    is_ours = os.environ.get("SIMDECK_PRIVATE_NETWORK") == str(Path("/proc/self/ns/net").readlink())
    return is_ours or [name for _, name in socket.if_nameindex()] == ["lo"]


@cache
def why_forbidden() -> str | None:
    """Why this system gives no private network; None if it does."""
    if sys.platform != "linux":
        return "only Linux has them"
    probe = in_private_network(["/bin/sh", "-c", ":"])
    done = subprocess.run(probe, capture_output=True, text=True, timeout=_PROBE_TIMEOUT_S, check=False)
    return (done.stderr.strip() or f"exit code {done.returncode}") if done.returncode else None


def can_confine() -> bool:
    """Whether a child can get a private network that this process lacks."""
    return not is_private() and why_forbidden() is None
