"""A team as the one agent of a dataset: all its agents side by side, with the global state."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector.utils import batch_space

from simdeck.core.spaces import common_space
from simdeck.errors import BadResultError, ConfigError
from simdeck.experiments.trajectories import Trajectory
from simdeck.workers.protocol import Description

TEAM = "team"


def team_spaces(env: Description) -> tuple[Space[Any], Space[Any]]:
    """The spaces of the team's observation and action."""
    seen, taken = common_space(env.observation_spaces.values()), common_space(env.action_spaces.values())
    if not (env.multi_agent and env.state_size) or seen is None or taken is None:
        raise ConfigError(
            "run.dataset: team needs a global state, and agents with equal spaces; set it to true"
        )
    count, state = len(env.observation_spaces), spaces.Box(-np.inf, np.inf, (env.state_size,), np.float32)
    return spaces.Dict(agents=_of_all(seen, count), state=state), _of_all(taken, count)


def as_team(agents: Sequence[Trajectory], agent_count: int, states: Sequence[Any]) -> Trajectory:
    """One episode's trajectories as one, in which the agent is the second axis. The reward is their mean."""
    if [len(each.rewards) + 1 for each in agents] != [len(states)] * agent_count:
        raise BadResultError(
            "run.dataset: team needs all agents to stay for the whole episode; set it to true"
        )
    first = agents[0]
    keys = [key for key in first.infos if all(key in each.infos for each in agents)]
    observations = _side_by_side([each.observations for each in agents])
    truncations = np.any([each.truncations for each in agents], axis=0)
    return Trajectory(
        TEAM,
        first.seed,
        first.options,
        observations=[*observations, np.array(states, np.float32).reshape(len(states), -1)],
        actions=_side_by_side([each.actions for each in agents]),
        rewards=np.mean([each.rewards for each in agents], axis=0),
        terminations=np.all([each.terminations for each in agents], axis=0),
        truncations=truncations,
        infos={key: np.stack([each.infos[key] for each in agents], axis=1) for key in keys},
    )


def _of_all(space: Space[Any], count: int) -> Space[Any]:
    """As `batch_space`, which would sort the keys, and with them the order of the leaves."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _of_all(part, count)) for key, part in space.items()])
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(_of_all(part, count) for part in space)
    return batch_space(space, count)


def _side_by_side(leaves_by_agent: list[list[Any]]) -> list[Any]:
    return [np.stack(columns, axis=1) for columns in zip(*leaves_by_agent, strict=True)]
