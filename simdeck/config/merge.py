"""Merges one layer of a config over the layers before it."""

from itertools import islice

from simdeck.config.spellings import in_our_names
from simdeck.config.train import default_library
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
    if _leaves_presets_training(base, layer):
        base = without_presets_training(base)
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


def without_presets_training(config: Node) -> Node:
    """The config without what a preset wrote under `train`."""
    if (train := config.child("train")) is None or (kept := _without_presets_values(train)) is None:
        return _without(config, ("train",))
    return config.holding(config.value | {"train": kept})


def _without_presets_values(node: Node) -> Node | None:
    if not (isinstance(node.value, dict) and node.value):
        return None if node.origin.is_preset else node
    children = ((name, _without_presets_values(child)) for name, child in node.value.items())
    kept = {name: child for name, child in children if child}
    return node.holding(kept) if kept else None


def _leaves_presets_training(base: Node, layer: Node) -> bool:
    """A preset's `train` section is tuned for one env and one learner."""

    def written(section: str, name: str, *trees: Node) -> object:
        nodes = (node.child(name) for tree in trees if (node := tree.child(section)))
        return next((node.value for node in nodes if node), None)

    def choice(*trees: Node) -> tuple[object, object]:
        algorithm = written("train", "algorithm", *trees) or "ppo"
        return written("env", "type", *trees), written("train", "library", *trees) or default_library(
            algorithm
        )

    return base.child("train") is not None and choice(base) != choice(layer, base)


def _refuse_past_limit(count: int, cause: Node) -> None:
    """Files that each inherit a list twice would otherwise double it until memory runs out."""
    if count > MAX_NODES:
        raise ConfigError(f"{cause.origin}: more than {MAX_NODES:,} values once `inherit` is expanded")


def _without(node: Node, key: Key) -> Node:
    if not isinstance(node.value, dict) or key[0] not in node.value:
        return node
    kept = {name: child for name, child in node.value.items() if name != key[0]}
    return node.holding(kept | ({key[0]: _without(node.value[key[0]], key[1:])} if key[1:] else {}))
