"""The wrapper that records videos."""

import itertools
import os
from collections.abc import Mapping
from copy import copy
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from simdeck.core.agent_view import AgentView
from simdeck.core.info_keys import CONTINUED
from simdeck.core.returns import game_goes_on
from simdeck.core.step import Agent, Outcomes, ResetOptions
from simdeck.core.video import Video
from simdeck.errors import ConfigError
from simdeck.registry import FilePath, Options
from simdeck.stored import claim
from simdeck.wrappers.base import Wrapper, renamed


class RecordVideoOptions(Options):
    """The options of `record_video`."""

    refused = (
        renamed(video_folder="folder")
        | {"name_prefix": "videos are numbered; give each kind a folder"}
        | dict.fromkeys(
            ("episode_trigger", "step_trigger", "video_length"), "it records whole games, one in `every`"
        )
    )

    folder: FilePath = Field(Path("videos"), validate_default=True)
    """Where the videos go, as `video-0000.mp4` and up. None is overwritten."""
    every: PositiveInt = 1
    """Record the first episode, and one in this many after it."""
    fps: float | None = Field(None, ge=0.01, le=600)
    """Frames a second. By default the video runs in the env's own time."""
    show_observations: bool = False
    """Also show what the agents observe at this place in the stack, beside the scene."""


class RecordVideo(Wrapper[RecordVideoOptions]):
    """Record episodes as MP4 files.

    >>> from simdeck import make
    >>> env = RecordVideo(make("nes_demo", ["env.render_mode=rgb_array"]), folder="videos", every=10)
    >>> env.close()
    """

    options_type = RecordVideoOptions

    def __init__(
        self,
        env: Any,
        folder: str | os.PathLike[str] = "videos",
        every: int = 1,
        fps: float | None = None,
        show_observations: bool = False,
    ) -> None:
        super().__init__(env, folder=folder, every=every, fps=fps, show_observations=show_observations)

    def prepare(self) -> None:
        if getattr(self.env, "render_mode", None) not in ("rgb_array", "rgb_array_list"):
            raise ConfigError("needs an env with render_mode: rgb_array")
        self._games = 0
        self._fps = self.options.fps or self.metadata.get("render_fps")
        self._writer_pid = 0
        self._view = AgentView(self.agent_observation_spaces) if self.options.show_observations else None
        self._latest: Outcomes = {}
        self._video: Video | None = None

    def reset_agents(self, seed: int | None, options: ResetOptions) -> Outcomes:
        outcomes = self.reset_inner(seed, options)
        if not any(outcome.info.get(CONTINUED) for outcome in outcomes.values()):
            self._finish()
            if self._games % self.options.every == 0:
                file = claim(self.options.folder / f"video-{number:04}.mp4" for number in itertools.count())
                self._video, self._writer_pid = Video(file, self._fps), os.getpid()
                self._latest = {}
                self._add_frame(self._video, outcomes)
            self._games += 1
        return outcomes

    def step_agents(self, actions: Mapping[Agent, Any]) -> Outcomes:
        outcomes = self.step_inner(actions)
        if self._video and self._writer_pid == os.getpid():
            self._add_frame(self._video, outcomes)
            if not self.inner_agents() and not game_goes_on(outcomes):
                self._finish()
        return outcomes

    @property
    def recording(self) -> bool:
        """Whether the current game is being recorded."""
        return self._video is not None

    def close(self) -> None:
        try:
            self._finish()
        finally:
            self.env.close()

    def _add_frame(self, video: Video, outcomes: Outcomes) -> None:
        frame = self.env.render()
        if self._view:
            # Copies, since the wrappers further out change outcomes in place.
            self._latest |= {agent: copy(outcome) for agent, outcome in outcomes.items()}
            frame = self._view.beside(frame, self._latest)
        video.add(frame)

    def _finish(self) -> None:
        if self._video and self._writer_pid == os.getpid():  # A forked copy must leave the file alone.
            video, self._video = self._video, None
            video.close()
