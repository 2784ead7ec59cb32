"""Finds one episode in a run's or a training's folder, with all that is needed to play it again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from simdeck.config import Config, load_config
from simdeck.config.named_files import changed_files
from simdeck.config.run_sources import read_sources
from simdeck.core.measures import went_wrong
from simdeck.errors import ConfigError
from simdeck.experiments.episode import EPISODES, EpisodeResult, read_episodes
from simdeck.experiments.folders import package_versions
from simdeck.experiments.provenance import config_files
from simdeck.experiments.run import SUMMARY, SUMMARY_FORMAT
from simdeck.experiments.trained.checkpoints import CHECKPOINTS, checkpoint_at
from simdeck.experiments.trained.evaluations import read_evaluation
from simdeck.experiments.trained.history import PROGRESS, History
from simdeck.experiments.trained.plan import evaluation_config, with_defaults


@dataclass(frozen=True)
class Recording:
    """One episode of a run or an evaluation."""

    folder: Path
    config: Config
    """What played it."""
    episode: int
    raw_return: float
    digest: str | None
    """None for an evaluation of an earlier release."""

    def causes_of_difference(self) -> list[str]:
        """What is known that would keep the episode from repeating."""
        config, sources, summary = self.config, read_sources(self.folder), self.folder / SUMMARY
        causes = changed_files(sources.files, config_files(load_config(self.folder))) if sources else []
        if not config.engine.deterministic:
            causes.append(f"the engine {config.engine.name} is not deterministic with these options")
        before = SUMMARY_FORMAT.read(summary, lambda data: data["versions"]) if summary.is_file() else {}
        for name, version in package_versions(config).items():
            if before.get(name, version) != version:
                causes.append(f"{name} was {before[name]}, and is {version}")
        return causes


def read_recording(folder: Path, episode: int | None) -> Recording:
    """That episode; by default the first that went wrong, or else the first. It loads the folder's config."""
    if (folder / EPISODES).is_file():
        result = _chosen(read_episodes(folder), episode, folder)
        return Recording(folder, load_config(folder), result.episode, result.raw_return, result.digest)
    if (folder / PROGRESS).is_file():
        return _of_evaluation(folder, folder, episode)
    if folder.resolve().parent.name == CHECKPOINTS:
        return _of_evaluation(folder.resolve().parents[1], folder.resolve(), episode)
    raise ConfigError(
        f"{folder} is not the folder of a run, a training or a checkpoint; a sweep's are under its trainings/"
    )


def _of_evaluation(training: Path, given: Path, episode: int | None) -> Recording:
    checkpoint = checkpoint_at(given, "replay")
    points = {point["steps"]: point for point in History(training).of("eval")}
    if (point := points.get(checkpoint.steps)) is None:
        raise ConfigError(
            f"{checkpoint.folder} was not evaluated; play it with `simdeck run {training} "
            f"run.policy={checkpoint.folder}`, and replay that run"
        )
    config = evaluation_config(with_defaults(load_config(training)), str(checkpoint.folder.resolve()))
    config = replace(config, seed=point.get("seed", config.seed))
    if evaluation := read_evaluation(checkpoint):
        result = _chosen(evaluation.episodes, episode, given)
        return Recording(training, config, result.episode, result.raw_return, result.digest)
    number = episode or 0
    _require_episode(number, range(len(point["returns"])), given)
    return Recording(training, config, number, point["returns"][number], None)


def _chosen(results: Sequence[EpisodeResult], episode: int | None, folder: Path) -> EpisodeResult:
    by_number = {result.episode: result for result in results}
    if episode is None:
        failures = [result.episode for result in results if went_wrong(result.measures)]
        episode = min(failures or by_number, default=0)
    _require_episode(episode, list(by_number), folder)
    return by_number[episode]


def _require_episode(episode: int, finished: Sequence[int], folder: Path) -> None:
    if episode not in finished:
        held = f"{len(finished):,}, from {min(finished)} to {max(finished)}" if finished else "none"
        raise ConfigError(f"{folder} has no episode {episode}; it has {held}")
