"""A multi-agent env with some of its agents played by fixed policies."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from pettingzoo import ParallelEnv

from simdeck.config.policy_check import unknown_policy
from simdeck.config.run import PolicyChoice
from simdeck.config.train import OpponentsOptions
from simdeck.core.info_keys import SEAT_WAITING, TRIP_ENDED
from simdeck.core.seeds import derived_seeds
from simdeck.core.step import (
    Agent,
    Outcomes,
    ResetOptions,
    column,
    is_multi_agent,
    reset_outcomes,
    step_outcomes,
)
from simdeck.errors import ConfigError, SimulatorError, did_you_mean
from simdeck.experiments.policies import choice_factory
from simdeck.policies import Policy
from simdeck.registry import EnvRecord, Options


def Opponents(
    env: Any,
    policy: Mapping[str, str | Policy],
    policy_options: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    env_record: EnvRecord | None = None,
) -> Any:
    """Play some agents of a PettingZoo parallel env by fixed policies, and hide them.

    Args:
        env: The multi-agent env.
        policy: For each agent to play, an object with `reset(seed)` and `act(observation, info)`, or a name
            as in `run.policy`.
        policy_options: For each of those agents, its named policy's options.
        env_record: The env's registry record, for the names of its own policies, such as `scripted`.
            A config's wrapper `opponents` is given it.

    Returns:
        A Gymnasium env if one agent is left, and otherwise a parallel env of those that are.

    >>> import simdeck
    >>> env = Opponents(simdeck.make("sc2_1v1", ["wrappers=[sc2_discrete]"]), {"player_2": "random"})
    >>> env.action_space
    Discrete(6)
    >>> env.close()
    """
    if not is_multi_agent(env):
        raise ConfigError("opponents are for an env with several agents, and this one has one")
    agents = {str(agent): agent for agent in env.possible_agents}
    policies: dict[Agent, Policy] = {}
    for name, given in policy.items():
        if str(name) not in agents:
            hint = did_you_mean(str(name), agents) or f"; it has {', '.join(agents)}"
            raise ConfigError(f"opponents: the env has no agent {name}{hint}")
        agent, options = agents[str(name)], dict((policy_options or {}).get(name, {}))
        policies[agent] = _named(env, agent, given, options, env_record) if isinstance(given, str) else given
    if len(policies) == len(agents):
        raise ConfigError("opponents: they are all of the env's agents; leave at least one")
    game = _Game(env, policies)
    return _OneAgent(game) if len(game.agents) == 1 else _SeveralAgents(game)


def _named(env: Any, agent: Agent, name: str, options: dict[str, Any], record: EnvRecord | None) -> Policy:
    own, key = record.policies if record else {}, f"opponents.{agent}"
    name = OpponentsOptions.parse(policy={"agent": name}).policy["agent"]  # A folder's path becomes absolute.
    if problem := unknown_policy(name, own):
        raise ConfigError(f"{key}: {problem}")
    env_options = getattr(env.unwrapped, "options", None)
    given = env_options.model_dump() if isinstance(env_options, Options) else {}
    build = choice_factory(PolicyChoice(name, options, key, key), own, given)
    return build(agent, env.observation_space(agent), env.action_space(agent))


class _Game:
    """Steps the env with the opponents' actions added, and keeps their outcomes to itself."""

    def __init__(self, env: Any, policies: dict[Agent, Policy]) -> None:
        self.env = env
        self.agents = [agent for agent in env.possible_agents if agent not in policies]
        self.live: list[Agent] = []
        """Those of `agents` that act next."""
        self._policies = policies
        self._opponents: Outcomes = {}
        self._random = np.random.default_rng()

    def reset(self, seed: int | None, options: ResetOptions) -> Outcomes:
        if seed is not None:  # Derived, or the opponents would draw the same numbers as the env.
            self._random = np.random.default_rng(derived_seeds(seed, place=[len(self._policies)]))
        for policy in self._policies.values():
            policy.reset(int(self._random.integers(2**31)))
        outcomes = self._split(reset_outcomes(self.env.reset(seed=seed, options=options), multi_agent=True))
        while not self.live:  # They may join later than their opponents.
            if not self.env.agents:
                raise SimulatorError(f"the episode ended before any of {self.agents} had joined it")
            outcomes = self._step({})
        return outcomes

    def step(self, actions: Mapping[Agent, Any]) -> Outcomes:
        if not self.live:
            raise ResetNeeded("reset the env first")
        return self._step(actions)

    def close(self) -> None:
        self.live = []
        self.env.close()

    def _step(self, actions: Mapping[Agent, Any]) -> Outcomes:
        theirs = {
            agent: self._policies[agent].act(now.observation, now.info)
            for agent, now in self._opponents.items()
        }
        before = self._opponents
        outcomes = self._split(step_outcomes(self.env.step({**actions, **theirs}), multi_agent=True))
        for agent, now in self._opponents.items():
            was_over = now.info.get(TRIP_ENDED) or (agent in before and before[agent].info.get(SEAT_WAITING))
            if was_over and not now.info.get(SEAT_WAITING):
                self._policies[agent].reset(int(self._random.integers(2**31)))
        return outcomes

    def _split(self, outcomes: Outcomes) -> Outcomes:
        going_on = set(self.env.agents)
        self._opponents = {a: each for a, each in outcomes.items() if a in self._policies and a in going_on}
        self.live = [agent for agent in self.agents if agent in going_on]
        return {agent: outcomes[agent] for agent in self.agents if agent in outcomes}


class _Around:
    """What both kinds of env pass on to the env inside."""

    def __init__(self, game: _Game) -> None:
        self._game = game
        self.env = game.env
        self.metadata = dict(getattr(game.env, "metadata", {}))
        self.render_mode = getattr(game.env, "render_mode", None)

    def render(self) -> Any:
        return self.env.render()

    def close(self) -> None:
        self._game.close()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)


class _OneAgent(_Around, gymnasium.Env[Any, Any]):
    """The one agent that is left, as a Gymnasium env. `metadata["agent"]` is its name."""

    def __init__(self, game: _Game) -> None:
        super().__init__(game)
        (self._agent,) = game.agents
        self.metadata["agent"] = self._agent
        self.observation_space = game.env.observation_space(self._agent)
        self.action_space = game.env.action_space(self._agent)

    def reset(self, *, seed: int | None = None, options: ResetOptions = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        outcome = self._game.reset(seed, options)[self._agent]
        return outcome.observation, outcome.info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        now = self._game.step({self._agent: action})[self._agent]
        return now.observation, now.reward, now.terminated, now.truncated, now.info


class _SeveralAgents(_Around, ParallelEnv[Any, Any, Any]):
    """The agents that are left, as a parallel env whose episode ends when they are all done."""

    def __init__(self, game: _Game) -> None:
        super().__init__(game)
        self.possible_agents = list(game.agents)

    @property
    def agents(self) -> list[Agent]:  # type: ignore[override]
        return self._game.live

    def observation_space(self, agent: Agent) -> Space[Any]:
        return self.env.observation_space(agent)  # type: ignore[no-any-return]

    def action_space(self, agent: Agent) -> Space[Any]:
        return self.env.action_space(agent)  # type: ignore[no-any-return]

    def state(self) -> Any:
        return self.env.state()

    def reset(self, seed: int | None = None, options: ResetOptions = None) -> Any:
        outcomes = self._game.reset(seed, options)
        return column(outcomes, "observation"), column(outcomes, "info")

    def step(self, actions: dict[Agent, Any]) -> Any:
        outcomes = self._game.step(actions)
        return tuple(
            column(outcomes, each) for each in ("observation", "reward", "terminated", "truncated", "info")
        )
