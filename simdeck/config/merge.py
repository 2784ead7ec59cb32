"""One layer of a config over the layers before it."""

from simdeck.config.tree import DELETE, REPLACE, Node
from simdeck.registry.option_errors import Key

INHERIT = "inherit"
OWNERS: dict[Key, Key] = {
    ("env", "type"): ("env",),
    ("run", "policy"): ("run", "policy_options"),
    ("train", "library"): ("train", "hyperparameters"),
    ("train", "algorithm"): ("train", "hyperparameters"),
}
"""When one of these keys changes, what was inherited under the other is dropped."""


def merge(base: Node | None, layer: Node) -> Node:
    """Mappings merge, and anything else replaces. Neither argument is changed."""
    if layer.tag == REPLACE:
        base = None
    inherited = base.value if base else None
    if base and layer.is_blank and isinstance(inherited, dict | list):
        return base  # A section whose lines are all commented out.
    if isinstance(layer.value, dict):
        merged = dict(inherited) if isinstance(inherited, dict) else {}
        for name, child in layer.value.items():
            if child.tag == DELETE:
                merged.pop(name, None)
            else:
                merged[name] = merge(merged.get(name), child)
        return layer.holding(merged)
    if isinstance(layer.value, list):
        items: list[Node] = []
        for item in layer.value:
            if is_inherit(item):
                items += inherited if isinstance(inherited, list) else []
            elif item.tag != DELETE:
                items.append(merge(None, item))
        return layer.holding(items)
    return layer.holding(layer.value)


def is_inherit(item: Node) -> bool:
    return isinstance(item.value, str) and item.value == INHERIT


def merge_config(base: Node, layer: Node) -> Node:
    """As `merge`, but options do not outlive the env, policy or algorithm that they were written for."""
    for owner, owned in OWNERS.items():
        if _changes(base, layer, owner):
            base = _without(base, owned)
    return merge(base, layer)


def _without(node: Node, key: Key) -> Node:
    kept = {name: child for name, child in node.value.items() if name != key[0]}
    return node.holding(kept | ({key[0]: _without(node.value[key[0]], key[1:])} if key[1:] else {}))


def _changes(base: Node, layer: Node, key: Key) -> bool:
    before, after = (
        section.child(key[1]) if (section := each.child(key[0])) else None for each in (base, layer)
    )
    return before is not None and after is not None and before.data() != after.data()
