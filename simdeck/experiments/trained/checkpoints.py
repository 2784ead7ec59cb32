"""A run's checkpoints. Each is a folder that appears whole or not at all."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import BadZipFile

from simdeck.config import Config, Spec, load_config
from simdeck.errors import ConfigError
from simdeck.experiments.folders import json_text
from simdeck.registry import WRAPPER_REGISTRY
from simdeck.stored import read_json
from simdeck.wrappers.moments import pooled, write_statistics
from simdeck.wrappers.normalize import NormalizeObservationOptions, NormalizeOptions

FORMAT = 1
CHECKPOINTS = "checkpoints"
_FACTS = "checkpoint.json"
_UNLISTED = ".partial"


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @property
    def steps(self) -> int:
        return int(self.folder.name)

    def facts(self) -> dict[str, Any]:
        return read_json(self.folder / _FACTS, FORMAT, "a checkpoint's description", dict)

    def with_statistics(self, config: Config, *, frozen: bool) -> Config:
        """The config, with each of its normalisers starting from this checkpoint's statistics."""
        own, stored = dict(_normalisers(config)), self.facts()["observation_normalisers"]
        if observation_normalisers(config) != stored:
            raise ConfigError(
                f"{self.folder} was trained with {len(stored)} of the wrapper normalize_observation, and "
                f"this config has {len(observation_normalisers(config))}; use the same wrappers"
            )
        changes: dict[str, Any] = {}
        for position, name in own.items():
            if (self.folder / name).exists():
                changes[f"wrappers.{position}.statistics"] = str(self.folder.resolve() / name)
                changes[f"wrappers.{position}.frozen"] = frozen or config.wrappers[position].options["frozen"]
        return load_config(config, changes)


def list_checkpoints(run_folder: Path) -> list[Checkpoint]:
    """The oldest first."""
    found = [Checkpoint(each) for each in run_folder.glob(f"{CHECKPOINTS}/*") if each.name.isdecimal()]
    return sorted(found, key=lambda checkpoint: checkpoint.steps)


def write_checkpoint(
    run_folder: Path, steps: int, facts: dict[str, Any], fill: Callable[[Path], None]
) -> Checkpoint:
    partial = _cleared(run_folder / CHECKPOINTS / _UNLISTED)
    partial.mkdir(parents=True)
    fill(partial)
    (partial / _FACTS).write_text(
        json_text({"format": FORMAT, "steps": steps, **facts}, indent=2), encoding="utf-8"
    )
    for file in partial.iterdir():  # Or a power cut could leave the name without the bytes.
        with file.open("r+b") as opened:
            os.fsync(opened.fileno())
    return Checkpoint(partial.rename(partial.with_name(f"{steps:010}")))


def remove_checkpoint(checkpoint: Checkpoint) -> None:
    """Renamed first, so that half of one is never listed."""
    _cleared(checkpoint.folder.rename(_cleared(checkpoint.folder.with_name(_UNLISTED))))


def save_statistics(config: Config, envs: Any, folder: Path) -> None:
    """Each env normalises by its own samples. The checkpoint has them pooled."""
    if not (names := [name for _, name in _normalisers(config)]):
        return
    for name, *each_env in zip(names, *envs.call("stack_statistics"), strict=True):
        # One env's share of the count, since on resuming every env starts from these.
        shares = {a: replace(each, count=each.count / len(each_env)) for a, each in pooled(each_env).items()}
        write_statistics(folder / name, shares)


def observation_normalisers(config: Config) -> list[str]:
    return [
        name
        for position, name in _normalisers(config)
        if _is(config.wrappers[position], NormalizeObservationOptions)
    ]


def _normalisers(config: Config) -> Iterator[tuple[int, str]]:
    """The position of each in the stack, and the name of its file."""
    seen: Counter[str] = Counter()
    for position, wrapper in enumerate(config.wrappers):
        if _is(wrapper, NormalizeOptions):
            yield position, f"{wrapper.type}-{seen[wrapper.type]}.json"
            seen[wrapper.type] += 1


def _is(wrapper: Spec, kind: type) -> bool:
    options = WRAPPER_REGISTRY.record(wrapper.type).options if wrapper.type in WRAPPER_REGISTRY else None
    return options is not None and issubclass(options, kind)


def _cleared(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    return folder


@contextmanager
def reading(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except ConfigError:
        raise
    except (OSError, EOFError, KeyError, RuntimeError, ValueError, UnpicklingError, BadZipFile) as error:
        raise ConfigError(f"{checkpoint.folder} cannot be loaded: {error}") from error
