"""One shape for a step of either kind of env: an outcome for each agent."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium import Space
from pettingzoo import ParallelEnv

Agent = Hashable
Info = dict[str, Any]

SOLE_AGENT = "agent"
"""The name that a Gymnasium env's one agent goes by."""


AnyEnv = gymnasium.Env[Any, Any] | ParallelEnv[Any, Any, Any]
Spaces = dict[Agent, Space[Any]]
ResetOptions = dict[str, Any] | None


def is_multi_agent(env: object) -> bool:
    return isinstance(env, ParallelEnv)


def agent_spaces(env: Any) -> tuple[Spaces, Spaces]:
    """The observation and action space of each agent."""
    if not is_multi_agent(env):
        return {SOLE_AGENT: env.observation_space}, {SOLE_AGENT: env.action_space}
    agents = env.possible_agents
    return {a: env.observation_space(a) for a in agents}, {a: env.action_space(a) for a in agents}


@dataclass(slots=True)
class Outcome:
    """What an agent gets from a step or, with no reward or ending, from a reset."""

    observation: Any
    reward: Any
    terminated: bool
    truncated: bool
    info: Info
    """It may be the env's own dict, so add to it through `note`."""

    @property
    def done(self) -> bool:
        return self.terminated or self.truncated

    def note(self, **entries: Any) -> None:
        self.info = {**self.info, **entries}


Outcomes = dict[Agent, Outcome]


def reset_outcomes(result: Any, *, multi_agent: bool) -> Outcomes:
    observation, info = result
    if not multi_agent:
        return {SOLE_AGENT: Outcome(observation, 0.0, False, False, info)}
    return {
        agent: Outcome(each, 0.0, False, False, info.get(agent, {})) for agent, each in observation.items()
    }


def step_outcomes(result: Any, *, multi_agent: bool) -> Outcomes:
    if not multi_agent:
        return {SOLE_AGENT: Outcome(*result)}
    observations, rewards, terminated, truncated, infos = result
    return {
        agent: Outcome(observations[agent], reward, terminated[agent], truncated[agent], infos.get(agent, {}))
        for agent, reward in rewards.items()
    }


def column(outcomes: Mapping[Agent, Outcome], field: str) -> dict[Agent, Any]:
    return {agent: getattr(outcome, field) for agent, outcome in outcomes.items()}
