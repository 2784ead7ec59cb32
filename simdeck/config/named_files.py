"""The files that a config names, with their digests. Finding them runs none of the user's code."""

import ast
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from simdeck.config.overrides import parse_overrides
from simdeck.config.reader import read_file
from simdeck.config.tree import Node
from simdeck.errors import ConfigError
from simdeck.registry.options import FileText

IMPORTED = " imports "
"""In a label, it comes before the name of a module that was found on Python's path."""

_NAME_IN_FILE = re.compile(r"(?<=\.py):[\w.]+$")
_MODULE = re.compile(r"(?P<module>[A-Za-z_]\w*(\.[A-Za-z_]\w*)*)(:[\w./-]+|\.\w+)")
_OVERRIDES = re.compile(r"(vector\.overrides|train\.eval\.overrides|train\.curriculum)(\.\d+)+")
# Of a folder that an env names, these files count. It may write logs, replays and videos there.
_DEFINITIONS = frozenset({".json", ".lua", ".nes", ".py", ".state", ".xml", ".xodr", ".yaml", ".yml"})
_MOST_FILES = 1000


def named_paths(tree: Node, label: str = "") -> Iterator[tuple[str, str]]:
    """Each text that may be a path, without the `:name` of an import path, under its dotted key."""
    if isinstance(tree.value, list):
        for index, item in enumerate(tree.value):
            yield from named_paths(item, f"{label}.{index}")
    elif isinstance(tree.value, dict):
        for name, child in tree.value.items():
            if re.fullmatch(r"wrappers\.\d+", label):  # A wrapper's name may be an import path.
                yield label, _without_name(name)
                yield from named_paths(child, label)
            elif label or name != "runtime":
                yield from named_paths(child, f"{label}.{name}".lstrip("."))
    elif isinstance(tree.value, str) and _OVERRIDES.fullmatch(label):
        with suppress(ConfigError):  # Validation reports it.
            yield from named_paths(parse_overrides([tree.value])[0][1], f"{label}.value")
    elif isinstance(tree.value, str | Path) and tree.value:
        yield label, _without_name(tree.value)


def named_files(tree: Node) -> dict[str, Path]:
    """The files that a tree names, and the user's modules that those import, by labels that hold no path."""
    files: dict[str, Path] = {}
    for label, text in named_paths(tree):
        path = located(text)
        if os.path.isfile(path):  # noqa: PTH113  Unlike Path's, it takes text that is too long for a path.
            files |= _with_its_own_files(label, path)
        elif os.path.isdir(path):  # noqa: PTH112
            files |= {f"{label}/{each.relative_to(path).as_posix()}": each for each in _inside(label, path)}
        elif label.startswith("imports"):
            files |= _modules(label, [text])
        elif found := _MODULE.fullmatch(text):
            files |= _modules(label, [found["module"]])
    return files


def located(text: str) -> Path:
    """Where a config's text points, if it is a path."""
    folder = text.folder if isinstance(text, FileText) else Path()
    return (folder / os.path.expanduser(text)).absolute()  # noqa: PTH111  Path's raises for `~nobody`.


def digests(files: Mapping[str, Path]) -> dict[str, str]:
    """The SHA-256 of each file, by its label."""
    return {label: digest(path) for label, path in files.items()}


def digest(path: Path) -> str:
    """A file's SHA-256, or `unreadable`. Whatever needs such a file reports it."""
    try:
        return _digest(path, *_version(path))
    except OSError:
        return "unreadable"


def changed_files(recorded: Mapping[str, str], files: Mapping[str, Path]) -> list[str]:
    """A line for each file whose digest is not the recorded one."""
    lines = []
    for label, before in recorded.items():
        if label in files and digest(files[label]) != before:
            lines.append(f"{files[label]} has changed ({label})")
        # Python's path depends on how it was started, and an empty file is a marker or a lock.
        elif label not in files and IMPORTED not in label and before != hashlib.sha256().hexdigest():
            lines.append(f"the file of {label} is gone")
    return lines


def with_paths(tree: Node, moved: Mapping[str, str]) -> Node:
    """The tree with other paths in place of those that are keys of `moved`."""
    if not moved:
        return tree
    old = re.compile(rf"(?:^|(?<==))({'|'.join(map(re.escape, moved))})(?=:[\w.]+$|$)")

    def renamed(value: Any) -> Any:
        is_moved = isinstance(value, str) and old.search(value)
        return old.sub(lambda found: moved[found[1]], value) if is_moved else value

    def changed(node: Node) -> Node:
        if isinstance(node.value, dict):
            return replace(node, value={renamed(name): changed(each) for name, each in node.value.items()})
        if isinstance(node.value, list):
            return replace(node, value=[changed(each) for each in node.value])
        return (
            node if (text := renamed(node.value)) is node.value else replace(node, value=text, spelling=None)
        )

    return changed(tree)


def _without_name(value: Any) -> FileText:
    text = FileText(_NAME_IN_FILE.sub("", str(value)))
    text.folder = value.folder if isinstance(value, FileText) else Path()
    return text


def _with_its_own_files(label: str, path: Path) -> dict[str, Path]:
    files = {label: path}
    if path.suffix == ".py":
        files |= _modules(label, _imports(path, *_version(path)), beside=path.parent)
    elif path.suffix in (".yaml", ".yml"):  # Such as a game's definition, which names its ROM.
        with suppress(ConfigError):
            inner = {key: located(text) for key, text in named_paths(read_file(path), label)}
            files |= {key: each for key, each in inner.items() if os.path.isfile(each)}  # noqa: PTH113
    return files


def _inside(label: str, folder: Path) -> list[Path]:
    if (folder / "checkpoints").is_dir():
        found = [*folder.glob("checkpoints/[0-9]*/*"), folder / "progress.jsonl"]
    elif (folder / "checkpoint.json").is_file():
        found = list(folder.iterdir())
    elif label.startswith("env.") and label not in ("env.type", "env.engine"):
        found = [each for each in folder.glob("*") if each.suffix in _DEFINITIONS]
    else:
        found = []
    return sorted(filter(Path.is_file, found))[:_MOST_FILES]


def _modules(label: str, names: Iterable[str], beside: Path | None = None) -> dict[str, Path]:
    """Those of these modules that are the user's own, and all such that they import."""
    roots = [*([beside] if beside else []), *_own_folders(tuple(sys.path), Path.cwd())]
    found: dict[str, Path] = {}
    waiting = list(names)
    while waiting and len(found) < _MOST_FILES:
        name = waiting.pop()
        if name in found or name.partition(".")[0] == "simdeck":
            continue
        stems = (root.joinpath(*name.split(".")) for root in roots)
        files = (each for stem in stems for each in (stem / "__init__.py", Path(f"{stem}.py")))
        if path := next(filter(os.path.isfile, files), None):
            found[name] = path
            package = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
            waiting += [_absolute(each, package) for each in _imports(path, *_version(path))]
    return {f"{label}{IMPORTED}{name}": found[name] for name in sorted(found)}


def _absolute(name: str, package: list[str]) -> str:
    level = len(name) - len(name.lstrip("."))
    return ".".join([*package[: len(package) - level + 1], name[level:]]).strip(".") if level else name


@lru_cache(maxsize=4)
def _own_folders(python_path: tuple[str, ...], here: Path) -> list[Path]:
    """The entries of Python's path, but for its own library and the installed packages."""
    library = Path(os.__file__).parent
    folders = (here / entry for entry in python_path)
    return [each for each in folders if not (each.is_relative_to(library) or each.name.endswith("-packages"))]


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ctime_ns, status.st_size


@lru_cache(maxsize=4096)
def _digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=4096)
def _imports(path: Path, *version: int) -> list[str]:
    """The names that a file's import statements may mean as modules."""
    names = []
    with suppress(OSError, SyntaxError, ValueError):  # Importing it reports these.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                module, joint = "." * node.level + (node.module or ""), "." if node.module else ""
                names += [module, *(f"{module}{joint}{each.name}" for each in node.names)]
    return names
