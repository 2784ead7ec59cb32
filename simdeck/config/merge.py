"""Merges one layer of a config over the layers before it."""

from itertools import islice

from simdeck.config.spellings import in_our_names
from simdeck.config.tree import DELETE, MAX_NODES, REPLACE, Node
from simdeck.errors import ConfigError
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
                _refuse_past_limit(len(items), item)
            elif item.tag != DELETE:
                items.append(merge(None, item))
        return layer.holding(items)
    return layer.holding(layer.value)


def is_inherit(item: Node) -> bool:
    return isinstance(item.value, str) and item.value == INHERIT


def merge_config(base: Node, layer: Node) -> Node:
    """As `merge`, but options do not outlive the env, policy or algorithm that they were written for."""
    for owner, owned in OWNERS.items():
        before, after = (
            section.child(owner[1]) if (section := each.child(owner[0])) else None for each in (base, layer)
        )
        if before is None or after is None or before.data() == after.data():
            continue
        if not (isinstance(before.value, dict) and isinstance(after.value, dict)) or after.tag:
            base = _without(base, owned)
            continue
        for agent, policy in after.value.items():  # A policy for each agent has options for each.
            if agent in before.value and before.value[agent].data() != policy.data():
                base = _without(base, (*owned, agent))
    merged = merge(*in_our_names(base, layer))
    _refuse_past_limit(sum(1 for _ in islice(merged.walk(), MAX_NODES + 1)), layer)
    return merged


def _refuse_past_limit(count: int, cause: Node) -> None:
    """Files that each inherit a list twice would otherwise double it until memory runs out."""
    if count > MAX_NODES:
        raise ConfigError(f"{cause.origin}: more than {MAX_NODES:,} values once `inherit` is expanded")


def _without(node: Node, key: Key) -> Node:
    if not isinstance(node.value, dict) or key[0] not in node.value:
        return node
    kept = {name: child for name, child in node.value.items() if name != key[0]}
    return node.holding(kept | ({key[0]: _without(node.value[key[0]], key[1:])} if key[1:] else {}))
