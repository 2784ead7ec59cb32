"""Records all that made a run or a training, and says what has changed before one goes on."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from simdeck.config import Config, write_yaml
from simdeck.config.load import merged
from simdeck.config.named_files import changed_files, digests, located, named_files, named_paths, with_paths
from simdeck.config.reader import read_file
from simdeck.config.references import variables_in, with_references
from simdeck.config.run import RunOptions
from simdeck.config.run_sources import CODE, SOURCES, Sources, copy_of, outdated_originals, read_sources
from simdeck.config.sources import RUN_CONFIG
from simdeck.config.tree import Node, Origin, from_data
from simdeck.config.validate import validate
from simdeck.errors import ConfigError
from simdeck.experiments.episode import EpisodeResult
from simdeck.registry.imports import is_outdated
from simdeck.stored import MIB, replacing, write_atomically

MAX_COPIED_BYTES = MIB


def stored_data(config: Config, *, yaml: bool = False) -> dict[str, Any]:
    """The config as files may hold it: with `${NAME}` in place of each variable's value."""
    return dict(with_references(config.to_dict(), config.references, yaml=yaml))


def stored_run(config: Config) -> RunOptions:
    """The `run` section, with its policies named as files may hold them."""
    policy = with_references(config.run.policy, config.references, ("run", "policy"))
    return config.run.model_copy(update={"policy": policy})


def stored_result(result: EpisodeResult, config: Config) -> EpisodeResult:
    """An episode as files may hold it."""
    choice = with_references(result.choice, config.references, ("run", "reset_options"))
    return replace(result, timing=None, choice=choice)


def config_files(config: Config) -> dict[str, Path]:
    """The files that a config names, by their keys."""
    return named_files(_tree(config.to_dict()))


def record_sources(folder: Path, config: Config) -> Sources:
    """Write `sources.json`, copies of the user's Python files, and `config.yaml`.

    Raises:
        ConfigError: If the code that would run is no longer that of its file, as may happen in a notebook.
    """
    files, salt = config_files(config), secrets.token_hex(16)
    if edited := next(filter(is_outdated, files.values()), None):
        raise ConfigError(f"{edited} has changed since this Python imported it; start Python again")
    sources = Sources(files=digests(files), variables=_variable_hashes(config, salt), salt=salt)
    write_atomically(folder / SOURCES, sources.model_dump_json(indent=2) + "\n")
    for label, path in files.items():
        copy = copy_of(folder, path.name, sources.files[label])
        if path.suffix == ".py" and path.stat().st_size <= MAX_COPIED_BYTES and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with replacing(copy) as partial:
                shutil.copyfile(path, partial)
    with replacing(folder / RUN_CONFIG) as partial:
        write_yaml(stored_data(config, yaml=True), partial)
    return sources


def remove_sources(folder: Path) -> None:
    """Undo `record_sources`. The folder `code` may hold the user's own files too."""
    if sources := read_sources(folder):
        for file_digest in sources.files.values():
            shutil.rmtree(copy_of(folder, "", file_digest), ignore_errors=True)
    with suppress(OSError):
        (folder / CODE).rmdir()
    for name in (RUN_CONFIG, SOURCES):
        (folder / name).unlink(missing_ok=True)


def changes_since(folder: Path, config: Config, free: Collection[str] = ()) -> list[str]:
    """A line for each way in which a config differs from the one that a folder was begun with.

    It runs no code but what `config` names. `free` has the dotted keys that may differ.
    """
    if (sources := read_sources(folder)) and (lines := _changed_sources(folder, sources, config, free)):
        return lines
    saved, now = merged(folder / RUN_CONFIG)[0], _tree(config.to_dict())
    if sources:  # The same file may have been moved.
        paths = dict(named_paths(now))
        same = (
            (label, text) for label, text in named_paths(saved) if label in paths and label in sources.files
        )
        saved = with_paths(saved, {text: paths[label] for label, text in same if text != paths[label]})
    before = _code_named(saved)
    if before not in (_code_named(now), _code_named(_tree(stored_data(config)))):
        return list(_differences(before, _code_named(now), "", free))
    return list(_differences(validate(saved).to_dict(), config.to_dict(), "", free))


def _changed_sources(folder: Path, sources: Sources, config: Config, free: Collection[str]) -> list[str]:
    files = config_files(config)
    # The run's own config turns to a copy where the file was edited, which its author would not expect.
    for text, copy in outdated_originals(read_file(folder / RUN_CONFIG), folder, sources):
        if located(text).is_file():
            files |= {label: located(text) for label, path in files.items() if path == copy.resolve()}
    # A training has long since taken the weights of `start_from`.
    bound = {
        key: each for key, each in sources.files.items() if not _is_under(key, (*free, "train.start_from"))
    }
    hashes = _variable_hashes(config, sources.salt)
    return changed_files(bound, files) + [
        f"the environment variable in {key} has changed"
        for key, before in sources.variables.items()
        if not _is_under(key, free) and hashes.get(key) != before
    ]


def _variable_hashes(config: Config, salt: str) -> dict[str, str]:
    """Slow hashes, since a value may be a password."""
    hashes = {}
    for key, node in _tree(stored_data(config)).walk():
        if isinstance(node.value, str) and (names := variables_in(node.value)):
            values = os.fsencode("\0".join(os.environ[name] for name in names))
            hashes[".".join(map(str, key))] = hashlib.scrypt(
                values, salt=salt.encode(), n=2**14, r=8, p=1
            ).hex()
    return hashes


def _code_named(tree: Node) -> dict[str, Any]:
    """All that validating a tree would import."""
    data = tree.data(located=False)
    wrappers = [name for entry in data.get("wrappers") or () for name in entry]
    return {
        "imports": data.get("imports") or [],
        "env.type": data.get("env", {}).get("type"),
        "wrappers": wrappers,
    }


def _differences(before: Any, after: Any, key: str, free: Collection[str]) -> Iterator[str]:
    if key in free or before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), f"{key}.{name}".lstrip("."), free)
    else:
        yield f"{key} was {before!r}, and is {after!r}"


def _is_under(label: str, keys: Collection[str]) -> bool:
    return any(re.match(rf"{re.escape(key)}\b", label) for key in keys)


def _tree(data: dict[str, Any]) -> Node:
    return from_data(data, Origin("config"))
