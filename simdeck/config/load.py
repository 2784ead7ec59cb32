"""From a path, preset, registry name or mapping to a validated config."""

from dataclasses import dataclass, replace

from simdeck.config.merge import is_inherit, merge_config
from simdeck.config.model import Config
from simdeck.config.overrides import Overrides, apply_overrides
from simdeck.config.run_folders import was_stored
from simdeck.config.sources import Source, layers
from simdeck.config.tree import Node
from simdeck.config.validate import validate
from simdeck.errors import ConfigError

__all__ = ["Overrides", "Resolution", "Source", "load_config", "load_for_episodes", "resolve"]


@dataclass(frozen=True)
class Resolution:
    """A validated config, with where its values came from."""

    config: Config
    tree: Node
    """The values that were written, as against defaults, each with its origin."""
    notes: tuple[str, ...]
    """What is valid but may not be meant."""


def load_config(config: Source, overrides: Overrides = None) -> Config:
    """Read, extend, override and validate a config. It starts no simulator.

    Args:
        config: A YAML file, a preset, a registry name, a run folder or a mapping.
        overrides: Strings such as `env.max_steps=100`, or a mapping from dotted keys to values.

    Raises:
        ConfigError: Listing all that is wrong, each with its file and line.

    >>> load_config("nes_demo", overrides=["wrappers.frame_skip.skip=2"]).wrappers[0].options["skip"]
    2
    """
    if isinstance(config, Config) and not overrides:
        return config
    return resolve(config, overrides).config


def load_for_episodes(config: Source, overrides: Overrides = None) -> Config:
    """As `load_config`, for a run or a training. Those reset envs themselves, so refuse `autoreset`."""
    loaded = load_config(config, overrides)
    if not loaded.vector.changed("autoreset"):
        return loaded
    node = resolve(config, overrides).tree.nearest(("vector", "autoreset"))
    if not was_stored(node):
        raise ConfigError(f"{node.origin}: vector.autoreset would have no effect; it is only for make_vec")
    return load_config(loaded, ["vector.autoreset=!delete"])


def resolve(source: Source, overrides: Overrides = None) -> Resolution:
    """As `load_config`, but it also tells where each value was written."""
    tree, notes = merged(source)
    tree = apply_overrides(tree, overrides)
    config = validate(tree)
    if isinstance(source, Config):  # Its data has the variables' values.
        config = replace(config, references=(*source.references, *config.references))
    return Resolution(config, tree, notes)


def merged(source: Source | Node) -> tuple[Node, tuple[str, ...]]:
    """The source over all that it extends, with notes. This runs none of the user's code."""
    found = layers(source.to_dict() if isinstance(source, Config) else source)
    tree = found[-1].holding({})
    notes = []
    for layer in found:
        if note := _replaced_stack(tree.child("wrappers"), layer.child("wrappers")):
            notes.append(note)
        tree = merge_config(tree, layer)
    return tree, tuple(notes)


def _replaced_stack(inherited: Node | None, stack: Node | None) -> str | None:
    if not (inherited and inherited.value and stack and isinstance(stack.value, list)):
        return None
    if stack.tag or any(map(is_inherit, stack.value)):
        return None
    return (
        f"{stack.origin}: wrappers: replaces the stack inherited from {inherited.origin}; "
        "add `- inherit` to keep it, or write `wrappers: !replace` if that is meant"
    )
