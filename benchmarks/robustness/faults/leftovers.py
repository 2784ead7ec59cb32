"""What a soak must not leave behind: processes, temporary files and shared memory."""

import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

EXIT_TIMEOUT_S = 30


def require_nothing_left() -> None:
    deadline = time.monotonic() + EXIT_TIMEOUT_S
    while left := [*_processes(), *Path(tempfile.gettempdir()).iterdir(), *_shared_memory()]:
        assert time.monotonic() < deadline, f"left behind: {left}"
        time.sleep(0.1)


def _processes():
    """Orphans are no longer this program's descendants, but they have inherited its own TMPDIR."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("TMPDIR", "").startswith(
                tempfile.gettempdir()
            ):
                yield process


def _shared_memory():
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if "memfd:simdeck" in str(descriptor.readlink()):
                yield descriptor
