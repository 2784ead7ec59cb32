"""The folders that experiments write, and the JSON in them."""

import itertools
import os
import platform
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from pydantic_core import to_json

from simdeck.config import Config
from simdeck.config.run_sources import SOURCES, read_sources
from simdeck.errors import ConfigError
from simdeck.locks import acquire_lock
from simdeck.stored import claim
from simdeck.workers.runtimes.interpreter import runtime_versions

DEFAULT_ROOT = Path("runs")
LOCK = ".lock"
_CORE_PACKAGES = ("simdeck", "gymnasium", "pettingzoo", "numpy")
_RESULT_NAMES = ("config.yaml", "episodes.jsonl", "summary.json", "results.json", "videos", "checkpoints")
# For the file that each kind of experiment creates first, the others that it would replace or delete.
_OUTPUTS = {
    "episodes.jsonl": (SOURCES,),
    "progress.jsonl": (SOURCES, "curve.png"),
    "results.json": (
        "results.csv",
        "curves.csv",
        "cells.jsonl",
        "report.html",
        "report.json",
        "figures",
        "tables",
    ),
}


def claim_folder(out: str | os.PathLike[str] | None, name: str, first_file: str) -> Path:
    """The folder `out`, or else a new one under `runs/` that is called after `name`.

    `first_file` is created in it, so that no other run takes it.

    Raises:
        ConfigError: If the folder holds results or a file with an output's name, or cannot be written.
    """
    try:
        if out is None:
            return _new_folder(name, first_file)
        folder = Path(out).expanduser()
        if taken := _taken(folder, first_file):
            raise holds_results(out, taken)
        if not folder.is_file():
            folder.mkdir(parents=True, exist_ok=True)
        (folder / first_file).touch(exist_ok=False)
    except FileExistsError:
        raise holds_results(out, [first_file]) from None
    except OSError as error:
        raise ConfigError(f"cannot write to {out or DEFAULT_ROOT}: {error.strerror}") from None
    return folder


def holds_results(folder: object, names: Iterable[str] = ()) -> ConfigError:
    """The error for an output folder that is taken, by these files."""
    files = f" ({listed})" if (listed := ", ".join(names)) else ""
    return ConfigError(f"{folder} already holds results{files}, which are never overwritten; choose another")


def begun_folder(out: str | os.PathLike[str] | None, first_file: str) -> Path | None:
    """The folder `out`, if an earlier run has claimed it with `first_file`.

    A file of the user's may have that name. What reads it refuses it, but skips a journal's unfinished line.
    """
    folder = None if out is None else Path(out).expanduser()
    if folder is None or not (folder / first_file).is_file():
        return None
    with (folder / first_file).open("rb") as file:
        line = file.readline()
    will_be_read = line.endswith(b"\n") if first_file.endswith(".jsonl") else bool(line)
    return folder if will_be_read or read_sources(folder) or is_only_claimed(folder, first_file) else None


def is_only_claimed(folder: Path, first_file: str) -> bool:
    """Whether a run was killed there before it wrote anything."""
    first = folder / first_file
    return first.is_file() and not first.stat().st_size and not _taken(folder, first_file)


def _taken(folder: Path, first_file: str) -> list[str]:
    names = [name for name in (*_RESULT_NAMES, *_OUTPUTS[first_file]) if name != first_file]
    if (folder / LOCK).is_file() and (folder / LOCK).stat().st_size:
        names.append(LOCK)
    return [name for name in names if os.path.lexists(folder / name)]


def _new_folder(name: str, first_file: str) -> Path:
    stem = f"{re.sub(r'[^A-Za-z0-9_-]+', '_', name)[-40:]}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = (stem if attempt == 1 else f"{stem}-{attempt}" for attempt in itertools.count(1))
    folder = claim(map(DEFAULT_ROOT.joinpath, names), folder=True)
    (folder / first_file).touch()
    return folder


@contextmanager
def held(folder: Path, activity: str) -> Iterator[None]:
    """Lock a folder against other writers, until the block or the process ends."""
    try:
        lock = acquire_lock(folder / LOCK)
    except TimeoutError:
        raise ConfigError(f"another process is {activity} in {folder}") from None
    with lock:
        yield


def json_text(data: Any, indent: int | None = None) -> str:
    """Strict JSON: numpy values become plain, and what is not finite becomes null."""
    return to_json(data, indent=indent, inf_nan_mode="null", bytes_mode="base64", fallback=_plain).decode()


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def package_versions(config: Config, others: Iterable[str] = ()) -> dict[str, str]:
    """The versions of the packages that bear on a result, in this Python and in the env's."""
    simulator = [Requirement(each).name for each in config.engine.requires.packages]
    versions = {"python": platform.python_version()}
    for name in (*_CORE_PACKAGES, *(simulator if config.runtime.python == "current" else ()), *others):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    if config.runtime.python != "current" and config.vector.executor != "ray":  # Ray's are on other machines.
        hosted = runtime_versions(config, [*_CORE_PACKAGES[1:], *simulator])
        versions |= {f"runtime.{name}": version for name, version in hosted.items()}
    return versions
