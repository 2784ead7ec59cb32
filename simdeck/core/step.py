"""A step of a Gymnasium env or a PettingZoo env in one form: an outcome for each agent."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import gymnasium
from gymnasium import Space
from pettingzoo import ParallelEnv

from simdeck.core.images import inherit_layout

Agent = Hashable
Info = dict[str, Any]

SOLE_AGENT = "agent"
"""The name that a Gymnasium env's one agent goes by."""


if TYPE_CHECKING:

    class AnyEnv(gymnasium.Env[Any, Any], ParallelEnv[Any, Any, Any]):
        """A Gymnasium env or a PettingZoo parallel env.

        Only its config says which, so to a type checker it has the methods of both.
        """

        observation_space: Any
        action_space: Any
        unwrapped: Any

        def reset(
            self, seed: int | None = None, options: dict[str, Any] | None = None
        ) -> tuple[Any, Any]: ...
        def step(self, action: Any) -> tuple[Any, Any, Any, Any, Any]: ...
        def render(self) -> Any: ...
        def close(self) -> None: ...
        def __enter__(self) -> Self: ...
        def __exit__(self, *exception: object) -> Any: ...

else:
    AnyEnv = gymnasium.Env | ParallelEnv

Spaces = dict[Agent, Space[Any]]
ResetOptions = dict[str, Any] | None


def is_multi_agent(env: object) -> bool:
    """Whether the env has PettingZoo's parallel interface, and not Gymnasium's."""
    return isinstance(env, ParallelEnv)


def stack_of(env: Any) -> Iterator[Any]:
    """The env's layers, from the outermost wrapper to the env itself."""
    while isinstance(env, gymnasium.Env | ParallelEnv):
        yield env
        env = vars(env).get("env")


def find_attribute(env: Any, name: str) -> Any:
    """An attribute of the outermost layer that has it."""
    return (
        env.get_wrapper_attr(name)
        if hasattr(type(env), "get_wrapper_attr")
        else getattr(_holder(env, name), name)
    )


def set_attribute(env: Any, name: str, value: Any) -> None:
    """Set an attribute on the outermost layer that has it, or else on the outermost of all."""
    if hasattr(type(env), "set_wrapper_attr"):
        env.set_wrapper_attr(name, value)
    else:
        setattr(_holder(env, name), name, value)


def _holder(env: Any, name: str) -> Any:
    """PettingZoo's wrappers read through to the env, but do not write."""
    return next((layer for layer in stack_of(env) if name in dir(layer)), env)


def agent_spaces(env: Any) -> tuple[Spaces, Spaces]:
    """The observation and action space of each agent, with the layout of their images declared."""
    observations: Spaces = {}
    for layer in reversed(list(stack_of(env)) or [env]):
        inner, observations = observations, _spaces_by_agent(layer, "observation_space")
        for agent in inner.keys() & observations.keys():
            inherit_layout(inner[agent], observations[agent])
    return observations, _spaces_by_agent(env, "action_space")


def _spaces_by_agent(env: Any, name: str) -> Spaces:
    if is_multi_agent(env):
        return {agent: getattr(env, name)(agent) for agent in env.possible_agents}
    space = getattr(env, name, None)  # Some envs leave it to a wrapper.
    return {} if space is None else {SOLE_AGENT: space}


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
        """Add entries to a copy of the info."""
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
