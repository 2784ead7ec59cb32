"""Wrappers that record episodes, and change nothing."""

import itertools
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium import Space
from pydantic import Field, PositiveInt

from simdeck.core.returns import Tally, game_goes_on
from simdeck.core.step import Agent, Outcome, Outcomes, ResetOptions
from simdeck.core.video import Video
from simdeck.errors import ConfigError
from simdeck.registry import FilePath, Options
from simdeck.stored import claim
from simdeck.wrappers.base import NoOptions, PerAgent, Transform, Wrapper


class EpisodeStats(PerAgent[NoOptions]):
    """At a game's end, put its raw return `r`, steps `l` and seconds `t` in `info["episode"]`.

    >>> import gymnasium
    >>> env = EpisodeStats(gymnasium.make("CartPole-v1", max_episode_steps=1))
    >>> _ = env.reset(seed=0)
    >>> env.step(0)[4]["episode"]["r"]
    1.0
    """

    def transform(self, observation_space: Space[Any], action_space: Space[Any]) -> Transform:
        return _Stats(observation_space, action_space)


class _Stats(Transform):
    def __init__(self, observation_space: Space[Any], action_space: Space[Any]) -> None:
        super().__init__(observation_space, action_space)
        self._tally = Tally()
        self._started_s = 0.0

    def start(self, outcome: Outcome) -> None:
        self._tally.start(outcome)
        if not self._tally.steps:
            self._started_s = time.perf_counter()

    def step(self, outcome: Outcome) -> None:
        self._tally.add(outcome)
        if outcome.done and not outcome.info.get("life_lost"):
            seconds = time.perf_counter() - self._started_s
            outcome.note(episode={"r": self._tally.raw_return, "l": self._tally.steps, "t": seconds})


class RecordVideoOptions(Options):
    folder: FilePath = Field(Path("videos"), validate_default=True)
    """Where the videos go, as `video-0000.mp4` and up. None is overwritten."""
    every: PositiveInt = 1
    """Film the first episode, and one in this many after it."""
    fps: float | None = Field(None, ge=0.01, le=600)
    """Frames a second. By default the video runs in the env's own time."""


class RecordVideo(Wrapper[RecordVideoOptions]):
    """Film episodes as MP4 files.

    >>> from simdeck import make
    >>> env = RecordVideo(make("nes_demo", ["env.render_mode=rgb_array"]), folder="videos", every=10)
    >>> env.close()
    """

    options_type = RecordVideoOptions

    def prepare(self) -> None:
        if getattr(self.env, "render_mode", None) != "rgb_array":
            raise ConfigError("needs an env with render_mode: rgb_array")
        self._games = 0
        self._video: Video | None = None

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        outcomes = self.reset_inner(seed, options)
        if not any(outcome.info.get("continued") for outcome in outcomes.values()):
            self._finish()
            if self._games % self.options.every == 0:
                file = claim(self.options.folder / f"video-{number:04}.mp4" for number in itertools.count())
                self._video = Video(file, self.options.fps or self.metadata.get("render_fps"))
                self._video.add(self.env.render())
            self._games += 1
        return outcomes

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self.step_inner(actions)
        if self._video:
            self._video.add(self.env.render())
            if not self.inner_agents() and not game_goes_on(outcomes):
                self._finish()
        return outcomes

    def close(self) -> None:
        self._finish()
        self.env.close()

    def _finish(self) -> None:
        if self._video:
            self._video.close()
        self._video = None
