"""Play a config's episodes into a run folder."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from simdeck.config import Config, Overrides, Source, load_config, write_yaml
from simdeck.config.sources import RUN_CONFIG
from simdeck.experiments.episode import EpisodeResult
from simdeck.experiments.folders import claim_folder, json_text, package_versions
from simdeck.experiments.scheduling import play_episodes
from simdeck.experiments.trained.policy import with_trained_statistics
from simdeck.stored import write_atomically

FORMAT = 1
EPISODES = "episodes.jsonl"
SUMMARY = "summary.json"


@dataclass(frozen=True)
class Run:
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
    """What `simdeck run` does. After Ctrl-C or an error, the folder keeps the finished episodes.

    >>> run("nes_demo", ["run.episodes=2"]).summary["episodes"]
    2
    """
    loaded = load_config(config, overrides)
    loaded = replace(loaded, seed=loaded.seed or 0)
    existed = out is not None and Path(out).expanduser().exists()
    folder = claim_folder(out, loaded.env.type, EPISODES)
    results: list[EpisodeResult] = []
    clock = Clock()
    try:
        write_yaml(loaded.to_dict(), folder / RUN_CONFIG)
        videos = folder.resolve() / "videos"
        played = play_episodes(with_outputs(loaded, folder), range(loaded.run.episodes), videos, clock.start)
        with closing(played), (folder / EPISODES).open("a", encoding="utf-8") as lines:
            for result in played:
                clock.lap()
                results.append(replace(result, timing=None))
                lines.write(_line(results[-1]))
                lines.flush()
                if on_episode:
                    on_episode(result)
    except BaseException as error:
        if results:
            _finish(loaded, folder, results, clock.seconds)
            error.add_note(f"{len(results)} finished episodes are in {folder}")
        else:
            _release(folder, keep=existed)
        raise
    return Run(folder, _finish(loaded, folder, results, clock.seconds))


def with_outputs(config: Config, folder: Path) -> Config:
    """The config as it is played: rendering if filmed, logging to `folder`, normalising as its policy did."""
    changes: dict[str, Any] = {}
    if config.run.videos:
        changes["env.render_mode"] = "rgb_array"
    if (option := config.record.log_option) and config.env.options.get(option) is None:
        changes[f"env.{option}"] = str(folder.resolve() / "logs")
    return with_trained_statistics(load_config(config, changes))


def summarize(config: Config, results: Sequence[EpisodeResult], seconds: float) -> dict[str, Any]:
    results = sorted(results, key=lambda result: result.episode)
    returns = [result.raw_return for result in results]
    steps = sum(result.steps for result in results)
    summary = {
        "format": FORMAT,
        "env": config.env.type,
        "engine": config.engine.name,
        "policy": config.run.policy,
        "seed": config.seed,
        "complete": len(results) == config.run.episodes,
        "episodes": len(results),
        "steps": steps,
        "returns": returns,
        "mean_return": fmean(returns),
        "measures": _means([result.measures for result in results]),
        "steps_per_second": steps / seconds,
        "digest": hashlib.sha256("".join(result.digest for result in results).encode()).hexdigest(),
        "versions": package_versions(config),
    }
    if by_agent := _means([result.agent_returns or {} for result in results]):
        summary["agent_mean_returns"] = by_agent
    return summary


class Clock:
    """From when the envs are ready to the end of the last episode."""

    def __init__(self) -> None:
        self.start()
        self.seconds = 0.0

    def start(self) -> None:
        self._started = time.perf_counter()

    def lap(self) -> None:
        self.seconds = time.perf_counter() - self._started


def _means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def _line(result: EpisodeResult) -> str:
    fields = {("return" if name == "raw_return" else name): value for name, value in vars(result).items()}
    return (
        json_text({"format": FORMAT, **{name: each for name, each in fields.items() if each is not None}})
        + "\n"
    )


def _finish(config: Config, folder: Path, results: list[EpisodeResult], seconds: float) -> dict[str, Any]:
    results.sort(key=lambda result: result.episode)
    summary = summarize(config, results, seconds)
    write_atomically(folder / EPISODES, "".join(map(_line, results)))
    write_atomically(folder / SUMMARY, json_text(summary, indent=2) + "\n")
    return summary


def _release(folder: Path, *, keep: bool) -> None:
    """A run that finished nothing leaves no results behind, so the mended command can reuse `--out`."""
    for file in (folder / EPISODES, folder / RUN_CONFIG, *folder.glob("videos/*.mp4")):
        file.unlink(missing_ok=True)
    for empty in (folder / "videos", *(() if keep else (folder,))):
        with suppress(OSError):
            empty.rmdir()
