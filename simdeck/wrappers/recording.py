"""The wrapper that records videos."""

import itertools
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from simdeck.core.agent_view import AgentView
from simdeck.core.info_keys import CONTINUED, LIFE_LOST
from simdeck.core.rows import BatchStep
from simdeck.core.step import Agent
from simdeck.core.video import Video
from simdeck.errors import ConfigError
from simdeck.registry import FilePath, Options
from simdeck.stored import claim
from simdeck.wrappers.base import renamed
from simdeck.wrappers.rows import BatchWrapper


class RecordVideoOptions(Options):
    """Which games `record_video` films, and where it writes them."""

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


class RecordVideo(BatchWrapper[RecordVideoOptions]):
    """Record episodes as MP4 files.

    >>> from simdeck import make
    >>> env = RecordVideo(make("nes_demo", ["env.render_mode=rgb_array"]), folder="videos", every=10)
    >>> env.close()
    """

    options_type = RecordVideoOptions
    reads_observations = False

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
        self._games = [0] * self.env_count
        self._fps = self.options.fps or self.metadata.get("render_fps")
        self._writer_pid = os.getpid()
        self._view = AgentView(self.agent_observation_spaces) if self.options.show_observations else None
        self._videos: dict[int, Video] = {}
        """By env, for those whose current game is being recorded."""
        self._latest: dict[int, dict[Agent, Any]] = {}

    def after_reset(self, first: BatchStep) -> None:
        continued = first.infos.flags(CONTINUED)
        new = first.rows if continued is None else first.rows[~continued]
        for env in dict.fromkeys(self.envs_of(new).tolist()):
            self._finish(env)
            if self._games[env] % self.options.every == 0:
                file = claim(self.options.folder / f"video-{number:04}.mp4" for number in itertools.count())
                self._videos[env], self._writer_pid = Video(file, self._fps), os.getpid()
                self._latest[env] = {}
                self._add_frame(env, first)
            self._games[env] += 1

    def after_step(self, step: BatchStep) -> None:
        if not self._videos or self._writer_pid != os.getpid():
            return
        envs, going_on = self.envs_of(step.rows), ~step.done
        if (life_lost := step.infos.flags(LIFE_LOST)) is not None:
            going_on |= life_lost
        for env in self._videos.keys() & set(envs.tolist()):
            self._add_frame(env, step)
            if not going_on[envs == env].any():
                self._finish(env)

    @property
    def recording(self) -> bool:
        """Whether the current game is being recorded."""
        return self.asked_env in self._videos

    def close(self) -> None:
        with ExitStack() as closing:
            closing.callback(self.env.close)
            for env in list(self._videos):
                closing.callback(self._finish, env)

    def _add_frame(self, env: int, step: BatchStep) -> None:
        frame = self.render_env(env)
        if self._view:
            outcomes = self._outcomes(step.take(self.envs_of(step.rows) == env))
            self._latest[env] |= {agent: each.observation for agent, each in outcomes.items()}
            frame = self._view.beside(frame, self._latest[env])
        self._videos[env].add(frame)

    def _finish(self, env: int) -> None:
        if (
            env in self._videos and self._writer_pid == os.getpid()
        ):  # A forked copy must leave the file alone.
            self._videos.pop(env).close()
