"""The short ways to write a section, expanded so that merging and overrides see one shape."""

from dataclasses import replace

from simdeck.config.merge import is_inherit
from simdeck.config.tree import Node, from_data

_MAIN_KEYS = {"env": "type", "runtime": "python"}
# Top-level keys that hold anchors or an editor's settings.
_ASIDE_PREFIXES = ("x-", "_", ".", "$")


def without_asides(root: Node) -> Node:
    kept = {name: node for name, node in root.value.items() if not str(name).startswith(_ASIDE_PREFIXES)}
    return replace(root, value=kept)


def expand(layer: Node) -> Node:
    sections = without_asides(layer).value
    for name, node in sections.items():
        value = (
            from_data(list(node.value), node.origin).value if isinstance(node.value, tuple) else node.value
        )
        if name in _MAIN_KEYS and isinstance(value, str) and not node.tag:
            value = {_MAIN_KEYS[name]: node}
        elif name in ("extends", "imports") and isinstance(value, str) and not node.tag:
            value = [node]
        elif name == "wrappers" and isinstance(value, list):
            value = [_expand_wrapper(entry) for entry in value]
        sections[name] = replace(node, value=value)
    return replace(layer, value=sections)


def _expand_wrapper(entry: Node) -> Node:
    """`name`, `name:` and `{type: name, ...}` all become `{name: {...}}`."""
    if isinstance(entry.value, str) and not is_inherit(entry) and not entry.tag:
        return entry.holding({entry.value: entry.holding({})})
    if not isinstance(entry.value, dict):
        return entry
    options = dict(entry.value)
    if "type" in options and isinstance(options["type"].value, str):
        name = options.pop("type").value
        return entry.holding({name: entry.holding(options)})
    if len(options) == 1:
        ((name, node),) = options.items()
        return entry.holding({name: node.holding({}) if node.value is None else node})
    return entry
