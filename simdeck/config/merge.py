"""One layer of a config over the layers before it."""

from simdeck.config.tree import DELETE, REPLACE, Node
from simdeck.registry.problems import Key

INHERIT = "inherit"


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
    """As `merge`, but options do not outlive the env or policy that they were written for."""
    if _changes(base, layer, ("env", "type")):
        base = base.holding({name: node for name, node in base.value.items() if name != "env"})
    if _changes(base, layer, ("run", "policy")):
        drop = Node({"policy_options": Node(None, base.origin, DELETE)}, base.origin)
        base = merge(base, base.holding({"run": drop}))
    return merge(base, layer)


def _changes(base: Node, layer: Node, key: Key) -> bool:
    before, after = (
        section.child(key[1]) if (section := each.child(key[0])) else None for each in (base, layer)
    )
    return before is not None and after is not None and before.data() != after.data()
