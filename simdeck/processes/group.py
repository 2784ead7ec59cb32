"""A process group that ends with its owner, even if the owner is killed."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from simdeck.errors import UnavailableError

# The guard leads the group and blocks on a pipe from the owner. The kernel closes the pipe however
# the owner ends, and the guard then kills its group. It is a shell because that costs about 1 MB.
_GUARD = 'trap "" TERM INT HUP; read _; rm -rf -- "$1"; kill -s KILL 0'
_GUARD_EXIT_TIMEOUT_S = 10.0
_lifelines: set[int] = set()


class Group:
    """A process group, led by a guard that kills it and removes its scratch folder when the owner ends."""

    def __init__(self, scratch: Path) -> None:
        if sys.platform == "win32":
            raise UnavailableError("simdeck's workers and servers need Linux or macOS; on Windows, use WSL")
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

    @property
    def id(self) -> int:
        return self._guard.pid

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)
        self._signal(signal.SIGCONT)  # A stopped process would not see the request.

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._guard.wait(_GUARD_EXIT_TIMEOUT_S)
        _lifelines.discard(self._lifeline)
        os.close(self._lifeline)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.id, number)


def _drop_lifelines() -> None:
    """A forked copy of the owner must not keep the owner's children alive."""
    while _lifelines:
        os.close(_lifelines.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_lifelines)
