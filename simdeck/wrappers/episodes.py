"""Wrappers that change where an episode starts or ends."""

import sys
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from typing import Any

from gymnasium import Space
from gymnasium.envs.registration import EnvSpec
from pydantic import PositiveInt

from simdeck.core.actions import as_action, holds_action, zero_action
from simdeck.core.info_keys import CHOICE, CONTINUED, LIFE_LOST, NOOPS
from simdeck.core.step import Agent, Outcome, Outcomes, ResetOptions, is_multi_agent
from simdeck.errors import ConfigError
from simdeck.registry import Options
from simdeck.wrappers.base import Misfit, Wrapper, renamed
from simdeck.wrappers.statistics import complete_stats


class TimeLimitOptions(Options):
    """The options of `time_limit`."""

    refused = renamed(max_episode_steps="max_steps")

    max_steps: PositiveInt
    """The steps after which an episode is truncated, counted at this place in the stack."""


class TimeLimit(Wrapper[TimeLimitOptions]):
    """Truncate an episode after a number of steps.

    >>> import gymnasium
    >>> env = TimeLimit(gymnasium.make("CartPole-v1"), max_steps=1)
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[3]
    True
    """

    options_type = TimeLimitOptions

    def __init__(self, env: Any, max_steps: int) -> None:
        super().__init__(env, max_steps=max_steps)

    def prepare(self) -> None:
        self._steps = 0

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        outcomes = self.reset_inner(seed, options)
        self._steps = 0
        return outcomes

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self.step_inner(actions)
        self._steps += 1
        if self._steps >= self.options.max_steps:
            for outcome in outcomes.values():
                outcome.truncated = True
            complete_stats(self.env, outcomes)
        return outcomes

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """As in Gymnasium, it has `max_episode_steps`, unless that would move the limit under a wrapper."""
        if is_multi_agent(self):
            raise AttributeError("spec")
        inner: EnvSpec | None = self.env.spec
        if self._cached_spec is None and inner is not None and not inner.additional_wrappers:  # type: ignore[attr-defined]
            return replace(
                inner, max_episode_steps=min(self.options.max_steps, inner.max_episode_steps or sys.maxsize)
            )
        return super().spec


class NoopResetOptions(Options):
    """The options of `noop_reset`."""

    refused = renamed(noop_max="max_noops")

    max_noops: PositiveInt = 30
    """The most steps to idle for. The number is drawn from 1 to this."""
    action: Any = None
    """The action that does nothing. By default it is zero."""


class NoopReset(Wrapper[NoopResetOptions]):
    """Start each episode after a random number of idle steps, whose rewards are dropped.

    >>> import gymnasium
    >>> env = NoopReset(gymnasium.make("MountainCar-v0"), max_noops=10, action=1)
    >>> 1 <= env.reset(seed=0)[1]["noops"] <= 10
    True
    """

    options_type = NoopResetOptions

    def __init__(self, env: Any, max_noops: int = 30, action: Any = None) -> None:
        super().__init__(env, max_noops=max_noops, action=action)

    def prepare(self) -> None:
        self._random = self.random_stream(None)
        self._noops = {agent: self._noop(space) for agent, space in self.agent_action_spaces.items()}

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        if seed is not None:
            self._random = self.random_stream(seed)
        wanted = None
        if options and NOOPS in options:
            options = dict(options)
            wanted = self._checked(options.pop(NOOPS))
        outcomes = self.reset_inner(seed, options)
        if any(outcome.info.get(CONTINUED) for outcome in outcomes.values()):
            return outcomes
        drawn = int(self._random.integers(1, self.options.max_noops + 1))
        wanted = drawn if wanted is None else wanted
        while (idled := self._idle(outcomes, wanted)) < wanted:
            # It ended while idling. Start again and stop earlier, so that this always finishes.
            wanted = idled // 2
            outcomes = self.reset_inner(seed, options or {})
        for outcome in outcomes.values():
            outcome.note(noops=wanted)
            if isinstance(choice := outcome.info.get(CHOICE), Mapping):
                outcome.note(choice={**choice, NOOPS: wanted})
        return outcomes

    def _checked(self, noops: Any) -> int:
        if (
            isinstance(noops, bool)
            or not isinstance(noops, Integral)
            or not 0 <= int(noops) <= self.options.max_noops
        ):
            raise ConfigError(
                f"the reset option noops should be from 0 to {self.options.max_noops}, not {noops!r}"
            )
        return int(noops)

    def _idle(self, outcomes: Outcomes, steps: int) -> int:
        """Update `outcomes`, and return how many steps every agent survived."""
        for step in range(steps):
            for agent, now in self.step_inner({a: self._noops[a] for a in self.inner_agents()}).items():
                if now.done:
                    return step
                first_info = outcomes[agent].info if agent in outcomes else {}
                outcomes[agent] = Outcome(now.observation, 0.0, False, False, {**first_info, **now.info})
        return steps

    def _noop(self, space: Space[Any]) -> Any:
        action = zero_action(space) if self.options.action is None else as_action(space, self.options.action)
        if not holds_action(space, action):
            raise Misfit(space, f"needs an idle `action` inside it, and {action!r} is not")
        return action


class EpisodicLifeOptions(Options):
    """The options of `episodic_life`."""

    lives: str = "lives"
    """The key of `info` that holds the number of lives."""


class EpisodicLife(Wrapper[EpisodicLifeOptions]):
    """End the episode when a life is lost. The next plain `reset()` goes on with the same game.

    >>> from simdeck import make
    >>> env = EpisodicLife(make("nes_demo"))
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[4]["life_lost"]
    False
    """

    options_type = EpisodicLifeOptions

    def __init__(self, env: Any, lives: str = "lives") -> None:
        super().__init__(env, lives=lives)

    def prepare(self) -> None:
        self._lives: dict[Agent, Any] = {}
        self._paused: Outcomes = {}

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        paused, self._paused = self._paused, {}
        if paused and seed is None and options is None:
            return paused
        outcomes = self.reset_inner(seed, options)
        self._lives = {agent: outcome.info.get(self.options.lives) for agent, outcome in outcomes.items()}
        return outcomes

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self.step_inner(actions)
        live = {agent: outcome for agent, outcome in outcomes.items() if not outcome.done}
        losers = [agent for agent, outcome in live.items() if self._lost_life(agent, outcome)]
        for outcome in outcomes.values():
            outcome.note(life_lost=bool(losers) and not outcome.done)
        self._paused = {}
        for agent, outcome in live.items() if losers else ():
            info = {**outcome.info, LIFE_LOST: False, CONTINUED: True}
            self._paused[agent] = Outcome(deepcopy(outcome.observation), 0.0, False, False, info)
            # The others' episodes end too, since all agents reset together.
            outcome.terminated, outcome.truncated = agent in losers, agent not in losers
        return outcomes

    def _lost_life(self, agent: Agent, outcome: Outcome) -> bool:
        if self.options.lives not in outcome.info:
            raise ConfigError(
                f"episodic_life needs {self.options.lives!r} in info, which has {list(outcome.info)}"
            )
        before, self._lives[agent] = self._lives.get(agent), outcome.info[self.options.lives]
        return before is not None and self._lives[agent] < before


class DefaultSeedOptions(Options):
    """The seed of a config."""

    seed: int


class DefaultSeed(Wrapper[DefaultSeedOptions]):
    """Gives a config's `seed` to the first reset, if that has none."""

    options_type = DefaultSeedOptions

    def prepare(self) -> None:
        self._seed: int | None = self.options.seed

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        outcomes = self.reset_inner(self._seed if seed is None else seed, options)
        self._seed = None
        return outcomes
