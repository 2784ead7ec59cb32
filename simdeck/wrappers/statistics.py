"""The wrapper that reports each game's return and length."""

import time
from collections import deque
from typing import Any

import numpy as np
from pydantic import PositiveInt

from simdeck.core.info_keys import EPISODE, LIFE_LOST
from simdeck.core.returns import Returns
from simdeck.core.rows import BatchStep
from simdeck.registry import Options
from simdeck.wrappers.base import O, layers_of
from simdeck.wrappers.rows import BatchWrapper


class EpisodeStatsOptions(Options):
    """How many games `episode_stats` remembers, and where it reports them."""

    buffer_length: PositiveInt = 100
    """How many games `return_queue`, `length_queue` and `time_queue` remember."""
    stats_key: str = EPISODE
    """The key of `info` that gets the statistics."""


class EpisodeStats(BatchWrapper[EpisodeStatsOptions]):
    """At a game's end, put its raw return `r`, steps `l` and seconds `t` in `info["episode"]`.

    It has the attributes of Gymnasium's `RecordEpisodeStatistics`. The queues take every agent's games.

    >>> import gymnasium
    >>> env = EpisodeStats(gymnasium.make("CartPole-v1", max_episode_steps=1))
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[4]["episode"]["r"]
    1.0
    """

    options_type = EpisodeStatsOptions
    reads_observations = False

    def __init__(self, env: Any, buffer_length: int = 100, stats_key: str = EPISODE) -> None:
        super().__init__(env, buffer_length=buffer_length, stats_key=stats_key)

    def prepare(self) -> None:
        self._returns = Returns(self.env_count, self._width)
        self._started_s = np.full(self.row_count, -1.0)
        self._reported = np.zeros(self.row_count, np.bool_)
        self._counts = np.zeros(self.env_count, np.int64)
        self._queues: list[dict[str, deque[Any]]] = [
            {key: deque(maxlen=self.options.buffer_length) for key in "rlt"} for _ in range(self.env_count)
        ]

    def after_reset(self, first: BatchStep) -> None:
        self._started_s[self._returns.start(first)] = time.perf_counter()

    def after_step(self, step: BatchStep) -> None:
        self._returns.add(step)
        self._reported[step.rows] = False
        self.report_ended_games(step)

    def report_ended_games(self, step: BatchStep) -> None:
        """Add the statistics to each row that ends a game, unless that game has been reported."""
        rows, ended = step.rows, step.done
        if not ended.any():
            return
        ended &= ~self._reported[rows]
        if (life_lost := step.infos.flags(LIFE_LOST)) is not None:
            ended &= ~life_lost
        self._reported[rows[ended]] = True
        seconds = time.perf_counter() - self._started_s[rows]
        stats = {"r": self._returns.raw[rows], "l": self._returns.steps[rows], "t": seconds}
        step.infos.put(self.options.stats_key, stats, ended)
        envs = self.envs_of(rows[ended])
        np.add.at(self._counts, envs, 1)
        for key, values in stats.items():
            for env, value in zip(envs.tolist(), values[ended].tolist(), strict=True):
                self._queues[env][key].append(value)

    @property
    def episode_count(self) -> int:
        """How many games have ended."""
        return int(self._counts[self.asked_env])

    @property
    def return_queue(self) -> deque[float]:
        """The raw returns of the latest games."""
        return self._queues[self.asked_env]["r"]

    @property
    def length_queue(self) -> deque[int]:
        """Their steps."""
        return self._queues[self.asked_env]["l"]

    @property
    def time_queue(self) -> deque[float]:
        """Their seconds."""
        return self._queues[self.asked_env]["t"]

    @property
    def episode_returns(self) -> float:
        """The raw return of the current game so far."""
        self.require_one_agent()
        return float(self._returns.raw[self.asked_env])

    @property
    def episode_lengths(self) -> int:
        """The steps of the current game so far."""
        self.require_one_agent()
        return int(self._returns.steps[self.asked_env])

    @property
    def episode_start_time(self) -> float:
        """When the current game began, by `time.perf_counter`."""
        self.require_one_agent()
        return float(self._started_s[self.asked_env])


class CompleteStats(BatchWrapper[O]):
    """Has any `episode_stats` under it report the games that a wrapper between the two has ended."""

    reads_observations = False

    def prepare(self) -> None:
        self._counters = [
            layer
            for layer in layers_of(self.env)
            if isinstance(layer, EpisodeStats) and layer.row_agents == self.row_agents
        ]

    def after_step(self, step: BatchStep) -> None:
        for counter in self._counters:
            counter.report_ended_games(step)
