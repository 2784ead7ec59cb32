"""Folders for what simdeck can build again, such as managed runtimes and compiled kernels."""

import os
import stat
import tempfile
from pathlib import Path

from platformdirs import user_cache_path


def user_cache() -> Path:
    """`SIMDECK_CACHE_DIR`, the user's usual cache folder, or a temporary one if that cannot be written."""
    if chosen := os.environ.get("SIMDECK_CACHE_DIR"):
        return Path(chosen).expanduser().resolve()
    usual = user_cache_path("simdeck")
    nearest = next(each for each in (usual, *usual.parents) if os.access(each, os.F_OK))
    return usual if usual.is_absolute() and os.access(nearest, os.W_OK) else temporary_cache()


def temporary_cache() -> Path:
    """A folder of this user's in the system's temporary folder. It is created if need be.

    Raises:
        OSError: If it cannot be made, or others could write to it: what it holds is run as code.
    """
    folder = Path(tempfile.gettempdir(), f"simdeck.cache.{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise PermissionError(f"{folder} is not this user's own folder; set SIMDECK_CACHE_DIR")
    return folder
