"""The adapters that give a wrapper the interface of what it wraps: Gymnasium's, PettingZoo's or a batch's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import gymnasium
from gymnasium import Space
from pettingzoo import ParallelEnv

from simdeck.core.step import (
    SOLE_AGENT,
    Agent,
    AnyEnv,
    Info,
    Outcome,
    Outcomes,
    ResetOptions,
    Spaces,
    column,
    reset_outcomes,
    step_outcomes,
)


class _Hooks:
    """What a wrapper and its adapter call on each other. At run time it is empty."""

    if TYPE_CHECKING:

        def attach(self, env: Any, options: Mapping[str, Any]) -> None: ...
        def step_past(self, inner: Any) -> None: ...
        def publish(self, observation_spaces: Spaces, action_spaces: Spaces) -> None: ...
        def reset_inner(self, seed: int | None, options: ResetOptions) -> Outcomes: ...
        def step_inner(self, actions: Mapping[Agent, Any]) -> Outcomes: ...
        def inner_agents(self) -> list[Agent]: ...
        def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes: ...
        def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes: ...


if TYPE_CHECKING:

    class Adapter(AnyEnv, _Hooks):
        """What a wrapper has once its adapter is mixed in, for type checkers."""

        env: Any

else:
    Adapter = _Hooks


class GymnasiumAdapter(_Hooks, gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Makes a wrapper a `gymnasium.Wrapper`."""

    def attach(self, env: Any, options: Mapping[str, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self, **options)
        gymnasium.Wrapper.__init__(self, env)
        self._inner_done = False

    def step_past(self, inner: Any) -> None:
        """Nothing to do: only PettingZoo's interface keeps a record of the steps."""

    def publish(self, observation_spaces: Spaces, action_spaces: Spaces) -> None:
        self.observation_space = observation_spaces[SOLE_AGENT]
        self.action_space = action_spaces[SOLE_AGENT]

    def reset_inner(self, seed: int | None, options: ResetOptions) -> Outcomes:
        self._inner_done = False
        return reset_outcomes(self.env.reset(seed=seed, options=options), multi_agent=False)

    def step_inner(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcome = Outcome(*self.env.step(actions[SOLE_AGENT]))
        self._inner_done = outcome.terminated or outcome.truncated
        return {SOLE_AGENT: outcome}

    def inner_agents(self) -> list[Agent]:
        return [] if self._inner_done else [SOLE_AGENT]

    def reset(self, *, seed: int | None = None, options: ResetOptions = None) -> tuple[Any, Info]:
        outcome = self.reset_agents(seed, options)[SOLE_AGENT]
        return outcome.observation, outcome.info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        outcome = self.step_agents({SOLE_AGENT: action})[SOLE_AGENT]
        return outcome.observation, outcome.reward, outcome.terminated, outcome.truncated, outcome.info


@dataclass
class _Record:
    """The agents that a wrapper has ended, and the last step's entries that belong to no agent."""

    ended: set[Agent] = field(default_factory=set)
    observations: dict[Any, Any] = field(default_factory=dict)
    """PettingZoo allows such entries, as under "common"."""
    infos: dict[Any, Any] = field(default_factory=dict)


class ParallelAdapter(_Hooks, ParallelEnv[Any, Any, Any]):
    """Makes a wrapper a PettingZoo parallel env, which reads other attributes from the wrapped env."""

    def attach(self, env: Any, options: Mapping[str, Any]) -> None:
        self.env = env
        self.possible_agents = env.possible_agents
        self.metadata = getattr(env, "metadata", {})
        self._record = _Record()

    def step_past(self, inner: Any) -> None:
        """This wrapper will not call the `step` of the one inside it, so the two must keep one record."""
        self._record = inner._record

    def publish(self, observation_spaces: Spaces, action_spaces: Spaces) -> None:
        self.observation_spaces, self.action_spaces = observation_spaces, action_spaces

    def reset_inner(self, seed: int | None, options: ResetOptions) -> Outcomes:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._keep_shared(observations, infos)
        own = {agent: each for agent, each in observations.items() if agent in self.observation_spaces}
        return reset_outcomes((own, infos), multi_agent=True)

    def step_inner(self, actions: Mapping[Agent, Any]) -> Outcomes:
        result = self.env.step(actions)
        self._keep_shared(result[0], result[-1])
        return step_outcomes(result, multi_agent=True)

    def inner_agents(self) -> list[Agent]:
        return list(self.env.agents)

    def reset(self, seed: int | None = None, options: ResetOptions = None) -> tuple[Any, Any]:
        outcomes = self.reset_agents(seed, options)
        self._record.ended = set()
        return self._record.observations | column(outcomes, "observation"), self._infos(outcomes)

    def step(self, actions: dict[Agent, Any]) -> tuple[Any, Any, Any, Any, Any]:
        outcomes = self.step_agents(actions)
        self._record.ended.update(agent for agent, outcome in outcomes.items() if outcome.done)
        return (
            self._record.observations | column(outcomes, "observation"),
            column(outcomes, "reward"),
            column(outcomes, "terminated"),
            column(outcomes, "truncated"),
            self._infos(outcomes),
        )

    @property
    def agents(self) -> list[Agent]:  # type: ignore[override]
        return [agent for agent in self.env.agents if agent not in self._record.ended]

    @property
    def unwrapped(self) -> Any:
        return self.env.unwrapped

    def observation_space(self, agent: Agent) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: Agent) -> Space[Any]:
        return self.action_spaces[agent]

    def render(self) -> Any:
        return self.env.render()

    def state(self) -> Any:
        return self.env.state()

    def close(self) -> None:
        self.env.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __str__(self) -> str:
        return f"<{type(self).__name__}{self.env}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)

    def _keep_shared(self, observations: Mapping[Any, Any], infos: Mapping[Any, Any]) -> None:
        self._record.observations, self._record.infos = (
            {name: entry for name, entry in entries.items() if name not in self.observation_spaces}
            for entries in (observations, infos)
        )

    def _infos(self, outcomes: Outcomes) -> dict[Any, Any]:
        return self._record.infos | column(outcomes, "info")


class BatchAdapter(_Hooks):
    """Makes a wrapper a layer of a batch, which has no `reset` or `step` of its own."""

    def attach(self, env: Any, options: Mapping[str, Any]) -> None:
        self.env = env
        self.metadata, self.render_mode = env.metadata, env.render_mode

    def step_past(self, inner: Any) -> None:
        """Nothing to do: only PettingZoo's interface keeps a record of the steps."""

    def publish(self, observation_spaces: Spaces, action_spaces: Spaces) -> None:
        """Nothing to do: a batch has its spaces by agent."""

    def close(self) -> None:
        self.env.close()
