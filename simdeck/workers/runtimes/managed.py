"""Runtimes that uv builds from an engine's requirements, and the cache that keeps them."""

import hashlib
import json
import os
import platform
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from uv import find_uv_bin

from simdeck.caches import user_cache
from simdeck.errors import UnavailableError
from simdeck.locks import acquire_lock
from simdeck.processes import Child
from simdeck.registry import Requirements
from simdeck.stored import MIB, read_limited, write_atomically

_FORMAT = 1
_RECEIPT = "runtime.json"
_BUILD_TIMEOUT_S = 1800.0
_PROGRESS_INTERVAL_S = 0.2
_PARENT_ONLY = frozenset({"jinja2", "matplotlib", "uv"})
# MetaDrive asks for the GUI build of OpenCV, which shares `cv2` with the headless one; DI-engine pins
# a setuptools that torch refuses.
_OVERRIDES = "opencv-python; sys_platform == 'never'\nsetuptools>=77\n"


@dataclass(frozen=True)
class CachedRuntime:
    """A managed runtime that has been built."""

    folder: Path
    python: str
    """Its version."""
    packages: tuple[str, ...]
    """What it has beyond simdeck's own dependencies."""


def cache_folder() -> Path:
    return user_cache() / "runtimes"


def cached_runtimes() -> list[CachedRuntime]:
    """The runtimes that are ready for use. Deleting one's folder is safe while nothing runs in it."""
    found = []
    for folder in sorted(cache_folder().glob(f"v{_FORMAT}-*/")):
        if _is_ready(folder):
            receipt = json.loads(read_limited(folder / _RECEIPT, MIB))
            found.append(CachedRuntime(folder, receipt["python"], tuple(receipt["packages"])))
    return found


def managed_python(requires: Requirements, extra_packages: Sequence[str]) -> Path:
    versions = ",".join(sorted({*requires.python.split(","), *Requirements().python.split(",")}))
    packages = sorted({*requires.packages, *extra_packages})
    key = json.dumps([versions, packages, _own_dependencies(), _OVERRIDES, sys.platform, platform.machine()])
    # With the format in the name, one simdeck never opens what another has written.
    folder = cache_folder() / f"v{_FORMAT}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
    if not _is_ready(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _turn_to_build(folder):
            if not _is_ready(folder):
                _build(folder, versions, packages)
    return _python_in(folder)


def _own_dependencies() -> list[str]:
    lines = [line for line in metadata.requires("simdeck") or () if "extra ==" not in line]
    return [line for line in lines if Requirement(line).name not in _PARENT_ONLY]


def _python_in(folder: Path) -> Path:
    return folder / "bin/python"


def _is_ready(folder: Path) -> bool:
    """The receipt is written last. The link to Python breaks if that Python is uninstalled."""
    return (folder / _RECEIPT).exists() and _python_in(folder).exists()


@contextmanager
def _turn_to_build(folder: Path) -> Iterator[None]:
    """The system releases the lock if its holder is killed."""
    lock = folder.with_suffix(".lock")
    try:
        turn = acquire_lock(lock)
    except TimeoutError:
        _report(f"Waiting for another program to finish the runtime {folder}\n")
        turn = acquire_lock(lock, 2 * _BUILD_TIMEOUT_S)
    with turn:
        yield


def _build(folder: Path, versions: str, packages: list[str]) -> None:
    _report(f"Building a runtime with Python {versions} and {', '.join(packages) or 'no more packages'}\n")
    shutil.rmtree(folder, ignore_errors=True)
    try:
        _uv(folder, "venv", "--no-project", "--python", versions, folder)
        overrides = folder / "overrides.txt"
        overrides.write_text(_OVERRIDES)
        # uv splits the value of --overrides at spaces, so it is given from the cache folder.
        options: list[str | Path] = [
            "--python",
            _python_in(folder),
            "--overrides",
            overrides.relative_to(folder.parent),
        ]
        _uv(folder, "pip", "install", *options, *_own_dependencies(), *map(_as_argument, packages))
        settings = dict(line.split(" = ", 1) for line in (folder / "pyvenv.cfg").read_text().splitlines())
        receipt = {"python": settings["version_info"], "packages": packages}
        write_atomically(folder / _RECEIPT, json.dumps(receipt))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def _as_argument(package: str) -> str:
    """A project's folder is linked, not copied, so that the cache does not keep its old code."""
    return f"--editable={package}" if Path(package).is_absolute() and Path(package).is_dir() else package


def _uv(folder: Path, *arguments: str | Path) -> None:
    """It runs in the cache folder, to find the user's own settings and not the current project's."""
    deadline = time.monotonic() + _BUILD_TIMEOUT_S
    with Child([find_uv_bin(), *arguments], name="uv", env=_uv_environment(), cwd=folder.parent) as uv:
        code = None
        while code is None and time.monotonic() < deadline:
            code = uv.wait(_PROGRESS_INTERVAL_S)
            _report(uv.read_log())
        if code != 0:
            late = f" within {_BUILD_TIMEOUT_S:g} s" if code is None else ""
            raise UnavailableError(str(uv.failure(f"could not build the managed runtime{late}")))


def _uv_environment() -> dict[str, str]:
    """pyenv's shims hide all but the chosen version, and uv would download what is already here."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [os.environ.get("PATH", ""), *map(str, sorted(pyenv.glob("versions/3.*/bin")))]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def _report(text: str) -> None:
    sys.stderr.write(text)
    sys.stderr.flush()
