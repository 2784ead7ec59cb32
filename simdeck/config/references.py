"""Keeps how a config's values were written with `${NAME}`, so that no variable's value is ever stored."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simdeck.config.tree import Node
from simdeck.config.variables import VARIABLE, escaped
from simdeck.registry.option_errors import Key
from simdeck.registry.options import FileText


@dataclass(frozen=True)
class Quoted:
    """Text that YAML must quote, so that a variable in it is never read as a number."""

    text: str


@dataclass(frozen=True)
class Reference:
    """One value of a config that came from the environment."""

    key: Key
    written: str
    quoted: bool
    value: Any = field(repr=False)
    """As `Config.to_dict` has it."""
    renamed: bool = False
    """Whether validation moved the value to another key, so that only its text tells where it is."""


def variables_in(text: str) -> list[str]:
    """The names of the variables in a text that are set."""
    return [found["name"] for found in VARIABLE.finditer(text) if os.environ.get(found["name"] or "")]


def find_references(written: Node, expanded: Node, data: dict[str, Any]) -> Iterator[Reference]:
    """The references of a tree, given it with its variables' values, and the data that it validated to."""
    for (key, before), (_, after) in zip(written.walk(), expanded.walk(), strict=False):
        if before is after or not isinstance(before.value, str) or not variables_in(before.value):
            continue
        text, given, quoted = str(before.value), after.spelling or str(after.value), before.spelling is None
        try:
            value = _at(data, key)
        except (LookupError, TypeError):
            yield Reference(key, text, quoted, escaped(given), renamed=True)
            continue
        is_path = isinstance(value, dict) or (isinstance(value, str) and Path(value).is_absolute())
        if is_path and not given.startswith("~") and not Path(given).is_absolute():
            folder = before.value.folder if isinstance(before.value, FileText) else Path()
            text = f"{escaped(str(folder.resolve()))}/{text}"
        yield Reference(key, text, quoted, value)


def with_references(data: Any, references: Sequence[Reference], key: Key = (), *, yaml: bool = False) -> Any:
    """The part of a config's data at `key`, with each variable's value replaced by how it was written.

    With `yaml`, the data is for `write_yaml`, which then quotes what was quoted.
    """
    for each in references:
        if data == each.value and _names(each.key) == _names(key):
            return Quoted(each.written) if yaml and each.quoted else each.written
        if each.renamed and isinstance(data, str) and each.key[0] == key[0] and each.value in data:
            data = data.replace(each.value, each.written)
    if isinstance(data, dict):
        return {
            name: with_references(each, references, (*key, name), yaml=yaml) for name, each in data.items()
        }
    if isinstance(data, list):
        return [
            with_references(each, references, (*key, index), yaml=yaml) for index, each in enumerate(data)
        ]
    return data


def _at(data: Any, key: Key) -> Any:
    for depth, part in enumerate(key):
        # A wrapper's name may have become an absolute path.
        data = next(iter(data.values())) if key[0] == "wrappers" and depth == 2 else data[part]
    return data


def _names(key: Key) -> list[Any]:
    """Without positions and a wrapper's name, since an override may have added wrappers."""
    parts = (key[0], *key[3:]) if key[:1] == ("wrappers",) else key
    return [part for part in parts if not isinstance(part, int)]
