"""What a config's name refers to, and the layers that `extends` makes of it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from simdeck.config.model import MIGRATIONS
from simdeck.config.pymarl import from_pymarl, is_pymarls
from simdeck.config.reader import MAX_BYTES, read_file
from simdeck.config.run_folders import RUN_CONFIG, is_a_runs_config
from simdeck.config.run_sources import read_sources, with_copies
from simdeck.config.shorthand import expand
from simdeck.config.tree import Node, Origin, from_data
from simdeck.config.variables import expand_variables, without_variables
from simdeck.errors import ConfigError, did_you_mean
from simdeck.preset_files import PRESETS, SUITES, preset_file, preset_files
from simdeck.registry import ENV_REGISTRY
from simdeck.registry.options import FileText
from simdeck.stored import read_limited

__all__ = ["RUN_CONFIG", "SUITES", "Source", "layers", "presets"]

Source = str | os.PathLike[str] | Mapping[str, Any]

MAX_LAYERS = 100
_SUFFIXES = (".yaml", ".yml", ".json")


def presets(folder: Path = PRESETS) -> dict[str, str]:
    """Each preset's name and the summary on its first line."""
    return {name: _summary(read_limited(files[0], MAX_BYTES)) for name, files in preset_files(folder).items()}


def _summary(content: bytes) -> str:
    first = content.decode("utf-8-sig", "replace").partition("\n")[0]
    return first.lstrip("# ").rstrip() if first.startswith("#") else ""


def layers(source: Source | Node) -> list[Node]:
    """The source and all that it extends, with the one that wins last."""
    if isinstance(source, Mapping):
        source = from_data(source, Origin("config"))
    if not isinstance(source, Node):
        return list(_open(source, None, {}))
    return list(
        _extend(source, {}) if isinstance(source.value, dict) else _open(source.data(), source.origin, {})
    )


def _open(name: Any, at: Origin | None, chain: Mapping[Path, str]) -> Iterator[Node]:
    where = f"{at}: " if at else ""
    if not isinstance(name, str | os.PathLike):
        raise ConfigError(f"{where}a config is a path, a preset, a registry name or a mapping, not {name!r}")
    folder = name.folder if isinstance(name, FileText) else Path()
    path = folder / Path(name).expanduser()
    label = str(path.relative_to(Path.cwd()) if at and path.is_relative_to(Path.cwd()) else path)
    is_name = isinstance(name, str) and Path(name).name == name and not name.lower().endswith(_SUFFIXES)
    if is_name and (preset := preset_file(str(name))):
        path, label = preset, f"preset {name}"
    elif is_name and name in ENV_REGISTRY:
        yield from_data({"env": {"type": name}}, at or Origin(str(name)))
        return
    elif (path / RUN_CONFIG).is_file():
        path, label = path / RUN_CONFIG, str(Path(label) / RUN_CONFIG)
    elif not path.exists() and is_name:
        hint = did_you_mean(str(name), [*presets(), *ENV_REGISTRY]) or "; `simdeck list` names them"
        raise ConfigError(f"{where}there is no preset, env or file named {name}{hint}")
    elif not path.exists():
        siblings = [file.name for suffix in _SUFFIXES for file in path.parent.glob(f"*{suffix}")]
        raise ConfigError(f"{where}there is no file {label}{did_you_mean(path.name, siblings)}")
    if path.resolve() in chain:
        raise ConfigError(f"{where}a cycle: {' -> '.join([*chain.values(), label])}")
    if len(chain) >= MAX_LAYERS:
        raise ConfigError(f"{where}more than {MAX_LAYERS} files in all")
    root = read_file(path, label)
    if is_a_runs_config(path):
        sources = read_sources(path.parent)
        root = with_copies(root, path.parent, sources) if sources else without_variables(root)
    yield from _extend(root, {**chain, path.resolve(): label})


def _extend(root: Node, chain: Mapping[Path, str]) -> Iterator[Node]:
    if root.value is None:
        root = root.holding({})
    if not isinstance(root.value, dict):
        raise ConfigError(f"{root.origin}: a config should be a mapping, with keys such as env and wrappers")
    sections = dict(expand(_migrated(from_pymarl(root) if is_pymarls(root) else root)).value)
    extends = expand_variables(sections.pop("extends", Node(None, root.origin)))
    parents = extends.value if isinstance(extends.value, list) else [extends]
    if extends.value is None:
        parents = []
    count = 0
    for parent in parents:
        for layer in _open(parent.data(), parent.origin, chain):
            # Files that each extend the next one twice would otherwise take for ever.
            if (count := count + 1) > MAX_LAYERS:
                raise ConfigError(f"{extends.origin}: extends: more than {MAX_LAYERS} files in all")
            yield layer
    yield root.holding(sections)


def _migrated(root: Node) -> Node:
    """A file's tree in today's format. One that names no format has the first."""
    number = root.value["format"].value if "format" in root.value else 1
    while isinstance(number, int) and number in MIGRATIONS:
        root, number = MIGRATIONS[number](root), number + 1
        root = root.holding({**root.value, "format": Node(number, root.origin)})
    return root
