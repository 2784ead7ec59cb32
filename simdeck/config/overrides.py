"""Dotted overrides, such as `env.traffic_density=0.1` and `wrappers.frame_skip.skip=2`."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from simdeck.config.merge import OWNERS, merge, merge_config
from simdeck.config.reader import MAX_BYTES, Reader
from simdeck.config.shorthand import expand
from simdeck.config.tree import DELETE, MAX_DEPTH, REPLACE, Node, Origin, from_data
from simdeck.errors import ConfigError, did_you_mean
from simdeck.registry.options import FileText

Overrides = Iterable[str] | Mapping[str, Any] | None

_YAML_STARTS = ("[", "{", '"', "'", DELETE, REPLACE)


def apply_overrides(config: Node, overrides: Overrides) -> Node:
    return apply_parsed(config, parse_overrides(overrides))


def parse_overrides(overrides: Overrides) -> list[tuple[str, Node]]:
    if isinstance(overrides, Mapping):
        return [(key, from_data(value, Origin(f"override {key}"))) for key, value in overrides.items()]
    return [_parse(text) for text in ([overrides] if isinstance(overrides, str) else overrides or ())]


def apply_parsed(config: Node, parsed: Iterable[tuple[str, Node]]) -> Node:
    paths = [(_split(key, value), value) for key, value in parsed]
    # A new env, policy or algorithm drops the options of the old one, so it goes first.
    for path, value in sorted(paths, key=lambda override: tuple(override[0][:2]) not in OWNERS):
        config = merge_config(config, expand(_as_layer(config, path, value, [])))
    return config


def _parse(text: str) -> tuple[str, Node]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise ConfigError(f"override {text[:80]}: write it as key=value, such as run.episodes=5")
    if len(text) > MAX_BYTES:
        raise ConfigError(f"override {key[:80]}: larger than the limit of 1 MiB")
    folder = text.folder if isinstance(text, FileText) else Path.cwd()
    reader = Reader(f"override {text[:80]}", folder, numbered=False)
    return key, reader.document(value) if value.startswith(_YAML_STARTS) else reader.scalar(value)


def _split(key: str, value: Node) -> list[str]:
    path = key.split(".")
    if not all(path) or key.startswith(("_", "$", "x-")):
        raise ConfigError(f"{value.origin}: the key should be names joined by dots, such as run.episodes")
    if path[0] == "extends":
        raise ConfigError(f"{value.origin}: extends can be written only in a file or a mapping")
    if len(path) > MAX_DEPTH:
        raise ConfigError(f"{value.origin}: nested deeper than {MAX_DEPTH} levels")
    return path


def _as_layer(base: Node | None, path: list[str], value: Node, above: list[str]) -> Node:
    """The layer that puts `value` at `path`. A list on the way is copied whole, since lists replace."""
    if not path:
        return value
    name, *rest = path
    if above == ["wrappers"] or (base and isinstance(base.value, list)):
        items = list(base.value) if base and isinstance(base.value, list) else []
        index = _position(items, name, above, value)
        if above == ["wrappers"] and (rest or not name.isdecimal()) and (rest or value.tag != DELETE):
            wrapper = _wrapper_name(items[index])
            rest = rest if name.isdecimal() and rest[0] == wrapper else [wrapper, *rest]
        layer = _as_layer(items[index], rest, value, [*above, name])
        items[index] = merge(items[index], layer) if rest else layer
        return Node(items, base.origin if base else value.origin)
    key = int(name) if base and name.isdecimal() and base.child(int(name)) else name
    child = _as_layer(base.child(key) if base else None, rest, value, [*above, name])
    return Node({key: child}, base.origin if base else value.origin)


def _position(items: list[Node], name: str, above: list[str], value: Node) -> int:
    where = f"{value.origin}: {'.'.join(above)}"
    if name.isdecimal():
        if int(name) >= len(items):
            raise ConfigError(f"{where} has {len(items)} entries, so there is no position {name}")
        return int(name)
    if above != ["wrappers"]:
        raise ConfigError(f"{where} is a list; reach an entry by its position, from 0")
    names = [_wrapper_name(item) for item in items]
    positions = [index for index, each in enumerate(names) if each == name]
    if not positions:
        hint = did_you_mean(name, names) or f"; add one with 'wrappers=[inherit, {name}]'"
        raise ConfigError(f"{where} has no {name}{hint}")
    if len(positions) > 1:
        raise ConfigError(
            f"{where} has {name} at positions {positions}; name one, as wrappers.{positions[0]}"
        )
    return positions[0]


def _wrapper_name(entry: Node) -> str:
    return str(next(iter(entry.value), "")) if isinstance(entry.value, dict) else ""
