"""What all rows of a batch have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium import Space

from simdeck.core.spaces import column_space
from simdeck.errors import ConfigError
from simdeck.workers.protocol import Description


@dataclass(frozen=True)
class Layout:
    """The spaces that all rows share, and the agents that have a row in each env."""

    observation_space: Space[Any]
    action_space: Space[Any]
    agents: tuple[Any, ...]
    multi_agent: bool
    env_count: int


def common_layout(descriptions: Sequence[Description], *, mixed_agents: bool = False) -> Layout:
    """Raises `ConfigError` unless all rows have the same spaces.

    With `mixed_agents`, the agents of an env may differ. The rows then hold objects.
    """
    first = descriptions[0]
    agents = tuple(first.observation_spaces)
    for env, description in enumerate(descriptions):
        if env and description is descriptions[env - 1]:  # The envs of a batch share one.
            continue
        if (own := tuple(description.observation_spaces)) != agents:
            raise ConfigError(f"envs in one batch need the same agents; env 0 has {agents}, env {env} {own}")
        for agent in agents:
            model = agent if mixed_agents else agents[0]
            spaces = first.observation_spaces[model], first.action_spaces[model]
            own_spaces = description.observation_spaces[agent], description.action_spaces[agent]
            for kind, wanted, found in zip(("observation", "action"), spaces, own_spaces, strict=True):
                if found != wanted:
                    raise ConfigError(
                        f"the rows of a batch need one {kind} space; "
                        f"{_row_name(first, 0, model)} has {wanted}, "
                        f"but {_row_name(first, env, agent)} has {found}"
                    )
    observations, actions = column_space(first.observation_spaces), column_space(first.action_spaces)
    return Layout(observations, actions, agents, first.multi_agent, len(descriptions))


def _row_name(description: Description, env: int, agent: Any) -> str:
    return f"{agent} of env {env}" if description.multi_agent else f"env {env}"
