"""Environment variables in a config: `${NAME}`, `${NAME:-default}`, and `$${` for a plain `${`."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from simdeck.config.problems import Problems
from simdeck.config.reader import Reader
from simdeck.config.tree import Node
from simdeck.errors import ConfigError
from simdeck.registry.option_errors import Key
from simdeck.registry.options import FileText

VARIABLE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>(?:(?!\$\{)[^}])*))?\})?")
# Lists of overrides are expanded when they are applied. Expanding them before would do it twice.
_DEFERRED = (("vector", "overrides"), ("train", "eval", "overrides"), ("train", "curriculum"))


def expand_variables(root: Node) -> Node:
    """The tree with the variables' values. One `ConfigError` lists those that are unset or miswritten."""
    problems = Problems()

    def expand(leaf: Node, key: Key) -> Node:
        with problems.at(leaf, key):
            text = VARIABLE.sub(_value, leaf.value)
            if leaf.spelling is not None:  # It was not quoted, so a number is a number.
                return replace(
                    Reader(str(leaf.origin), _folder(leaf)).scalar(text), origin=leaf.origin, tag=leaf.tag
                )
            return _with_text(leaf, text)
        return leaf

    expanded = _each_text(root, (), expand)
    problems.raise_any()
    return expanded


def without_variables(root: Node) -> Node:
    """The config of a run folder without `sources.json`, in which every `${` is plain."""
    return _each_text(root, (), lambda leaf, _: _with_text(leaf, re.sub(r"(?<!\$)\$\{", "$${", leaf.value)))


def escaped(data: Any, key: Key = ()) -> Any:
    """Plain data with each `${` written as `$${`, so that loading it gives the same text."""
    if isinstance(data, dict):
        return {
            name: each if (*key, name) in _DEFERRED else escaped(each, (*key, name))
            for name, each in data.items()
        }
    if isinstance(data, list):
        return [escaped(each, key) for each in data]
    return data.replace("${", "$${") if isinstance(data, str) else data


def _each_text(node: Node, key: Key, change: Callable[[Node, Key], Node]) -> Node:
    if key in _DEFERRED:
        return node
    if isinstance(node.value, dict):
        return replace(
            node, value={name: _each_text(each, (*key, name), change) for name, each in node.value.items()}
        )
    if isinstance(node.value, list):
        return replace(
            node, value=[_each_text(each, (*key, index), change) for index, each in enumerate(node.value)]
        )
    return change(node, key) if isinstance(node.value, str) and "${" in node.value else node


def _value(found: re.Match[str]) -> str:
    if found[0] == "$${":
        return "${"
    if (name := found["name"]) is None:
        raise ConfigError("write a variable as ${NAME} or ${NAME:-default}, and a plain ${ as $${")
    if found["default"] is not None:
        return os.environ.get(name) or found["default"]
    if name not in os.environ:
        raise ConfigError(
            f"the environment variable {name} is not set; set it, or write ${{{name}:-default}}"
        )
    return os.environ[name]


def _folder(leaf: Node) -> Path:
    return leaf.value.folder if isinstance(leaf.value, FileText) else Path()


def _with_text(leaf: Node, text: str) -> Node:
    located = FileText(text)
    located.folder = _folder(leaf)
    return replace(leaf, value=located, spelling=None)
