"""Plays a config's episodes into a run folder, and goes on with a run that was stopped."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simdeck.config import Config, Overrides, Source, load_config
from simdeck.config.load import load_for_episodes
from simdeck.config.run import FAILURES
from simdeck.config.sources import RUN_CONFIG
from simdeck.config.variables import escaped
from simdeck.core.measures import MAIN_MEASURES
from simdeck.errors import ConfigError
from simdeck.experiments.datasets import discard_recordings
from simdeck.experiments.episode import (
    EPISODE_FORMAT,
    EPISODES,
    VIDEOS,
    EpisodeResult,
    read_episodes,
    to_line,
)
from simdeck.experiments.folders import (
    LOCK,
    begun_folder,
    claim_folder,
    held,
    holds_results,
    json_text,
    package_versions,
)
from simdeck.experiments.journal import Journal
from simdeck.experiments.playing.scheduling import film_failures, films_afterwards, play_episodes, video_mode
from simdeck.experiments.policies import with_policy_statistics
from simdeck.experiments.provenance import (
    changes_since,
    record_sources,
    remove_sources,
    stored_result,
    stored_run,
)
from simdeck.experiments.scores import agent_scores, combined_digest, overall_score
from simdeck.experiments.trajectories import DATASETS
from simdeck.processes.signals import stop_signals_as_interrupts
from simdeck.stored import Format, write_atomically
from simdeck.vector.wrapping import as_env_wrappers

SUMMARY = "summary.json"
SUMMARY_FORMAT = Format("the summary of a run")


@dataclass(frozen=True)
class Run:
    """A finished run or training."""

    folder: Path
    summary: dict[str, Any]
    """What `summary.json` holds."""


def run(
    config: Source,
    overrides: Overrides = None,
    *,
    out: str | os.PathLike[str] | None = None,
    on_episode: Callable[[EpisodeResult], None] | None = None,
) -> Run:
    """Play a config's episodes and write a run folder, as `simdeck run` does.

    After an error, Ctrl-C, SIGTERM or SIGHUP the folder keeps the finished episodes. The two signals raise
    `KeyboardInterrupt` too, unless the program handles them itself.

    Args:
        config: A path, preset, registry name or mapping.
        overrides: Dotted overrides, such as `run.episodes=5`.
        out: The folder to write. If the same config's run was stopped there, it goes on.
        on_episode: Called with each episode as it ends, and first with those that a stopped run had finished.

    Raises:
        ConfigError: If the config is wrong, or `out` holds other results.

    >>> run("nes_demo", ["run.episodes=2"]).summary["episodes"]
    2
    """
    loaded = load_for_episodes(config, overrides)
    loaded = replace(loaded, seed=loaded.seed or 0)
    existed = out is not None and Path(out).expanduser().exists()
    with stop_signals_as_interrupts():
        path = begun_folder(out, EPISODES) or claim_folder(out, loaded.env.type, EPISODES)
        with held(path, "running"):
            folder = _RunFolder(path, loaded)
            try:
                folder.play(on_episode or (lambda result: None))
                return Run(path, folder.finish())
            except BaseException as error:
                if not folder.results:
                    folder.clear(keep_folder=existed)
                    raise
                with suppress(OSError):  # On a full disk, the first error is the one to report.
                    folder.finish()
                error.add_note(
                    f"{len(folder.results):,} finished episodes are in {path}; "
                    f"run the same config with --out {path} to go on"
                )
                raise


def evaluate(config: Config, on_episode: Callable[[EpisodeResult], None] | None = None) -> dict[str, Any]:
    """Play a config's episodes as `run` would, but write nothing. Returns the summary."""
    quiet = replace(
        config, run=config.run.model_copy(update={"videos": 0, "show_observations": False, "dataset": False})
    )
    clock, results = Clock(), []
    played = play_episodes(with_policy_statistics(quiet), range(config.run.episodes), Path(), clock.start)
    with closing(played):
        for result in map(clock.lap, played):
            results.append(result)
            if on_episode:
                on_episode(result)
    return summarize(config, results, clock.steps_per_second)


def with_outputs(config: Config, folder: Path) -> Config:
    """The config as it is played: with pictures for videos, logs in `folder`, and frozen normalisers."""
    if config.run.videos == FAILURES and config.measures.keys().isdisjoint([*MAIN_MEASURES, "crash"]):
        raise ConfigError(
            f"run.videos: {config.env.type} has none of the measures that tell a failure "
            f"({', '.join(MAIN_MEASURES)}, crash); give a number, or film any episode with `simdeck replay`"
        )
    changes: dict[str, Any] = {}
    if config.run.videos and not films_afterwards(config):
        changes["env.render_mode"] = video_mode(config)
    if (option := config.record.log_option) and config.env.options.get(option) is None:
        changes[f"env.{option}"] = escaped(str(folder.resolve() / "logs"))
    return with_policy_statistics(load_config(as_env_wrappers(config), changes))


def summarize(
    config: Config, results: Sequence[EpisodeResult], steps_per_second: float | None
) -> dict[str, Any]:
    """What `summary.json` holds for these episodes."""
    results = sorted(results, key=lambda result: result.episode)
    samples = [[result] for result in results]
    measures, played = config.measures, stored_run(config)
    score = overall_score(samples, measures).model_dump(mode="json")
    summary = {
        "format": SUMMARY_FORMAT.number,
        "env": config.env.type,
        "engine": config.engine.name,
        **task_names(config),
        "policy": played.policy,
        "seed": config.seed,
        "complete": len(results) == config.run.episodes,
        "episodes": len(results),
        "steps": sum(result.steps for result in results),
        "returns": [result.raw_return for result in results],
        "mean_return": score["mean_return"]["value"],
        "return_interval": score["mean_return"]["interval"],
        "measures": {name: each["value"] for name, each in score["measures"].items()},
        "measure_intervals": {name: each["interval"] for name, each in score["measures"].items()},
        "steps_per_second": steps_per_second,
        "digest": combined_digest(results),
        "versions": package_versions(config),
    }
    if agents := agent_scores(samples, played, measures):
        summary["agent_mean_returns"] = {agent: each.mean_return.value for agent, each in agents.items()}
        summary["agents"] = {agent: each.model_dump(mode="json") for agent, each in agents.items()}
    return summary


def task_names(config: Config) -> dict[str, Any]:
    """What a summary says of the task: the reward, and the mends that are turned off."""
    return {"reward": config.env_options.reward_name(), "mends_off": config.env_options.mends_off()}


class Clock:
    """Counts steps and seconds, from when the envs are ready to the end of the last episode."""

    def __init__(self) -> None:
        self.steps, self.seconds = 0, 0.0
        self.start()

    def start(self) -> None:
        self._started = time.perf_counter() - self.seconds

    def lap(self, result: EpisodeResult) -> EpisodeResult:
        """Count an episode that has just ended, and return it."""
        self.steps += result.steps
        self.seconds = time.perf_counter() - self._started
        return result

    @property
    def steps_per_second(self) -> float | None:
        return self.steps / self.seconds if self.seconds else None


class _RunFolder:
    """The files of one run. Opening it reads the episodes that a stopped run of the same config left."""

    def __init__(self, path: Path, config: Config) -> None:
        self._path = path
        self._config = config
        self._journal = Journal(path / EPISODES, EPISODE_FORMAT)
        self._clock = Clock()
        self._played_to_the_end = False
        self.results = read_episodes(path)
        self._files: dict[str, str] = {}
        if self.results:
            self._require_this_run_unfinished()

    def play(self, on_episode: Callable[[EpisodeResult], None]) -> None:
        """Play the episodes that the folder lacks."""
        (self._path / SUMMARY).unlink(missing_ok=True)
        self._files = record_sources(self._path, self._config).files
        self._write_episodes()  # A kill may have left half a line.
        for result in self.results:
            on_episode(result)
        config = with_outputs(self._config, self._path)
        played = play_episodes(
            config,
            range(self._config.run.episodes),
            self._path.resolve(),
            self._clock.start,
            finished={result.episode for result in self.results},
        )
        with closing(played):
            for result in map(self._clock.lap, played):
                kept = stored_result(result, self._config)
                self._journal.add(json_text(to_line(kept)))
                self.results.append(kept)
                on_episode(result)
        film_failures(config, self.results, self._path.resolve())
        self._played_to_the_end = True

    def finish(self) -> dict[str, Any]:
        """Put the episodes in order, and write and return the summary."""
        summary = summarize(self._config, self.results, self._clock.steps_per_second)
        summary["files"] = self._files
        if (self._config.run.dataset or self._config.run.videos == FAILURES) and not self._played_to_the_end:
            summary["complete"] = False  # The datasets may not be in order yet, or the failures not filmed.
        self._write_episodes()
        write_atomically(self._path / SUMMARY, json_text(summary, indent=2) + "\n")
        if summary["complete"]:
            discard_recordings(self._path)
        return summary

    def clear(self, *, keep_folder: bool) -> None:
        """Remove what a run that finished no episode has written."""
        path = self._path
        with suppress(OSError):
            remove_sources(path)
        for file in (path / EPISODES, path / LOCK, *path.glob(f"{VIDEOS}/episode-*.mp4")):
            with suppress(OSError):
                file.unlink()
        if not any(path.glob(f"{DATASETS}/*/data")):
            discard_recordings(path)
        for empty in (path / VIDEOS, path / DATASETS, *(() if keep_folder else (path,))):
            with suppress(OSError):
                empty.rmdir()

    def _require_this_run_unfinished(self) -> None:
        summary = self._path / SUMMARY
        is_complete = summary.exists() and SUMMARY_FORMAT.read(summary, lambda data: data["complete"])
        if is_complete or not (self._path / RUN_CONFIG).is_file():
            raise holds_results(self._path)
        if changes := changes_since(self._path, self._config, free=["vector.num_envs", "train"]):
            raise ConfigError("\n  ".join([f"{holds_results(self._path)}. Since they were begun:", *changes]))

    def _write_episodes(self) -> None:
        self.results.sort(key=lambda result: result.episode)
        lines = [f"{json_text(to_line(result))}\n" for result in self.results]
        write_atomically(self._path / EPISODES, "".join(lines))
