"""Keeps a checkpoint to the code that the user's own config names. Its author may be anyone."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from simdeck.config import Config
from simdeck.config.run_sources import CODE
from simdeck.config.train import TrainOptions
from simdeck.config.tree import Origin, from_data
from simdeck.config.variables import expand_variables
from simdeck.errors import ConfigError
from simdeck.experiments.trained.checkpoints import Checkpoint
from simdeck.learners.base import learner_class
from simdeck.registry.imports import import_object, import_source, split_import_path
from simdeck.registry.learners import LEARNER_REGISTRY

# The libraries' own layers, optimisers, buffers and algorithms need no naming.
_LIBRARIES = ("torch.nn.", "torch.optim.", "stable_baselines3.", "sb3_contrib.")
_LIBRARY_BASES = frozenset({"Module", "Optimizer", "BaseBuffer", "BaseAlgorithm"})


def named_code(config: Config) -> list[str]:
    """The config's `imports`, and the import paths of its `train` section."""
    train = config.train.model_dump(include={"algorithm", "hyperparameters"}) if config.train else {}
    return [*config.imports, *_import_paths(train)]


def checked_options(checkpoint: Checkpoint, named: Collection[str]) -> TrainOptions:
    """What a checkpoint was trained with. A file in it is replaced by the user's file of the same name.

    Args:
        checkpoint: The one to play.
        named: The modules, files and import paths that the user has named.

    Raises:
        ConfigError: If it needs other code than that.
    """
    train = checkpoint.description.train
    if checkpoint.description.has_variables:
        train = expand_variables(from_data(train, Origin(str(checkpoint.folder)))).data(located=False)
    if (library := train.get("library")) not in LEARNER_REGISTRY:
        raise _not_named(checkpoint, f"the learner {library}", "the file that registers it")
    options = TrainOptions.parse(_with_named(train, named, checkpoint))
    learner_class(options).check_options(options)  # A library may import what an unknown setting names.
    return options


def _import_paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _import_paths(each)
    elif isinstance(value, str):
        with suppress(ConfigError):
            split_import_path(value)
            yield value


def _with_named(value: Any, named: Collection[str], checkpoint: Checkpoint) -> Any:
    if isinstance(value, dict):
        return {key: _with_named(each, named, checkpoint) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_named(each, named, checkpoint) for each in value]
    if not any(_import_paths(value)) or value in named or _is_of_a_library(value):
        return value
    wanted, name = split_import_path(value)
    sources = [*named, *(split_import_path(each)[0] for each in _import_paths(list(named)) if ":" in each)]
    for source in sorted(sources, key=lambda each: each != wanted):
        if Path(source).name == Path(wanted).name:
            path = f"{source}:{name}"
            # Not what the module has itself imported, such as `os.system`.
            home = f"{getattr(import_object(path), '__module__', None)}."
            if path in named or home.startswith(f"{import_source(source).__name__}."):
                return path
    copies = checkpoint.folder.parents[1].glob(f"{CODE}/*/*.py")
    copy = next((each for each in copies if each.name == Path(wanted).name), None)
    raise _not_named(checkpoint, value, str(copy or wanted))


def _is_of_a_library(path: str) -> bool:
    source = split_import_path(path)[0]
    if source.endswith(".py") or not f"{source}.".startswith(_LIBRARIES):
        return False
    found = import_object(path)
    is_theirs = isinstance(found, type) and found.__module__.startswith(_LIBRARIES)
    return is_theirs and any(base.__name__ in _LIBRARY_BASES for base in found.__mro__)


def _not_named(checkpoint: Checkpoint, needed: str, source: str) -> ConfigError:
    return ConfigError(
        f"run.policy: {checkpoint.folder.parents[1]} needs {needed}, which your config does not name. "
        f"If you trust it, add {source} to `imports`"
    )
