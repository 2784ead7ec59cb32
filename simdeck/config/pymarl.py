"""An env's config file from PyMARL, as a config of ours."""

from simdeck.config.tree import Node
from simdeck.errors import ConfigError
from simdeck.registry import ENV_REGISTRY

_OF_ITS_LOGGER = ("log_interval", "runner_log_interval", "learner_log_interval")


def is_pymarls(root: Node) -> bool:
    name, arguments = root.child("env"), root.child("env_args")
    return bool(name and arguments and isinstance(name.value, str) and isinstance(arguments.value, dict))


def from_pymarl(root: Node) -> Node:
    """`env_args` become the env's options, and the budget and the tests become the `train` section."""
    sections = {key: node for key, node in root.value.items() if key not in _OF_ITS_LOGGER}
    name, arguments = sections["env"], sections.pop("env_args")
    ours = [each for each in ENV_REGISTRY if ENV_REGISTRY.record(each).pymarl_name == name.value]
    if not ours:
        raise ConfigError(f"{name.origin}: env: no env here is PyMARL's {name.value}")
    sections["env"] = arguments.holding({"type": Node(ours[0], name.origin)} | arguments.value)
    keys = {"test_nepisode": "episodes", "test_interval": "every", "test_greedy": "deterministic"}
    tests = {key: sections.pop(theirs) for theirs, key in keys.items() if theirs in sections}
    train = {"count": Node("env_steps", name.origin), "eval": root.holding(tests)}
    if "t_max" in sections:
        train["steps"] = sections.pop("t_max")
    return root.holding({"train": root.holding(train)} | sections)
