"""What all rows of a batch have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium import Space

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


def common_layout(descriptions: Sequence[Description]) -> Layout:
    first = descriptions[0]
    agents = tuple(first.observation_spaces)
    spaces = first.observation_spaces[agents[0]], first.action_spaces[agents[0]]
    for env, description in enumerate(descriptions):
        if (own := tuple(description.observation_spaces)) != agents:
            raise ConfigError(f"envs in one batch need the same agents; env 0 has {agents}, env {env} {own}")
        for agent in agents:
            own_spaces = description.observation_spaces[agent], description.action_spaces[agent]
            for kind, wanted, found in zip(("observation", "action"), spaces, own_spaces, strict=True):
                if found != wanted:
                    raise ConfigError(
                        f"the rows of a batch need one {kind} space; "
                        f"{_row_name(first, 0, agents[0])} has {wanted}, "
                        f"but {_row_name(first, env, agent)} has {found}"
                    )
    return Layout(*spaces, agents, first.multi_agent, len(descriptions))


def _row_name(description: Description, env: int, agent: Any) -> str:
    return f"{agent} of env {env}" if description.multi_agent else f"env {env}"
