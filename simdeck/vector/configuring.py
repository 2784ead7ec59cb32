"""Checks a change to the config of a running vector env."""

from collections.abc import Iterator, Sequence

from simdeck.config import Config, Overrides, load_config
from simdeck.config.overrides import parse_overrides
from simdeck.core.images import is_channels_first
from simdeck.core.spaces import leaf_spaces
from simdeck.errors import ConfigError
from simdeck.workers.protocol import Description


def changed_configs(configs: Sequence[Config], overrides: Overrides) -> list[Config]:
    """The configs with the overrides. Raises `ConfigError` for what workers cannot change while they run."""
    if isinstance(overrides, Iterator):
        overrides = list(overrides)
    for key, _ in parse_overrides(overrides):
        if key.partition(".")[0] not in ("env", "wrappers"):
            raise ConfigError(
                f"configure: {key}: only what is under env and wrappers can change while envs run"
            )
    changed = [load_config(config, overrides) for config in configs]
    for old, new in zip(configs, changed, strict=True):
        managed = old.runtime.python == "managed"
        if new.engine.envs_per_process != old.engine.envs_per_process or (
            managed and new.engine.requires != old.engine.requires
        ):
            raise ConfigError(
                f"configure: the {new.engine.name} engine needs other workers than these; "
                "make new envs for it"
            )
    return changed


def require_same_spaces(old: Description, new: Description) -> None:
    """Raise `ConfigError` unless an env that `new` describes could take the rows of one that `old` does."""
    agents, new_agents = list(old.observation_spaces), list(new.observation_spaces)
    if (old.multi_agent, agents) != (new.multi_agent, new_agents):
        raise ConfigError(f"configure: this would change the agents from {agents} to {new_agents}")
    pairs = {
        "observation": (old.observation_spaces, new.observation_spaces),
        "action": (old.action_spaces, new.action_spaces),
    }
    for kind, (before, after) in pairs.items():
        for agent in agents:
            layouts = [
                [is_channels_first(part) for _, part in leaf_spaces(each[agent])] for each in (before, after)
            ]
            if before[agent] != after[agent] or layouts[0] != layouts[1]:
                raise ConfigError(
                    f"configure: this would change the {kind} space from {before[agent]} to {after[agent]}"
                )
