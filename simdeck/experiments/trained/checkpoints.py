"""A run's checkpoints. Each is a folder that appears whole or not at all."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from pydantic import BaseModel, ValidationError

from simdeck.config.reader import read_file
from simdeck.config.sources import RUN_CONFIG
from simdeck.errors import ConfigError
from simdeck.experiments.folders import json_text
from simdeck.stored import MIB, Format, write_atomically

CHECKPOINTS = "checkpoints"
MAX_FILE_BYTES = 4096 * MIB
"""For each file of a checkpoint, once unpacked."""
_DESCRIPTION = "checkpoint.json"
_UNLISTED = ".partial"


def _with_statistics_listed(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 listed only the files of observations, and did not say how it took an image's layout."""
    files = old["observation_normalisers"]
    return old | {"statistics": {"observations": files}, "ignores_layout": None}


FORMAT = Format("a checkpoint's description", 2, {1: _with_statistics_listed}, max_bytes=MIB)


class Description(BaseModel):
    """What `checkpoint.json` holds."""

    seconds: float
    """Of training so far."""
    to_evaluate: bool
    """Whether an evaluation was due, so that a run that is killed during it makes up for it."""
    train: dict[str, Any]
    """The learner, the algorithm and the hyperparameters."""
    has_variables: bool = False
    """Whether `train` has `${NAME}` in place of the text of a variable."""
    deterministic: bool
    spaces: dict[str, str]
    """The outlines of the observations and actions."""
    statistics: dict[str, list[str]]
    """For `observations` and `rewards`, the file of each wrapper that normalises them, innermost first."""
    ignores_layout: bool | None = False
    """As in `Task`. None for format 1."""


@dataclass(frozen=True)
class Checkpoint:
    """The folder of one checkpoint, named for its steps."""

    folder: Path

    @property
    def steps(self) -> int:
        return int(self.folder.name)

    @cached_property
    def description(self) -> Description:
        path = self.folder / _DESCRIPTION
        try:
            return Description.model_validate(FORMAT.read(path, dict))
        except ValidationError as error:
            first = error.errors()[0]
            problem = "lacks" if first["type"] == "missing" else "has a wrong"
            raise ConfigError(f"{path} is not {FORMAT.kind}: it {problem} {first['loc'][0]!r}") from None

    @property
    def ignores_layout(self) -> bool:
        """Whether the network takes every image as (H, W, C). In format 1, workers lost the layout."""
        stated = self.description.ignores_layout
        return _ran_in_workers(self.folder.parents[1] / RUN_CONFIG) if stated is None else stated

    def state_layout(self) -> None:
        """Write `ignores_layout` into a checkpoint of format 1, before a resumed run rewrites its config."""
        if self.description.ignores_layout is None:
            stated = self.description.model_copy(update={"ignores_layout": self.ignores_layout})
            write_atomically(self.folder / _DESCRIPTION, _text(self.steps, stated))

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """Yields the folder for a learner to read. What goes wrong there becomes a `ConfigError`."""
        try:
            for file in self.folder.iterdir():
                if _unpacked_bytes(file) > MAX_FILE_BYTES:
                    raise ConfigError(f"{file}: larger than the limit of {MAX_FILE_BYTES // MIB:,} MiB")
            yield self.folder
        except ConfigError:
            raise
        except (OSError, EOFError, KeyError, RuntimeError, ValueError, UnpicklingError, BadZipFile) as error:
            raise ConfigError(f"{self.folder} cannot be loaded: {error}") from error


def list_checkpoints(run_folder: Path) -> list[Checkpoint]:
    """A run's checkpoints, the oldest first."""
    found = [Checkpoint(each) for each in run_folder.glob(f"{CHECKPOINTS}/*") if each.name.isdecimal()]
    return sorted(found, key=lambda checkpoint: checkpoint.steps)


def checkpoint_at(folder: Path, key: str) -> Checkpoint:
    """The checkpoint that a folder is, or the last one of the run that it is. `key` is for the error."""
    if folder.name.isdecimal() and (folder / _DESCRIPTION).is_file():
        return Checkpoint(folder)
    if not (found := list_checkpoints(folder)):
        raise ConfigError(f"{key}: {folder} holds no checkpoint; give a folder that `simdeck train` wrote")
    return found[-1]


def write_checkpoint(
    run_folder: Path, steps: int, description: Description, fill: Callable[[Path], None]
) -> Checkpoint:
    """Have `fill` write into a new folder, which is listed only once all of it is on the disk."""
    partial = _cleared(run_folder / CHECKPOINTS / _UNLISTED)
    whole = partial.with_name(f"{steps:010}")
    try:
        partial.mkdir(parents=True)
        fill(partial)
        (partial / _DESCRIPTION).write_text(_text(steps, description), encoding="utf-8")
        for file in filter(Path.is_file, partial.rglob("*")):
            with file.open("r+b") as opened:  # Or a power cut could leave the name without the bytes.
                os.fsync(opened.fileno())
    except BaseException as error:
        shutil.rmtree(partial, ignore_errors=True)
        cause = _first_cause(error)
        if isinstance(cause, OSError) and cause.errno and cause.filename is None:
            raise OSError(cause.errno, cause.strerror, str(whole)) from None
        if cause is not error:
            raise cause from None
        raise
    return Checkpoint(partial.rename(whole))


def remove_checkpoint(checkpoint: Checkpoint) -> None:
    """Delete a checkpoint. It is renamed first, so that half of one is never listed."""
    _cleared(checkpoint.folder.rename(_cleared(checkpoint.folder.with_name(_UNLISTED))))


def _text(steps: int, description: Description) -> str:
    return json_text({"format": FORMAT.number, "steps": steps, **description.model_dump()}, indent=2)


def _first_cause(error: BaseException) -> BaseException:
    """torch and zipfile answer Ctrl-C or a full disk with errors of their own, as they close the file."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, KeyboardInterrupt) or (isinstance(cause, OSError) and cause.errno):
            return cause
        cause = cause.__context__
    return error


def _unpacked_bytes(file: Path) -> int:
    size = file.stat().st_size
    if size > MAX_FILE_BYTES or not is_zipfile(file):
        return size
    with ZipFile(file) as archive:
        return sum(each.file_size for each in archive.infolist())


def _ran_in_workers(run_config: Path) -> bool:
    """Read as plain data, since loading the config would run its imports."""
    saved = read_file(run_config).data(located=False) if run_config.is_file() else {}
    vector, python = saved.get("vector") or {}, (saved.get("runtime") or {}).get("python", "current")
    if python != "current" or vector.get("executor"):
        return bool(python != "current" or vector["executor"] != "serial")
    return bool(vector.get("num_envs", 1) > 1 or vector.get("workers"))


def _cleared(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    return folder
