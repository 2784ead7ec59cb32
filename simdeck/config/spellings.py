"""Renames other tools' keys in each layer of a config, so that a later layer wins under either name."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from simdeck.config.tree import Node
from simdeck.errors import ConfigError, UnavailableError
from simdeck.registry import ENV_REGISTRY
from simdeck.registry.option_errors import models_in
from simdeck.registry.spellings import respelled


def in_our_names(base: Node, layer: Node) -> tuple[Node, Node]:
    """Two layers that are about to be merged, with the names of the env that they then have."""
    names = [env.child("type") for each in (layer, base) if (env := each.child("env"))]
    name = next((each.value for each in names if each), None)
    if not isinstance(name, str) or name not in ENV_REGISTRY:
        return base, layer
    try:
        options = ENV_REGISTRY.record(name).options
    except (
        ConfigError,
        UnavailableError,
    ):  # A plugin that cannot be loaded. Validation says so, at its line.
        return base, layer
    if options is None:
        return base, layer
    return _with_renamed(base, "env", options), _with_renamed(layer, "env", options)


def _with_renamed(parent: Node, name: str, model: type[BaseModel]) -> Node:
    section = parent.child(name)
    if section is None or not isinstance(section.value, dict):
        return parent
    if spellings := getattr(model, "spellings", None):
        section = _renamed(section, spellings)
    for inner in section.value.keys() & model.model_fields.keys():
        for inner_model in models_in(model.model_fields[inner].annotation):
            section = _with_renamed(section, inner, inner_model)
    return replace(parent, value={**parent.value, name: section})


def _renamed(section: Node, spellings: Any) -> Node:
    nested = {theirs.partition(".")[0] for theirs in spellings if "." in theirs}
    opened = {name: node.value if name in nested else node for name, node in section.value.items()}
    try:
        found = respelled(opened, spellings)
    except ValueError:  # Both names are in this one layer. Validation says so, at its line.
        return section
    return replace(
        section,
        value={
            name: replace(section.value[name], value=each) if name in nested else each
            for name, each in found.items()
        },
    )
