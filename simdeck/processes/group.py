"""A process group that ends with its owner, even if the owner is killed."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

# The guard leads the group and blocks on a pipe from the owner. The kernel closes the pipe however
# the owner ends, and the guard then kills its group. It is a shell because that costs about 1 MB.
_GUARD = 'trap "" TERM INT HUP; read _; rm -rf -- "$1"; kill -s KILL 0'
_GUARD_EXIT_TIMEOUT_S = 10.0
_lifelines: set[int] = set()


class PosixGroup:
    """A process group, led by a guard that kills it and removes its scratch folder when the owner ends."""

    def __init__(self, scratch: Path) -> None:
        reader, self._lifeline = os.pipe()
        _lifelines.add(self._lifeline)
        with os.fdopen(reader, "rb") as stdin:
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD, "simdeck-guard", scratch],
                stdin=stdin,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )

    def popen_options(self, inherited: Sequence[int]) -> dict[str, Any]:
        return {"process_group": self._guard.pid, "pass_fds": inherited}

    def terminate(self, process: subprocess.Popen[bytes]) -> None:
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)  # A stopped process would not see the request.

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._guard.wait(_GUARD_EXIT_TIMEOUT_S)
        _lifelines.discard(self._lifeline)
        os.close(self._lifeline)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, number)


class TreeGroup:
    """A process and its descendants, for Windows. Unlike a group, it outlives an owner that is killed."""

    def __init__(self, scratch: Path) -> None:
        self._members: list[psutil.Process] = []

    def popen_options(self, inherited: Sequence[int]) -> dict[str, Any]:
        """What is inherited here is handles, such as a socket's."""
        options: dict[str, Any] = {}
        if sys.platform == "win32" and inherited:
            for handle in inherited:
                os.set_handle_inheritable(handle, True)
            options["startupinfo"] = subprocess.STARTUPINFO(lpAttributeList={"handle_list": list(inherited)})
        return options

    def terminate(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(psutil.NoSuchProcess):
            root = psutil.Process(process.pid)
            self._members = [root, *root.children(recursive=True)]
        process.terminate()

    def kill(self) -> None:
        for member in self._members:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def _drop_lifelines() -> None:
    """A forked copy of the owner must not keep the owner's children alive."""
    while _lifelines:
        os.close(_lifelines.pop())


Group = TreeGroup if sys.platform == "win32" else PosixGroup
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_lifelines)
