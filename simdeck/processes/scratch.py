"""A temporary folder that is removed even if its owner is killed."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simdeck.processes.group import Group


def scratch_path() -> Path:
    return Path(tempfile.gettempdir(), f"simdeck-{secrets.token_hex(8)}")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for the block. Unlike a `TemporaryDirectory`, it is removed after a kill too."""
    folder = scratch_path()
    guard = Group(folder)
    try:
        folder.mkdir(mode=0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        guard.kill()
