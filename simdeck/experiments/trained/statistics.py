"""The normalising wrappers' running statistics, into a checkpoint and back into a config."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from simdeck.config import Config, load_config
from simdeck.errors import ConfigError
from simdeck.experiments.trained.checkpoints import Checkpoint
from simdeck.registry import WRAPPER_REGISTRY
from simdeck.wrappers.moments import write_statistics


class _Normaliser(NamedTuple):
    """A wrapper that keeps running statistics."""

    position: int
    """In the stack of wrappers."""
    kind: str
    """`observations` or `rewards`."""
    file: str


def statistics_files(config: Config) -> dict[str, list[str]]:
    """For observations and for rewards, the file that each of their normalisers gets in a checkpoint."""
    found = list(_normalisers(config))
    return {kind: [each.file for each in found if each.kind == kind] for kind in ("observations", "rewards")}


def save_statistics(config: Config, envs: Any, folder: Path) -> None:
    """Write the statistics of each of a vector env's normalisers."""
    if files := [each.file for each in _normalisers(config)]:
        for file, statistics in zip(files, envs.select([0]).call("stack_statistics")[0], strict=True):
            write_statistics(folder / file, statistics)


def with_statistics(
    config: Config, checkpoint: Checkpoint, *, frozen: bool, resuming: bool = False
) -> Config:
    """The config, with its normalisers starting from a checkpoint's statistics.

    A normaliser of rewards that the checkpoint never had starts afresh, unless the run is `resuming`.
    """
    stored, own = checkpoint.description.statistics, statistics_files(config)
    if own["observations"] != (trained_with := stored.get("observations", [])):
        raise ConfigError(
            f"{checkpoint.folder} was trained with {len(trained_with)} of the wrapper normalize_observation, "
            f"and this config has {len(own['observations'])}; use the same wrappers"
        )
    changes: dict[str, Any] = {}
    for position, kind, file in _normalisers(config):
        path, options = checkpoint.folder.resolve() / file, config.wrappers[position].options
        if path.is_file():
            changes[f"wrappers.{position}.statistics"] = str(path)
            changes[f"wrappers.{position}.frozen"] = frozen or options["frozen"]
        elif resuming or file in stored.get(kind, ()):
            raise ConfigError(f"{checkpoint.folder} has lost {file}, the statistics that it was trained with")
    return load_config(config, changes)


def _normalisers(config: Config) -> Iterator[_Normaliser]:
    seen: Counter[str] = Counter()
    for position, wrapper in enumerate(config.wrappers):
        if wrapper.type in WRAPPER_REGISTRY and (kind := WRAPPER_REGISTRY.record(wrapper.type).statistics):
            yield _Normaliser(position, kind, f"{wrapper.type}-{seen[wrapper.type]}.json")
            seen[wrapper.type] += 1
