"""The wrapper that reports each game's return and length."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any

from gymnasium import Space
from pydantic import PositiveInt

from simdeck.core.info_keys import EPISODE, LIFE_LOST
from simdeck.core.returns import Tally
from simdeck.core.step import Agent, Outcome, Outcomes, stack_of
from simdeck.registry import Options
from simdeck.wrappers.base import NoOptions, PerAgent, Transform, Wrapper


class EpisodeStatsOptions(Options):
    """The options of `episode_stats`."""

    buffer_length: PositiveInt = 100
    """How many games `return_queue`, `length_queue` and `time_queue` remember."""
    stats_key: str = EPISODE
    """The key of `info` that gets the statistics."""


class EpisodeStats(PerAgent[EpisodeStatsOptions]):
    """At a game's end, put its raw return `r`, steps `l` and seconds `t` in `info["episode"]`.

    It has the attributes of Gymnasium's `RecordEpisodeStatistics`. The queues take every agent's games.

    >>> import gymnasium
    >>> env = EpisodeStats(gymnasium.make("CartPole-v1", max_episode_steps=1))
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[4]["episode"]["r"]
    1.0
    """

    options_type = EpisodeStatsOptions

    def __init__(self, env: Any, buffer_length: int = 100, stats_key: str = EPISODE) -> None:
        super().__init__(env, buffer_length=buffer_length, stats_key=stats_key)

    def prepare(self) -> None:
        super().prepare()
        self.episode_count = 0
        self.return_queue: deque[float] = deque(maxlen=self.options.buffer_length)
        self.length_queue: deque[int] = deque(maxlen=self.options.buffer_length)
        self.time_queue: deque[float] = deque(maxlen=self.options.buffer_length)

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _Counter(observation_space, action_space)

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = super().step_agents(actions)
        self.report_ended_games(outcomes)
        return outcomes

    def report_ended_games(self, outcomes: Outcomes) -> None:
        """Add the statistics to each outcome that ends a game, unless that game has been reported."""
        for agent, outcome in outcomes.items():
            counter: Any = self.transforms.get(agent)
            if counter and outcome.done and not outcome.info.get(LIFE_LOST) and not counter.reported:
                counter.reported = True
                self.episode_count += 1
                self.return_queue.append(counter.tally.raw_return)
                self.length_queue.append(counter.tally.steps)
                self.time_queue.append(time.perf_counter() - counter.started_s)
                stats = {"r": self.return_queue[-1], "l": self.length_queue[-1], "t": self.time_queue[-1]}
                outcome.note(**{self.options.stats_key: stats})

    @property
    def episode_returns(self) -> float:
        """The raw return of the current game so far."""
        return float(self.sole_transform().tally.raw_return)

    @property
    def episode_lengths(self) -> int:
        """The steps of the current game so far."""
        return int(self.sole_transform().tally.steps)

    @property
    def episode_start_time(self) -> float:
        """When the current game began, by `time.perf_counter`."""
        return float(self.sole_transform().started_s)


class _Counter(Transform):
    """Keeps the return and the length of one agent's episode."""

    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        super().__init__(observation_space, action_space)
        self.tally = Tally()
        self.started_s = -1.0
        self.reported = False

    def start(self, outcome: Outcome) -> None:
        self.tally.start(outcome)
        if not self.tally.steps:
            self.started_s = time.perf_counter()

    def step(self, outcome: Outcome) -> None:
        self.tally.add(outcome)
        self.reported = False


def complete_stats(env: Any, outcomes: Outcomes) -> None:
    """For a wrapper that ends games: have any `episode_stats` in `env`, which saw no end, report them."""
    for layer in stack_of(env):
        if isinstance(layer, EpisodeStats):
            layer.report_ended_games(outcomes)


class CompleteStats(Wrapper[NoOptions]):
    """Calls `complete_stats` for another library's wrapper under it, which may end games."""

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self.step_inner(actions)
        if any(outcome.done for outcome in outcomes.values()):
            complete_stats(self.env, outcomes)
        return outcomes
