"""Locks that the envs of one user share, across processes."""

import tempfile
import uuid
from contextlib import suppress
from itertools import count
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


def user_lock(name: str) -> BaseFileLock:
    key = uuid.uuid5(uuid.NAMESPACE_URL, f"{Path.home()}/{name}")
    return FileLock(Path(tempfile.gettempdir(), f"simdeck-carla-{key}.lock"), thread_local=False)


def claim_gpu(gpus: tuple[int, ...]) -> tuple[int, BaseFileLock]:
    """The GPU with the fewest of our servers, and the held lock that counts this one."""
    for place in count():
        for gpu in gpus:
            with suppress(Timeout):
                lock = user_lock(f"gpu {gpu}, place {place}")
                lock.acquire(timeout=0)
                return gpu, lock
    raise AssertionError
