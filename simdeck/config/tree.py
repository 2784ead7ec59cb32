"""A config as a tree whose every value remembers where it came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import PurePath
from typing import Any

from simdeck.errors import ConfigError
from simdeck.registry.option_errors import Key
from simdeck.registry.options import FileText

MAX_DEPTH = 50
MAX_NODES = 100_000
DELETE = "!delete"
REPLACE = "!replace"


@dataclass(frozen=True)
class Origin:
    """Where a value was written: a file and line, or an override."""

    source: str
    line: int | None = None

    @property
    def is_preset(self) -> bool:
        return self.source.startswith("preset ")

    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}"


@dataclass(frozen=True)
class Node:
    """One value of a config, and where it was written."""

    value: Any
    """A dict or list of nodes, or a leaf."""
    origin: Origin
    tag: str | None = None
    spelling: str | None = None
    """The text of an unquoted leaf, for an option that wants `off` or `007` as text."""

    @property
    def is_blank(self) -> bool:
        return self.value is None and self.spelling == ""

    def holding(self, value: Any) -> "Node":
        return replace(self, value=value, tag=None)

    def child(self, part: str | int) -> "Node | None":
        if isinstance(self.value, dict):
            return self.value.get(part)
        in_list = isinstance(self.value, list) and isinstance(part, int) and part < len(self.value)
        return self.value[part] if in_list else None

    def nearest(self, key: Key) -> "Node":
        """The node at `key`, or the deepest one on the way there."""
        child = self.child(key[0]) if key else None
        return child.nearest(key[1:]) if child else self

    def walk(self, key: Key = ()) -> Iterator[tuple[Key, "Node"]]:
        yield key, self
        if isinstance(self.value, dict | list):
            for part, child in self.value.items() if isinstance(self.value, dict) else enumerate(self.value):
                yield from child.walk((*key, part))

    def data(self, *, located: bool = True) -> Any:
        """The values alone. Unless `located`, text forgets the folder of its file."""
        if isinstance(self.value, dict):
            return {_text(name): child.data(located=located) for name, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.data(located=located) for child in self.value]
        return self.value if located else _text(self.value)


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, FileText) else value


def from_data(data: Any, origin: Origin) -> Node:
    """A tree over a copy of the caller's mappings and lists."""
    count = 0

    def convert(value: Any, depth: int) -> Node:
        nonlocal count
        count += 1
        if count > MAX_NODES:
            raise ConfigError(f"{origin}: holds more than {MAX_NODES:,} values")
        if (isinstance(value, Mapping) or _is_list(value)) and depth >= MAX_DEPTH:
            raise ConfigError(f"{origin}: nested deeper than {MAX_DEPTH} levels")
        if isinstance(value, Mapping):
            return Node({name: convert(item, depth + 1) for name, item in value.items()}, origin)
        if _is_list(value):
            return Node([convert(item, depth + 1) for item in value], origin)
        return Node(value, origin)

    return convert(data, 0)


def _is_list(value: Any) -> bool:
    """Any sequence, such as Hydra's. A tuple stays one, since some libraries' arguments must be tuples."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray | tuple)


def plain(value: Any) -> Any:
    """A copy in the types that YAML and JSON have. Objects that have none are kept as they are."""
    if isinstance(value, Mapping):
        return {plain(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, str | PurePath) else value
