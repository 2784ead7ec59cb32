"""Plays one episode of a run, or of a training's evaluation, again."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Self

import numpy as np

from simdeck.config import Config, Overrides, load_config
from simdeck.config.overrides import parse_overrides
from simdeck.config.vector import VectorOptions
from simdeck.core.captions import Caption, Picture, with_caption
from simdeck.core.step import ResetOptions
from simdeck.core.video import Video
from simdeck.errors import ConfigError
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.playing.player import Player, Variant
from simdeck.experiments.playing.scheduling import writing_nothing
from simdeck.experiments.policies import policy_factory, with_env_observation
from simdeck.experiments.recordings import Recording, read_recording
from simdeck.experiments.run import with_outputs
from simdeck.processes import scratch_folder
from simdeck.stored import replacing
from simdeck.workers.executors.serial import SerialExecutor
from simdeck.workers.opening import variants_of
from simdeck.workers.placement import place_for_pool
from simdeck.workers.pool import Pool
from simdeck.wrappers.base import NoOptions, Wrapper

Folder = str | os.PathLike[str]

_MAY_DIFFER = (
    "env",
    "wrappers",
    "run.policy",
    "run.reset_options",
    "run.scored_agents",
    "seed",
    "imports",
    "runtime",
)


class Replay:
    """An episode that is being played again, and that can be stopped at any step.

    Args:
        folder: A run; or a training or one of its checkpoints, for that checkpoint's evaluation.
        episode: Its number. By default the first that went wrong, or else the first.
        overrides: Changes under which the same start is played, such as `env.engine=metadrive`.

    Raises:
        ConfigError: If the folder has no such episode.

    >>> from simdeck.experiments.run import run
    >>> with Replay(run("nes_demo", ["run.episodes=3"]).folder, episode=2) as again:
    ...     observation, info = again.play_to(10)
    ...     again.finish().digest == again.recording.digest
    True
    """

    def __init__(self, folder: Folder, episode: int | None = None, overrides: Overrides = None) -> None:
        self.recording = read_recording(Path(folder).expanduser(), episode)
        self._playback = _Playback(self.recording, overrides)

    @property
    def env(self) -> Any:
        """The env with its wrappers, as it is at this step. Step a `copy.deepcopy` of it to try a branch."""
        return self._playback.watched.env

    def play_to(self, step: int) -> tuple[Any, Any]:
        """Play on until that many steps have been taken. Returns the observation and the info."""
        watched = self._playback.watched
        if step < watched.steps:
            raise ValueError(f"the replay is at step {watched.steps}, and cannot go back to {step}")
        while watched.latest is None or watched.steps < step:
            if self._playback.result:
                raise ValueError(f"the episode ends at step {watched.steps}, before {step}")
            self._playback.advance()
        return watched.latest

    def finish(self) -> EpisodeResult:
        """Play to the end, and return the episode's steps, return, measures and digest."""
        while self._playback.result is None:
            self._playback.advance()
        return self._playback.result

    def close(self) -> None:
        """Close the env. Its copies stay open."""
        self._playback.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@dataclass(frozen=True)
class Replayed:
    """An episode as it was recorded, as it went this time, and as it went under any overrides."""

    recording: Recording
    again: EpisodeResult
    changed: EpisodeResult | None
    video: Path

    @property
    def exact(self) -> bool:
        """Whether `again` has the recording's digest; or its return, if an earlier release kept no digest."""
        if self.recording.digest is None:
            return self.again.raw_return == self.recording.raw_return
        return self.again.digest == self.recording.digest


def replay(
    folder: Folder,
    episode: int | None = None,
    overrides: Overrides = None,
    *,
    out: Folder | None = None,
    show_observations: bool = False,
) -> Replayed:
    """Play an episode again and film it, as `simdeck replay` does.

    Args:
        folder: As for `Replay`.
        episode: As for `Replay`.
        overrides: The same start is also played under these, and filmed beside the episode.
        out: The video to write. By default, `episode-0017.mp4` or the like in the current folder.
        show_observations: As `run.show_observations`.

    Raises:
        ConfigError: If the folder has no such episode, or `out` exists.
    """
    recording = read_recording(Path(folder).expanduser(), episode)
    path = Path(out or f"episode-{recording.episode:04}.mp4").expanduser()
    if path.suffix.lower() != ".mp4" or os.path.lexists(path):
        raise ConfigError(f"--out: give a name that ends in .mp4 and that no file has, not {path}")
    if show_observations:
        shown = {"run.videos": 1, "run.show_observations": True}
        recording = replace(recording, config=load_config(recording.config, shown))
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        again = cleanup.enter_context(closing(_Playback(recording, None, films=True)))
        frames, changed = again.frames(), None
        if overrides:
            changed = cleanup.enter_context(closing(_Playback(recording, overrides, films=True)))
            frames = _side_by_side([frames, changed.frames()], ["as recorded", _overrides_text(overrides)])
        partial = cleanup.enter_context(replacing(path))
        video = cleanup.enter_context(closing(Video(partial, again.fps)))
        for frame in frames:
            video.add(frame)
    assert again.result
    return Replayed(recording, again.result, changed.result if changed else None, path)


class _Watched(Wrapper[NoOptions]):
    """Counts the steps, and keeps the latest observation and info."""

    steps = 0
    latest: tuple[Any, Any] | None = None

    def reset(self, seed: int | None = None, options: ResetOptions = None) -> Any:
        self.latest = self.env.reset(seed=seed, options=options)
        return self.latest

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.steps, self.latest = self.steps + 1, (result[0], result[4])
        return result


class _Reel(list[Picture]):
    """Frames that have yet to be written."""

    add = list.append

    def close(self) -> None:
        pass


class _Playback:
    """A recording's episode on an env of its own, which is played as a run plays it."""

    def __init__(self, recording: Recording, overrides: Overrides, *, films: bool = False) -> None:
        self.result: EpisodeResult | None = None
        self._reel = _Reel()
        with ExitStack() as cleanup:
            logs = cleanup.enter_context(scratch_folder())
            config = _config_of(recording, overrides, logs, films)
            variant = Variant(config, policy_factory(config), iter([recording.episode]))
            pool = Pool([config], SerialExecutor(self._build), VectorOptions(max_restarts=0))
            cleanup.enter_context(pool)
            player = Player(pool, [variant], logs, frames=self._reel if films else None)
            self._answers = cleanup.enter_context(closing(player)).play()
            self.fps = pool.descriptions[0].metadata.get("render_fps")
            self.close = cleanup.pop_all().close

    def advance(self) -> None:
        """Take one reset or step."""
        for played in next(self._answers):
            self.result = played.result

    def frames(self) -> Iterator[Picture]:
        while self.result is None:
            self.advance()
            yield from self._reel
            self._reel.clear()

    def _build(self, config: Config) -> Any:
        self.watched = _Watched(place_for_pool(with_env_observation(config)))
        return self.watched


def _config_of(recording: Recording, overrides: Overrides, logs: Path, films: bool) -> Config:
    """The config of the one env that played the episode, which now writes nothing of the run's."""
    for key, _ in parse_overrides(overrides):
        if not key.startswith(_MAY_DIFFER):
            raise ConfigError(f"{key} would change nothing in a replay; these may: {', '.join(_MAY_DIFFER)}")
    config = recording.config
    shown = films and config.run.show_observations
    run = config.run.model_copy(update={"videos": int(films), "show_observations": shown})
    variants = variants_of(with_outputs(replace(config, run=run), logs))
    own = variants[recording.episode % len(variants)]
    vector = VectorOptions(**own.vector.changed("timeout_s", "start_timeout_s"))
    config = writing_nothing(replace(own, seed=config.seed, vector=vector), logs)
    return with_outputs(load_config(config, overrides), logs) if overrides else config


def _side_by_side(films: Sequence[Iterator[Picture]], titles: Sequence[str]) -> Iterator[Picture]:
    """The film that ends first stays on its last frame."""
    shown: dict[int, Picture] = {}
    for frames in zip_longest(*films):
        for side, frame in enumerate(frames):
            if frame is not None:
                shown[side] = with_caption(frame, [Caption(titles[side], "neutral")])
        height = max(len(each) for each in shown.values())
        padded = [np.pad(each, ((height - len(each), 0), (1, 1), (0, 0))) for each in shown.values()]
        yield np.hstack(padded)


def _overrides_text(overrides: Overrides) -> str:
    if isinstance(overrides, Mapping):
        return " ".join(f"{key}={value}" for key, value in overrides.items())
    return overrides if isinstance(overrides, str) else " ".join(overrides or ())
